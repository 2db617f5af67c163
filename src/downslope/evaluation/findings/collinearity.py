"""Terms of a plain model that repeat others, exactly or nearly. An additive model reports such columns as one."""

from collections.abc import Iterator

import numpy as np

from downslope.config.remedy import Remedy
from downslope.effects import Levels, Missing, Slope
from downslope.effects.design import term_names
from downslope.evaluation.findings.context import FindingContext
from downslope.evaluation.findings.finding import Finding
from downslope.wording import listed, verb

_HIGH_VIF = 20
_HIGHEST_SHOWN_VIF = 10_000
_MOST_TOLD = 3


def collinearity_findings(context: FindingContext) -> Iterator[Finding]:
    """`collinear`."""
    if not context.spec.is_additive:
        yield from _redundant(context)
        yield from _in_step(context)


def _redundant(context: FindingContext) -> Iterator[Finding]:
    spec, columns = context.spec, context.schema.columns
    names = term_names(spec.effects, columns)
    # Gap flags that coincide are routine. So are nested categories in a chosen model, and they show as one effect.
    routine = (Missing, Levels) if context.settings.searches else (Missing,)
    sources = {
        name: columns[effect.columns[0]].source
        for effect, span in zip(spec.effects, spec.spans, strict=True)
        for name in names[span]
        if not isinstance(effect, routine)
    }
    repeats = {name: others for name, others in context.training.redundant.items() if others and name in sources}
    if not repeats:
        return
    told = [f"{name} repeats {listed(others, 4)}" for name, others in repeats.items()]
    more = f"; and so on for {len(told) - _MOST_TOLD} more" if len(told) > _MOST_TOLD else ""
    seen = (
        f"{'; '.join(told[:_MOST_TOLD])}{more}. {'It was' if len(told) == 1 else 'They were'} dropped, "
        "and the others carry the effect. To choose for yourself, give "
    )
    yield Finding("collinear", (seen, Remedy("exclude", (sources[next(iter(repeats))],)), "."))


def _in_step(context: FindingContext) -> Iterator[Finding]:
    """Among the straight lines alone: powers, bends and products move with their own columns by design."""
    spec, training, fitted = context.spec, context.training, set(context.training.terms)
    lines = {
        span.start: effect.column
        for effect, span in zip(spec.effects, spec.spans, strict=True)
        if isinstance(effect, Slope) and effect.power == 1 and effect.origin is None and span.start in fitted
    }
    if training.penalised or not training.intercept or not 1 < len(lines) < context.moments.count / 2:
        return
    cross = context.moments.only(list(lines)).cross[:-1, :-1]
    sizes = np.sqrt(cross.diagonal())
    vif = np.linalg.inv(cross / np.outer(sizes, sizes) + 1e-14 * np.eye(len(lines))).diagonal()
    columns = list(lines.values())
    if names := list(dict.fromkeys(columns[place] for place in np.argsort(-vif) if vif[place] > _HIGH_VIF)):
        size = f"up to {vif.max():,.0f}" if vif.max() < _HIGHEST_SHOWN_VIF else f"over {_HIGHEST_SHOWN_VIF:,}"
        seen = (
            f"{listed(names)} {verb(len(names), 'move')} nearly in step with other columns (VIF {size}). "
            "Predictions are sound, but the separate coefficients are not. Try "
        )
        yield Finding("collinear", (seen, Remedy("exclude", (context.schema.columns[names[0]].source,)), "."))

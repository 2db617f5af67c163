"""Patterns in a plain model's errors. An additive model has curves and a model of the spread for these."""

from collections.abc import Iterator

import numpy as np

from downslope.arrays import Floats, robust_deviation
from downslope.config.remedy import Message, Remedy
from downslope.effects import Slope
from downslope.evaluation.findings.context import FindingContext
from downslope.evaluation.findings.finding import Finding
from downslope.wording import percent

_STRONGEST_LINES = 8
_BENT_SHARE = 0.08  # of the errors' variance
_BY_CHANCE = 15  # over the number of rows: a share that noise very seldom reaches
_CLEARLY_BENT = 0.8  # a share that counts on however few rows
_FARTHEST = 4  # standard deviations, at which a column is held so that one row cannot make a bend
_UNEVEN = 2.0
_MISLEADING = 1.5  # a robust standard error over the classical one
_FEWEST_SPREAD_ROWS = 60


def pattern_findings(context: FindingContext) -> Iterator[Finding]:
    """`curvature` and `uneven-spread`."""
    if context.has_noise and not context.spec.is_additive:
        yield from _curvature(context)
        yield from _uneven_spread(context)


def _may_log(context: FindingContext) -> bool:
    return context.schema.target.low > 0 and not context.spec.log_target


def _strongest_lines(context: FindingContext) -> list[Slope]:
    spec = context.spec
    strengths = np.abs(context.training.coefficients.theta) * context.moments.deviation[:-1]
    lines = {
        span.start: effect
        for effect, span in zip(spec.effects, spec.spans, strict=True)
        if isinstance(effect, Slope) and effect.is_straight
    }
    return [lines[place] for place in sorted(lines, key=lambda place: -strengths[place])[:_STRONGEST_LINES]]


def _bent_share(along: Floats, errors: Floats) -> float:
    """The share of the errors' variance that a parabola would remove."""
    if not (along.std() > 0 and errors.std() > 0):
        return 0.0
    scaled = np.clip((along - along.mean()) / along.std(), -_FARTHEST, _FARTHEST)
    bow = scaled**2 - np.mean(scaled**2) - scaled * np.mean(scaled**3) / np.mean(scaled**2)
    # A column of two values has no bow but rounding.
    return round(float(np.corrcoef(bow, errors)[0, 1]) ** 2, 6) if bow.std() > 0.01 else 0.0


def _curvature(context: FindingContext) -> Iterator[Finding]:
    errors = np.clip(context.residuals.errors, *np.quantile(context.residuals.errors, [0.01, 0.99]))
    shares: dict[str | None, float] = {
        line.column: _bent_share(line.basis(context.sample.values).weights[0], errors)
        for line in _strongest_lines(context)
    }
    shares[None] = _bent_share(context.residuals.fitted, errors)
    column = max(shares, key=lambda name: shares[name])
    if shares[column] <= max(_BENT_SHARE, min(_BY_CHANCE / len(errors), _CLEARLY_BENT)):
        return
    if column:
        remedy = Remedy("curve", (column,))
    elif _may_log(context):
        remedy = Remedy("log", (context.target,))
    else:
        remedy = Remedy("degree", context.settings.degree + 1)
    seen = (
        f"The errors bend along {column or 'the predictions'}: a curve would remove {percent(shares[column])} "
        "of their variance. The line is too high in some ranges and too low in others. Try "
    )
    yield Finding("curvature", (seen, remedy, "."))


def _errors_mislead(context: FindingContext) -> bool:
    inference = context.inference
    return inference is not None and bool((inference.robust_errors[1:] > _MISLEADING * inference.errors[1:]).any())


def _uneven_spread(context: FindingContext) -> Iterator[Finding]:
    errors = context.residuals.errors
    if len(errors) < _FEWEST_SPREAD_ROWS or context.settings.robust:
        return
    if context.settings.searches and not _errors_mislead(context):  # the logarithm has been tried already
        return
    low, _, high = (robust_deviation(errors[rows]) for rows in np.array_split(np.argsort(context.residuals.fitted), 3))
    # The allowance for chance falls from 1 on the fewest rows.
    if not max(low, high) > (_UNEVEN + _FEWEST_SPREAD_ROWS / len(errors)) * min(low, high) > 0:
        return
    loud, quiet = ("high", "low") if high > low else ("low", "high")
    is_classical = context.inference is not None and context.inference.kind == "classical"
    harm = (
        "the standard errors mislead; use the robust ones in theta.csv" if is_classical else "they have most say in θ"
    )
    remedy: Message = (Remedy("weights"), " with a column of precisions")
    if high > low and _may_log(context):
        remedy = (Remedy("log", (context.target,)),)
    ratio = max(low, high) / min(low, high)
    seen = f"Errors are {ratio:.1f} times as large for {loud} predictions as for {quiet} ones, so {harm}. Try "
    yield Finding("uneven-spread", (seen, *remedy, "."))

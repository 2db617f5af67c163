"""Gates: why a run may not replace the job's current model."""

from collections.abc import Iterator

from downslope.config.settings import Settings, differing
from downslope.evaluation.assessment import Assessment
from downslope.prediction.model import Model
from downslope.sources.header import name_key
from downslope.wording import count, figure, percent

# With one of these changed, a poor fit is the user's own doing, and says nothing of the input.
_CHOICES = {"features", "exclude", "split_by", "no_intercept", "strength", "iterations", "learning_rate", "init"}


def failures(assessment: Assessment, settings: Settings, current: Model | None) -> list[str]:
    """A run held to a number of iterations may end short of the minimum; one left to run may not."""
    short = [
        finding.message
        for finding in assessment.findings
        if finding.code == "not-converged" and settings.iterations is None
    ]
    return [*short, *_failed_gates(assessment, settings, current)]


def _failed_gates(assessment: Assessment, settings: Settings, current: Model | None) -> Iterator[str]:
    scores, model = assessment.validation, assessment.model
    rows = model.plan.target.rows
    if settings.min_r2 is not None and (scores.r2 is None or scores.r2 < settings.min_r2):
        yield f"The cross-validated R² is {figure(scores.r2)}, below --min-r2 {settings.min_r2:g}."
    if settings.max_error is not None and (scores.mae is None or scores.mae > settings.max_error):
        yield f"The typical error is {figure(scores.mae)}, above --max-error {settings.max_error:g}."
    if settings.min_rows is not None and rows < settings.min_rows:
        yield f"Only {count(rows, 'row')} could be used, below --min-rows {settings.min_rows}."
    if current is None or name_key(current.target) != name_key(model.target) or settings.accept:
        return
    accept = "If that is as it should be, run once with --accept."
    before, r2_before, rows_before = (
        current.validation.get("mae"),
        current.validation.get("r2"),
        current.plan.target.rows,
    )
    if (
        settings.max_worsening is not None
        and before
        and scores.mae
        and scores.mae > before * (1 + settings.max_worsening)
    ):
        yield (
            f"The typical error rose by {percent(scores.mae / before - 1)}, "
            f"from {figure(before)} to {figure(scores.mae)}, "
            f"beyond --max-worsening {settings.max_worsening:g}. {accept}"
        )
    if rows < rows_before / 2 and model.settings.get("drop_duplicates") == current.settings.get("drop_duplicates"):
        yield (
            f"The input looks collapsed: it has {count(rows, 'usable row')}, "
            f"and the current model had {rows_before:,}. {accept}"
        )
    elif (
        _CHOICES.isdisjoint(differing(current.settings, model.settings))
        and (r2_before or 0) >= 0.2
        and (scores.r2 or 0) < 0.05
    ):
        yield (
            f"The input looks collapsed: the fit is no better than the average (R² {figure(scores.r2, 2)}), "
            f"and the current model had {figure(r2_before, 2)}. {accept}"
        )

"""The first screen: how far off the model is, and what needs attention."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from downslope.cleaning.columns import numbers
from downslope.cleaning.values.dates import YEAR_SECONDS
from downslope.evaluation.findings.finding import Finding
from downslope.reporting.amounts import error_in_units, in_units
from downslope.reporting.document import Block, Bullets, Code, Paragraph, Span, Strong, present, with_options
from downslope.reporting.drawing.chart import Picture
from downslope.reporting.inputs import ReportInputs
from downslope.reporting.plots.descent import step_name
from downslope.wording import clipped, count, listed, percent, r2_text

TOP_FINDINGS = 5
_NAME_CHARACTERS = 40
_NOTABLE_BIAS = 0.03  # of the mean target
_STANDARD_ERRORS = 2  # a bias within so many could be chance
_LEAST_GAIN = 0.02  # a model that cuts the error by less has no columns that matter
_SKEWED = 2  # the mean error over the median error, which is 1.2 for a bell curve
_NEAR, _FEWEST_NEAR_ROWS = 1 / 3, 30  # the share of the longest forecast that counts as near
_NOTABLY_LESS = 0.8
_TIME_UNITS = {
    "year": 1,
    "month": 12,
    "day": YEAR_SECONDS / 86400,
    "hour": YEAR_SECONDS / 3600,
    "minute": YEAR_SECONDS / 60,
    "second": YEAR_SECONDS,
}


def verdict_sentence(inputs: ReportInputs) -> str:
    """The verdict in plain text, for result.json, the terminal and the index."""
    leaks = inputs.outcome.result.found("leak")
    warning = "A column gives the target away, so the scores cannot be trusted." if leaks else ""
    return " ".join(filter(None, [warning, _headline(inputs), _beside_the_median(inputs), _on_later_rows(inputs)]))


def _headline(inputs: ReportInputs) -> str:
    scores, target = inputs.validation, inputs.schema.target
    if scores.mae is None:
        return "There are too few rows to test on any that the fit has not seen."
    return (
        f"On unseen rows, {clipped(target.name, _NAME_CHARACTERS)} is typically off by "
        f"{error_in_units(target, scores.mae)}, against {error_in_units(target, scores.baseline_mae)} "
        f"for guessing the average (R² {r2_text(scores.r2)})."
    )


def _on_later_rows(inputs: ReportInputs) -> str:
    if (forward := inputs.validation.forward) is None:
        return ""
    target, origins = inputs.schema.target, np.array(forward.origins)
    ahead = forward.dates - origins[np.searchsorted(origins, forward.dates) - 1]
    text = f"On later rows, predicted up to {_duration(ahead.max())} ahead, it is off by "
    text += error_in_units(target, forward.mae)
    misses, is_near = np.abs(forward.actual - forward.predictions), ahead <= _NEAR * ahead.max()
    if np.count_nonzero(is_near) >= _FEWEST_NEAR_ROWS and misses[is_near].mean() < _NOTABLY_LESS * misses.mean():
        text += f"; up to {_duration(ahead[is_near].max())} ahead, by {error_in_units(target, misses[is_near].mean())}"
    return f"{text}."


def _duration(years: float) -> str:
    """In the largest unit of which it is at least two."""
    unit = next((unit for unit, per_year in _TIME_UNITS.items() if years * per_year >= 2), "second")
    return count(max(1, round(years * _TIME_UNITS[unit])), unit)


def verdict(inputs: ReportInputs, pictures: Mapping[str, Picture]) -> list[Block]:
    """What a reader who stops here must know."""
    note = inputs.outcome.result.note
    return present(
        *_warnings(inputs),
        Paragraph(_headline(inputs), "lead"),
        Paragraph(_on_later_rows(inputs), "lead"),
        Paragraph(" ".join([*_in_proportion(inputs), _rows_and_descent(inputs)])),
        Paragraph(_bias(inputs)),
        Paragraph(with_options(note or "")),
        pictures.get("fit.png"),
    )


def _warnings(inputs: ReportInputs) -> Iterator[Paragraph]:
    result = inputs.outcome.result
    if result.failure:
        why = with_options(f" {result.failure} This run does not become the job's model.")
        yield Paragraph((Strong("Not published."), *why), "warning")
    elif not result.published:
        yield Paragraph((Strong("A trial."), " The job's current model stays."), "warning")
    if result.found("leak"):
        yield Paragraph((Strong("These scores cannot be trusted:"), " a column gives the target away."), "warning")


def _beside_the_median(inputs: ReportInputs) -> str:
    scores, target = inputs.validation, inputs.schema.target
    if scores.mae is None:
        return ""
    typical = f"The median of {target.name} is {in_units(target, scores.typical_target)}"
    misses = np.abs(numbers(inputs.sample.values, target.name) - scores.predictions)
    if scores.mae > max(abs(scores.typical_target), _SKEWED * (middle := float(np.nanmedian(misses)))):
        return f"{typical}. A few large errors outweigh the rest: half are within {error_in_units(target, middle)}."
    if target.low >= 0 and 0 < 1e-4 * scores.typical_target < scores.mae:
        typical += f", and the error is {percent(scores.mae / scores.typical_target)} of that"
    return f"{typical}."


def _in_proportion(inputs: ReportInputs) -> Iterator[str]:
    scores = inputs.validation
    if scores.mae is None:
        return
    yield _beside_the_median(inputs)
    columns = [each.title for each in inputs.model.column_effects if each.stands_alone]
    if len(columns) > 1 and scores.mae < (1 - _LEAST_GAIN) * (scores.baseline_mae or 0):
        yield f"What matters most: {listed(columns[:3])}."


def _bias(inputs: ReportInputs) -> str:
    """Whoever adds predictions up must know if they lean one way."""
    bias, actual = inputs.validation.bias, numbers(inputs.sample.values, inputs.spec.target)
    if not bias or actual.min() < 0 or abs(bias) < _NOTABLE_BIAS * actual.mean():
        return ""
    if abs(bias) < _STANDARD_ERRORS * (inputs.validation.rmse or 0) / math.sqrt(len(actual)):
        return ""
    share = percent(abs(bias) / actual.mean())
    text = f"Added up, the predictions come to {share} too {'little' if bias > 0 else 'much'}."
    if inputs.selection.robust or inputs.settings.robust:
        text += " Rows far from the fit have less weight, so a prediction is the typical outcome, not the average one."
    return text


def _rows_and_descent(inputs: ReportInputs) -> str:
    log, training = inputs.log, inputs.training
    rows = count(log.rows_read, "row")
    rows = f"all {rows}" if log.rows_used == log.rows_read else f"{log.rows_used:,} of {rows}"
    steps = count(training.history.descent_iterations, step_name(training.optimizer))
    if refinements := training.history.refinements:
        steps += f" and {count(refinements, 'step')} of refinement"
    arrival = f"reached the minimum in {steps}" if training.converged else f"stopped short of the minimum after {steps}"
    return f"The fit uses {rows}, and gradient descent {arrival}."


def findings_list(findings: Sequence[Finding]) -> Bullets:
    """Each finding with its remedy, and the code by which a script can look for it."""
    return Bullets([(*_spans(finding), " (", Code(finding.code), ")") for finding in findings])


def _spans(finding: Finding) -> Iterator[Span]:
    for part in finding.parts:
        yield from with_options(part) if isinstance(part, str) else [part]

"""Pictures of a job's past: errors and θ over its runs, and how a model did on rows that came after it."""

from collections.abc import Sequence

import numpy as np

from downslope.reporting.drawing.chart import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    Bar,
    BarChart,
    Chart,
    Dots,
    Line,
    Mark,
    Picture,
)
from downslope.reporting.drawing.scales import Axis
from downslope.runs.changes import same_name
from downslope.runs.result import NewRows, RunResult
from downslope.wording import figure

_CHARTS = 6
_LEAST_RANGE = 0.04  # of θ's size, so that rounding does not look like a change
_RUNS = Axis("run", "count")


def new_rows_picture(new: NewRows | None) -> Picture | None:
    """The last model's error on the rows that it had not seen, against the one that it promised."""
    if new is None or new.mae is None or new.promised_mae is None:
        return None
    bars = [
        Bar("promised", new.promised_mae, figure(new.promised_mae), GREY),
        Bar("on the new rows", new.mae, figure(new.mae), ORANGE if new.mae > new.promised_mae else BLUE),
    ]
    caption = "The last model's typical error on new rows, against the one promised"
    return Picture("new_rows.png", caption, [BarChart("The last model's typical error", bars)])


def history_picture(results: Sequence[RunResult], current: str | None) -> Picture:
    """Over the runs, oldest first. Only those with the target of the current model are drawn."""
    latest = next((result for result in results if result.run == current), results[-1])
    alike = [result if same_name(result.target, latest.target) else None for result in results]
    errors = _series([each.validation.mae if each else None for each in alike], BLUE)
    charts = [_over_runs("Typical error", latest.target, [*errors, *_outcomes(results, current, errors[0])])]
    checks = [each.new_rows if each else None for each in alike]
    if any(check and check.mae is not None for check in checks):
        promised = _series([check.promised_mae if check else None for check in checks], GREY, "promised")
        met = _series([check.mae if check else None for check in checks], ORANGE, "on new rows")
        charts.append(_over_runs("The last model's error", latest.target, [*promised, *met]))
    alike = [each if each and each.target_transform == latest.target_transform else None for each in alike]
    for term in latest.strongest[: _CHARTS - len(charts)]:
        marks = _series([each.theta.get(term) if each else None for each in alike], GREEN)
        charts.append(_over_runs(f"θ: {term}", "", marks))
    return Picture("history.png", "Errors and θ over the runs", charts)


def _series(values: Sequence[float | None], colour: str, label: str = "") -> list[Mark]:
    runs, heights = np.arange(1.0, len(values) + 1), np.array(values, float)
    return [Line(runs, heights, colour, label), Dots(runs, heights, colour, width=5 if len(runs) < 60 else 2)]


def _outcomes(results: Sequence[RunResult], current: str | None, errors: Mark) -> list[Mark]:
    failed = np.array([not result.passed for result in results])
    in_use = np.array([result.run == current for result in results])
    kinds = ((failed, ORANGE, "failed"), (in_use, INK, "current model"))
    return [Dots(errors.x[at], errors.y[at], colour, label, width=9) for at, colour, label in kinds if at.any()]


def _over_runs(title: str, measure: str, marks: list[Mark]) -> Chart:
    heights = np.concatenate([mark.y for mark in marks])
    heights, limits = heights[np.isfinite(heights)], None
    if len(heights) and np.ptp(heights) < (reach := _LEAST_RANGE * abs(heights.mean())):
        limits = (heights.mean() - reach, heights.mean() + reach)
    return Chart(title, _RUNS, Axis(measure, limits=limits), marks)

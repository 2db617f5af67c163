"""Pictures of the residuals: against the fitted values, their spread, their quantiles, and each row's influence."""

from statistics import NormalDist

import numpy as np

from downslope.arrays import Floats
from downslope.evaluation.inference import Inference
from downslope.reporting.amounts import titled
from downslope.reporting.drawing.chart import ORANGE, Chart, Line, Mark, Picture
from downslope.reporting.drawing.marks import binned_means, cloud, level
from downslope.reporting.drawing.scales import Axis
from downslope.reporting.inputs import ReportInputs

_FEWEST_ROWS = 8
_FEWEST_TREND_ROWS = 40
_MOST_TREND_POINTS = 20
_QUANTILES, _TAIL_ROWS = 300, 100  # a Q-Q plot has evenly spaced ranks, and every row of each tail
_PERFECT_R2 = 1 - 1e-12  # beyond this the residuals are rounding errors


def checks_picture(inputs: ReportInputs) -> Picture | None:
    """None where there are too few rows, or no errors to speak of."""
    residuals, target = inputs.residuals, inputs.schema.target
    if len(residuals.errors) < _FEWEST_ROWS or residuals.training_r2 > _PERFECT_R2:
        return None
    fitted, errors = residuals.fitted, residuals.errors
    standardised = errors / (errors.std() or 1)
    across = Axis(f"fitted log({target.name})" if inputs.spec.log_target else f"fitted {titled(target)}")
    charts = [
        Chart("Residuals", across, Axis("actual − fitted"), [*_with_trend(fitted, errors), level(fitted, 0)]),
        Chart("Spread", across, Axis("√|standardised residual|"), _with_trend(fitted, np.sqrt(np.abs(standardised)))),
        _normal_quantiles(standardised),
    ]
    if inputs.inference and np.isfinite(inputs.inference.cooks).any():
        charts.append(_influence(inputs.inference))
    return Picture("checks.png", "Checks of the residuals", charts)


def _with_trend(x: Floats, y: Floats) -> list[Mark]:
    if len(x) < _FEWEST_TREND_ROWS:
        return cloud(x, y)
    return [*cloud(x, y), Line(*binned_means(x, y, min(_MOST_TREND_POINTS, int(len(x) ** 0.5 / 2))), ORANGE)]


def _normal_quantiles(standardised: Floats) -> Chart:
    rows = len(standardised)
    tail = np.arange(min(rows, _TAIL_ROWS))
    ranks = np.unique(np.concatenate([np.linspace(0, rows - 1, _QUANTILES), tail, rows - 1 - tail]).astype(int))
    expected = np.array(list(map(NormalDist().inv_cdf, ((ranks + 0.5) / rows).tolist())))
    ends = expected[[0, -1]]
    marks = [*cloud(expected, np.sort(standardised)[ranks]), Line(ends, ends, ORANGE, width=1.5)]
    return Chart("Normal Q-Q", Axis("normal quantile"), Axis("standardised residual"), marks)


def _influence(inference: Inference) -> Chart:
    marks = cloud(inference.leverage, inference.cooks)
    if np.nanmax(inference.cooks) > 0.5:
        marks.append(level(inference.leverage, 1, ORANGE, dashed=True))
    return Chart("Influence", Axis("leverage"), Axis("Cook's distance"), marks)

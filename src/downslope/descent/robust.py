"""The minimum of a robust cost by Newton's method on the rows: the reference for descent, and its refinement."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from downslope.arrays import Floats, robust_deviation
from downslope.descent.losses import Loss
from downslope.descent.objectives import RowCost
from downslope.descent.problem import Problem
from downslope.descent.row_store import RowStore, ScaledRows
from downslope.descent.scaling import Scaling

SAMPLE_CELLS = 500_000  # of the rows on which a robust fit is tried out
_MOST_STEPS = 200  # at one width
_MOST_RETREATS = 30
_SETTLED = 1e-14  # a step that promises a smaller share of the cost is not taken
_LEAST_NOISE = 1e-6  # as a share of the target's spread


@dataclass(frozen=True)
class RobustPilot:
    """A least-absolute fit to the sample. Its sizes come from medians, which a wild row leaves be."""

    point: Floats
    middle: float  # of the target
    spread: float
    error_spread: float


def robust_pilot(problem: Problem, scaling: Scaling, start: Floats) -> RobustPilot:
    """Fits the sample, from the least-squares point."""
    data = problem.data
    design = data.sample_design(data.thinned_sample(max(SAMPLE_CELLS // problem.size, 4 * problem.size)))
    rows = ScaledRows.of(design, problem, scaling)
    middle = float(np.median(rows.target)) if problem.intercept else 0.0
    spread = robust_deviation(rows.target - middle) or float(problem.unit[-1])
    point = robust_minimum(RowStore([rows]), Loss("absolute"), start, spread)
    # That line passes through as many rows as it has coefficients, and those say nothing of the noise.
    errors = np.sort(np.abs(rows.matrix @ point - rows.target))[min(problem.size, design.rows - 1) :]
    return RobustPilot(point, middle, spread, max(robust_deviation(errors), _LEAST_NOISE * spread))


def robust_minimum(rows: RowStore, loss: Loss, start: Floats, spread: float) -> Floats:
    """Where Newton's steps end."""
    return [start, *newton_steps(rows, loss, start, spread)][-1]


def newton_steps(rows: RowStore, loss: Loss, point: Floats, spread: float) -> Iterator[Floats]:
    """The absolute loss has no curvature, so it is rounded at zero: first over `spread`, then less and less."""
    widths = spread * _narrowing(rows.count / len(point)) if loss.kind == "absolute" else np.array([loss.delta])
    for width in widths:
        smooth = RowCost(rows, Loss(loss.kind, width))
        settled = _SETTLED if width == widths[-1] else 1e-3 * (width / spread) ** 2
        cost = smooth.cost(point)
        for _ in range(_MOST_STEPS):
            step, promise = _newton_step(smooth, point)
            if promise <= settled * cost or not (lower := _backtrack(smooth, point, step, cost)):
                break
            point, cost = lower
            yield point


def _narrowing(rows_per_coefficient: float) -> Floats:
    """Widths that fall by tens. With many rows the cost is all but smooth, and the narrowest change nothing."""
    if rows_per_coefficient > 5_000:
        finest = 1e-3
    elif rows_per_coefficient > 200:
        finest = 1e-5
    else:
        finest = 1e-9
    return np.geomspace(1, finest, 1 - round(math.log10(finest)))


def _newton_step(objective: RowCost, point: Floats) -> tuple[Floats, float]:
    """The step to subtract, and the fall in the cost that the gradient promises along it."""
    gradient, hessian = np.zeros(len(point)), np.zeros((len(point), len(point)))
    for z, y, w in objective.rows.batches():
        errors = z @ point - y
        gradient += (w * objective.loss.slope(errors)) @ z
        weighted = z * np.sqrt(w * objective.loss.curvature(errors))[:, None]
        hessian += weighted.T @ weighted
    unit = np.sqrt(hessian.diagonal()) + 1e-300
    step = np.linalg.solve(hessian / unit / unit[:, None] + 1e-13 * np.eye(len(point)), gradient / unit) / unit
    return step, float(gradient @ step) / objective.rows.count


def _backtrack(objective: RowCost, point: Floats, step: Floats, cost: float) -> tuple[Floats, float] | None:
    """The first of ever shorter steps that lowers the cost, with that cost."""
    for retreats in range(_MOST_RETREATS):
        moved = point - step / 3**retreats
        if (lower := objective.cost(moved)) < cost:
            return moved, lower
    return None

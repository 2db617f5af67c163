"""The cost of a model with one or two coefficients, as a surface that the report can draw."""

import math
from dataclasses import dataclass

import numpy as np

from downslope.arrays import Floats
from downslope.descent.history import CostHistory
from downslope.descent.landscape import Landscape
from downslope.descent.objectives import dense_quadratic
from downslope.descent.row_store import ScaledRows

_DRAWN_COEFFICIENTS = 2
_GRID = 161  # an odd number, so that the minimum is on the grid
_MARGIN = 1.25
_LEAST_SHARE = 0.25  # of the steeper axis's reach, measured by the rise of the cost
_ROBUST_ROWS = 1_000  # with more, the surface of a robust cost is that of a sample


@dataclass(frozen=True)
class CostSurface:
    """Points are in the space of `--scale`: θ₀ first if there is an intercept, and then the fitted terms."""

    path: Floats  # a row for each entry of the cost history
    minimum: Floats
    minimum_cost: float
    hessian: Floats | None  # J(p) = minimum_cost + (p − minimum)ᵀ·hessian·(p − minimum)/2; None unless J is quadratic
    axes: tuple[Floats, ...]  # for each coefficient, evenly spaced values that reach past the path
    costs: Floats  # J on that grid: costs[i] at axes[0][i], or costs[j, i] at (axes[0][i], axes[1][j])


def cost_surface(landscape: Landscape, history: CostHistory) -> CostSurface | None:
    """None for a model with more coefficients than can be drawn."""
    problem, scaler, reference = landscape.problem, landscape.scaler, landscape.reference
    if problem.size > _DRAWN_COEFFICIENTS or history.thetas is None:
        return None
    path, minimum = scaler.asked.scaled(history.thetas), scaler.asked.point(reference.coefficients)
    quadratic = dense_quadratic(problem, scaler.asked, landscape.multiplier, scaler.penalty, scaler.factor)
    hessian = np.asarray(quadratic.hessian)
    axes = _axes(path, minimum, hessian, landscape.spread * math.sqrt(landscape.multiplier))
    points = np.stack(np.meshgrid(*axes), axis=-1)
    if landscape.robust:
        rises = _robust_rises(landscape, points, minimum)
    else:
        away = points - minimum
        rises = np.einsum("...i,ij,...j->...", away, hessian, away) / 2
        if quadratic.lasso is not None:
            rises += away @ quadratic.gradient(minimum) + (np.abs(points) - np.abs(minimum)) @ quadratic.lasso
    costs = reference.cost + np.maximum(rises, 0)
    return CostSurface(path, minimum, reference.cost, hessian if landscape.is_quadratic else None, axes, costs)


def _axes(path: Floats, minimum: Floats, hessian: Floats, spread: float) -> tuple[Floats, ...]:
    """Centred on the minimum. Where the path barely moves along an axis, the axis still shows the cost rising."""
    reach = np.abs(path - minimum).max(axis=0)
    steepness = np.sqrt(hessian.diagonal())
    rise = float((reach * steepness).max()) or spread
    reach = _MARGIN * np.maximum(reach, _LEAST_SHARE * rise / steepness)
    return tuple(np.linspace(middle - half, middle + half, _GRID) for middle, half in zip(minimum, reach, strict=True))


def _robust_rises(landscape: Landscape, points: Floats, minimum: Floats) -> Floats:
    """How far the cost at each point is above the minimum's."""
    problem, loss = landscape.problem, landscape.loss
    design = problem.data.sample_design(problem.data.thinned_sample(_ROBUST_ROWS))
    z, y, weights = ScaledRows.of(design, problem, landscape.scaler.asked)
    costs = np.array([loss.value(line @ z.T - y) @ weights for line in points])
    return np.asarray((costs - loss.value(z @ minimum - y) @ weights) / weights.sum())

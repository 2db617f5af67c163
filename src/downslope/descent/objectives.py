"""The cost as the optimisers see it, from moments or from rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from downslope.arrays import Floats
from downslope.descent.conditioning import Factor
from downslope.descent.losses import Loss
from downslope.descent.penalty import Penalty, lasso_weights, standardised_ridge
from downslope.descent.problem import Problem
from downslope.descent.row_store import RowStore
from downslope.descent.scaling import Scaling
from downslope.selection.direct import Ridge

_GREATEST_CONDITION = 1e14


class Objective(Protocol):
    """A cost, as a function of a point."""

    def cost(self, point: Floats) -> float:
        """J at the point."""

    def gradient(self, point: Floats) -> Floats:
        """Of J, less any lasso penalty."""

    def shrink(self, point: Floats, rate: float) -> Floats:
        """The proximal step of a lasso penalty."""


@dataclass(frozen=True)
class _SparseHessian:
    """Of a sum of effects on standardised terms. It multiplies like a matrix, and is never written out."""

    problem: Problem
    ridge: Ridge | None = None
    multiplier: float = 1.0

    def __matmul__(self, point: Floats) -> Floats:
        moments, unit, slopes = self.problem.moments, self.problem.unit[:-1], point[1:]
        theta = slopes / unit
        # The constant's coefficient centres the terms, which would otherwise make the products dense.
        sums = moments.products @ np.concatenate([[-(moments.offset[:-1] @ theta)], theta, [0.0]])
        product = sums[1:-1] / (moments.weight * unit)
        if self.ridge:
            product += self.ridge @ slopes
        return np.asarray(self.multiplier * np.append(point[0], product))


@dataclass(frozen=True)
class Quadratic:
    """A squared cost from the moments. Its steps are those of descent on the rows, at terms² each.

    It is measured from `flat`, the level line through the mean, so that a large target causes no cancellation.
    """

    metric: Floats | _SparseHessian  # the mean products of the scaled terms
    hessian: Floats | _SparseHessian
    flat: Floats
    flat_cost: float
    flat_gradient: Floats
    ridge: Floats | None = None  # the penalties' part of a dense Hessian
    lasso: Floats | None = None  # what multiplies each |coordinate|

    def cost(self, point: Floats) -> float:
        return self.cost_given(point, self.gradient(point))

    def cost_given(self, point: Floats, gradient: Floats) -> float:
        """The cost at a point whose gradient is known, by the trapezium rule, which is exact for a quadratic."""
        cost = max(self.flat_cost + float((point - self.flat) @ (gradient + self.flat_gradient)) / 2, 0.0)
        return cost if self.lasso is None else cost + float(self.lasso @ np.abs(point))

    def gradient(self, point: Floats) -> Floats:
        return self.hessian @ (point - self.flat) + self.flat_gradient

    def shrink(self, point: Floats, rate: float) -> Floats:
        return point if self.lasso is None else point - np.clip(point, -rate * self.lasso, rate * self.lasso)

    @cached_property
    def _eigenvalues(self) -> Floats:
        assert isinstance(self.hessian, np.ndarray)
        return np.linalg.eigvalsh(self.hessian)

    @property
    def curvature(self) -> float:
        """L, the greatest: 1/L is a safe step."""
        return float(self._eigenvalues[-1])

    @property
    def least_curvature(self) -> float:
        """Along the cost's flattest direction."""
        return max(float(self._eigenvalues[0]), self.curvature / _GREATEST_CONDITION)


def dense_quadratic(
    problem: Problem, scaling: Scaling, multiplier: float, penalty: Penalty | None, factor: Factor | None
) -> Quadratic:
    """`multiplier` times half the mean squared error, with the penalties, in any scaling."""
    first, unit = problem.first_slope, problem.unit[:-1]

    def scaled(standardised: Floats) -> Floats:
        return scaling.transform(scaling.transform(standardised * unit).T * unit)

    covariances: Floats
    if factor and scaling.root is factor.root:  # which the moments of ill-conditioned terms are too coarse to show
        covariances, with_target = np.eye(len(unit)), factor.target
    else:
        covariances = scaled(problem.correlations[:-1, :-1])
        with_target = scaling.transform(problem.correlations[:-1, -1] * unit)
    metric, flat = np.zeros((problem.size, problem.size)), np.zeros(problem.size)
    metric[first:, first:] = covariances
    if problem.intercept:
        flat[0] = problem.centre[-1]
        if not np.array_equal(scaling.centre, problem.centre[:-1]):
            means = np.append(1.0, scaling.transform(problem.centre[:-1] - scaling.centre))
            metric += np.outer(means, means)
        metric[0, 0] = 1.0
    hessian, ridge, lasso = metric if multiplier == 1 else multiplier * metric, None, None
    if penalty or problem.data.spec.is_additive:
        ridge = np.pad(multiplier * scaled(standardised_ridge(problem, penalty).dense()), (first, 0))
        hessian = hessian + ridge
    if (weights := lasso_weights(problem, penalty)) is not None:
        stretch = 1.0 if scaling.inverse_root is None else scaling.inverse_root.diagonal()
        lasso = np.pad(multiplier * weights * stretch / scaling.scale, (first, 0))
    gradient = np.pad(-multiplier * with_target * problem.unit[-1], (first, 0))
    return Quadratic(metric, hessian, flat, multiplier * problem.spread[-1] ** 2 / 2, gradient, ridge, lasso)


def sparse_quadratic(problem: Problem, multiplier: float, penalty: Penalty | None) -> Quadratic:
    """The same for a sum of effects of any size, on standardised terms."""
    moments, flat = problem.moments, np.zeros(problem.size)
    flat[0] = problem.centre[-1]
    centred_target = np.zeros(problem.size + 1)
    centred_target[0], centred_target[-1] = -moments.offset[-1], 1.0
    with_target = (moments.products @ centred_target)[1:-1] / (moments.weight * problem.unit[:-1])
    return Quadratic(
        metric=_SparseHessian(problem),
        hessian=_SparseHessian(problem, standardised_ridge(problem, penalty), multiplier),
        flat=flat,
        flat_cost=multiplier * problem.spread[-1] ** 2 / 2,
        flat_gradient=np.append(0.0, -multiplier * with_target),
    )


@dataclass(frozen=True)
class RowCost:
    """A robust cost, which takes a pass over the rows each time."""

    rows: RowStore
    loss: Loss

    def cost(self, point: Floats) -> float:
        return sum(float(w @ self.loss.value(z @ point - y)) for z, y, w in self.rows.batches()) / self.rows.count

    def gradient(self, point: Floats) -> Floats:
        total = np.zeros(len(point))
        for z, y, w in self.rows.batches():
            total += (w * self.loss.slope(z @ point - y)) @ z
        return total / self.rows.count

    def shrink(self, point: Floats, rate: float) -> Floats:
        return point

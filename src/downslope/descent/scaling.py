"""The arithmetic of one feature scaling, and of its way back to the data's units. `scaler.py` chooses which."""

from dataclasses import dataclass

import numpy as np

from downslope.arrays import Floats
from downslope.cleaning.columns import Number
from downslope.config.settings import Scale
from downslope.descent.problem import Problem
from downslope.effects import Slope
from downslope.selection.direct import Coefficients


@dataclass(frozen=True)
class Scaling:
    """z = ((x − centre) / scale)·root⁻¹. A point holds θ₀, if there is an intercept, and then the slopes on z."""

    intercept: bool
    centre: Floats
    scale: Floats
    root: Floats | None = None  # where terms are whitened together
    inverse_root: Floats | None = None

    def slopes(self, points: Floats) -> Floats:
        """Of a point, or of each row of a matrix, in the data's units."""
        slopes = points[..., 1:] if self.intercept else points
        return (slopes if self.inverse_root is None else slopes @ self.inverse_root.T) / self.scale

    def unscaled(self, points: Floats) -> Floats:
        """Points, one to a row, in the data's units."""
        slopes = self.slopes(points)
        return np.column_stack([points[:, 0] - slopes @ self.centre, slopes]) if self.intercept else slopes

    def scaled(self, thetas: Floats) -> Floats:
        """The inverse of `unscaled`."""
        theta = thetas[:, 1:] if self.intercept else thetas
        slopes = theta * self.scale if self.root is None else (theta * self.scale) @ self.root.T
        return np.column_stack([thetas[:, 0] + theta @ self.centre, slopes]) if self.intercept else slopes

    def coefficients(self, point: Floats) -> Coefficients:
        """A point in the data's units."""
        theta = self.slopes(point)
        return Coefficients(float(point[0] - self.centre @ theta) if self.intercept else 0.0, theta)

    def point(self, coefficients: Coefficients) -> Floats:
        """The inverse of `coefficients`."""
        return self.point_through(coefficients.theta, np.zeros(len(self.scale)), coefficients.intercept)

    def point_through(self, theta: Floats, x: Floats, y: float) -> Floats:
        """The point of the line with these slopes through (x, y). Near the data, θ₀ suffers no cancellation."""
        slopes = theta * self.scale if self.root is None else self.root @ (theta * self.scale)
        return np.append(y + (self.centre - x) @ theta, slopes) if self.intercept else slopes

    def transform(self, differences: Floats) -> Floats:
        """Differences of x, along the last axis, as differences of z."""
        scaled = differences / self.scale
        return scaled if self.inverse_root is None else scaled @ self.inverse_root


def standard_scaling(problem: Problem, root: Floats | None = None, inverse_root: Floats | None = None) -> Scaling:
    """Each term with a mean square of 1 about the problem's centre; and whitened, given their correlations' root."""
    return Scaling(problem.intercept, problem.centre[:-1], problem.unit[:-1], root, inverse_root)


def textbook_scaling(problem: Problem, scale: Scale) -> Scaling:
    """A `--scale` that treats each term by itself. With no intercept, nothing is centred."""
    size, intercept, centre = len(problem.terms), problem.intercept, problem.centre[:-1]
    if scale == "none":
        return Scaling(intercept, np.zeros(size), np.ones(size))
    if scale in ("minmax", "mean"):
        low, high = _extents(problem)
        return Scaling(
            intercept, low if scale == "minmax" and intercept else centre, np.where(high > low, high - low, 1)
        )
    deviation = problem.moments.deviation[:-1]
    return Scaling(intercept, centre, np.where(deviation > 0, deviation, problem.unit[:-1]))


def _extents(problem: Problem) -> tuple[Floats, Floats]:
    """Each term's least and greatest value: on all rows for a column as it stands, and otherwise on the sample."""
    data, low, high = problem.data, np.zeros(len(problem.terms)), np.ones(len(problem.terms))
    starts = {id(effect): span.start for effect, span in zip(data.spec.effects, data.spec.spans, strict=True)}
    for place in np.flatnonzero(~problem.indicators):
        effect = problem.effects[place]
        column = data.schema.columns[effect.columns[0]]
        if isinstance(effect, Slope) and effect.is_straight and isinstance(column, Number):
            cells = effect.term(np.array([column.low, column.high]))
        else:
            chosen = np.arange(effect.size) == problem.terms[place] - starts[id(effect)]
            cells = effect.basis(data.sample.values).times(chosen.astype(float))
        low[place], high[place] = cells.min(), cells.max()
    return low, high

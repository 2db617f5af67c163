"""Feature scaling: the space in which descent runs, and the way back to the data's own units."""

from dataclasses import dataclass

import numpy as np

from downslope.arrays import Floats
from downslope.cleaning.columns import Number
from downslope.config.settings import Scale
from downslope.descent.conditioning import back_solve
from downslope.descent.problem import Problem
from downslope.features.terms import Design, Term, is_indicator, is_straight


@dataclass(frozen=True)
class Line:
    """θ in the data's own units."""

    intercept: float
    slopes: Floats


@dataclass(frozen=True)
class Space:
    """z = ((x − centre) / scale)·unmix. A point holds θ₀, if there is an intercept, and then the slopes on z."""

    intercept: bool
    centre: Floats
    scale: Floats
    unmix: Floats | None = None

    def line(self, point: Floats) -> Line:
        slopes = point[self.intercept :]
        slopes = (slopes if self.unmix is None else self.unmix @ slopes) / self.scale
        return Line(float(point[0] - self.centre @ slopes) if self.intercept else 0.0, slopes)

    def point(self, line: Line, at: tuple[Floats, float] | None = None) -> Floats:
        """`at` is a point (x, y) of the line, from which θ₀ follows with less cancellation."""
        slopes: Floats = line.slopes * self.scale
        slopes = slopes if self.unmix is None else back_solve(self.unmix, slopes)
        x, y = at or (np.zeros(len(slopes)), line.intercept)
        return np.append(y + (self.centre - x) @ line.slopes, slopes) if self.intercept else slopes

    def mixed(self, vectors: Floats) -> Floats:
        """Differences of x, along the last axis, as differences of z."""
        return vectors / self.scale if self.unmix is None else vectors / self.scale @ self.unmix

    def rows(self, design: Design, terms: tuple[Term, ...]) -> Floats:
        matrix = np.ones((design.rows, len(terms) + self.intercept))
        matrix[:, self.intercept :] = self.mixed(design.matrix(terms).T - self.centre)
        return matrix


def make_space(problem: Problem, scale: Scale, root: Floats | None) -> Space:
    """`root` is the triangular factor that whitens the standardised terms."""
    size, intercept, centre = len(problem.terms), problem.intercept, problem.centre()[:-1]
    if scale == "none":
        return Space(intercept, np.zeros(size), np.ones(size))
    if scale == "whiten" and root is not None:
        return Space(intercept, centre, problem.spread[:-1], back_solve(root, np.eye(size)))
    if scale == "standard":
        deviation = problem.moments.deviation[:-1]
        return Space(intercept, centre, np.where(deviation > 0, deviation, problem.spread[:-1]))
    low, high = np.array([_extent(problem, term) for term in problem.terms]).reshape(-1, 2).T
    return Space(intercept, low if scale == "minmax" and intercept else centre, np.where(high > low, high - low, 1))


def _extent(problem: Problem, term: Term) -> tuple[float, float]:
    column = problem.scan.plan.columns[term[0].column]
    if is_straight(term) and isinstance(column, Number):
        return column.low, column.high
    values = np.array([0.0, 1.0]) if is_indicator(term) else problem.sample.term(term)
    return values.min(), values.max()

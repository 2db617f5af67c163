"""Follows a descent: records its cost at every iteration, and says when it has arrived or run away."""

import itertools
import math
from array import array
from dataclasses import replace

import numpy as np

from downslope.arrays import Floats
from downslope.descent.history import CostHistory
from downslope.descent.landscape import Landscape
from downslope.descent.optimizers import Iterate, Schedule
from downslope.descent.solvers import Solver

_KEPT_COEFFICIENTS = 10  # θ at every step is kept for a model with no more
_KEPT_CELLS = 11_000_000  # or with fewer, on a very long run; two coefficients always fit
_RUNAWAY = 1e12  # times the cost at the start


class Trace:
    """A descent so far."""

    def __init__(self, landscape: Landscape, start: Floats, limit: int) -> None:
        self.landscape, self.point, self.limit = landscape, start, limit
        self.costs, self.gaps, self._steps = array("d"), array("d"), array("d")
        small = len(start) <= _KEPT_COEFFICIENTS and len(start) * limit <= _KEPT_CELLS
        self._path = array("d") if small else None
        self._lowest_gradient = landscape.quadratic.gradient(landscape.reference.point)
        self.refinements = 0
        with np.errstate(over="ignore", invalid="ignore"):
            self._record(Iterate(start))

    def _record(self, iterate: Iterate) -> None:
        (point, gradient), landscape = iterate, self.landscape
        if landscape.robust:
            self._append(point, landscape.robust.cost(point))
            return
        gradient = landscape.quadratic.gradient(point) if gradient is None else gradient
        # This gives the gap of a quadratic cost to more digits than a subtraction of costs would.
        gap = float((point - landscape.reference.point) @ (gradient - self._lowest_gradient)) / 2
        self._append(point, landscape.quadratic.cost_given(point, gradient), gap if landscape.is_quadratic else None)

    def _append(self, point: Floats, cost: float, gap: float | None = None) -> None:
        step, self.point = point - self.point, point
        self.costs.append(cost)
        self.gaps.append(max(cost - self.landscape.reference.cost if gap is None else gap, 0.0))
        self._steps.append(math.sqrt(step @ step))
        if self._path is not None:
            self._path.extend(point.tolist())

    def add_refinement(self, point: Floats, cost: float) -> None:
        """Records a step that the optimiser did not take."""
        self._append(point, cost)
        self.refinements += 1

    def is_within(self, tolerance: float) -> bool:
        """Whether the last point is so near the minimum or, on a robust cost's flat bottom, as low as it."""
        landscape = self.landscape
        if landscape.distance(self.point) <= tolerance:
            return True
        return landscape.robust is not None and self.gaps[-1] <= landscape.robust_gap(tolerance)

    def follow(self, solver: Solver, to_the_limit: bool) -> bool:
        """Runs the optimiser until it arrives or, if asked, for all its iterations. False if the cost ran away."""
        landscape = self.landscape
        at_zero = landscape.objective.cost(np.zeros(len(self.point)))
        ceiling = _RUNAWAY * max(self.costs[0], landscape.reference.cost, at_zero)
        schedule = replace(solver.schedule) if solver.schedule else Schedule(0.0)
        watched = not to_the_limit and not solver.stops_itself
        with np.errstate(over="ignore", invalid="ignore"):
            for iterate in itertools.islice(solver.steps(self.point, schedule), self.limit):
                self._record(iterate)
                if not self.costs[-1] <= ceiling:
                    return False
                if watched and self.is_within(solver.tolerance):
                    break
                schedule.observe(self.costs[-1])
        return True

    def history(self) -> CostHistory:
        """The record, with θ in the data's units."""
        history = CostHistory(np.array(self.costs), np.array(self.gaps), np.array(self._steps), self.refinements)
        if self._path is None:
            return history
        with np.errstate(over="ignore", invalid="ignore"):
            thetas = self.landscape.scaler.working.unscaled(np.array(self._path).reshape(-1, len(self.point)))
        return replace(history, thetas=thetas, names=tuple(self.landscape.problem.coefficient_names))

"""Follows a descent: records its cost at every iteration, and says when it has arrived or run away."""

import itertools
import math
from array import array
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from downslope.arrays import Floats
from downslope.descent.objectives import Objective
from downslope.descent.optimizers import Schedule

DRAWN_SIZE = 2  # the path of θ is kept for models that are small enough to draw


@dataclass(frozen=True)
class Goal:
    """The true minimum. Distance is how far the predictions are from its own, as a share of the target's spread."""

    point: Floats
    cost: float
    metric: Floats
    spread: float
    flat: bool  # whether other points may have the same cost
    bowl: Floats | None  # the Hessian of a squared cost, which gives the gap to more digits than a subtraction

    def gap(self, point: Floats, cost: float) -> float:
        away = point - self.point
        return max(cost - self.cost if self.bowl is None else float(away @ self.bowl @ away) / 2, 0.0)

    def distance(self, point: Floats) -> float:
        away = (point - self.point) / self.spread
        return math.sqrt(abs(away @ self.metric @ away))

    def reached(self, point: Floats, cost: float, tolerance: float) -> bool:
        return self.distance(point) <= tolerance or (self.flat and cost <= self.cost * (1 + max(tolerance**2, 1e-7)))


class History:
    def __init__(self, objective: Objective, start: Floats, goal: Goal) -> None:
        self.objective, self.point, self.goal = objective, start, goal
        self.costs, self.steps, self._path = array("d", [objective.cost(start)]), array("d", [0.0]), array("d")
        self.gaps = array("d", [goal.gap(start, self.costs[0])])
        self._path.extend(start if len(start) <= DRAWN_SIZE else ())

    @property
    def iterations(self) -> int:
        return len(self.costs) - 1

    @property
    def path(self) -> Floats | None:
        return np.array(self._path).reshape(-1, len(self.point)) if self._path else None

    def record(self, point: Floats, cost: float | None = None) -> float:
        step, self.point = point - self.point, point
        self.costs.append(self.objective.cost(point) if cost is None else cost)
        self.gaps.append(self.goal.gap(point, self.costs[-1]))
        self.steps.append(math.sqrt(step @ step))
        if self._path:
            self._path.extend(point.tolist())
        return self.costs[-1]

    def follow(self, points: Iterator[Floats], schedule: Schedule, limit: int, tolerance: float | None) -> bool:
        """Takes up to `limit` iterations, or exactly so many with no `tolerance`. False if the cost ran away."""
        ceiling = 1e12 * max(self.costs[0], self.goal.cost, self.objective.cost(np.zeros(len(self.point))))
        with np.errstate(over="ignore", invalid="ignore"):
            for point in itertools.islice(points, limit):
                cost = self.record(point)
                if not cost <= ceiling:
                    return False
                if tolerance is not None and self.goal.reached(point, cost, tolerance):
                    break
                schedule.observe(cost)
        return True

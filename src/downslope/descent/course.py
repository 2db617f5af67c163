"""Sets up one descent problem, and each optimiser's step, schedule, tolerance and budget on it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from downslope.arrays import Floats
from downslope.config.settings import Optimizer, Settings, parse_numbers
from downslope.descent.history import Goal
from downslope.descent.losses import Loss, cost_factor, robust_spread
from downslope.descent.objectives import Objective, Quadratic, RowCost, RowStore, store_rows
from downslope.descent.optimizers import Schedule, Stochastic, adam, batch, momentum
from downslope.descent.penalty import Penalty
from downslope.descent.problem import Problem
from downslope.descent.space import Line, Space
from downslope.descent.whitened import robust_minimum
from downslope.errors import InputError

STOCHASTIC = ("minibatch", "sgd")
_MOST_ITERATIONS = 500_000
_TOLERANCES = {"auto": 1e-13, "batch": 1e-10, "momentum": 1e-10, "adam": 1e-6, "minibatch": 2e-3, "sgd": 2e-3}


@dataclass(frozen=True)
class Method:
    steps: Callable[[Objective, Floats, Schedule], Iterator[Floats]]
    schedule: Schedule
    why: str  # how the rate was derived
    tolerance: float
    budget: int  # iterations, when left to run; it comes to some tens of seconds at most
    noisy: bool = False  # whether it hovers about the minimum and never quite lands

    def scheduled(self, rate: float | None, constant: bool) -> Schedule:
        """A fresh schedule, from the user's rate if there is one."""
        if constant:
            return Schedule(rate or self.schedule.rate)
        return replace(self.schedule, rate=rate or self.schedule.rate)


class Course:
    """`best` is the minimum of the squared cost, from which that of a robust cost is sought."""

    def __init__(self, problem: Problem, settings: Settings, space: Space, penalty: Penalty | None, best: Line) -> None:
        self.problem, self.settings, self.space, self.penalty = problem, settings, space, penalty
        self.least_squares = best
        self.factor = cost_factor(settings.cost, problem.moments.weight)
        self.quadratic = Quadratic(problem, space, self.factor, penalty)
        self.objective: Objective = self.quadratic
        centre = problem.centre()
        self.loss, self.spread, self.middle = Loss(), float(problem.spread[-1]), float(centre[-1])
        self.error_spread = math.sqrt(
            problem.moments.squared_error(best.intercept, best.slopes) / problem.moments.weight
        )
        lowest = space.point(best, (centre[:-1], self.middle))
        if settings.robust:
            lowest = self._turn_robust(lowest)
        bowl = None if settings.robust or self.quadratic.lasso is not None else self.quadratic.hessian
        self.goal = Goal(
            lowest, self.objective.cost(lowest), self.quadratic.metric, self.spread, settings.cost == "mae", bowl
        )

    def _turn_robust(self, point: Floats) -> Floats:
        """Sets the robust cost up, and returns its minimum. Sizes come from medians, which a wild row leaves be."""
        problem, sample = self.problem, self.problem.sample
        rows = slice(0, None, 1 + sample.rows * len(point) // 500_000)
        matrix, target = self.space.rows(sample, problem.terms)[rows], problem.scan.target(sample.values)[rows]
        self.middle = float(np.median(target)) * problem.intercept
        self.spread = robust_spread(target - self.middle) or self.spread
        store = RowStore([(matrix, target, np.ones(len(target)))])
        point = robust_minimum(store, Loss("absolute"), point, self.spread)
        # That line passes through as many rows as it has coefficients, and those say nothing of the noise.
        errors = np.sort(np.abs(matrix @ point - target))[min(len(point), len(target) - 1) :]
        self.error_spread = max(robust_spread(errors), 1e-6 * self.spread)
        huber = Loss("huber", self.settings.huber_delta or 1.345 * self.error_spread)
        self.loss = huber if self.settings.cost == "huber" else Loss("absolute")
        # The absolute loss has no curvature; a step of the target's own size is the natural one.
        stiffness = 1 if self.settings.cost == "huber" else 1 / self.reach
        self.objective = RowCost(self.rows, self.loss, self.quadratic.curvature * stiffness)
        return robust_minimum(self.rows, self.loss, point, self.error_spread)

    @cached_property
    def rows(self) -> RowStore:
        return store_rows(self.problem, self.space)

    @property
    def reach(self) -> float:
        """How far the target typically is from zero."""
        return math.hypot(self.spread, self.middle)

    @property
    def within_noise(self) -> float:
        """A distance from the minimum that is a small part of what a fresh draw of the rows would move it by."""
        return 0.3 * self.error_spread / self.spread * math.sqrt(len(self.goal.point) / self.problem.moments.count)

    def start(self) -> Floats:
        size, init = len(self.goal.point), self.settings.init or "zeros"
        if init in ("zeros", "ones"):
            return np.full(size, float(init == "ones"))
        if len(values := parse_numbers(init)) != size:
            names = self.problem.coefficient_names
            raise InputError(f"--init has {len(values)} numbers, but θ has {size}: {', '.join(names[:12])}.")
        return np.array(values)

    def method(self, name: Optimizer, textbook: bool = False) -> Method:
        size, rough, robust = len(self.goal.point), self.loss.kind == "absolute", self.settings.robust
        # Rounding bounds how near descent can come.
        floor = min(1e-15 * self.reach / self.spread + 1e-14 * math.sqrt(self.quadratic.condition), 1e-6)
        tolerance = max(
            _TOLERANCES[name], floor, 1e-3 * rough, 1e-6 * robust, 1e-9 * (self.quadratic.lasso is not None)
        )
        work = (
            20 * (self.problem.moments.count + 500) * (size + 10)
            if rough
            else self.problem.moments.count * (size + 10)
            if robust
            else size * size
        )
        budget = int(min(_MOST_ITERATIONS, max(2_000, 3e10 / work)))
        if name in STOCHASTIC:
            return self._stochastic(name, textbook, tolerance)
        if name == "adam":
            rate = 0.1 * self.reach / math.sqrt(np.diag(self.quadratic.metric).min())
            return Method(adam, Schedule(rate, patience=20), "a tenth of the target's size", tolerance, budget, rough)
        why = "scaled to the target's size" if rough else "1/L, where L is the cost's greatest curvature"
        schedule = Schedule(1 / self.objective.curvature, patience=3 if rough else None)
        return Method(batch if name == "batch" else momentum, schedule, why, tolerance, budget, rough)

    def _stochastic(self, name: Optimizer, textbook: bool, tolerance: float) -> Method:
        rows, quadratic = self.rows, self.quadratic
        usual = max(min(32, rows.count // 5), min(rows.count // 500, 1024), 2)
        size = 1 if name == "sgd" else self.settings.batch_size or usual
        stiffness = self.objective.curvature / quadratic.curvature
        rate = 1 / (self.objective.curvature + stiffness * self.factor * rows.longest / size)
        # The rate falls as 1/t, but slowly enough that the cost's flattest direction is still travelled.
        flattest = (
            quadratic.curvature / quadratic.condition / (self.error_spread if self.loss.kind == "absolute" else 1)
        )
        steps = math.ceil(rows.count / size)
        schedule = Schedule(rate, fade=min(max(steps * rate * flattest / 4, 1e-3), 1))
        epochs = Stochastic(rows, self.loss, self.factor, quadratic.ridge, size, self.settings.seed, not textbook)
        why = f"safe for the most extreme row, in steps of {size:,} row{'s' * (size > 1)}, which are averaged"
        return Method(
            epochs, schedule, why, tolerance, int(min(20_000, max(60, 2e6 * epochs.stride / rows.count))), noisy=True
        )

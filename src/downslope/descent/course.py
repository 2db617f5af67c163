"""Sets up one descent problem, and each optimiser's step, schedule, tolerance and budget on it."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from downslope.arrays import Floats
from downslope.descent.history import Goal
from downslope.descent.losses import Loss, cost_factor, robust_spread
from downslope.descent.objectives import Objective, Quadratic, RowCost, RowStore, store_rows
from downslope.descent.optimizers import Schedule, Stochastic, adam, batch, momentum
from downslope.descent.penalty import Penalty
from downslope.descent.problem import Problem
from downslope.descent.space import Line, Space
from downslope.descent.whitened import robust_steps
from downslope.errors import InputError
from downslope.settings import Optimizer, Settings, parse_numbers

STOCHASTIC = ("minibatch", "sgd")
_MOST_ITERATIONS = 500_000
_TOLERANCES = {"auto": 1e-13, "batch": 1e-10, "momentum": 1e-10, "adam": 1e-6, "minibatch": 2e-3, "sgd": 2e-3}


@dataclass(frozen=True)
class Method:
    steps: Callable[[Objective, Floats, Schedule], Iterator[Floats]]
    rate: float
    why: str  # how the rate was derived
    patience: float | None
    tolerance: float
    budget: int  # iterations, when left to run


class Course:
    """`best` is the minimum of the squared cost, from which that of a robust cost is sought."""

    def __init__(self, problem: Problem, settings: Settings, space: Space, penalty: Penalty | None, best: Line) -> None:
        self.problem, self.settings, self.space, self.penalty = problem, settings, space, penalty
        self.least_squares = best
        self.factor = cost_factor(settings.cost, problem.moments.weight)
        self.quadratic = Quadratic(problem, space, self.factor, penalty)
        self.objective: Objective = self.quadratic
        self.loss, self.spread = Loss(), float(problem.spread[-1])
        centre = problem.centre()
        lowest = space.point(best, (centre[:-1], centre[-1]))
        if settings.robust:
            sample = problem.sample
            errors = problem.scan.target(sample.values) - sample.combine(problem.terms, best.slopes)
            self.error_spread = robust_spread(errors, self.spread)
            huber = Loss("huber", settings.huber_delta or 1.345 * self.error_spread)
            self.loss = huber if settings.cost == "huber" else Loss("absolute")
            # The absolute loss has no curvature; a step of the target's own size is the natural one.
            stiffness = 1 if settings.cost == "huber" else 1 / self.reach
            self.objective = RowCost(self.rows, self.loss, self.quadratic.curvature * stiffness)
            lowest = deque([lowest, *robust_steps(self.rows, self.loss, lowest, self.error_spread)], 1)[0]
        bowl = None if settings.robust or self.quadratic.lasso is not None else self.quadratic.hessian
        cost = self.objective.cost(lowest)
        self.goal = Goal(lowest, cost, self.quadratic.metric, self.spread, settings.cost == "mae", bowl)

    @cached_property
    def rows(self) -> RowStore:
        return store_rows(self.problem, self.space)

    @property
    def reach(self) -> float:
        """The root mean square of the target."""
        return math.hypot(self.spread, self.problem.centre()[-1])

    def start(self) -> Floats:
        size, init = len(self.goal.point), self.settings.init or "zeros"
        if init in ("zeros", "ones"):
            return np.full(size, float(init == "ones"))
        if len(values := parse_numbers(init)) != size:
            names = ["the intercept"] * self.space.intercept + self.problem.names
            raise InputError(f"--init has {len(values)} numbers, but θ has {size}: {', '.join(names[:12])}.")
        return np.array(values)

    def method(self, name: Optimizer, given_rate: bool = False) -> Method:
        objective, size, count = self.objective, len(self.goal.point), self.problem.moments.count
        rough = self.loss.kind == "absolute"
        # Rounding bounds how near descent can come.
        floor = 1e-15 * self.reach / self.spread + 1e-14 * math.sqrt(self.quadratic.condition)
        tolerance = max(
            _TOLERANCES[name],
            min(floor, 1e-6),
            1e-3 * rough,
            1e-6 * self.settings.robust,
            1e-9 * (self.quadratic.lasso is not None),
        )
        # Budgets come to some tens of seconds.
        work = count * (size + 10) if self.settings.robust else size * size
        budget = int(min(_MOST_ITERATIONS, max(2_000, 3e10 / work)))
        if name in STOCHASTIC:
            return self._stochastic(name, given_rate, tolerance)
        if name == "adam":
            rate = 0.1 * self.reach / math.sqrt(np.diag(self.quadratic.metric).min())
            return Method(adam, rate, "a tenth of the target's size", 20, tolerance, budget)
        why = "scaled to the target's size" if rough else "1/L, where L is the cost's greatest curvature"
        return Method(
            batch if name == "batch" else momentum,
            1 / objective.curvature,
            why,
            3 if rough else None,
            tolerance,
            budget,
        )

    def _stochastic(self, name: Optimizer, given_rate: bool, tolerance: float) -> Method:
        rows = self.rows
        size = (
            1
            if name == "sgd"
            else self.settings.batch_size or max(min(32, rows.count // 5), min(rows.count // 500, 1024), 2)
        )
        stiffness = self.objective.curvature / self.quadratic.curvature
        rate = 1 / (self.objective.curvature + stiffness * self.factor * rows.longest / size)
        steps = Stochastic(rows, self.loss, self.factor, self.quadratic.ridge, size, self.settings.seed, not given_rate)
        why = f"safe for the most extreme row, in steps of {size:,} row{'s' * (size > 1)}, averaged over each epoch"
        return Method(
            steps,
            rate,
            why,
            1 if rows.count > 5_000 else 4,
            tolerance,
            int(min(20_000, max(60, 2e7 * min(size, 8) / rows.count))),
        )

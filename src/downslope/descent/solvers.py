"""Sets each optimiser up on one cost: its step, its schedule, its tolerance and its budget."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from downslope.arrays import Floats
from downslope.config.settings import DescentSettings
from downslope.descent import optimizers
from downslope.descent.landscape import Landscape
from downslope.descent.line_search import conjugate_on_rows
from downslope.descent.objectives import RowCost
from downslope.descent.optimizers import Iterate, Schedule, Stochastic
from downslope.descent.whitening import BlockWhitening
from downslope.wording import count

OptimizerName = Literal["conjugate", "batch", "momentum", "adam", "minibatch", "sgd"]
STOCHASTIC = ("minibatch", "sgd")

# Distances from the minimum, as a share of the target's spread, within which a run has arrived.
_TOLERANCES = {"conjugate": 1e-9, "batch": 1e-10, "momentum": 1e-10, "adam": 1e-6, "minibatch": 2e-3, "sgd": 2e-3}
_LOSS_TOLERANCES = {"squared": 0.0, "huber": 1e-6, "absolute": 1e-3}
_LASSO_TOLERANCE = 1e-9
_PENALISED_TOLERANCE = 1e-6  # of conjugate gradients, where weak penalties leave the cost all but flat
_WORST_ROUNDING = 1e-6

# Lengths of the whitened gradient, in the same measure, at which conjugate gradients stop.
_LEVEL = 1e-14
_LEVEL_FOR_A_SUM_OF_EFFECTS = 1e-10

_NARROWEST_ROUNDING = 1e-6  # of the absolute loss, in deviations of the errors
_WHY_NO_RATE = "each step goes to the lowest point along its direction"

_MOST_ITERATIONS = 500_000
_MOST_CONJUGATE_STEPS = 20_000
_MOST_STEPS_TO_A_CORNER = 500  # of the absolute cost, which refinement finds far sooner
_FEWEST_ITERATIONS = 2_000  # in a budget, however costly each one is
_FEWEST_EPOCHS, _MOST_EPOCHS = 60, 20_000
_MOST_STOCHASTIC_STEPS = 2e6
_MOST_WORK = 3e10  # multiplications, which come to some tens of seconds


@dataclass(frozen=True)
class Solver:
    """An optimiser, ready to run."""

    name: OptimizerName
    steps: Callable[[Floats, Schedule], Iterator[Iterate]]
    schedule: Schedule | None  # None for conjugate gradients, which work out each step
    why_rate: str
    tolerance: float
    budget: int  # iterations, when it is left to run
    hovers: bool = False  # whether it stays about the minimum and never quite lands
    stops_itself: bool = False  # when its gradient vanishes, with no look at the reference solution

    def at_rate(self, rate: float | None, constant: bool) -> "Solver":
        """With the user's rate, if there is one; and, if `constant`, with a rate that never adapts."""
        if self.schedule is None:
            return self
        schedule = replace(self.schedule, rate=rate or self.schedule.rate)
        why = "as given" if rate else self.why_rate
        if constant:
            schedule = Schedule(schedule.rate)
        elif schedule.patience:
            why += "; halved when the cost keeps rising"
        elif schedule.fade:
            why += "; falling as 1/t"
        return replace(self, schedule=schedule, why_rate=why)


def is_textbook(settings: DescentSettings) -> bool:
    """With both a rate and a count given, nothing adapts."""
    return settings.learning_rate is not None and settings.iterations is not None


def chosen_solver(landscape: Landscape, settings: DescentSettings) -> Solver:
    """The one that the settings ask for, at its own rate."""
    if settings.method != "auto":
        return make_solver(landscape, settings.method, settings, averaged=not is_textbook(settings))
    return make_solver(landscape, "conjugate" if landscape.quadratic.lasso is None else "momentum", settings)


def make_solver(landscape: Landscape, name: OptimizerName, settings: DescentSettings, averaged: bool = True) -> Solver:
    """`averaged` applies to the stochastic optimisers."""
    if name == "conjugate":
        return _conjugate_on_rows(landscape, landscape.robust) if landscape.robust else _conjugate(landscape)
    if name in STOCHASTIC:
        return _stochastic(landscape, name, settings, averaged)
    rough = landscape.loss.kind == "absolute"
    if name == "adam":
        assert isinstance(landscape.quadratic.metric, np.ndarray)
        squares = landscape.quadratic.metric.diagonal()
        # Whitening allows for the penalties, so it may leave a term with next to no variance.
        smallest = 1.0 if landscape.scaler.working.root is not None else math.sqrt(squares.min())
        schedule, why = Schedule(0.1 * landscape.reach / smallest, patience=20), "a tenth of the target's size"
    elif rough:
        schedule, why = Schedule(1 / greatest_curvature(landscape), patience=3), "scaled to the target's size"
    else:
        schedule, why = Schedule(1 / greatest_curvature(landscape)), "1/L, where L is the cost's greatest curvature"
    optimizer = {"batch": optimizers.batch, "momentum": optimizers.momentum, "adam": optimizers.adam}[name]
    steps = partial(optimizer, landscape.objective)
    return Solver(name, steps, schedule, why, _tolerance(landscape, name), _budget(landscape), hovers=rough)


def greatest_curvature(landscape: Landscape) -> float:
    """L. The absolute loss has none, and there a step of the target's own size is the natural one."""
    curvature = landscape.quadratic.curvature
    return curvature / landscape.reach if landscape.loss.kind == "absolute" else curvature


def _rounding(landscape: Landscape) -> float:
    """The distance that one rounding of the intercept makes."""
    return 1e-15 * landscape.reach / landscape.spread


def _tolerance(landscape: Landscape, name: OptimizerName) -> float:
    quadratic = landscape.quadratic
    rounding = _rounding(landscape) + 1e-14 * math.sqrt(quadratic.curvature / quadratic.least_curvature)
    lasso = 0.0 if quadratic.lasso is None else _LASSO_TOLERANCE
    return max(_TOLERANCES[name], _LOSS_TOLERANCES[landscape.loss.kind], lasso, min(rounding, _WORST_ROUNDING))


def _budget(landscape: Landscape) -> int:
    size, rows = landscape.problem.size, landscape.problem.moments.count
    work = {"squared": size * size, "huber": rows * (size + 10), "absolute": 20 * (rows + 500) * (size + 10)}
    return int(min(_MOST_ITERATIONS, max(_FEWEST_ITERATIONS, _MOST_WORK / work[landscape.loss.kind])))


def _conjugate(landscape: Landscape) -> Solver:
    problem, scaler = landscape.problem, landscape.scaler
    whiten = scaler.blocks or BlockWhitening(np.ones(problem.size))
    level = _LEVEL_FOR_A_SUM_OF_EFFECTS if problem.data.spec.is_additive else _LEVEL
    tolerance = _TOLERANCES["conjugate"] if scaler.factor else _PENALISED_TOLERANCE
    shortest = level * landscape.multiplier * landscape.spread

    def steps(point: Floats, schedule: Schedule) -> Iterator[Iterate]:
        return optimizers.conjugate(landscape.quadratic, point, whiten, shortest)

    tolerance = max(tolerance, 10 * _rounding(landscape))
    return Solver("conjugate", steps, None, _WHY_NO_RATE, tolerance, _MOST_CONJUGATE_STEPS, stops_itself=True)


def _conjugate_on_rows(landscape: Landscape, objective: RowCost) -> Solver:
    rough = objective.loss.kind == "absolute"
    narrowest = _NARROWEST_ROUNDING * landscape.error_spread if rough else objective.loss.delta

    def steps(point: Floats, schedule: Schedule) -> Iterator[Iterate]:
        return conjugate_on_rows(objective, point, landscape.reach, narrowest)

    budget = _MOST_STEPS_TO_A_CORNER if rough else _MOST_CONJUGATE_STEPS
    return Solver("conjugate", steps, None, _WHY_NO_RATE, _tolerance(landscape, "conjugate"), budget, hovers=rough)


def _usual_batch_size(rows: int) -> int:
    """32 rows; fewer where that would give under 5 steps an epoch, and up to 1,024 where it would give over 500."""
    return max(min(32, rows // 5), min(rows // 500, 1024), 2)


def _stochastic(landscape: Landscape, name: OptimizerName, settings: DescentSettings, averaged: bool) -> Solver:
    rows, quadratic, curvature = landscape.rows, landscape.quadratic, greatest_curvature(landscape)
    size = 1 if name == "sgd" else settings.batch_size or _usual_batch_size(rows.count)
    of_one_row = landscape.multiplier * rows.longest * curvature / quadratic.curvature
    rate = 1 / (curvature + of_one_row / size)
    # The rate falls as 1/t, but slowly enough that the cost's flattest direction is still travelled.
    flattest = quadratic.least_curvature / (landscape.error_spread if landscape.loss.kind == "absolute" else 1)
    fade = min(max(math.ceil(rows.count / size) * rate * flattest / 4, 1e-3), 1)
    epochs = Stochastic(rows, landscape.loss, landscape.multiplier, quadratic.ridge, size, settings.seed, averaged)
    why = f"safe for the most extreme row, in steps of {count(size, 'row')}, which are averaged"
    budget = int(min(_MOST_EPOCHS, max(_FEWEST_EPOCHS, _MOST_STOCHASTIC_STEPS * epochs.stride / rows.count)))
    return Solver(name, epochs, Schedule(rate, fade), why, _tolerance(landscape, name), budget, hovers=True)

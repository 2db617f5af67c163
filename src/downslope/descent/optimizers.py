"""The optimisers. Each yields θ after every iteration, and none knows where the minimum is."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from downslope.arrays import Floats
from downslope.descent.losses import Loss
from downslope.descent.objectives import Objective, Quadratic
from downslope.descent.row_store import RowStore

_RUN = 64  # single-row steps that are taken in one solve
_GROWING_PATIENCE = 1.8
_MEMORY_OF_THE_MEAN = 6  # the mean of the epochs gives the latest so many times an equal share


class Iterate(NamedTuple):
    """Where an iteration ended, and the gradient there if the optimiser has it to hand."""

    point: Floats
    gradient: Floats | None = None


@dataclass
class Schedule:
    """The learning rate. It may fall as 1/(1 + fade·t), or halve each time the cost has risen `patience` times."""

    rate: float
    fade: float = 0.0
    patience: float | None = None
    _last: float = math.inf
    _rises: int = 0

    def observe(self, cost: float) -> None:
        """Moves on by one iteration, which ended at this cost."""
        self.rate, self.fade = self.rate / (1 + self.fade), self.fade / (1 + self.fade)
        if cost >= self._last:
            self._rises += 1
        self._last = cost
        if self.patience and self._rises >= self.patience:
            self.rate, self.patience, self._rises = self.rate / 2, self.patience * _GROWING_PATIENCE, 0


def conjugate(
    objective: Quadratic, point: Floats, whiten: Callable[[Floats], Floats], tolerance: float
) -> Iterator[Iterate]:
    """Conjugate gradients (Hestenes and Stiefel 1952): momentum whose step and weight are the best there are.

    It ends once the whitened gradient is no longer than `tolerance`.
    """
    gradient, velocity, last_square = objective.gradient(point), np.zeros(len(point)), math.inf
    while True:
        # In units of the tolerance, the squares neither overflow nor vanish, whatever the target's units.
        downhill = -whiten(gradient / tolerance)
        square = -float(gradient / tolerance @ downhill)
        if square <= 1:
            return
        velocity = downhill + square / last_square * velocity
        change = objective.hessian @ velocity
        if not (curvature := float(velocity @ change)) > 0:
            return
        step = tolerance * square / curvature
        point, gradient, last_square = point + step * velocity, gradient + step * change, square
        yield Iterate(point, gradient)


def batch(objective: Objective, point: Floats, schedule: Schedule) -> Iterator[Iterate]:
    """θ ← θ − rate × gradient."""
    gradient = objective.gradient(point)
    while True:
        point = objective.shrink(point - schedule.rate * gradient, schedule.rate)
        gradient = objective.gradient(point)
        yield Iterate(point, gradient)


def momentum(objective: Objective, point: Floats, schedule: Schedule) -> Iterator[Iterate]:
    """Nesterov's method, restarted whenever the momentum points uphill (O'Donoghue and Candès 2015)."""
    ahead, streak = point, 0
    while True:
        moved = objective.shrink(ahead - schedule.rate * objective.gradient(ahead), schedule.rate)
        step = moved - point
        streak = 0 if (ahead - moved) @ step > 0 else streak + 1
        point, ahead = moved, moved + max(streak - 1, 0) / (streak + 2) * step
        yield Iterate(point)


def adam(objective: Objective, point: Floats, schedule: Schedule) -> Iterator[Iterate]:
    """Kingma and Ba 2015, with their decay rates, on the full gradient."""
    mean, square, gradient = np.zeros(len(point)), np.zeros(len(point)), objective.gradient(point)
    for count in itertools.count(1):
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        size = np.sqrt(square / (1 - 0.999**count))
        point = point - schedule.rate * mean / (1 - 0.9**count) / (size + 1e-12 * size.max() + 1e-300)
        gradient = objective.gradient(point)
        yield Iterate(point, gradient)


@dataclass(frozen=True)
class Stochastic:
    """Epochs of steps on `size` shuffled rows each."""

    rows: RowStore
    loss: Loss
    multiplier: float  # of the mean loss
    ridge: Floats | None
    size: int
    seed: int
    averaged: bool  # whether to yield a mean of the steps so far, the recent ones counting most, to cancel their noise

    @property
    def stride(self) -> int:
        """The rows that one call takes."""
        return _RUN if self.size == 1 and self.loss.kind == "squared" and self.ridge is None else self.size

    def __call__(self, point: Floats, schedule: Schedule) -> Iterator[Iterate]:
        shuffle = np.random.default_rng(self.seed)
        stride, mean = self.stride, point
        step = self._step if stride == self.size else self._single_steps
        for epoch in itertools.count():
            total = np.zeros(len(point))
            for matrix, target, weights in self.rows.batches(shuffle):
                order = shuffle.permutation(len(target))
                z, y, w = matrix[order], target[order], weights[order]
                for start in range(0, len(y), stride):
                    part = slice(start, start + stride)
                    point = step(point, z[part], y[part], w[part], schedule.rate)
                    total += len(y[part]) * point
            mean = mean + (total / self.rows.count - mean) * _MEMORY_OF_THE_MEAN / (epoch + _MEMORY_OF_THE_MEAN)
            yield Iterate(mean if self.averaged else point)

    def _step(self, point: Floats, z: Floats, y: Floats, w: Floats, rate: float) -> Floats:
        # A short last batch takes a shorter step, so that every row counts the same.
        size = min(self.size, self.rows.count)
        gradient = (w * self.loss.slope(z @ point - y)) @ z * (self.multiplier / size)
        return point - rate * (gradient if self.ridge is None else gradient + self.ridge @ point * (len(y) / size))

    def _single_steps(self, point: Floats, z: Floats, y: Floats, w: Floats, rate: float) -> Floats:
        """One step for each row in turn. Each error depends linearly on the earlier ones: a triangular system."""
        from scipy.linalg.blas import dtrsv

        pushes = z * (rate * self.multiplier * w)[:, None]
        moved: Floats = point - dtrsv((pushes @ z.T).T, z @ point - y, lower=1, diag=1) @ pushes
        return moved

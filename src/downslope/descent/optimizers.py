"""The optimisers. Each yields θ after every iteration, and knows nothing of when to stop."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from downslope.arrays import Floats
from downslope.descent.losses import Loss
from downslope.descent.objectives import Objective, RowStore

_RUN = 64  # single-row steps that are taken in one solve


@dataclass
class Schedule:
    """The learning rate. It may fall as 1/(1 + fade·t), or halve each time the cost has risen `patience` times."""

    rate: float
    fade: float = 0.0
    patience: float | None = None
    _last: float = math.inf
    _rises: int = 0

    def observe(self, cost: float) -> None:
        self.rate, self.fade = self.rate / (1 + self.fade), self.fade / (1 + self.fade)
        self._rises, self._last = self._rises + (cost >= self._last), cost
        if self.patience and self._rises >= self.patience:
            self.rate, self.patience, self._rises = self.rate / 2, self.patience * 1.8, 0


def batch(objective: Objective, point: Floats, schedule: Schedule) -> Iterator[Floats]:
    while True:
        point = objective.shrink(point - schedule.rate * objective.gradient(point), schedule.rate)
        yield point


def momentum(objective: Objective, point: Floats, schedule: Schedule) -> Iterator[Floats]:
    """Nesterov's method, restarted whenever the momentum points uphill (O'Donoghue and Candès 2015)."""
    ahead, streak = point, 0
    while True:
        moved = objective.shrink(ahead - schedule.rate * objective.gradient(ahead), schedule.rate)
        step = moved - point
        streak = 0 if (ahead - moved) @ step > 0 else streak + 1
        point, ahead = moved, moved + max(streak - 1, 0) / (streak + 2) * step
        yield point


def adam(objective: Objective, point: Floats, schedule: Schedule) -> Iterator[Floats]:
    """Kingma and Ba 2015, with their decay rates, on the full gradient."""
    mean, square = np.zeros(len(point)), np.zeros(len(point))
    for count in itertools.count(1):
        gradient = objective.gradient(point)
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        size = np.sqrt(square / (1 - 0.999**count))
        point = point - schedule.rate * mean / (1 - 0.9**count) / (size + 1e-12 * size.max() + 1e-300)
        yield point


@dataclass(frozen=True)
class Stochastic:
    """Epochs of steps on `size` shuffled rows each."""

    rows: RowStore
    loss: Loss
    factor: float
    ridge: Floats | None
    size: int
    seed: int
    averaged: bool  # whether to yield a mean of the steps so far, the recent ones counting most, to cancel their noise

    @property
    def stride(self) -> int:
        """The rows that one call takes."""
        return _RUN if self.size == 1 and self.loss.kind == "squared" and self.ridge is None else self.size

    def __call__(self, objective: Objective, point: Floats, schedule: Schedule) -> Iterator[Floats]:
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
            mean = mean + (total / self.rows.count - mean) * 6 / (epoch + 6)
            yield mean if self.averaged else point

    def _step(self, point: Floats, z: Floats, y: Floats, w: Floats, rate: float) -> Floats:
        # A short last batch takes a shorter step, so that every row counts the same.
        size = min(self.size, self.rows.count)
        gradient = (w * self.loss.slope(z @ point - y)) @ z * (self.factor / size)
        return point - rate * (gradient if self.ridge is None else gradient + self.ridge @ point * (len(y) / size))

    def _single_steps(self, point: Floats, z: Floats, y: Floats, w: Floats, rate: float) -> Floats:
        """One step for each row in turn. Each error depends linearly on the earlier ones: a triangular system."""
        from scipy.linalg.blas import dtrsv

        pushes = z * (rate * self.factor * w)[:, None]
        moved: Floats = point - dtrsv((pushes @ z.T).T, z @ point - y, lower=1, diag=1) @ pushes
        return moved

"""The cost as the optimisers see it, from moments or from rows."""

import tempfile
from collections.abc import Iterable, Iterator
from typing import IO, Protocol

import numpy as np

from downslope.arrays import Floats
from downslope.descent.losses import Loss
from downslope.descent.penalty import Penalty, penalty_units, soft_threshold
from downslope.descent.problem import Problem
from downslope.descent.space import Space

_BYTES_IN_MEMORY = 200 * 2**20

RowBlock = tuple[Floats, Floats, Floats]  # scaled terms, one row to a row; targets; weights with a mean of 1


class Objective(Protocol):
    curvature: float  # a bound on the cost's curvature: 1/curvature is a safe step

    def cost(self, point: Floats) -> float: ...

    def gradient(self, point: Floats) -> Floats: ...

    def shrink(self, point: Floats, rate: float) -> Floats:
        """The proximal step of a lasso penalty."""


class Quadratic:
    """A squared cost from the moments. Its steps are those of descent on the rows, at terms² each."""

    def __init__(self, problem: Problem, space: Space, factor: float, penalty: Penalty | None) -> None:
        first, centre, products = int(space.intercept), problem.centre(), problem.products()
        # Measured from the flat line through the mean, the cost suffers no cancellation on a large target.
        self.flat = np.zeros(len(space.scale) + first)
        self.flat[:first] = centre[-1]
        away = (problem.moments.origin[:-1] - space.centre) + problem.moments.offset[:-1]
        means = np.concatenate([[1.0], space.mixed(away)]) if first else np.zeros(len(self.flat))
        self.metric = np.outer(means, means)
        self.metric[first:, first:] += space.mixed(space.mixed(products[:-1, :-1]).T)
        self.pull = factor * np.concatenate([np.zeros(first), space.mixed(products[:-1, -1])])
        self.flat_cost = factor * products[-1, -1] / 2
        self.hessian = factor * self.metric
        self.ridge: Floats | None = None
        self.lasso: Floats | None = None
        if penalty:
            units, strength = penalty_units(problem), factor * penalty.strength
            self.ridge = np.zeros_like(self.metric)
            self.ridge[first:, first:] = (
                strength * (1 - penalty.l1_ratio) * space.mixed(space.mixed(np.diag(units**2)).T)
            )
            self.hessian += self.ridge
            if penalty.l1_ratio:
                self.lasso = np.concatenate([np.zeros(first), strength * penalty.l1_ratio * units / space.scale])
        eigenvalues = np.linalg.eigvalsh(self.hessian)
        self.curvature = float(eigenvalues[-1])
        self.condition = self.curvature / max(float(eigenvalues[0]), 1e-14 * self.curvature)

    def cost(self, point: Floats) -> float:
        away = point - self.flat
        cost = max(self.flat_cost + float(away @ (self.hessian @ away / 2 - self.pull)), 0.0)
        return cost if self.lasso is None else cost + float(self.lasso @ np.abs(point))

    def gradient(self, point: Floats) -> Floats:
        return self.hessian @ (point - self.flat) - self.pull

    def shrink(self, point: Floats, rate: float) -> Floats:
        return point if self.lasso is None else soft_threshold(point, rate * self.lasso)


class RowStore:
    """Scaled rows for repeated passes. What does not fit in memory goes to a temporary file."""

    def __init__(self, blocks: Iterable[RowBlock]) -> None:
        self._held: list[RowBlock] = []
        self._spilled: list[tuple[int, tuple[int, ...]]] = []
        self._file: IO[bytes] | None = None
        self.count, self.longest, size = 0, 0.0, 0
        for matrix, target, weights in blocks:
            self.count += len(target)
            self.longest = max(self.longest, float((np.einsum("ij,ij->i", matrix, matrix) * weights).max()))
            if (size := size + matrix.nbytes + 2 * target.nbytes) <= _BYTES_IN_MEMORY:
                self._held.append((matrix, target, weights))
                continue
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115 - lives as long as the store
            self._spilled.append((self._file.tell(), matrix.shape))
            self._file.writelines(np.ascontiguousarray(part).data for part in (matrix, target, weights))

    def batches(self, shuffle: np.random.Generator | None = None) -> Iterator[RowBlock]:
        count = len(self._held) + len(self._spilled)
        for place in shuffle.permutation(count) if shuffle else range(count):
            if place < len(self._held):
                yield self._held[place]
            elif self._file:
                start, (rows, width) = self._spilled[place - len(self._held)]
                self._file.seek(start)
                data = np.frombuffer(self._file.read(8 * rows * (width + 2)))
                yield data[: -2 * rows].reshape(rows, width), data[-2 * rows : -rows], data[-rows:]


def store_rows(problem: Problem, space: Space) -> RowStore:
    def blocks() -> Iterator[RowBlock]:
        scan, moments = problem.scan, problem.moments
        for design in problem.rows():
            weights = scan.weights(design.values)
            relative = np.ones(design.rows) if weights is None else weights * (moments.count / moments.weight)
            yield space.rows(design, problem.terms), scan.target(design.values), relative

    return RowStore(blocks())


class RowCost:
    """A robust cost, which takes a pass over the rows each time."""

    def __init__(self, rows: RowStore, loss: Loss, curvature: float) -> None:
        self.rows, self.loss, self.curvature = rows, loss, curvature

    def cost(self, point: Floats) -> float:
        return sum(float(w @ self.loss.value(z @ point - y)) for z, y, w in self.rows.batches()) / self.rows.count

    def gradient(self, point: Floats) -> Floats:
        total = np.zeros(len(point))
        for z, y, w in self.rows.batches():
            total += (w * self.loss.slope(z @ point - y)) @ z
        return total / self.rows.count

    def shrink(self, point: Floats, rate: float) -> Floats:
        return point

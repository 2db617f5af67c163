"""Scaled rows for repeated passes, which robust costs and stochastic optimisers need."""

import tempfile
from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple

import numpy as np

from downslope.arrays import Floats
from downslope.descent.problem import Problem
from downslope.descent.scaling import Scaling
from downslope.effects.design import Design

_BYTES_IN_MEMORY = 200 * 2**20


class ScaledRows(NamedTuple):
    """A batch of rows in the space in which descent runs."""

    matrix: Floats  # a row for each row of the data, led by a 1 if there is an intercept
    target: Floats
    weights: Floats  # with a mean of 1 over all the rows

    @classmethod
    def of(cls, design: Design, problem: Problem, scaling: Scaling) -> "ScaledRows":
        """From the spec's design."""
        matrix, moments = np.ones((design.rows, problem.size)), problem.moments
        matrix[:, problem.first_slope :] = scaling.transform(design.dense()[list(problem.terms)].T - scaling.centre)
        weights = np.ones(design.rows) if design.weights is None else design.weights * (moments.count / moments.weight)
        return cls(matrix, design.target, weights)


class _Spilled(NamedTuple):
    start: int
    rows: int
    width: int


class RowStore:
    """Batches of scaled rows. What does not fit in memory goes to a temporary file."""

    def __init__(self, batches: Iterable[ScaledRows]) -> None:
        self._batches: list[ScaledRows | _Spilled] = []
        self._file: IO[bytes] | None = None
        self.count = 0
        self.longest = 0.0  # the greatest weighted squared length of a row
        size = 0
        for batch in batches:
            lengths = np.einsum("ij,ij->i", batch.matrix, batch.matrix)
            self.count += len(lengths)
            self.longest = max(self.longest, float((lengths * batch.weights).max()))
            size += sum(part.nbytes for part in batch)
            self._batches.append(batch if size <= _BYTES_IN_MEMORY else self._spill(batch))

    @classmethod
    def of(cls, problem: Problem, scaling: Scaling) -> "RowStore":
        """Of all the rows."""
        data = problem.data
        return cls(ScaledRows.of(data.spec.design(values), problem, scaling) for values in data.batches())

    def _spill(self, batch: ScaledRows) -> _Spilled:
        self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115 - lives as long as the store
        spilled = _Spilled(self._file.tell(), *batch.matrix.shape)
        self._file.writelines(np.ascontiguousarray(part).data for part in batch)
        return spilled

    def _read(self, spilled: _Spilled) -> ScaledRows:
        assert self._file
        start, rows, width = spilled
        self._file.seek(start)
        cells = np.frombuffer(self._file.read(8 * rows * (width + 2)))
        matrix, target, weights = np.split(cells, [rows * width, rows * (width + 1)])
        return ScaledRows(matrix.reshape(rows, width), target, weights)

    def batches(self, shuffle: np.random.Generator | None = None) -> Iterator[ScaledRows]:
        """One pass, in the order of the rows or in a random one."""
        count = len(self._batches)
        for place in shuffle.permutation(count) if shuffle else range(count):
            batch = self._batches[place]
            yield batch if isinstance(batch, ScaledRows) else self._read(batch)

"""Sums the products of terms within each fold, block by block."""

import itertools
from collections.abc import Sequence

import numpy as np

from downslope.arrays import Floats
from downslope.cleaning.columns import Category
from downslope.features.terms import Columns, Design, Term, is_level
from downslope.scanning.folds import FOLDS, FoldIds
from downslope.scanning.moments import Moments


class Sums:
    """Categories are never expanded into columns: their blocks come from counts and one sparse product.

    The sums are laid out as the dense terms, the target, a constant, and then every category's codes.
    """

    def __init__(self, columns: Columns, terms: Sequence[Term]) -> None:
        self.dense = [term for term in terms if not is_level(term)]
        self.width = len(self.dense) + 2
        self.spans: dict[str, slice] = {}
        self.places = []
        size, dense = self.width, itertools.count()
        for term in terms:
            column = columns[term[0].column]
            if is_level(term) and isinstance(column, Category):
                if column.name not in self.spans:
                    self.spans[column.name] = slice(size, size := size + column.other + 1)
                self.places.append(self.spans[column.name].start + term[0].code(column))
            else:
                self.places.append(next(dense))
        self.places.append(self.width - 2)
        self.sums = np.zeros((FOLDS, size, size))
        self.counts = np.zeros(FOLDS, np.int64)
        self.origin: Floats | None = None

    def add(self, design: Design, target: Floats, weights: Floats | None, folds: FoldIds) -> None:
        """The rows must be in order of fold."""
        matrix = np.empty((self.width, design.rows))
        first = self.origin is None
        self.origin = np.zeros(len(self.sums[0])) if self.origin is None else self.origin
        for place, values in enumerate(itertools.chain(map(design.term, self.dense), [target])):
            if first:  # a constant column comes out as exact zeros
                self.origin[place] = values[0] + (values - values[0]).mean()
            np.subtract(values, self.origin[place], out=matrix[place])
        matrix[-1] = 1
        if weights is not None:
            matrix *= np.sqrt(weights)
        bounds = np.searchsorted(folds, np.arange(FOLDS + 1, dtype=np.uint8))
        self.counts += np.diff(bounds)
        for fold, (start, end) in enumerate(itertools.pairwise(bounds)):
            self.sums[fold, : self.width, : self.width] += matrix[:, start:end] @ matrix[:, start:end].T
        if self.spans:
            self._add_levels(design, matrix, weights, folds)

    def _add_levels(self, design: Design, matrix: Floats, weights: Floats | None, folds: FoldIds) -> None:
        from scipy.sparse import csc_array

        levels, wide = len(self.sums[0]) - self.width, folds.astype(np.int64)
        slots = np.empty((design.rows, len(self.spans)), np.int32)
        for i, (name, span) in enumerate(self.spans.items()):
            slots[:, i] = wide * levels + (span.start - self.width) + design.codes(name)
        starts = np.arange(0, slots.size + 1, len(self.spans), dtype=np.int32)
        indicators = csc_array(
            (np.repeat(matrix[-1], len(self.spans)), slots.ravel(), starts), (FOLDS * levels, design.rows)
        )
        self.sums[:, self.width :, : self.width] += (indicators @ matrix.T).reshape(FOLDS, levels, self.width)
        for (first, rows), (second, columns) in itertools.combinations(reversed(self.spans.items()), 2):
            block = self.sums[:, rows, columns]
            cells = (wide * block.shape[1] + design.codes(first)) * block.shape[2] + design.codes(second)
            block += np.bincount(cells, weights, block.size).reshape(block.shape)

    def moments(self) -> list[Moments]:
        origin = np.zeros(len(self.places)) if self.origin is None else self.origin[self.places]
        constant, levels = self.width - 1, np.arange(self.width, len(self.sums[0]))
        folds = []
        for sums, count in zip(self.sums, self.counts.tolist(), strict=True):
            if len(levels):
                sums[levels, levels] = sums[levels, constant]
                sums = np.tril(sums) + np.tril(sums, -1).T
            weight = float(sums[constant, constant])
            offset = sums[constant, self.places] / (weight or 1)
            cross = sums[np.ix_(self.places, self.places)]
            cross -= np.outer(offset, weight * offset)
            folds.append(Moments(count, weight, origin, offset, cross))
        return folds

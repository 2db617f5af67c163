"""Sums the products of a design's terms within each fold, batch by batch."""

import itertools
from collections.abc import Sequence

import numpy as np

from downslope.arrays import Floats
from downslope.effects import Effect
from downslope.effects.design import Design, side_by_side, term_spans
from downslope.scanning.folds import FoldIds
from downslope.scanning.moments import Matrix, Moments

_SMALL_EFFECT = 4  # terms; so few are multiplied faster as dense rows, zeros and all
_SMALL_DESIGN = 40  # terms in all, with the same meaning


def term_origins(effects: Sequence[Effect], rough_means: Sequence[float]) -> Floats:
    """The origin of every term and the target, from the rough means of the dense effects and the target."""
    spans = term_spans(effects)
    origin = np.zeros(spans[-1].stop + 1 if spans else 1)
    origin[[span.start for effect, span in zip(effects, spans, strict=True) if effect.is_dense] + [-1]] = rough_means
    return origin


def rough_means(design: Design) -> tuple[float, ...]:
    """Of the dense effects and the target. A constant's is exact, so that its sums are exact zeros."""
    dense = [basis.weights[0] for effect, basis in zip(design.effects, design.bases, strict=True) if effect.is_dense]
    return tuple(float(cells[0] + (cells - cells[0]).mean()) for cells in (*dense, design.target))


class GramAccumulator:
    """Large effects are never expanded into columns: their blocks come from sparse products."""

    def __init__(self, effects: Sequence[Effect], origin: Floats, folds: int = 1) -> None:
        self.origin, self.folds = origin, folds
        few = len(origin) <= _SMALL_DESIGN
        self._is_small = [few or effect.size <= _SMALL_EFFECT for effect in effects]
        is_small_term = np.repeat(self._is_small, [effect.size for effect in effects]).astype(bool)
        # Places among the moments, where the constant comes first and the target last.
        self._dense = np.concatenate([[0], np.flatnonzero(is_small_term) + 1, [len(origin)]])
        self._sparse = np.flatnonzero(~is_small_term) + 1
        self._counts = np.zeros(folds, np.int64)
        self._dense_dense = np.zeros((folds, len(self._dense), len(self._dense)))
        self._sparse_dense = np.zeros((folds, len(self._sparse), len(self._dense)))
        self._sparse_sparse: list[Matrix | None] = [None] * folds

    def add(self, design: Design, folds: FoldIds | None = None) -> None:
        """Adds the design's rows, each to its own fold."""
        order = None if folds is None else np.argsort(folds, kind="stable")
        counts = np.array([design.rows]) if folds is None else np.bincount(folds, minlength=self.folds)
        roots = None if design.weights is None else np.sqrt(design.weights)
        dense, sparse = self._dense_rows(design, order), self._sparse_rows(design, roots, order)
        if roots is not None:
            dense *= roots if order is None else roots[order]
        self._counts += counts
        for fold, (start, end) in enumerate(itertools.pairwise(np.append(0, np.cumsum(counts)))):
            own = dense[:, start:end]
            self._dense_dense[fold] += own @ own.T
            if sparse is not None and end > start:
                rows = sparse if self.folds == 1 else sparse[start:end]
                self._sparse_dense[fold] += rows.T @ own.T
                product, before = rows.T.tocsr() @ rows, self._sparse_sparse[fold]
                self._sparse_sparse[fold] = product if before is None else before + product

    def _dense_rows(self, design: Design, order: np.ndarray | None) -> Floats:
        matrix, origin = np.empty((len(self._dense), design.rows)), self.origin[self._dense[1:] - 1]
        blocks = (
            basis.weights if effect.size == len(basis.weights) == 1 else basis.dense(effect.size)
            for effect, basis, is_small in zip(design.effects, design.bases, self._is_small, strict=True)
            if is_small
        )
        matrix[0] = 1
        for row, cells, start in zip(matrix[1:], itertools.chain(*blocks, [design.target]), origin, strict=True):
            np.subtract(cells if order is None else cells.take(order, mode="wrap"), start, out=row)
        return matrix

    def _sparse_rows(self, design: Design, roots: Floats | None, order: np.ndarray | None) -> Matrix | None:
        large = [place for place, is_small in enumerate(self._is_small) if not is_small]
        if not large:
            return None
        matrix = side_by_side([design.bases[i] for i in large], [design.effects[i].size for i in large])
        if roots is not None:
            matrix.data *= np.repeat(roots, np.diff(matrix.indptr))
        return matrix if order is None else matrix[order]

    def moments(self, sparse: bool) -> list[Moments]:
        """Each fold's moments, with `sparse` or dense products."""
        assemble = self._as_sparse if sparse else self._as_dense
        return [Moments(count, self.origin, assemble(fold)) for fold, count in enumerate(self._counts.tolist())]

    def _as_dense(self, fold: int) -> Floats:
        if not len(self._sparse):
            return np.asarray(self._dense_dense[fold])
        size, among = len(self.origin) + 1, self._sparse_sparse[fold]
        products = np.zeros((size, size))
        products[np.ix_(self._dense, self._dense)] = self._dense_dense[fold]
        products[np.ix_(self._sparse, self._dense)] = self._sparse_dense[fold]
        products[np.ix_(self._dense, self._sparse)] = self._sparse_dense[fold].T
        if among is not None:
            products[np.repeat(self._sparse, np.diff(among.indptr)), self._sparse[among.indices]] = among.data
        return products

    def _as_sparse(self, fold: int) -> Matrix:
        from scipy.sparse import block_array, csr_array

        dense, links = csr_array(self._dense_dense[fold]), csr_array(self._sparse_dense[fold])
        among = self._sparse_sparse[fold]
        if among is None:
            among = csr_array((len(self._sparse), len(self._sparse)))
        places = np.concatenate([self._dense, self._sparse]).astype(np.int32)
        blocks = block_array([[dense, links.T.tocsr()], [links, among]], format="csr")[np.argsort(places)]
        return csr_array((blocks.data, places[blocks.indices], blocks.indptr), blocks.shape)


def design_moments(design: Design, origin: Floats, sparse: bool = False) -> Moments:
    """The moments of all the design's rows."""
    accumulator = GramAccumulator(design.effects, origin)
    accumulator.add(design)
    return accumulator.moments(sparse)[0]

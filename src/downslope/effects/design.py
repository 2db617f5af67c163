"""The design matrix: all of a model's terms on some rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

import numpy as np

from downslope.arrays import Floats, Integers
from downslope.cleaning.columns import Values
from downslope.effects import Effect
from downslope.effects.base import Basis, Columns

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def term_spans(effects: Sequence[Effect]) -> list[slice]:
    """Where each effect's terms stand among all the terms."""
    return [slice(*ends) for ends in pairwise(accumulate((effect.size for effect in effects), initial=0))]


def term_names(effects: Sequence[Effect], columns: Columns) -> list[str]:
    """Distinct names for all the terms, even where a column is itself called "km^2"."""
    names: dict[str, None] = {}
    for name in (name for effect in effects for name in effect.names(columns)):
        while name in names:
            name += "'"
        names[name] = None
    return list(names)


@dataclass(frozen=True)
class Design:
    """Each effect's basis on the same rows, with those rows' target and weights."""

    effects: tuple[Effect, ...]
    bases: tuple[Basis, ...]
    target: Floats  # on the model's own scale
    weights: Floats | None = None

    @classmethod
    def of(cls, effects: Sequence[Effect], values: Values, target: Floats, weights: Floats | None = None) -> "Design":
        """From cleaned rows."""
        return cls(tuple(effects), tuple(effect.basis(values) for effect in effects), target, weights)

    @property
    def rows(self) -> int:
        """The number of rows."""
        return len(self.target)

    @cached_property
    def spans(self) -> list[slice]:
        """Where each effect's terms stand among all the terms."""
        return term_spans(self.effects)

    def take(self, rows: Integers) -> "Design":
        """Some of the rows."""
        bases = tuple(basis.take(rows) for basis in self.bases)
        return Design(self.effects, bases, self.target[rows], None if self.weights is None else self.weights[rows])

    def times(self, theta: Floats) -> Floats:
        """θ·x for each row, where θ has an entry for every term and none for the intercept."""
        total = np.zeros(self.rows)
        for basis, span in zip(self.bases, self.spans, strict=True):
            total += basis.times(theta[span])
        return total

    def dense(self) -> Floats:
        """One row for each term, and one column for each row of the data."""
        blocks = [basis.dense(effect.size) for effect, basis in zip(self.effects, self.bases, strict=True)]
        return np.concatenate(blocks) if blocks else np.zeros((0, self.rows))

    def sparse(self) -> "csr_array":
        """One row for each row of the data, and one column for each term."""
        return side_by_side(self.bases, [effect.size for effect in self.effects])


def side_by_side(bases: Sequence[Basis], sizes: Sequence[int]) -> "csr_array":
    """Several bases as one sparse matrix, with a row for each row of the data."""
    from scipy.sparse import csr_array

    rows, width = bases[0].places.shape[1], sum(len(basis.places) for basis in bases)
    places, weights = np.empty((width, rows), np.int32), np.empty((width, rows))
    slot = 0
    for basis, start in zip(bases, accumulate(sizes, initial=0), strict=False):
        own = slice(slot, slot := slot + len(basis.places))
        np.add(basis.places, start, out=places[own], casting="unsafe")
        weights[own] = basis.weights
    starts = np.arange(0, rows * width + 1, width)
    matrix = csr_array((weights.T.ravel(), places.T.ravel(), starts), (rows, sum(sizes)))
    matrix.eliminate_zeros()
    return matrix

"""What every kind of effect offers: its terms on some rows, their names, and their penalty."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from downslope.arrays import Floats, Integers
from downslope.cleaning.columns import Category, Number, Values
from downslope.config.frozen import FrozenModel
from downslope.effects.formula import Axis, Cell

Columns = Mapping[str, Number | Category]
Places = NDArray[np.intp]

_ZERO = np.intp(0).tobytes()  # viewed with no strides, as np.broadcast_to would at ten times the cost


@dataclass(frozen=True)
class Basis:
    """An effect's terms on some rows. Few are non-zero in a row, so only those are held.

    Both arrays have one column for each row: `places[k, row]` says which term is `weights[k, row]` there.
    """

    places: Places
    weights: Floats

    @classmethod
    def single(cls, values: Floats) -> "Basis":
        """Of an effect with one term."""
        return cls(np.ndarray((1, len(values)), np.intp, _ZERO, strides=(0, 0)), values[None])

    @classmethod
    def one_hot(cls, places: Places) -> "Basis":
        """Of an effect whose terms are indicators. A negative place stands for none of them."""
        return cls(np.maximum(places, 0)[None], (places >= 0).astype(float)[None])

    def take(self, rows: Integers | slice) -> "Basis":
        """Some of the rows."""
        return Basis(self.places[:, rows], self.weights[:, rows])

    def times(self, theta: Floats) -> Floats:
        """θ·x for each row."""
        if len(theta) == len(self.weights) == 1:
            return np.asarray(theta[0] * self.weights[0])
        total: Floats = np.einsum("kn,kn->n", theta[self.places], self.weights)
        return total

    def sums(self, values: Floats, size: int) -> Floats:
        """Xᵀ·values: for each term, the sum over the rows of the term times the row's value."""
        return np.bincount(self.places.ravel(), (self.weights * values).ravel(), size).astype(float)

    def dense(self, size: int, dtype: type[np.floating[Any]] = np.float64) -> Floats:
        """One row for each term, and one column for each row of the data."""
        matrix, rows = np.zeros((size, self.places.shape[1]), dtype), np.arange(self.places.shape[1])
        for places, weights in zip(self.places, self.weights, strict=True):
            matrix[places, rows] += weights
        return matrix


class BaseEffect(FrozenModel):
    """A group of terms that share one penalty. It is plain data, and holds no θ."""

    @property
    def sides(self) -> tuple["OfOneColumn", ...]:
        """The two effects that a pair multiplies; for any other effect, itself alone."""
        raise NotImplementedError

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the cleaned columns that it reads."""
        raise NotImplementedError

    @property
    def size(self) -> int:
        """The number of terms."""
        return 1

    @property
    def is_dense(self) -> bool:
        """Whether it is a single term, which is summed as an ordinary column of numbers."""
        return False

    @property
    def is_table(self) -> bool:
        """Whether a row has at most one of its terms, so that their products with each other are a diagonal."""
        return self.size == 1

    def basis(self, values: Values) -> Basis:
        """The terms on these cleaned rows."""
        raise NotImplementedError

    def names(self, columns: Columns) -> list[str]:
        """A name for each term, as `theta.csv` shows it."""
        raise NotImplementedError

    def penalty(self) -> Floats | None:
        """The positive definite matrix P of the penalty λ·θᵀPθ; None where P is the identity."""
        return None


class OfOneColumn(BaseEffect):
    """An effect of a single column."""

    reads: ClassVar[type[Number] | type[Category]] = Number  # the kind of column that it needs
    column: str

    @property
    def sides(self) -> tuple["OfOneColumn", ...]:
        return (self,)

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    def axis(self, cell: Cell) -> Axis:
        """The same terms as `basis` gives, for SQL, the workbook and the calculator."""
        raise NotImplementedError

    @classmethod
    def learn(cls, column: Number | Category, values: Values) -> Iterator[Self]:
        """The effects of this kind that the column could have, with knots or levels from these rows."""
        raise NotImplementedError

"""Two columns together: each term of one side times each term of the other. Latitude by longitude is a map."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from downslope.cleaning.columns import Values
from downslope.effects.base import BaseEffect, Basis, Columns, OfOneColumn
from downslope.effects.kinds import Side

_MOST_CELLS = 10_000_000


class Pair(BaseEffect):
    """One term for each of `cells`, where cell i·second.size + j is the first side's term i times the second's j.

    A cell that is not listed, because no training row fell in it, adds nothing.
    """

    kind: Literal["pair"] = "pair"
    first: Side
    second: Side
    cells: tuple[int, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _cells_exist(self) -> Self:
        grid = self.first.size * self.second.size
        if grid > _MOST_CELLS or min(self.cells) < 0 or max(self.cells) >= grid:
            raise ValueError("a pair's cells do not match its sides")
        return self

    @property
    def sides(self) -> tuple[OfOneColumn, ...]:
        return (self.first, self.second)

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.first.column, self.second.column)

    @property
    def size(self) -> int:
        return len(self.cells)

    @property
    def is_dense(self) -> bool:
        return self.first.is_dense and self.second.is_dense

    @property
    def is_table(self) -> bool:
        return self.first.is_table and self.second.is_table

    def basis(self, values: Values) -> Basis:
        return self.product(self.first.basis(values), self.second.basis(values))

    def product(self, first: Basis, second: Basis) -> Basis:
        """The pair's basis, from those of its sides."""
        shape = (len(first.places) * len(second.places), first.places.shape[1])
        term_of_cell = np.full(self.first.size * self.second.size, -1, np.intp)
        term_of_cell[list(self.cells)] = np.arange(self.size)
        places = term_of_cell[(first.places[:, None] * self.second.size + second.places).reshape(shape)]
        weights = (first.weights[:, None] * second.weights).reshape(shape)
        return Basis(np.maximum(places, 0), weights * (places >= 0))

    def names(self, columns: Columns) -> list[str]:
        first, second = self.first.names(columns), self.second.names(columns)
        return [f"{first[cell // len(second)]}*{second[cell % len(second)]}" for cell in self.cells]

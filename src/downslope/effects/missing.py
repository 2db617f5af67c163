"""What it means for a number to be missing."""

from collections.abc import Iterator
from typing import Literal, Self

import numpy as np

from downslope.cleaning.columns import Category, Number, Values, numbers
from downslope.effects.base import Basis, Columns, OfOneColumn
from downslope.effects.formula import Axis, Cell, apply


class Missing(OfOneColumn):
    """One term: 1 where the column's cell is missing, and 0 elsewhere."""

    kind: Literal["missing"] = "missing"

    def basis(self, values: Values) -> Basis:
        return Basis.single(np.isnan(numbers(values, self.column)).astype(float))

    def axis(self, cell: Cell) -> Axis:
        return Axis("factor", apply("if", cell.gap, 1, 0), (), (0,))

    def names(self, columns: Columns) -> list[str]:
        return [f"missing({self.column})"]

    @classmethod
    def learn(cls, column: Number | Category, values: Values) -> Iterator[Self]:
        if isinstance(column, Number) and column.flagged:
            yield cls(column=column.name)

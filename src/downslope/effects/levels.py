"""A table of a category's levels."""

from collections.abc import Iterator
from typing import Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from downslope.cleaning.columns import Category, Number, Values, labels
from downslope.effects.base import Basis, Columns, OfOneColumn
from downslope.effects.formula import Axis, Cell

OPEN_POOL_ROWS = 30  # so many rows of rare levels stand for rare levels in general, seen or not


class Levels(OfOneColumn):
    """One term for each key. With `other`, a last term takes every other text; without, such a text adds nothing."""

    reads = Category
    kind: Literal["levels"] = "levels"
    keys: tuple[str, ...]
    other: bool = False

    @property
    def size(self) -> int:
        return len(self.keys) + 1 if self.other else len(self.keys)

    @property
    def is_table(self) -> bool:
        return True

    def basis(self, values: Values) -> Basis:
        text = labels(values, self.column)
        found = pc.index_in(text.keys, pa.array(self.keys, pa.string()))
        places = found.fill_null(len(self.keys) if self.other else -1).to_numpy().astype(np.intp)
        return Basis.one_hot(places[text.places])

    def axis(self, cell: Cell) -> Axis:
        count = len(self.keys)
        return Axis("levels", cell.value, self.keys, (count if self.other else None, *range(count)))

    def names(self, columns: Columns) -> list[str]:
        column = columns[self.column]
        assert isinstance(column, Category)
        shown = {level.key: level.label for level in column.levels}
        names = [f"{self.column}={shown.get(key, key)}" for key in self.keys]
        return [*names, f"{self.column}=(other)"] if self.other else names

    @classmethod
    def commonest(cls, column: Category, most: int) -> Self:
        """The `most` commonest levels, and a term for the rest if they have rows enough."""
        kept = sorted(column.levels, key=lambda level: -level.rows)[:most]
        rest = column.other_rows + sum(level.rows for level in column.levels) - sum(level.rows for level in kept)
        return cls(column=column.name, keys=tuple(sorted(level.key for level in kept)), other=rest >= OPEN_POOL_ROWS)

    @classmethod
    def learn(cls, column: Number | Category, values: Values) -> Iterator[Self]:
        if isinstance(column, Category) and column.varies:
            yield cls.commonest(column, len(column.levels))

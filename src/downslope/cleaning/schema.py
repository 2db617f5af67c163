"""The schema: the role of every column, and how it is read."""

from collections.abc import Iterable, Mapping
from typing import Self

from pydantic import Field

from downslope.cleaning.columns import Category, Column, Number
from downslope.config.frozen import FrozenModel


class Locale(FrozenModel):
    """What the source's columns show between them, for a column whose own cells prove nothing."""

    points: int = 0  # columns that prove a decimal point
    commas: int = 0
    day_first: int = 0
    month_first: int = 0
    sentinels: tuple[float, ...] = ()
    semicolons: bool = False  # whether the cells are separated by them, as they are where the comma is decimal


class Schema(FrozenModel):
    """All that turns a row of the source into values. It is frozen at training."""

    target: Number
    features: tuple[Column, ...] = ()
    weights: Number | None = None
    group: Column | None = None  # what validation splits by
    filters: tuple[Column, ...] = ()  # columns that are read only for --where; nothing of their values is kept
    ignored: dict[str, str] = Field(default_factory=dict)  # columns that are left out, and why
    totals: tuple[float, ...] = ()  # targets of first and last rows that proved to summarise a file of many batches
    locale: Locale = Locale()  # of the sample, unused columns included
    repetitive: bool = False  # whether rows repeat so much that the sample is drawn by their place, not their content

    @property
    def columns(self) -> dict[str, Number | Category]:
        """Every column that has a role in the fit, by name."""
        present = (self.target, *self.features, self.weights, self.group)
        return {column.name: column for column in present if column is not None}

    @property
    def read(self) -> dict[str, Number | Category]:
        """Those columns and the filters."""
        return self.columns | {column.name: column for column in self.filters}

    @property
    def informative(self) -> list[Number | Category]:
        """The features that tell one row from another."""
        return [column for column in self.features if column.is_informative]

    @property
    def parts(self) -> list[Number]:
        """The features that are read from another column's cells: a second unit, or a number inside a text."""
        return [column for column in self.features if isinstance(column, Number) and column.part != "all"]

    def with_columns(self, columns: Mapping[str, Number | Category], parts: Iterable[Number] = ()) -> Self:
        """The schema with these columns in place of those of the same name, and with these parts and no others."""
        parts_of: dict[str, list[Number]] = {}
        for part in parts:
            parts_of.setdefault(part.source, []).append(part)
        features: list[Number | Category] = []
        for column in self.features:
            if column.source == column.name:
                features += [columns.get(column.name, column), *parts_of.get(column.name, ())]
        return self.replace(
            target=columns.get(self.target.name, self.target),
            features=tuple(features),
            weights=self.weights and columns.get(self.weights.name, self.weights),
            group=self.group and columns.get(self.group.name, self.group),
            filters=tuple(columns.get(column.name, column) for column in self.filters),
        )

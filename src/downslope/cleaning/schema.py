"""The cleaning plan: the role of every column."""

from pydantic import Field

from downslope.cleaning.columns import Category, Column, Number
from downslope.config.frozen import FrozenModel


class Schema(FrozenModel):
    target: Number
    features: tuple[Column, ...] = ()
    weights: Number | None = None
    group: Column | None = None  # what validation splits by
    filters: tuple[Column, ...] = ()  # columns that are read only for --where; nothing of their values is kept
    ignored: dict[str, str] = Field(default_factory=dict)  # columns that are left out, and why
    totals: tuple[float, ...] = ()  # targets of last rows that proved to be the sum of those above

    @property
    def columns(self) -> dict[str, Number | Category]:
        """Every column that is read, by name."""
        present = (self.target, *self.features, self.weights, self.group)
        return {column.name: column for column in present if column is not None}

    @property
    def read(self) -> dict[str, Number | Category]:
        """Those columns and the filters."""
        return self.columns | {column.name: column for column in self.filters}

    @property
    def telling(self) -> list[Number | Category]:
        """The features that tell one row from another."""
        return [column for column in self.features if column.tells]

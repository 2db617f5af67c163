"""What every cleaning rule can do: learn from a column's profile, apply itself to cells, and describe itself."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Generic, TypeVar

import numpy as np
import pyarrow as pa

from downslope.arrays import Floats, Mask
from downslope.cleaning.columns import Category, Number
from downslope.cleaning.log import Entry
from downslope.cleaning.profile import Profile
from downslope.cleaning.schema import Locale
from downslope.cleaning.values.levels import Labels
from downslope.cleaning.values.number_text import Group
from downslope.config.remedy import Remedy
from downslope.config.settings import Settings

if TYPE_CHECKING:
    from downslope.cleaning.roles import Roles

ColumnT = TypeVar("ColumnT", Number, Category)


@dataclass(frozen=True)
class Context:
    """What a rule may know besides its column's profile."""

    settings: Settings
    roles: "Roles"
    locale: Locale
    stated_units: Mapping[str, str]  # from a row of units, by the key of the column's name
    large_categories: int = 0
    partial: bool = False  # whether the profile is of a sample

    def relabelling(self, column: Number) -> Remedy | None:
        """The override of last resort: to take the column's cells as labels. A target cannot be."""
        return None if column.name == self.roles.target else Remedy("categorical", (column.source,))


@dataclass
class Cells:
    """One column of a batch, on its way from what was written to values. Rules change it in place."""

    written: pa.Array
    values: Floats = field(default_factory=lambda: np.empty(0))
    groups: list[Group] = field(default_factory=list)  # none where the cells were plain numbers
    labels: Labels | None = None


class Rule(Generic[ColumnT]):
    """One decision about a column. What it learns is kept in the column, and so in model.json."""

    of_text_only: ClassVar[bool] = False  # whether it has nothing to do with cells that are typed as numbers

    def covers(self, column: Number | Category) -> bool:
        """Whether the rule concerns the column. Unless a rule says otherwise, that is numbers other than dates."""
        return isinstance(column, Number) and not column.is_date and column.part != "embedded"

    def learn(self, column: ColumnT, profile: Profile, context: Context) -> ColumnT:
        """The column, with what the profile proves."""
        return column

    def parts(self, column: ColumnT, profile: Profile, context: Context) -> Iterable[Number]:
        """Further columns that are read from the same cells."""
        return ()

    def apply(self, column: ColumnT, cells: Cells, profile: Profile) -> None:
        """Does the rule's work on a batch's cells, and notes in `profile` the evidence that it will learn from."""

    def spares(self, columns: Sequence[Number], lows: Floats, highs: Floats) -> Mask:
        """For a batch's columns of typed numbers, with these extremes: whether `apply` may be skipped."""
        return np.full(len(columns), self.of_text_only or type(self).apply is Rule.apply)

    def describe(self, column: ColumnT, profile: Profile, context: Context) -> Iterable[Entry]:
        """What the rule did, for the cleaning log. Entries with no cells are dropped."""
        return ()

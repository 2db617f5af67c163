"""Reads new rows as training did."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from downslope.cleaning.columns import Category, Number, Values, read_columns
from downslope.cleaning.profile import Profile
from downslope.config.settings import Settings
from downslope.model.notes import Note
from downslope.sources.source import Source


@dataclass(frozen=True)
class FrozenReader:
    """Some of a model's columns, and their spelling in a source."""

    columns: dict[str, Number | Category]
    spelling: dict[str, str]

    def read(self, table: pa.Table) -> Values:
        """The cleaned values."""
        inputs = pa.table({name: table[own] for name, own in self.spelling.items()})
        return read_columns(inputs, self.columns, defaultdict(Profile))

    def read_with_notes(self, table: pa.Table) -> tuple[Values, list[Note]]:
        """The cleaned values, and remarks on their cells."""
        return self.read(table), []


def frozen_reader(columns: Sequence[Number | Category], source: Source, settings: Settings) -> FrozenReader:
    """Raises InputError if the source lacks one of the columns."""
    spelling = {column.source: source.column(column.source) for column in columns}
    return FrozenReader({column.name: column for column in columns}, spelling)

"""The rows that a run holds in memory."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from downslope.arrays import Hashes, Integers
from downslope.cleaning.columns import Values, numbers, take
from downslope.cleaning.counts import FILE, LINE, RowCounts
from downslope.cleaning.hashes import row_hashes
from downslope.cleaning.inference import sample_values
from downslope.cleaning.schema import Schema
from downslope.scanning.folds import FoldIds, Splitter


@dataclass(frozen=True)
class Sample:
    """A uniform sample of the rows that are used; or, if `complete`, all of them."""

    values: Values
    rows: int
    complete: bool
    folds: FoldIds
    hashes: Hashes
    table: pa.Table  # the source's own columns, as they were written
    lines: Integers
    files: Integers  # places in `file_labels`
    file_labels: tuple[str, ...]

    def place_of(self, row: int) -> str:
        """Where a row stands in the source, in words."""
        return place_in_words(self.file_labels, int(self.files[row]), int(self.lines[row]))


def place_in_words(file_labels: Sequence[str], file: int, line: int) -> str:
    """A line of the source, with its file if there are several."""
    return f"line {line:,}" if len(file_labels) == 1 else f"{file_labels[file]}, line {line:,}"


def read_sample(schema: Schema, counts: RowCounts, splitter: Splitter, file_labels: Sequence[str]) -> Sample:
    """The sample of a scan that confirmed this schema."""
    table, values = counts.sample, sample_values(schema, counts)
    hashes = row_hashes(schema, values)
    own = [name for name in table.column_names if not name.startswith(" ")]
    return Sample(
        values=values,
        rows=len(table),
        complete=counts.complete,
        folds=splitter.folds(schema, values, hashes),
        hashes=hashes,
        table=table.select(own),
        lines=table[LINE].to_numpy(),
        files=table[FILE].to_numpy(),
        file_labels=tuple(file_labels),
    )


def usable_values(schema: Schema, counts: RowCounts) -> Values:
    """The cleaned values of a sample that may have been drawn under an earlier schema, less rows now unusable."""
    values = sample_values(schema, counts)
    usable = ~np.isnan(numbers(values, schema.target.name))
    if schema.weights:
        usable &= numbers(values, schema.weights.name) > 0
    return values if usable.all() else take(values, usable)

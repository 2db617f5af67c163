"""Keeps a stream of batches on disk, so that it can be read again, in parts, with flat memory."""

import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from downslope.sources.files import writing
from downslope.sources.frames import categorical_columns, check_cells, tidy_batches
from downslope.sources.names import unique_names
from downslope.sources.partition import Batch, Request, TableMetadata, sampled_partitions

_MOST_BATCHES_IN_A_PARTITION = 16


@dataclass(frozen=True)
class SpooledBatch:
    """One batch in a spool file. Each is an Arrow stream of its own, so types may differ from batch to batch."""

    path: Path
    offset: int
    rows: int

    def read(self) -> pa.Table:
        """The batch, back in memory."""
        with pa.OSFile(str(self.path)) as file:
            file.seek(self.offset)
            return pa.ipc.open_stream(file).read_all()


@dataclass(frozen=True)
class SpooledRows:
    """A reader of consecutive batches of a spool."""

    spooled: tuple[SpooledBatch, ...]
    closes: bool  # whether the last of them ends the table

    def batches(self, request: Request) -> Iterator[Batch]:
        """The batches, with their rows numbered from the first of them."""
        line = 0
        for batch in self.spooled:
            lines = np.arange(line + 1, line + batch.rows + 1)
            line += batch.rows
            yield Batch(batch.read(), lines, line, closes=self.closes and batch == self.spooled[-1])


def spool(tables: Iterable[pa.Table], scratch: Path) -> list[SpooledBatch]:
    """Writes the tables that have rows to a new file in the scratch folder, and says where each one is."""
    with writing(scratch):
        path = Path(tempfile.mkdtemp(dir=scratch)) / "rows.arrows"
        file = pa.OSFile(str(path), "wb")
    spooled = []
    with file:
        for table in filter(len, tables):
            spooled.append(SpooledBatch(path, file.tell(), len(table)))
            with writing(scratch), pa.ipc.new_stream(file, table.schema) as writer:
                writer.write_table(table)
    return spooled


def spooled_table(schema: pa.Schema, tables: Iterable[pa.Table], label: str, scratch: Path) -> TableMetadata:
    """Reads a stream of typed tables once, and gives partitions that can be read any number of times."""
    names = unique_names(schema.names, label)
    spooled = spool((batch for table in tables for batch in tidy_batches(check_cells(table), names)), scratch)
    step = min(max(len(spooled) // (2 * sampled_partitions(len(names))), 1), _MOST_BATCHES_IN_A_PARTITION)
    readers = tuple(
        SpooledRows(tuple(spooled[start : start + step]), closes=start + step >= len(spooled))
        for start in range(0, len(spooled), step)
    )
    rows = sum(batch.rows for batch in spooled)
    return TableMetadata(names, readers, rows, categorical=categorical_columns(schema, names))

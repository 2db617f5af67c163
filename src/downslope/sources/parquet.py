"""Reads Parquet files, a few row groups to a partition."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from downslope.config.addresses import is_url
from downslope.sources.frames import BLOCK_ROWS, categorical_columns, tidy_table
from downslope.sources.names import unique_names
from downslope.sources.partition import Batch, OpenOptions, Request, TableMetadata, sampled_partitions
from downslope.sources.storage import FileRef, unpacked


@contextlib.contextmanager
def _opened(file: FileRef, encoded: list[str] | None = None) -> Iterator[pq.ParquetFile]:
    # A small buffer reads page by page, so memory does not grow with the size of a row group.
    with (
        file.open() as stream,
        pq.ParquetFile(
            stream if is_url(file.address) else file.address,
            read_dictionary=encoded,
            buffer_size=2**16,
            pre_buffer=False,
        ) as parquet,
    ):
        yield parquet


def open_table(file: FileRef, options: OpenOptions) -> TableMetadata:
    """Reads only the footer, which gives the columns and the row groups."""
    file = unpacked(file, options.scratch)
    with _opened(file) as parquet:
        schema, metadata = parquet.schema_arrow, parquet.metadata
    names = unique_names(schema.names, file.label)
    texts = tuple(field.name for field in schema if field.type in (pa.string(), pa.large_string()))
    share = min(max(metadata.num_rows // (2 * sampled_partitions(len(names))), BLOCK_ROWS), 2**20)
    partitions, first, rows = [], 0, 0
    for group in range(metadata.num_row_groups):
        rows += metadata.row_group(group).num_rows
        last = group + 1 == metadata.num_row_groups
        if rows >= share or last:
            partitions.append(RowGroups(file, names, texts, range(first, group + 1), rows if last else None))
            first, rows = group + 1, 0
    # The reader keeps a page and a dictionary of every column, each of up to 1 MB.
    pages = min(metadata.row_group(0).total_byte_size, len(names) * 2**21) if metadata.num_row_groups else 0
    return TableMetadata(
        names,
        tuple(partitions),
        metadata.num_rows,
        reader_bytes=2 * pages,
        categorical=categorical_columns(schema, names),
    )


@dataclass(frozen=True)
class RowGroups:
    file: FileRef
    names: tuple[str, ...]
    texts: tuple[str, ...]  # read as dictionaries, so that each distinct text is handled once
    groups: range
    closing_row: int | None  # in the file's last partition, its number of rows

    def batches(self, request: Request) -> Iterator[Batch]:
        with _opened(self.file, list(self.texts)) as parquet:
            stored = parquet.schema_arrow.names
            wanted = [i for i, name in enumerate(self.names) if request.needed is None or name in request.needed]
            if not wanted or len(set(stored)) < len(stored):
                wanted = list(range(len(stored)))
            columns = [stored[i] for i in wanted] if len(wanted) < len(stored) else None
            size = min(request.rows or BLOCK_ROWS, BLOCK_ROWS, max(2**21 // len(wanted), 1024))
            line = 0
            for batch in parquet.iter_batches(size, row_groups=list(self.groups), columns=columns, use_threads=False):
                table = tidy_table(pa.Table.from_batches([batch]), [self.names[i] for i in wanted])
                lines, line = np.arange(line + 1, line + len(table) + 1), line + len(table)
                yield Batch(table, lines, line, closes=line == self.closing_row)

"""Reads Parquet files, a few row groups to a partition.

Arrow's reader holds a page and a dictionary of every column that it reads, which for hundreds of columns is the whole
row group and more. Such a group is read in strips of columns, which wait on disk to be put side by side.
"""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from downslope.arrays import is_number
from downslope.config.addresses import is_url
from downslope.sources.files import scratch_folder
from downslope.sources.frames import BLOCK_ROWS, categorical_columns, check_cells, tidy_table
from downslope.sources.names import unique_names
from downslope.sources.partition import Batch, OpenOptions, Request, TableMetadata, sampled_partitions
from downslope.sources.spool import spool
from downslope.sources.storage import FileRef, unpacked

MOST_PAGE_BYTES = 128 * 2**20  # columns whose pages take more are read in strips
_STRIP_SHARE = 8  # a strip's pages take an eighth of that
_COLUMN_PAGE_BYTES = 2 * 2**20  # a page and a dictionary, each of up to 1 MB
_BATCH_CELLS = 2**22
_MOST_PARTITION_ROWS = 2**20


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


@dataclass(frozen=True)
class _Columns:
    """A file's columns."""

    names: tuple[str, ...]
    texts: tuple[str, ...]  # read as dictionaries, so that each distinct text is handled once
    has_text: bool  # or anything else that is not a number
    page_bytes: int  # what the reader holds for each

    def need_strips(self, count: int) -> bool:
        return count * self.page_bytes > MOST_PAGE_BYTES


@dataclass(frozen=True)
class _Span:
    """Consecutive rows of a file."""

    groups: range
    rows: range  # counted from the start of the first group


def open_table(file: FileRef, options: OpenOptions) -> TableMetadata:
    """Reads only the footer, which gives the columns and the row groups."""
    file = unpacked(file, options.scratch)
    with _opened(file) as parquet:
        schema, metadata = parquet.schema_arrow, parquet.metadata
    names = unique_names(schema.names, file.label)
    groups = [metadata.row_group(place) for place in range(metadata.num_row_groups)]
    largest = max((group.total_byte_size for group in groups), default=0)
    texts = tuple(field.name for field in schema if field.type in (pa.string(), pa.large_string()))
    has_text = not all(map(is_number, schema.types))
    columns = _Columns(names, texts, has_text, min(largest // max(len(names), 1), _COLUMN_PAGE_BYTES))
    sizes, wide = [group.num_rows for group in groups], columns.need_strips(len(names))
    spans = list(_wide_spans(sizes) if wide else _spans(sizes, len(names)))
    return TableMetadata(
        names,
        tuple(RowGroups(file, columns, span, closes=span is spans[-1]) for span in spans),
        metadata.num_rows,
        reader_bytes=2 * (MOST_PAGE_BYTES // _STRIP_SHARE if wide else len(names) * columns.page_bytes),
        categorical=categorical_columns(schema, names),
    )


def _spans(sizes: Sequence[int], columns: int) -> Iterator[_Span]:
    """Row groups of these sizes, taken together until they are worth a partition."""
    share = min(max(sum(sizes) // (2 * sampled_partitions(columns)), BLOCK_ROWS), _MOST_PARTITION_ROWS)
    first = rows = 0
    for group, size in enumerate(sizes):
        rows += size
        if rows >= share or (rows and group + 1 == len(sizes)):
            yield _Span(range(first, group + 1), range(rows))
            first, rows = group + 1, 0


def _wide_spans(sizes: Sequence[int]) -> Iterator[_Span]:
    """One for each row group. A lone group is halved, as decoding it twice costs less than an idle core."""
    for group, size in enumerate(sizes):
        edges = (0, size // 2, size) if len(sizes) == 1 else (0, size)
        yield from (_Span(range(group, group + 1), range(*pair)) for pair in itertools.pairwise(edges) if range(*pair))


@dataclass(frozen=True)
class RowGroups:
    """A reader of some of a file's row groups."""

    file: FileRef
    columns: _Columns
    span: _Span
    closes: bool  # whether its last row ends the file

    def batches(self, request: Request) -> Iterator[Batch]:
        """The rows, with only the columns that are needed."""
        with _opened(self.file, list(self.columns.texts)) as parquet:
            stored = parquet.schema_arrow.names
            spelled = dict(zip(self.columns.names, stored, strict=True))
            names = [name for name in spelled if request.needed is None or name in request.needed] or list(spelled)
            size = min(request.rows or BLOCK_ROWS, BLOCK_ROWS, max(_BATCH_CELLS // len(names), 1024))
            rows = self.span.rows
            if len(set(stored)) < len(stored):  # a repeated name cannot be asked for
                names, tables = list(spelled), self._read(parquet, None, rows, size)
            elif self.columns.need_strips(len(names)):
                # Whoever asks for a few rows may stop after them, so they do not wait for the rest.
                parts = (rows[:size], rows[size:]) if request.rows else (rows,)
                wanted = [spelled[name] for name in names]
                tables = (table for part in parts if part for table in self._in_strips(parquet, wanted, part, size))
            else:
                tables = self._read(parquet, [spelled[name] for name in names], rows, size)
            line = 0
            for table in tables:
                lines, line = np.arange(line + 1, line + len(table) + 1), line + len(table)
                table = tidy_table(check_cells(table) if self.columns.has_text else table, names)
                yield Batch(table, lines, line, closes=self.closes and line == len(rows))

    def _read(self, parquet: pq.ParquetFile, columns: list[str] | None, rows: range, size: int) -> Iterator[pa.Table]:
        start = 0
        for batch in parquet.iter_batches(size, list(self.span.groups), columns, use_threads=False):
            first, last = max(rows.start - start, 0), min(rows.stop - start, len(batch))
            if first < last:
                yield pa.Table.from_batches([batch.slice(first, last - first)])
            start += len(batch)
            if start >= rows.stop:
                return

    def _in_strips(self, parquet: pq.ParquetFile, columns: list[str], rows: range, size: int) -> Iterator[pa.Table]:
        width = max(MOST_PAGE_BYTES // _STRIP_SHARE // self.columns.page_bytes, 1)
        with scratch_folder() as scratch:
            strips = []
            for first in range(0, len(columns), width):
                tables = self._read(parquet, columns[first : first + width], rows, size)
                strips.append(spool((table.replace_schema_metadata() for table in tables), scratch))
            for side_by_side in zip(*strips, strict=True):
                yield pa.table([cells for strip in side_by_side for cells in strip.read().columns], names=columns)

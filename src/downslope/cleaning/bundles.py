"""Joins the small files of a bundle, so that a run of them is cleaned as one batch.

Totals and second tables are found from a file's two ends, so a file that may hold one is cleaned on its own.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from downslope.arrays import Floats, Integers, Mask, as_mask, distinct, is_number
from downslope.cleaning.columns import Number, numbers
from downslope.cleaning.counts import FILE, LINE, RowCounts
from downslope.cleaning.reading import read_columns, read_numbers_of
from downslope.cleaning.schema import Schema
from downslope.cleaning.totals.arithmetic import agrees
from downslope.cleaning.totals.labels import SUMMARY_LABELS
from downslope.sources.bundles import Bundle
from downslope.sources.frames import stacked
from downslope.sources.partition import Batch, InMemoryPartition, Request
from downslope.sources.source import Partition

_SUM_TOLERANCE = 1e-4  # looser than any that proves a total without a label


@dataclass(frozen=True)
class _SmallFile:
    """A member of a bundle, read into memory."""

    place: int  # among the source's files
    batches: tuple[Batch, ...]

    @property
    def layout(self) -> tuple[pa.DataType, ...] | None:
        """Files with the same layout can be joined without changing a cell. None: this one cannot be joined."""
        if len(self.batches) != 1 or self.batches[0].ragged or not len(self.batches[0].table):
            return None
        return tuple(pa.float64() if is_number(kind) else kind for kind in self.batches[0].table.schema.types)


@dataclass(frozen=True)
class FileRun:
    """One file, or several whose lines are numbered on from each to the next."""

    files: tuple[_SmallFile, ...]
    partition: Partition

    @property
    def first_file(self) -> int:
        """Its place among the source's files."""
        return self.files[0].place

    @property
    def place(self) -> int:
        """Joined files are cleaned as the middle of a file is, which is never its partition 0."""
        return 0 if len(self.files) == 1 else 1

    def by_file(self, counts: RowCounts) -> RowCounts:
        """Closes the run's counts, and gives each row its own line and its file, counted from the first."""
        counts.close_file()
        if len(self.files) > 1:
            batches = [file.batches[0] for file in self.files]
            before, offsets = _lines_before(batches), np.array([file.place - self.first_file for file in self.files])

            def members(table: pa.Table) -> Integers:
                return np.asarray(np.searchsorted(before, table[LINE].to_numpy()) - 1)

            counts.set_column(FILE, lambda table: pa.array(offsets[members(table)]))
            counts.set_column(LINE, lambda table: pa.array(table[LINE].to_numpy() - before[members(table)]))
            counts.header_lines = sum(int(batch.lines[0]) - 1 for batch in batches)
        return counts


def runs_of_files(bundle: Bundle, request: Request, schema: Schema) -> Iterator[FileRun]:
    """The bundle's files in order, joined wherever that changes nothing."""
    names = bundle.members[0].names
    read = [_SmallFile(member.file, tuple(member.batches(request))) for member in bundle.members]
    for layout, alike in itertools.groupby(read, lambda file: file.layout):
        files = list(alike)
        if layout is None or len(files) == 1:
            yield from (_run([file], names) for file in files)
            continue
        tables = [file.batches[0].table for file in files]
        apart = _may_hold_more_than_rows(tables, schema) | _may_order_dates_otherwise(tables, schema)
        for alone, places in itertools.groupby(range(len(files)), apart.__getitem__):
            run = [files[place] for place in places]
            yield from (_run([file], names) for file in run) if alone else [_run(run, names)]


def _run(files: list[_SmallFile], names: tuple[str, ...]) -> FileRun:
    batches = files[0].batches if len(files) == 1 else (_joined([file.batches[0] for file in files], names),)
    return FileRun(tuple(files), Partition(files[0].place, InMemoryPartition(batches), names))


def _lines_before(batches: list[Batch]) -> Integers:
    return np.cumsum([0, *(batch.last_line for batch in batches[:-1])])


def _joined(batches: list[Batch], names: tuple[str, ...]) -> Batch:
    shifted = list(zip(batches, _lines_before(batches).tolist(), strict=True))
    return Batch(
        stacked([batch.table for batch in batches], names),
        lines=np.concatenate([batch.lines + before for batch, before in shifted]),
        last_line=sum(batch.last_line for batch in batches),
        blank_lines=tuple(line + before for batch, before in shifted for line in batch.blank_lines),
    )


def _may_hold_more_than_rows(tables: list[pa.Table], schema: Schema) -> Mask:
    """For each file, whether any row could be a summary, a footnote or the header of another table."""
    table, sizes = stacked(tables, tables[0].column_names), np.array(list(map(len, tables)))
    starts = np.cumsum(sizes) - sizes
    measures = [column for column in schema.features if isinstance(column, Number) and not column.is_date]
    values = read_columns(table, {column.name: column for column in (schema.target, *measures)})
    target = numbers(values, schema.target.name)
    unmeasured = np.all([np.isnan(numbers(values, column.name)) for column in measures], axis=0) if measures else None
    odd = np.isnan(target)
    if unmeasured is not None:
        odd[starts + sizes - 1] = True
        odd &= unmeasured
    odd |= _has_a_summary_label(table) | _is_a_sum_of_its_neighbours(np.nan_to_num(target), starts, sizes)
    return np.logical_or.reduceat(odd, starts)


def _may_order_dates_otherwise(tables: list[pa.Table], schema: Schema) -> Mask:
    """For each file, whether it has a date that only the other order of day and month can read."""
    sizes = np.array(list(map(len, tables)))
    odd = np.zeros(sizes.sum(), bool)
    for column in schema.read.values():
        if isinstance(column, Number) and column.date_order not in (None, "unknown", "year-first"):
            cells = stacked([table.select([column.name]) for table in tables], (column.name,))[column.name]
            other = column.replace(date_order="day-first" if column.date_order == "month-first" else "month-first")
            odd |= np.isnan(read_numbers_of(column, cells)) & ~np.isnan(read_numbers_of(other, cells))
    return np.logical_or.reduceat(odd, np.cumsum(sizes) - sizes)


def _has_a_summary_label(table: pa.Table) -> Mask:
    labelled = np.zeros(len(table), bool)
    for cells in table.columns:
        if cells.type == pa.string():
            texts, places = distinct(cells)
            for pattern in SUMMARY_LABELS:
                labelled |= as_mask(pc.match_substring_regex(texts, pattern))[places]
    return labelled


def _is_a_sum_of_its_neighbours(target: Floats, starts: Integers, sizes: Integers) -> Mask:
    """Whether each row is the sum of its file's rows above it, of those but the first, or of all the others."""
    with np.errstate(over="ignore", invalid="ignore"):
        running = np.concatenate([np.cumsum(own) for own in np.split(target, starts[1:])])
        above, first = running - target, np.repeat(target[starts], sizes)
        others = np.repeat(running[starts + sizes - 1], sizes) - target
        position = np.arange(len(target)) - np.repeat(starts, sizes)
        below_its_parts = agrees(target, above, _SUM_TOLERANCE) | agrees(target, above - first, _SUM_TOLERANCE)
        return np.asarray(np.where(position > 2, below_its_parts, agrees(target, others, _SUM_TOLERANCE)))

"""A source: its files matched by column name, their partitions, and a bounded sample."""

import itertools
import os
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from downslope.arrays import stack
from downslope.config.addresses import conceal, shown
from downslope.config.settings import Settings
from downslope.errors import InputError, suggestion
from downslope.sources.delimited import TextRange, open_delimited
from downslope.sources.frames import from_frame
from downslope.sources.harmony import stated_units, with_decimal_points
from downslope.sources.header import is_unnamed, name_key
from downslope.sources.partition import (
    Batch,
    BatchReader,
    InMemoryPartition,
    Request,
    SplitRow,
    TableMetadata,
    sampled_pieces,
)
from downslope.sources.storage import JSON, PARQUET, WORKBOOKS, FileRef, find_files, unpacked

SAMPLE_ROWS = 50_000
SAMPLE_CELLS = 2_000_000


@dataclass(frozen=True)
class Partition:
    """A partition that gives its blocks the source's columns, in the source's spelling and order."""

    file: int
    reader: BatchReader
    names: tuple[str, ...]
    own_names: tuple[str, ...] = ()
    constants: tuple[tuple[str, str], ...] = ()  # from folders such as year=2024
    swaps_marks: bool = False  # whether the file has decimal commas, and others in the source have points

    def batches(self, request: Request) -> Iterator[Batch]:
        if self.own_names and self.own_names != self.names:
            needed = request.needed and self._respelled(request.needed)
            request = replace(request, plain=self._respelled(request.plain), needed=needed)
        for block in self.reader.batches(replace(request, plain=frozenset()) if self.swaps_marks else request):
            table = with_decimal_points(block.table) if self.swaps_marks else block.table
            if tuple(table.column_names) != self.names:
                present = {name_key(name): pa.repeat(value, len(table)) for name, value in self.constants}
                present |= dict(zip(map(name_key, table.column_names), table.columns, strict=True))
                blank = pa.nulls(len(table), pa.string())
                table = pa.table([present.get(name_key(name), blank) for name in self.names], names=self.names)
            yield replace(block, table=table)

    def _respelled(self, names: frozenset[str]) -> frozenset[str]:
        keys = set(map(name_key, names))
        return frozenset(name for name in self.own_names if name_key(name) in keys)


@dataclass(frozen=True)
class File:
    label: str
    metadata: TableMetadata
    stored: FileRef | None = None


@dataclass(frozen=True)
class Source:
    label: str
    files: tuple[File, ...]
    names: tuple[str, ...]
    units: Mapping[str, str]  # from rows of units, by the key of the column's name
    passed_over: tuple[str, ...]  # files and sheets that were not read, though they may be part of the table
    partitions: tuple[Partition, ...]
    sample: tuple[Partition, ...]  # in memory: the head of partitions spread over the source
    whole: bool  # whether the sample is the source

    @property
    def rows(self) -> int:
        """An estimate."""
        return sum(file.metadata.rows for file in self.files)

    @property
    def sample_rows(self) -> int:
        """Up to this many rows, whatever needs rows uses them all."""
        return max(2_000, min(SAMPLE_ROWS, SAMPLE_CELLS // len(self.names)))

    @property
    def headed(self) -> bool:
        return self.files[0].metadata.headed

    @property
    def advice(self) -> str:
        """Why a column that the user named may not have been found."""
        if len(self.names) == 1 and re.search("[,;\t]", self.names[0]):
            return " Each row seems to be one quoted cell; split it into columns, and save it again."
        return "" if self.headed else " It seems to have no header; if it has one, give --header-line."

    def sample_table(self) -> pa.Table:
        blank = pa.table({name: pa.nulls(0, pa.string()) for name in self.names})
        return stack([blank, *(block.table for partition in self.sample for block in partition.batches(Request()))])

    def column(self, name: str) -> str:
        """The source's spelling of a name that the user typed."""
        for known in self.names:
            if name_key(known) == name_key(name):
                return known
        listed = ", ".join(self.names[:30]) + (", ..." if len(self.names) > 30 else "")
        raise InputError(
            f'{self.label} has no column "{name}".{suggestion(name, self.names)} Its columns are: '
            f"{listed}.{self.advice}"
        )

    def unsplit(self) -> "Source":
        """The same source with each text file read from its start, as quoted line breaks require."""
        partitions = (_unsplit(partition) for partition in self.partitions)
        return replace(self, partitions=tuple(partition for partition in partitions if partition))

    def check_unchanged(self) -> None:
        for file in self.files:
            if file.stored:
                file.stored.check_unchanged()


def open_source(
    data: Any, settings: Settings, scratch: Path, hints: Collection[str], may_be_empty: bool = False
) -> Source:
    """Opens an address or a table in memory. `hints` are column names that the header should hold."""
    if isinstance(data, str | os.PathLike):
        address = conceal(os.fspath(data))
        keys = {name_key(hint) for hint in hints}
        stored, skipped = find_files(address, scratch, Path(settings.reports))
        stored = [file for file in stored if file.size] or stored
        label, files = shown(address), [File(file.label, _open(file, settings, keys, scratch), file) for file in stored]
    else:
        label, files, skipped = "The table", [File("table", from_frame(data))], []
    passed_over = (*skipped, *(sheet for file in files for sheet in file.metadata.passed_over))
    constants = [_folder_values(file.label, label) for file in files]
    names = _all_names(files, constants)
    mixed = {"point", "comma"} <= {file.metadata.mark for file in files} and not settings.decimal
    units = stated_units([(file.label, file.metadata) for file in files])
    partitions = tuple(
        Partition(
            i,
            partition,
            names,
            file.metadata.names,
            tuple(constants[i].items()),
            mixed and file.metadata.mark == "comma",
        )
        for i, file in enumerate(files)
        for partition in file.metadata.readers
    )
    source = Source(label, tuple(files), names, units, passed_over, partitions, (), False)
    try:
        source = _sampled(source)
    except SplitRow:
        source = _sampled(source.unsplit())
    if not may_be_empty and not any(
        len(block.table) or block.ragged for partition in source.sample for block in partition.batches(Request())
    ):
        raise InputError(f"{label} has a header but no rows under it. Export it again with its data.")
    source.check_unchanged()
    return source


def _open(file: FileRef, settings: Settings, hints: Collection[str], scratch: Path) -> TableMetadata:
    with file.open() as stream:
        start = stream.read(8)
    if file.suffix in PARQUET or start.startswith(b"PAR1\x15"):
        from downslope.sources.parquet import open_parquet

        return open_parquet(unpacked(file, scratch))
    # Programs often call a text export ".xls", so that ending alone does not make a workbook.
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")) or (start and file.suffix in set(WORKBOOKS) - {".xls"}):
        from downslope.sources.workbook import open_workbook

        return open_workbook(unpacked(file, scratch), settings, hints)
    if file.suffix in JSON or start.startswith(b'{"'):
        from downslope.sources.json_lines import open_json_lines

        return open_json_lines(file)
    return open_delimited(file, settings, hints)


def _folder_values(file: str, source: str) -> dict[str, str]:
    """Columns that a partitioned folder keeps in its paths."""
    folders = [part for part in Path(file).parent.parts if part not in Path(source).parts]
    pairs = (re.fullmatch(r"(\w+)=(.*)", folder) for folder in folders)
    return {pair[1]: unquote(pair[2]).replace("__HIVE_DEFAULT_PARTITION__", "") for pair in pairs if pair}


def _all_names(files: list[File], constants: list[dict[str, str]]) -> tuple[str, ...]:
    names: dict[str, str] = {}
    for file, extra in zip(files, constants, strict=True):
        own = {name_key(name): name for name in file.metadata.names}
        shared = {key for key in own.keys() & names.keys() if not (file.metadata.headed and is_unnamed(key))}
        unmatched = not file.metadata.headed and len(own) != len(files[0].metadata.names)
        if names and (not shared or unmatched):
            raise InputError(
                f"{file.label} shares no columns with {files[0].label}. "
                "Move it away, or name the files with a pattern such as 'sales-*.csv'."
            )
        for name in (*own.values(), *extra):
            names.setdefault(name_key(name), name)
    return tuple(names.values())


def _unsplit(partition: Partition) -> Partition | None:
    if not isinstance(partition.reader, TextRange):
        return partition
    return None if partition.reader.start else replace(partition, reader=replace(partition.reader, end=None))


def _sampled(source: Source) -> Source:
    partitions, size = source.partitions, source.sample_rows
    if source.rows <= 2 * size and (everything := _hold(partitions, size)) is not None:
        return replace(source, partitions=everything, sample=everything, whole=True)
    count = min(len(partitions), sampled_pieces(len(source.names)))
    each = size // 2 // count
    heads = [source.sample_table()]  # empty, but with the columns
    for place in np.linspace(0, len(partitions) - 1, count).round().astype(int):
        heads += [
            block.table.slice(0, each) for block in itertools.islice(partitions[place].batches(Request(rows=each)), 1)
        ]
    table = stack(heads)
    return replace(
        source,
        sample=(Partition(0, InMemoryPartition((Batch(table, np.arange(len(table)), len(table)),)), source.names),),
    )


def _hold(partitions: tuple[Partition, ...], most: int) -> tuple[Partition, ...] | None:
    """Every partition read into memory, unless that is more than `most` rows."""
    holding, rows = [], 0
    for partition in partitions:
        blocks = []
        for block in partition.batches(Request()):
            blocks.append(block)
            if (rows := rows + len(block.table)) > most:
                return None
        holding.append(Partition(partition.file, InMemoryPartition(tuple(blocks)), partition.names))
    return tuple(holding)

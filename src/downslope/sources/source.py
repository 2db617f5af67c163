"""A source: its files matched by column name, their partitions, and a bounded sample."""

import itertools
import os
import re
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from downslope.config.addresses import conceal, reveal, shown, table_address
from downslope.config.settings import Settings
from downslope.errors import InputError, suggestion
from downslope.sources.bundles import Bundle, bundled
from downslope.sources.delimited import TextRange
from downslope.sources.formats import open_file
from downslope.sources.frames import from_frame, stacked
from downslope.sources.listing import find_files
from downslope.sources.names import name_key
from downslope.sources.partition import (
    Batch,
    File,
    InMemoryPartition,
    OpenOptions,
    Partition,
    Request,
    Skipped,
    SplitRow,
    sampled_partitions,
)
from downslope.sources.unify import partition_keys, unify_schemas, unify_units

__all__ = ["File", "Partition", "Source", "open_source"]

SAMPLE_ROWS = 50_000
SAMPLE_CELLS = 2_000_000
_FEWEST_SAMPLE_ROWS = 2_000
_LIGHT_READER_BYTES = 128 * 2**20  # two readers that hold no more may work at once
_LISTED_COLUMNS = 30
_PREDICTED_COLUMNS = frozenset({"prediction", "lower", "upper", "notes"})  # what `predict` adds to its input


@dataclass(frozen=True)
class Source:
    """One table, however many files hold it. Everything found at its address is in `files` or in `skipped`."""

    label: str
    address: str  # concealed; empty for a table in memory
    files: tuple[File, ...]
    skipped: tuple[Skipped, ...]
    names: tuple[str, ...]
    units: Mapping[str, str]  # from rows of units, by the key of the column's name
    partitions: tuple[Partition, ...]
    sample: tuple[Partition, ...] = ()  # in memory: the head of partitions spread over the source
    whole: bool = False  # whether the sample is the source

    @property
    def rows(self) -> int:
        """An estimate."""
        return sum(file.metadata.rows for file in self.files)

    @property
    def sample_rows(self) -> int:
        """Up to this many rows, whatever needs rows uses them all."""
        return max(_FEWEST_SAMPLE_ROWS, min(SAMPLE_ROWS, SAMPLE_CELLS // len(self.names)))

    @property
    def headed(self) -> bool:
        """Whether the columns' names come from the data."""
        return self.files[0].metadata.headed

    @property
    def lines_above(self) -> int:
        """The lines of all files that come before their rows: titles, headers and units."""
        return sum(file.metadata.lines_above for file in self.files)

    @property
    def passed_over(self) -> tuple[str, ...]:
        """The skipped files and sheets that may be part of the table."""
        return tuple(skipped.label for skipped in self.skipped if skipped.may_be_data)

    @property
    def categorical(self) -> frozenset[str]:
        """The columns whose stored type says that they are categories, also where the categories are numbers."""
        return self._spelled({name for file in self.files for name in file.metadata.categorical})

    @property
    def untyped(self) -> frozenset[str]:
        """The columns of text files, where a number can only be text."""
        return self._spelled({name for file in self.files if file.metadata.separator for name in file.metadata.names})

    @property
    def advice(self) -> str:
        """Why a column that the user named may not have been found."""
        if len(self.names) == 1 and re.search("[,;\t]", self.names[0]):
            return " Each row seems to be one quoted cell; split it into columns, and save it again."
        if not all(name.isascii() for name in self.names) and self.files[0].metadata.separator:
            return " If their letters look wrong, name the file's encoding with --encoding."
        return "" if self.headed else " It seems to have no header; if it has one, give --header-line."

    def sample_table(self) -> pa.Table:
        """The sample's rows as one table."""
        tables = [batch.table for partition in self.sample for batch in partition.batches(Request())]
        return stacked(tables, self.names)

    def column(self, name: str) -> str:
        """The source's spelling of a name that the user typed."""
        for known in self.names:
            if name_key(known) == name_key(name):
                return known
        listed = ", ".join(self.names[:_LISTED_COLUMNS]) + (", ..." if len(self.names) > _LISTED_COLUMNS else "")
        raise InputError(
            f'{self.label} has no column "{name}".{suggestion(name, self.names)} Its columns are: '
            f"{listed}.{self.advice}"
        )

    def unsplit(self) -> "Source":
        """The same source with each text file read from its start, as quoted line breaks require."""
        partitions = (_unsplit(partition) for partition in self.partitions)
        return replace(self, partitions=tuple(partition for partition in partitions if partition))

    def check_unchanged(self) -> None:
        """Fails if a file has changed since the source was opened."""
        for file in self.files:
            if file.stored:
                file.stored.check_unchanged()

    def _spelled(self, names: Collection[str]) -> frozenset[str]:
        keys = set(map(name_key, names))
        return frozenset(name for name in self.names if name_key(name) in keys)


def open_source(
    data: Any,
    settings: Settings,
    scratch: Path,
    hints: Collection[str],
    may_be_empty: bool = False,
    blank_rows: bool = False,
) -> Source:
    """Opens an address or a table in memory.

    `hints` are column names that the header should hold. `blank_rows` is for rows that each get an answer: a blank
    line among them is a row, and no files are bundled.
    """
    if isinstance(data, str | os.PathLike):
        address = conceal(os.fspath(data))
        label = shown(address)
        files, skipped = _open_address(
            address, settings, OpenOptions(settings, frozenset(map(name_key, hints)), scratch)
        )
    else:
        address, label = "", "The table"
        files, skipped = [File("table", from_frame(data))], []
    skipped += [sheet for file in files for sheet in file.metadata.skipped]
    names = unify_schemas(files)
    mixed = {"point", "comma"} <= {file.metadata.mark for file in files} and not settings.decimal
    partitions = tuple(
        Partition(
            file=place,
            reader=reader,
            names=names,
            own_names=file.metadata.names,
            constants=tuple(file.constants.items()),
            swaps_marks=mixed and file.metadata.mark == "comma",
            blank_rows=blank_rows,
        )
        for place, file in enumerate(files)
        for reader in file.metadata.readers
    )
    source = Source(label, address, tuple(files), tuple(skipped), names, unify_units(files), partitions)
    try:
        source = _sampled(source)
    except SplitRow:
        source = _sampled(source.unsplit())
    if not (may_be_empty or _has_rows(source)):
        if address and table_address(reveal(address)):
            raise InputError(f"{label} gives no rows.")
        raise InputError(f"{label} has a header but no rows under it. Export it again with its data.")
    source.check_unchanged()
    return source if blank_rows else _with_bundles(source)


def _with_bundles(source: Source) -> Source:
    partitions = bundled(source.partitions, source.files)
    in_bundles = {each.file for part in partitions if isinstance(part.reader, Bundle) for each in part.reader.members}
    files = tuple(replace(file, bundled=place in in_bundles) for place, file in enumerate(source.files))
    return replace(source, files=files, partitions=partitions, sample=partitions if source.whole else source.sample)


def _open_address(address: str, settings: Settings, options: OpenOptions) -> tuple[list[File], list[Skipped]]:
    label, place = shown(address), reveal(address)
    if table := table_address(place):
        from downslope.sources.databases.reading import open_database

        return [File(label, open_database(table, label, settings.query, options.scratch))], []
    if settings.query:
        raise InputError(f"--query needs a database, such as shop.db or postgresql://host/db, and {label} is not one.")
    listing = find_files(place, label, options.scratch, Path(settings.reports).expanduser())
    opened = [File(ref.label, open_file(ref, options), ref, partition_keys(ref.label, label)) for ref in listing.files]
    named = [file for file in opened if not options.hints.isdisjoint(map(name_key, file.metadata.names))]
    files = []
    for file in opened:
        if listing.gathered and _PREDICTED_COLUMNS.issubset(file.metadata.names):
            listing.skipped.append(Skipped(file.label, "it holds Downslope's own predictions"))
        elif listing.package and named and file not in named:
            listing.skipped.append(Skipped(file.label, "it is another table of the data package"))
        else:
            files.append(file)
    if not files:
        raise InputError(f"{label} holds only Downslope's own predictions. To read such a file, name it.")
    return files, listing.skipped


def _has_rows(source: Source) -> bool:
    batches = (batch for partition in source.sample for batch in partition.batches(Request()))
    return any(len(batch.table) or batch.ragged for batch in batches)


def _unsplit(partition: Partition) -> Partition | None:
    if isinstance(partition.reader, Bundle):
        return replace(partition, reader=Bundle(tuple(filter(None, map(_unsplit, partition.reader.members)))))
    if not isinstance(partition.reader, TextRange):
        return partition
    return None if partition.reader.start else replace(partition, reader=replace(partition.reader, end=None))


def _sampled(source: Source) -> Source:
    """The source with its sample: all of it where it is small, and else the heads of partitions spread over it."""
    partitions, size = source.partitions, source.sample_rows
    if source.rows <= 2 * size and (everything := _in_memory(partitions, size)) is not None:
        return replace(source, partitions=everything, sample=everything, whole=True)
    wanted = size // 2
    # Small partitions cannot fill their share, so more of them are drawn on.
    count = min(
        len(partitions), max(sampled_partitions(len(source.names)), wanted * len(partitions) // max(source.rows, 1))
    )
    each = max(wanted // count, 1)

    def head(place: int) -> list[pa.Table]:
        first = itertools.islice(partitions[place].batches(Request(rows=each)), 1)
        return [batch.table.slice(0, each) for batch in first]

    is_heavy = any(file.metadata.reader_bytes > _LIGHT_READER_BYTES for file in source.files)
    with ThreadPoolExecutor(1 if is_heavy else 2) as pool:
        heads = pool.map(head, np.linspace(0, len(partitions) - 1, count).round().astype(int))
        table = stacked(list(itertools.chain.from_iterable(heads)), source.names)
    sample = InMemoryPartition((Batch(table, np.arange(len(table)), len(table)),))
    return replace(source, sample=(Partition(0, sample, source.names),))


def _in_memory(partitions: tuple[Partition, ...], most: int) -> tuple[Partition, ...] | None:
    """Every partition read into memory, unless that is more than `most` rows."""
    held, rows = [], 0
    for partition in partitions:
        batches = []
        for batch in partition.batches(Request()):
            batches.append(batch)
            rows += len(batch.table)
            if rows > most:
                return None
        held.append(Partition(partition.file, InMemoryPartition(tuple(batches)), partition.names))
    return tuple(held)

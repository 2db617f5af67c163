"""What every format offers: readers that yield a table's rows in batches."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

import pyarrow as pa

from downslope.arrays import Integers
from downslope.config.settings import ReadingSettings

_SAMPLED_COLUMN_CHUNKS = 2_000  # partitions times columns: each pair has a fixed cost


@dataclass(frozen=True)
class Batch:
    """Consecutive rows. Lines count from the start of the partition, which may not know its place in the file."""

    table: pa.Table
    lines: Integers
    last_line: int
    ragged: tuple[tuple[int, str], ...] = ()  # the line and text of each row with the wrong number of cells
    closes: bool = False  # whether the file ends here
    blank_lines: tuple[int, ...] = ()  # lines with nothing on them, which are not rows


@dataclass(frozen=True)
class Request:
    """What the reader may assume, to save work."""

    plain: frozenset[str] = frozenset()  # columns that are likely to parse as doubles as they stand
    needed: frozenset[str] | None = None  # other columns may be left out
    rows: int | None = None  # about this many rows are wanted at a time


class BatchReader(Protocol):
    """A part of one file that can be read on its own, on any thread or machine that sees the file."""

    def batches(self, request: Request) -> Iterator[Batch]:
        """The rows, in order."""


@dataclass(frozen=True)
class InMemoryPartition:
    """A reader of batches that are already in memory."""

    held: tuple[Batch, ...]

    def batches(self, request: Request) -> Iterator[Batch]:
        """The batches as they are, whatever the request."""
        return iter(self.held)


class Guess(NamedTuple):
    """Something that was worked out about a file, and the option that overrides it."""

    statement: str
    option: str


@dataclass(frozen=True)
class Skipped:
    """A file, folder or sheet that was found at the address and not read."""

    label: str
    reason: str  # completes "Skipped, as ..."
    may_be_data: bool = False  # whether it may hold more of the table, so that the user should hear of it


@dataclass(frozen=True)
class OpenOptions:
    """What a format is given, to open a file."""

    settings: ReadingSettings
    hints: frozenset[str]  # the keys of column names that the header should hold
    scratch: Path  # for copies, which last as long as the source


@dataclass(frozen=True)
class TableMetadata:
    """What opening a file tells about it."""

    names: tuple[str, ...]
    readers: tuple[BatchReader, ...]
    rows: int  # an estimate
    headed: bool = True
    lines_above: int = 0  # before the first row: the title, the header and the units
    separator: str = ""  # only text files have one
    reader_bytes: int = 0  # what reading a partition holds in memory, beyond the batch in hand
    mark: str | None = None  # the decimal mark that the first rows prove
    skipped: tuple[Skipped, ...] = ()  # other sheets
    units: Mapping[str, str] = field(default_factory=dict)
    guesses: tuple[Guess, ...] = ()
    categorical: frozenset[str] = frozenset()  # columns whose stored type says that they are categories


def sampled_partitions(columns: int) -> int:
    """How many partitions the sample draws on. Wide tables get fewer, as each costs a step for every column."""
    return max(4, min(16, _SAMPLED_COLUMN_CHUNKS // columns))


class SplitRow(Exception):
    """A byte range ended inside a quoted cell, so the file has to be read from its start."""

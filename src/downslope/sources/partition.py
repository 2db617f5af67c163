"""What every kind of source offers: partitions that yield blocks of rows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Protocol

import pyarrow as pa

from downslope.arrays import Integers


@dataclass(frozen=True)
class Batch:
    """Consecutive rows. Lines count from the start of the partition, which may not know its place in the file."""

    table: pa.Table
    lines: Integers
    last_line: int
    ragged: tuple[tuple[int, str], ...] = ()  # the line and text of each row with the wrong number of cells
    closes: bool = False  # whether the file ends here


@dataclass(frozen=True)
class Request:
    """What the reader may assume, to save work."""

    plain: frozenset[str] = frozenset()  # columns that are likely to parse as doubles as they stand
    needed: frozenset[str] | None = None  # other columns may be left out
    rows: int | None = None  # about this many rows are wanted at a time


class BatchReader(Protocol):
    """A part of one file that can be read on its own, on any thread or machine that sees the file."""

    def batches(self, request: Request) -> Iterator[Batch]: ...


@dataclass(frozen=True)
class InMemoryPartition:
    """A partition that is already in memory."""

    held: tuple[Batch, ...]

    def batches(self, request: Request) -> Iterator[Batch]:
        return iter(self.held)


@dataclass(frozen=True)
class TableMetadata:
    """What opening a file tells about it."""

    names: tuple[str, ...]
    readers: tuple[BatchReader, ...]
    rows: int  # an estimate
    headed: bool = True
    separator: str = ""
    reader_bytes: int = 0  # what reading a partition holds in memory, beyond the block in hand
    mark: str | None = None  # the decimal mark that the first rows prove
    passed_over: tuple[str, ...] = ()  # other sheets that look like more of the same table
    units: Mapping[str, str] = field(default_factory=dict)
    guesses: tuple[tuple[str, str], ...] = ()  # each guess, with the option that overrides it


def sampled_pieces(columns: int) -> int:
    """How many partitions the sample draws on. Wide tables get fewer, as each costs a step for every column."""
    return max(4, min(16, 2_000 // columns))


class SplitRow(Exception):
    """A byte range ended inside a quoted cell, so the file has to be read from its start."""

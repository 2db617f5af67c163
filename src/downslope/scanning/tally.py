"""What a pass over some rows leaves behind. Tallies add up: block to partition, partition to file, file to source."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from downslope.arrays import Hashes, stack
from downslope.cleaning.profile import Profile
from downslope.cleaning.rows import EMPTY, Profiles
from downslope.config import limits
from downslope.scanning.moments import Moments

# Names that no cleaned column can have, as a column's name never starts with a space.
FILE, LINE, DRAW = " file", " line", " draw"
DROPPED = pa.schema([(FILE, pa.int64()), (LINE, pa.int64()), ("reason", pa.string()), ("row", pa.string())])


@dataclass
class Tally:
    rate: float  # the chance that a row is in the sample
    folds: list[Moments] = field(default_factory=list)
    profiles: Profiles = field(default_factory=lambda: defaultdict(Profile))
    sample: list[pa.Table] = field(default_factory=list)  # used rows as they were written, with FILE, LINE and DRAW
    dropped: list[pa.Table] = field(default_factory=list)
    reasons: Counter[str] = field(default_factory=Counter)
    copies: list[Hashes] = field(default_factory=list)  # of the rows whose hash, as a share of 2^64, is below `rate`
    used: int = 0
    lines: int = 0
    digest: int = 0  # the sum of the rows' hashes, which ignores their order
    last: float | None = None  # the file's last target, if it dwarfs those just above it
    totals: list[float] = field(default_factory=list)  # last targets that are the sum of their file's others

    @property
    def unused(self) -> int:
        return self.reasons.total() - self.reasons[EMPTY]

    def extend(self, later: "Tally", most: int) -> None:
        """Adds the next part of the same file."""
        later.sample = [_with(table, LINE, pc.add(table[LINE], self.lines)) for table in later.sample]
        later.dropped = [_with(table, LINE, pc.add(table[LINE], self.lines)) for table in later.dropped]
        self.lines += later.lines
        self.last = later.last
        self._add(later, most)

    def add_file(self, other: "Tally", file: int, most: int) -> None:
        other.sample = [_with(table, FILE, pa.repeat(file, len(table))) for table in other.sample]
        other.dropped = [_with(table, FILE, pa.repeat(file, len(table))) for table in other.dropped]
        self.totals += other.totals
        self._add(other, most)

    def _add(self, other: "Tally", most: int) -> None:
        if self.folds:
            for fold, part in enumerate(other.folds):
                self.folds[fold] += part
        else:
            self.folds = list(other.folds)
        for name, profile in other.profiles.items():
            self.profiles[name].add(profile)
        for table in other.dropped:
            self.list_dropped(table)
        self.reasons.update(other.reasons)
        self.sample += other.sample
        self.copies += other.copies
        self.used += other.used
        self.digest = (self.digest + other.digest) % 2**64
        self.rate = min(self.rate, other.rate)
        self.bound(most)

    @property
    def room_to_list(self) -> int:
        return limits.LISTED_ROWS - sum(map(len, self.dropped))

    def list_dropped(self, table: pa.Table) -> None:
        if (room := self.room_to_list) > 0:
            self.dropped.append(table.slice(0, room))
        if len(self.dropped) > 64:
            self.dropped = [pa.concat_tables(self.dropped)]

    def bound(self, most: int) -> None:
        if sum(map(len, self.sample)) > 2 * most or sum(map(len, self.copies)) > 8 * most:
            self.settle(most)

    def settle(self, most: int) -> None:
        """Leaves one uniform sample of at most `most` rows."""
        if not self.sample:
            return
        table = stack(self.sample)
        draws = table[DRAW].to_numpy()
        if np.count_nonzero(draws < self.rate) > most:
            self.rate = float(np.partition(draws, most)[most])
        self.sample = [table if self.rate == 1 else table.filter(draws < self.rate)]
        # A row that repeats very often is capped; the estimate is then a floor.
        hashes, counts = np.unique(np.concatenate([np.empty(0, np.uint64), *self.copies]), return_counts=True)
        near = below(hashes, self.rate)
        self.copies = [np.repeat(hashes[near], np.minimum(counts[near], max(2, 4 * most // max(near.sum(), 1))))]

    def duplicates(self) -> int:
        """Rows that repeat an earlier one; an estimate unless `rate` is 1."""
        hashes = np.concatenate(self.copies)
        distinct = len(np.unique(hashes))
        return (
            self.used - distinct
            if self.rate == 1
            else round(self.used * (1 - distinct / len(hashes)))
            if distinct
            else 0
        )


def below(hashes: Hashes, rate: float) -> np.ndarray:
    return hashes >> np.uint64(40) < np.uint64(rate * 2**24)


def _with(table: pa.Table, name: str, cells: pa.Array) -> pa.Table:
    return table.set_column(table.schema.get_field_index(name), name, cells)

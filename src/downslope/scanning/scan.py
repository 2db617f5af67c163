"""The scan of one partition: batch → cleaned → terms → moments per fold. Threads and Dask both run this."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from downslope.arrays import Floats, Hashes, Integers, as_text, stack
from downslope.cleaning.columns import Number, Values, numbers, take, tally_values
from downslope.cleaning.profile import Profile
from downslope.cleaning.rows import DUPLICATE, EMPTY, RAGGED, Profiles, sift
from downslope.cleaning.schema import Schema
from downslope.features.terms import Design, Term, safe_log
from downslope.scanning.duplicates import Seen, copy_hashes
from downslope.scanning.folds import Splitter, mixed_in, row_hashes
from downslope.scanning.sums import Sums
from downslope.scanning.tally import DRAW, DROPPED, FILE, LINE, Tally, below
from downslope.sources.partition import Batch, Request
from downslope.sources.source import Partition

# What a column's measurements and labels are makes no difference to a scan.
_MEASURED = {"fill", "low", "high", "gaps", "rows", "levels", "reference", "other_rows", "other_levels", "pooled"}


@dataclass(frozen=True)
class Scan:
    plan: Schema
    terms: tuple[Term, ...] | None = None  # None: only count
    log_target: bool = False
    splitter: Splitter = Splitter()  # noqa: RUF009 - frozen
    keep_totals: bool = False
    drop_duplicates: bool = False
    rate: float = 1.0
    sample_rows: int = 0

    @property
    def request(self) -> Request:
        columns = self.plan.columns.values()
        plain = frozenset(column.name for column in columns if isinstance(column, Number) and column.plain)
        return Request(plain, None if self.drop_duplicates else frozenset(column.source for column in columns))

    def key(self) -> str:
        """Scans with the same key give the same moments and counts."""
        plan, fitting = self.plan, self.terms is not None
        ignored = _MEASURED if fitting else {*_MEASURED, "anchor"}
        facts = [
            [column.model_dump(exclude=ignored) for column in plan.columns.values()],
            [plan.weights and plan.weights.name, plan.group and plan.group.name, plan.totals, sorted(plan.ignored)],
            [[factor.model_dump(exclude_defaults=True) for factor in term] for term in self.terms or ()],
            [
                (column.name, getattr(column, "gaps", 0) > 0)
                for column in plan.telling
                if fitting or self.drop_duplicates
            ],
            [self.log_target, self.splitter.dealt, self.splitter.edges, self.keep_totals, self.drop_duplicates],
        ]
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()

    def target(self, values: Values) -> Floats:
        target = numbers(values, self.plan.target.name)
        return safe_log(target) if self.log_target else target

    def weights(self, values: Values) -> Floats | None:
        return numbers(values, self.plan.weights.name) if self.plan.weights else None


@dataclass(frozen=True)
class Cleaned:
    block: Batch
    kept: Integers  # places in the block
    values: Values  # of the kept rows
    hashes: Hashes
    dropped: dict[str, Integers]


def cleaned_blocks(partition: Partition, scan: Scan, profiles: Profiles, seen: Seen | None) -> Iterator[Cleaned]:
    for block in partition.batches(scan.request):
        sifted = sift(block, scan.plan, profiles, scan.keep_totals)
        kept = np.flatnonzero(sifted.kept)
        values = take(sifted.values, kept) if sifted.dropped else sifted.values
        cleaned = Cleaned(block, kept, values, row_hashes(scan.plan, values), sifted.dropped)
        if seen:
            first = seen.first_time(copy_hashes(cleaned.hashes, block.table, kept, scan.plan))
            dropped = sifted.dropped | ({} if first.all() else {DUPLICATE: kept[~first]})
            cleaned = replace(
                cleaned, kept=kept[first], values=take(values, first), hashes=cleaned.hashes[first], dropped=dropped
            )
        yield cleaned


def used_rows(partitions: tuple[Partition, ...], scan: Scan) -> Iterator[Design]:
    """Another pass, for whatever needs the rows themselves."""
    seen = Seen() if scan.drop_duplicates else None
    for partition in partitions:
        for cleaned in cleaned_blocks(partition, scan, defaultdict(Profile), seen):
            if len(cleaned.kept):
                yield Design(scan.plan.columns, cleaned.values, len(cleaned.kept))


def scan_piece(partition: Partition, place: int, scan: Scan, seen: Seen | None = None) -> Tally:
    """`place` is the partition's position in its file."""
    plan, tally = scan.plan, Tally(scan.rate)
    columns = plan.columns
    sums = None if scan.terms is None else Sums(columns, scan.terms)
    for cleaned in cleaned_blocks(partition, scan, tally.profiles, seen):
        _count(cleaned, tally, plan)
        if not len(cleaned.kept):
            continue
        _draw(cleaned, place, tally, scan)
        if sums:
            folds = scan.splitter.folds(plan, cleaned.values, cleaned.hashes)
            order = np.argsort(folds, kind="stable")
            values = take(cleaned.values, order)
            # A value too large to square is reported once the scan has found it.
            with np.errstate(over="ignore", invalid="ignore"):
                sums.add(
                    Design(columns, values, len(order), scanning=True),
                    scan.target(values),
                    scan.weights(values),
                    folds[order],
                )
    with np.errstate(over="ignore", invalid="ignore"):
        tally.folds = sums.moments() if sums else []
    tally.sample = tally.sample and [stack(tally.sample)]
    return tally


def _count(cleaned: Cleaned, tally: Tally, plan: Schema) -> None:
    block = cleaned.block
    for name, values in cleaned.values.items():
        tally_values(values, tally.profiles[name])
    tally.used += len(cleaned.kept)
    tally.lines = block.last_line
    hashes = cleaned.hashes
    for column in filter(None, (plan.weights, plan.group)):
        hashes = mixed_in(hashes.copy(), cleaned.values[column.name])
    tally.digest = (tally.digest + int(hashes.sum())) % 2**64
    closing = numbers(cleaned.values, plan.target.name)[-8:]
    if block.closes and len(closing) == 8 and abs(closing[-1]) > 2.5 * np.abs(closing[:-1]).max():
        tally.last = float(closing[-1])
    for reason, places in cleaned.dropped.items():
        tally.reasons[reason] += len(places)
        if reason != EMPTY and tally.room_to_list > 0:
            rows = pc.binary_join_element_wise(*map(as_text, block.table.take(places).columns), " | ")
            tally.list_dropped(_listing(block.lines[places], reason, rows))
    if block.ragged:
        tally.reasons[RAGGED] += len(block.ragged)
        lines, rows = zip(*block.ragged, strict=True)
        tally.list_dropped(_listing(np.array(lines), RAGGED, pa.array(rows)))


def _listing(lines: Integers, reason: str, rows: pa.Array) -> pa.Table:
    return pa.table([np.zeros(len(lines), np.int64), lines, pa.repeat(reason, len(lines)), rows], schema=DROPPED)


def _draw(cleaned: Cleaned, place: int, tally: Tally, scan: Scan) -> None:
    block = cleaned.block
    random, rows = np.random.default_rng([place, block.last_line, int(cleaned.hashes[0])]), len(cleaned.kept)
    places = cleaned.kept[np.sort(random.choice(rows, random.binomial(rows, tally.rate), replace=False))]
    draws = random.uniform(0, tally.rate, len(places))
    table = block.table if len(places) == len(block.table) else block.table.take(places)
    for name, cells in ((FILE, np.zeros(len(places), np.int64)), (LINE, block.lines[places]), (DRAW, draws)):
        table = table.append_column(name, pa.array(cells))
    tally.sample.append(table)
    if scan.terms is not None:
        near = np.flatnonzero(below(cleaned.hashes, tally.rate))
        tally.copies.append(copy_hashes(cleaned.hashes[near], block.table, cleaned.kept[near], scan.plan))
    tally.bound(scan.sample_rows)

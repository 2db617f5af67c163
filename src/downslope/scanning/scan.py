"""The scan of one partition: batch → cleaned → terms → moments per fold. Threads and Dask both run this."""

import hashlib
import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from downslope.arrays import Floats
from downslope.cleaning.batches import Cleaning, cleaned_batches
from downslope.cleaning.columns import Number, Values, numbers, take
from downslope.cleaning.counts import RowCounts
from downslope.cleaning.hashes import Seen
from downslope.cleaning.schema import Schema
from downslope.features.terms import Design, Term, safe_log
from downslope.scanning.folds import Splitter
from downslope.scanning.moments import Moments
from downslope.scanning.sums import Sums
from downslope.sources.source import Partition


@dataclass(frozen=True)
class Scan:
    cleaning: Cleaning
    terms: tuple[Term, ...] | None = None  # None: only count
    log_target: bool = False
    splitter: Splitter = Splitter()  # noqa: RUF009 - frozen

    @property
    def plan(self) -> Schema:
        return self.cleaning.schema

    def key(self) -> str:
        """Scans with the same key give the same moments and counts."""
        facts = [
            self.cleaning.key(),
            [column.anchor for column in self.plan.columns.values() if isinstance(column, Number)],
            self.terms and [[factor.model_dump(exclude_defaults=True) for factor in term] for term in self.terms],
            [self.log_target, self.splitter.dealt, self.splitter.edges],
        ]
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()

    def target(self, values: Values) -> Floats:
        target = numbers(values, self.plan.target.name)
        return safe_log(target) if self.log_target else target

    def weights(self, values: Values) -> Floats | None:
        return numbers(values, self.plan.weights.name) if self.plan.weights else None


@dataclass
class ScanStats:
    """What the scan of some rows leaves behind."""

    counts: RowCounts
    folds: list[Moments] = field(default_factory=list)

    def add_folds(self, folds: list[Moments]) -> None:
        self.folds = [a + b for a, b in zip(self.folds, folds, strict=True)] if self.folds else list(folds)


def used_rows(partitions: tuple[Partition, ...], scan: Scan) -> Iterator[Design]:
    """Another pass, for whatever needs the rows themselves."""
    seen = scan.cleaning.new_seen()
    for _, own in itertools.groupby(partitions, lambda partition: partition.file):
        for place, partition in enumerate(own):
            for cleaned in cleaned_batches(partition, place, scan.cleaning, None, seen):
                yield Design(scan.plan.columns, cleaned.values, cleaned.rows)


def scan_piece(partition: Partition, place: int, scan: Scan, seen: Seen | None = None) -> ScanStats:
    """`place` is the partition's position in its file."""
    plan, counts = scan.plan, scan.cleaning.new_counts()
    columns = plan.columns
    sums = None if scan.terms is None else Sums(columns, scan.terms)
    # A value too large to square is reported once the scan has found it.
    with np.errstate(over="ignore", invalid="ignore"):
        for cleaned in cleaned_batches(partition, place, scan.cleaning, counts, seen):
            if sums:
                folds = scan.splitter.folds(plan, cleaned.values, cleaned.hashes)
                order = np.argsort(folds, kind="stable")
                values = take(cleaned.values, order)
                design = Design(columns, values, len(order), scanning=True)
                sums.add(design, scan.target(values), scan.weights(values), folds[order])
        return ScanStats(counts, sums.moments() if sums else [])

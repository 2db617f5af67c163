"""One pass over a source: every file's tally, from the cache or from its partitions."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from downslope.scanning.cache import Cache
from downslope.scanning.duplicates import Seen
from downslope.scanning.scan import Scan, scan_piece
from downslope.scanning.tally import Tally
from downslope.scanning.workers import Workers
from downslope.sources.source import Partition, Source

Progress = Callable[[float], None]


@dataclass(frozen=True)
class Pass:
    tally: Tally
    cached_files: int = 0


def scan_pieces(
    source: Source,
    partitions: tuple[Partition, ...],
    scan: Scan,
    workers: Workers | None = None,
    cache: Cache | None = None,
    progress: Progress = lambda share: None,
) -> Pass:
    by_file = {file: list(own) for file, own in itertools.groupby(partitions, lambda partition: partition.file)}
    expected = {file for file in by_file if cache and cache.holds(source.files[file])}
    seen = Seen() if scan.drop_duplicates else None

    def scanned(files: list[int]) -> Iterator[Tally]:
        calls = ((partition, place, scan, seen) for file in files for place, partition in enumerate(by_file[file]))
        return workers.map(scan_piece, calls) if workers and not seen else itertools.starmap(scan_piece, calls)

    fresh = scanned([file for file in by_file if file not in expected])
    total, cached, done = Tally(scan.rate), 0, 0
    with np.errstate(over="ignore", invalid="ignore"):
        for file, own in by_file.items():
            tally = cache.get(source.files[file], scan.rate) if cache and file in expected else None
            cached += tally is not None
            if tally is None:
                tally = Tally(scan.rate)
                for i, part in enumerate(itertools.islice(scanned([file]) if file in expected else fresh, len(own)), 1):
                    tally.extend(part, scan.sample_rows)
                    progress((done + i) / len(partitions))
                _close_file(tally, scan)
                if cache and (stored := source.files[file].stored):
                    stored.check_unchanged()
                    cache.put(source.files[file], tally)
            done += len(own)
            total.add_file(tally, file, scan.sample_rows)
    total.settle(scan.sample_rows)
    pa.default_memory_pool().release_unused()
    return Pass(total, cached)


def _close_file(tally: Tally, scan: Scan) -> None:
    """A last row that is the sum of all the others is a totals row, whatever it is called."""
    total = tally.profiles[scan.plan.target.name].total
    if tally.last is not None and not scan.keep_totals and math.isclose(2 * tally.last, total, rel_tol=1e-5):
        tally.totals.append(tally.last)
    tally.settle(scan.sample_rows)

"""One pass over a source: every file's tally, from the cache or from its partitions."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from downslope.scanning.cache import Cache
from downslope.scanning.scan import Scan, ScanStats, scan_piece
from downslope.scanning.workers import Workers
from downslope.sources.source import Partition, Source

Progress = Callable[[float], None]


@dataclass(frozen=True)
class Pass:
    tally: ScanStats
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
    seen = scan.cleaning.new_seen()

    def scanned(files: list[int]) -> Iterator[ScanStats]:
        calls = ((partition, place, scan, seen) for file in files for place, partition in enumerate(by_file[file]))
        return workers.map(scan_piece, calls) if workers and not seen else itertools.starmap(scan_piece, calls)

    fresh = scanned([file for file in by_file if file not in expected])
    total, cached, done = ScanStats(scan.cleaning.new_counts()), 0, 0
    with np.errstate(over="ignore", invalid="ignore"):
        for file, own in by_file.items():
            tally = cache.get(source.files[file], scan.cleaning.rate) if cache and file in expected else None
            cached += tally is not None
            if tally is None:
                tally = ScanStats(scan.cleaning.new_counts())
                for i, part in enumerate(itertools.islice(scanned([file]) if file in expected else fresh, len(own)), 1):
                    tally.counts.extend(part.counts)
                    tally.add_folds(part.folds)
                    progress((done + i) / len(partitions))
                tally.counts.close_file()
                if cache and (stored := source.files[file].stored):
                    stored.check_unchanged()
                    cache.put(source.files[file], tally)
            done += len(own)
            total.counts.add_file(tally.counts, file)
            total.add_folds(tally.folds)
    total.counts.finish()
    return Pass(total, cached)

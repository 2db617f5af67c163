"""Groups a folder's small files into bundles, as every partition has a fixed cost in each later stage."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from downslope.sources.partition import Batch, File, Partition, Request

FEWEST_FILES = 64  # with fewer small files, the fixed costs add up to little
_SMALL_ROWS = 2_000
_BUNDLE_ROWS, _BUNDLE_CELLS = 2**15, 2**20


@dataclass(frozen=True)
class Bundle:
    """A reader of consecutive small files, each of which is one partition."""

    members: tuple[Partition, ...]

    def batches(self, request: Request) -> Iterator[Batch]:
        """The batches of each file in turn."""
        for member in self.members:
            yield from member.batches(request)


def bundled(partitions: Sequence[Partition], files: Sequence[File]) -> tuple[Partition, ...]:
    """The partitions, with each run of small files as few. A bundle's `file` is the first of its files."""

    def is_small(partition: Partition) -> bool:
        metadata = files[partition.file].metadata
        return len(metadata.readers) == 1 and metadata.rows <= _SMALL_ROWS and not partition.swaps_marks

    if sum(map(is_small, partitions)) < FEWEST_FILES:
        return tuple(partitions)
    grouped: list[Partition] = []
    for small, alike in itertools.groupby(partitions, is_small):
        run = list(alike)
        grouped += _bundles(run, files) if small else run
    return tuple(grouped)


def _bundles(run: list[Partition], files: Sequence[File]) -> Iterator[Partition]:
    names = run[0].names
    most = min(_BUNDLE_ROWS, _BUNDLE_CELLS // len(names))
    rows_so_far = itertools.accumulate(files[partition.file].metadata.rows for partition in run)
    for _, share in itertools.groupby(zip(run, rows_so_far, strict=True), lambda pair: pair[1] // most):
        members = tuple(partition for partition, _ in share)
        yield Partition(members[0].file, Bundle(members), names) if len(members) > 1 else members[0]

"""Each file's tally, kept so that the next run reads only what is new. Plain data, and safe to delete."""

import contextlib
import hashlib
import json
import os
import tempfile
import time
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from downslope.cleaning.counts import RowCounts
from downslope.scanning.moments import Moments
from downslope.scanning.scan import ScanStats
from downslope.sources.source import File
from downslope.version import VERSION

MOST_BYTES = 2**30


def cache_folder() -> Path:
    return Path(os.environ.get("DOWNSLOPE_CACHE") or user_cache_path("downslope"))


@dataclass(frozen=True)
class Cache:
    """A cache that cannot be read or written is no fault: the file is scanned instead."""

    folder: Path
    key: str  # of the scan, and of all else that bears on how a file is read

    def _path(self, file: File) -> Path | None:
        if not (stored := file.stored) or not stored.stamp:
            return None
        facts = [VERSION, self.key, file.label, stored.address, stored.member, stored.stamp, file.metadata.names]
        return self.folder / f"{hashlib.sha256(json.dumps(facts).encode()).hexdigest()}.tally"

    def holds(self, file: File) -> bool:
        return (path := self._path(file)) is not None and os.path.exists(path)  # noqa: PTH110 - false when unreadable

    def get(self, file: File, rate: float) -> ScanStats | None:
        try:
            path = self._path(file)
            assert path
            with zipfile.ZipFile(path) as archive:  # each member is checked against its CRC
                tally = _decoded({name: archive.read(name) for name in archive.namelist()}, path.name)
            path.touch()
        except Exception:
            return None
        return tally if tally.counts.rate >= rate / 4 else None

    def put(self, file: File, tally: ScanStats) -> None:
        if not (path := self._path(file)):
            return
        with contextlib.suppress(OSError):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            handle, draft = tempfile.mkstemp(suffix=".draft", dir=self.folder)
            try:
                with os.fdopen(handle, "wb") as stream, zipfile.ZipFile(stream, "w") as archive:
                    for name, data in _encoded(tally, path.name):
                        archive.writestr(name, data)
                Path(draft).replace(path)
            finally:
                Path(draft).unlink(missing_ok=True)

    def trim(self) -> None:
        """Removes the entries that were used longest ago, and drafts that a killed run left."""
        with contextlib.suppress(OSError):
            total = 0
            entries = [(path, path.stat()) for path in self.folder.iterdir() if path.suffix in (".tally", ".draft")]
            for path, facts in sorted(entries, key=lambda entry: -entry[1].st_mtime):
                total += facts.st_size
                if total > MOST_BYTES or (path.suffix == ".draft" and time.time() - facts.st_mtime > 3600):
                    path.unlink()


def _encoded(tally: ScanStats, name: str) -> Iterator[tuple[str, bytes]]:
    yield "facts", json.dumps({"name": name, "folds": [(fold.count, fold.weight) for fold in tally.folds]}).encode()
    yield "counts", tally.counts.to_bytes()
    for i, fold in enumerate(tally.folds):
        yield f"fold{i}", np.vstack([fold.origin, fold.offset, fold.cross]).tobytes()


def _decoded(parts: dict[str, bytes], name: str) -> ScanStats:
    facts = json.loads(parts["facts"])
    if facts["name"] != name:
        raise ValueError("the entry belongs to another file")
    tally = ScanStats(RowCounts.from_bytes(parts["counts"]))
    for i, (count, weight) in enumerate(facts["folds"]):
        flat = np.frombuffer(parts[f"fold{i}"])
        rows = flat.reshape(-1, int(len(flat) ** 0.5 - 0.5))  # n + 2 rows of n
        tally.folds.append(Moments(count, weight, rows[0], rows[1], rows[2:]))
    return tally

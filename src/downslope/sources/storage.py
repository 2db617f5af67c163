"""Finds the files behind an address, and opens them as bytes."""

import contextlib
import glob
import os
import re
import shutil
import tempfile
import time
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

import pyarrow as pa

from downslope.config.addresses import file_name, is_url, reveal, shown
from downslope.errors import DownslopeError, InputError, TransientError, suggestion
from downslope.sources.partition import SplitRow

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq", ".parq")
JSON = (".jsonl", ".ndjson", ".json")
_TABLES = (".csv", ".tsv", ".tab", ".psv", ".txt", ".dat", ".data", *WORKBOOKS, *PARQUET, *JSON)
_CODECS = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zst": "zstd", ".lz4": "lz4"}
_NOTES = re.compile(r"[._~]|(readme|licen[cs]e)\b", re.I)
_WAITS = (0.5, 1.5, 4.0)


@dataclass(frozen=True)
class FileRef:
    """One file, or one member of a zip file."""

    label: str  # for messages: never holds a credential
    address: str
    size: int
    stamp: str  # changes whenever the content does; empty where that cannot be known
    member: str = ""

    @property
    def codec(self) -> str | None:
        return _CODECS.get(Path(self.member or self.address).suffix.lower())

    @property
    def suffix(self) -> str:
        return _table_suffix(self.member or self.address)

    @property
    def seekable(self) -> bool:
        return not (self.codec or self.member)

    @contextlib.contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The file's bytes, unpacked. Any failure while it is open is reported as a fault of the file."""
        try:
            with contextlib.ExitStack() as stack:
                stream = stack.enter_context(self._raw())
                if self.member:
                    stream = stack.enter_context(stack.enter_context(zipfile.ZipFile(stream)).open(self.member))
                if self.codec == "xz":
                    import lzma

                    stream = stack.enter_context(lzma.open(stream))
                elif self.codec:
                    stream = stack.enter_context(pa.CompressedInputStream(stream, self.codec))
                yield stream
        except (DownslopeError, SplitRow, MemoryError, TypeError, AttributeError, IndexError):  # not the file's fault
            raise
        except Exception as error:
            raise _failure(self.label, error, remote=is_url(self.address)) from None

    def _raw(self) -> contextlib.AbstractContextManager[IO[bytes]]:
        if not is_url(self.address):
            return Path(self.address).open("rb")
        import fsspec

        opened: contextlib.AbstractContextManager[IO[bytes]] = fsspec.open(self.address, expand=False)
        return opened

    def check_unchanged(self) -> None:
        if self.stamp and not is_url(self.address) and _local(Path(self.address), self.label).stamp != self.stamp:
            raise TransientError(f"{self.label} changed while it was being read. Run again once it is complete.")


def find_files(source: str, scratch: Path, skip: Path) -> tuple[list[FileRef], list[str]]:
    """Every table at the address, in name order; and a folder's files that have no ending to know them by.

    Downloads go to `scratch`; nothing under `skip` is a source."""
    address = reveal(source)
    found = _remote(address, shown(source), scratch) if is_url(address) else _on_disk(address, skip)
    if not found:
        raise InputError(f"{shown(source)} holds no table. Files are recognised by their endings: {' '.join(_TABLES)}.")
    folder = Path(address).expanduser()
    nameless = (
        [path for path in folder.iterdir() if path.is_file() and not path.suffix]
        if not is_url(address) and folder.is_dir()
        else []
    )
    skipped = sorted(str(path) for path in nameless if not _NOTES.match(path.name))
    return [member for file in found for member in _members(file)], skipped


def _table_suffix(name: str) -> str:
    path = Path(name.lower())
    return path.with_suffix("").suffix if path.suffix in _CODECS else path.suffix


def _is_table(relative: str) -> bool:
    hidden = any(_NOTES.match(part) for part in Path(relative).parts)
    return not hidden and _table_suffix(relative) in (*_TABLES, ".zip")


def _on_disk(address: str, skip: Path) -> list[FileRef]:
    path = Path(address).expanduser()
    if path.is_dir():
        paths = [file for file in path.rglob("*") if _is_table(str(file.relative_to(path)))]
    elif path.exists():
        if not path.is_file():
            raise InputError(f"{address} is not a regular file, and a source is read more than once. Save it first.")
        return [_local(path, address)]
    elif any(sign in address for sign in "*?["):
        paths = [Path(name) for name in glob.glob(str(path), recursive=True)]  # noqa: PTH207 - the pattern may be absolute
        paths = [file for file in paths if not file.name.startswith("~$")]
    else:
        near = [file.name for file in path.parent.iterdir()] if path.parent.is_dir() else []
        raise InputError(f"There is no file {address}.{suggestion(path.name, near)}")
    ours = {index.parent.resolve() for index in skip.glob("*/job.json")}
    return [
        _local(file, str(file)) for file in sorted(paths) if file.is_file() and ours.isdisjoint(file.resolve().parents)
    ]


def _local(path: Path, label: str) -> FileRef:
    try:
        facts = path.stat()
    except OSError as error:
        raise _failure(label, error, remote=False) from None
    stamp = f"{facts.st_size} {facts.st_mtime_ns} {facts.st_ctime_ns} {facts.st_ino}"
    # Where the clock ticks in whole seconds, a file could change again without its stamp showing it.
    racy = facts.st_ctime_ns % 10**9 == 0 and time.time() - facts.st_ctime < 2
    return FileRef(label, str(path.absolute()), facts.st_size, "" if racy else stamp)


def _members(file: FileRef) -> list[FileRef]:
    if file.suffix != ".zip":
        return [file]
    with file.open() as stream, zipfile.ZipFile(stream) as archive:
        entries = sorted((entry.filename, entry.file_size) for entry in archive.infolist() if not entry.is_dir())
    tables = [entry for entry in entries if _is_table(entry[0])] or entries
    if not tables:
        raise InputError(f"{file.label} is an empty archive.")
    return [replace(file, label=f"{file.label}/{name}", size=size, member=name) for name, size in tables]


def _remote(address: str, label: str, scratch: Path) -> list[FileRef]:
    waits = iter(_WAITS)
    while True:
        try:
            web = address.lower().startswith(("http://", "https://"))
            return [_download(address, label, scratch)] if web else _listed(address, label)
        except Exception as error:
            failure = _failure(label, error, remote=True)
            if not isinstance(failure, TransientError) or (wait := next(waits, None)) is None:
                raise failure from None
            time.sleep(wait)


def _download(address: str, label: str, scratch: Path) -> FileRef:
    """Web servers may not serve ranges, or the same bytes twice, so the file is fetched once."""
    import aiohttp
    import fsspec

    patience = aiohttp.ClientTimeout(total=None, sock_connect=20, sock_read=60)
    web = fsspec.filesystem("http", client_kwargs={"timeout": patience, "trust_env": True})
    handle, copy = tempfile.mkstemp(suffix="".join(Path(file_name(label)).suffixes[-2:]), dir=scratch)
    with os.fdopen(handle, "wb") as file:
        web.get_file(address, file)
    return FileRef(label, copy, Path(copy).stat().st_size, "")


def _listed(address: str, label: str) -> list[FileRef]:
    import fsspec

    system, root = fsspec.core.url_to_fs(address, skip_instance_cache=True)
    if any(sign in root for sign in "*?["):
        entries = system.glob(root, detail=True)
    elif system.isdir(root):
        entries = system.find(root, detail=True)
        entries = {name: facts for name, facts in entries.items() if _is_table(name[len(root) :].lstrip("/"))}
    else:
        entries = {root: system.info(root)}
    prefix = address[: address.rindex(root.rstrip("/"))]
    return [
        FileRef(
            label if name == root else name,
            prefix + name,
            facts["size"],
            str(facts.get("ETag") or facts.get("etag") or ""),
        )
        for name, facts in sorted(entries.items())
        if facts["type"] == "file"
    ]


def _failure(label: str, error: Exception, remote: bool) -> InputError:
    """The text of a remote error may quote the address with its credentials, so only its kind is passed on."""
    if isinstance(error, ImportError):
        return InputError(f"Cannot read {label}: {error}.")
    if not remote:
        if isinstance(error, OSError) and error.strerror:
            return InputError(f"Cannot read {label}: {error.strerror}.")
        detail = str(error).partition("\n")[0][:120].rstrip(". ")
        return InputError(f"{label} is truncated, damaged or not what its name says ({detail}). Export it again.")
    if status := getattr(error, "status", None):
        kind = TransientError if status >= 500 or status in (408, 429) else InputError
        return kind(f"Cannot fetch {label}: the server answered {status}. Check the address and its credentials.")
    if isinstance(error, FileNotFoundError):
        return InputError(f"There is nothing at {label}. Check the address.")
    passing = isinstance(error, ConnectionError | TimeoutError) or any(
        base.__name__ in ("ClientConnectionError", "ClientPayloadError") for base in type(error).__mro__
    )
    kind = TransientError if passing else InputError
    return kind(f"Cannot fetch {label} ({type(error).__name__}). Check the address and the connection.")


def unpacked(file: FileRef, scratch: Path) -> FileRef:
    """A copy that can be read out of order, for formats that need it."""
    if file.seekable:
        return file
    handle, copy = tempfile.mkstemp(suffix=file.suffix, dir=scratch)
    with os.fdopen(handle, "wb") as target, file.open() as stream:
        shutil.copyfileobj(stream, target)
    return FileRef(file.label, copy, Path(copy).stat().st_size, "")

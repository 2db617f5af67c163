"""Opens a file as bytes, wherever it is kept and however it is packed."""

import contextlib
import re
import shutil
import tempfile
import time
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import IO

import pyarrow as pa

from downslope.config.addresses import is_url
from downslope.errors import DownslopeError, InputError, TransientError
from downslope.sources.files import writing
from downslope.sources.partition import SplitRow

CODEC_ENDINGS = (".gz", ".gzip", ".bz2", ".xz", ".zst", ".lz4")
_CODEC_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh\d(1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "lz4": rb"\x04\x22\x4d\x18",
}
_HEAD_BYTES = 512  # enough for any format's signature
_COARSE_CLOCK_SECONDS = 2  # FAT's tick, which is the longest


@dataclass(frozen=True)
class FileRef:
    """One file, or one member of a zip file."""

    label: str  # for messages: never holds a credential
    address: str
    size: int
    stamp: str  # changes whenever the content does; empty where that cannot be known
    member: str = ""
    downloaded: bool = False
    codec: str | None = None  # this and `head` are filled in by `inspected`
    head: bytes = b""  # the first bytes, unpacked

    @property
    def suffix(self) -> str:
        """The ending that names the file's format."""
        return format_ending(self.member or self.label)

    @property
    def seekable(self) -> bool:
        """Whether the bytes can be read out of order."""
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
            failure = remote_failure if is_url(self.address) else _local_failure
            raise failure(self.label, error) from None

    def _raw(self) -> contextlib.AbstractContextManager[IO[bytes]]:
        if not is_url(self.address):
            return Path(self.address).open("rb")
        import fsspec

        opened: contextlib.AbstractContextManager[IO[bytes]] = fsspec.open(self.address, expand=False)
        return opened

    def check_unchanged(self) -> None:
        """Fails if the file is no longer what it was when it was found."""
        if self.stamp and not is_url(self.address) and local_file(Path(self.address), self.label).stamp != self.stamp:
            raise TransientError(f"{self.label} changed while it was being read. Run again once it is complete.")


def format_ending(name: str) -> str:
    """A name's ending in lower case, under that of any compression: ".csv" for "Sales.CSV.gz"."""
    path = PurePath(name.lower())
    return PurePath(path.stem).suffix if path.suffix in CODEC_ENDINGS else path.suffix


def local_file(path: Path, label: str) -> FileRef:
    """A file on this machine, stamped with its size and times."""
    try:
        facts = path.stat()
    except OSError as error:
        raise _local_failure(label, error) from None
    stamp = f"{facts.st_size} {facts.st_mtime_ns} {facts.st_ctime_ns} {facts.st_ino}"
    # Where the clock ticks in whole seconds, a file could change again without its stamp showing it.
    racy = facts.st_ctime_ns % 10**9 == 0 and time.time() - facts.st_ctime < _COARSE_CLOCK_SECONDS
    return FileRef(label, str(path.absolute()), facts.st_size, "" if racy else stamp)


def inspected(file: FileRef) -> FileRef:
    """The file with its compression, which its bytes tell and not its name, and with its first bytes."""
    with file.open() as stream:
        head = stream.read(_HEAD_BYTES)
    for codec, signature in _CODEC_SIGNATURES.items():
        if re.match(signature, head):
            file = replace(file, codec=codec)
            with file.open() as stream:
                return replace(file, head=stream.read(_HEAD_BYTES))
    return replace(file, head=head)


@contextlib.contextmanager
def scratch_file(scratch: Path) -> Iterator[IO[bytes]]:
    """A new file in the scratch folder. It stays when it is closed, at the path `name`."""
    with writing(scratch), tempfile.NamedTemporaryFile(dir=scratch, delete=False) as file:
        yield file


def unpacked(file: FileRef, scratch: Path) -> FileRef:
    """The file, or a copy of it, that can be read out of order."""
    if file.seekable:
        return file
    with scratch_file(scratch) as copy, file.open() as stream:
        shutil.copyfileobj(stream, copy)
    return replace(file, address=copy.name, size=Path(copy.name).stat().st_size, stamp="", member="", codec=None)


def _local_failure(label: str, error: Exception) -> InputError:
    if isinstance(error, ImportError):
        return InputError(f"Cannot read {label}: {error}.")
    if isinstance(error, UnicodeDecodeError):
        return InputError(f"{label} holds text that is not {error.encoding.upper()}. Export it again as UTF-8.")
    if isinstance(error, OSError) and error.strerror:
        return InputError(f"Cannot read {label}: {error.strerror}.")
    detail = str(error).partition("\n")[0][:120].rstrip(". ")
    return InputError(f"{label} is truncated, damaged or not what its name says ({detail}). Export it again.")


def remote_failure(label: str, error: Exception) -> InputError:
    """The text of a remote error may quote the address with its credentials, so only its kind is passed on."""
    if isinstance(error, ImportError):
        return InputError(f"Cannot read {label}: {str(error).rstrip('.')}.")
    if isinstance(status := getattr(error, "status", None), int):
        return status_failure(label, status)
    if isinstance(error, FileNotFoundError):
        return InputError(f"There is nothing at {label}. Check the address.")
    passing = isinstance(error, ConnectionError | TimeoutError) or any(
        base.__name__ in ("ClientConnectionError", "ClientPayloadError") for base in type(error).__mro__
    )
    kind = TransientError if passing else InputError
    return kind(f"Cannot fetch {label} ({type(error).__name__}). Check the address and the connection.")


def status_failure(label: str, status: int) -> InputError:
    """The error for an HTTP status. A server's own fault, a time-out and "too many requests" may pass."""
    kind = TransientError if status >= 500 or status in (408, 429) else InputError
    return kind(f"Cannot fetch {label}: the server answered {status}. Check the address and its credentials.")

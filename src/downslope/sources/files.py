"""Writes files so that a reader sees the old content or the new, never a part."""

import contextlib
import os
import secrets
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from downslope.errors import InputError


@contextlib.contextmanager
def writing(place: Path) -> Iterator[None]:
    """Turns a full disk or a missing permission into a message."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f"Cannot write to {place}: {error.strerror or error}. Free some space, or choose another place."
        ) from None


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """For downloads and unpacked copies; private, and gone afterwards."""
    with writing(Path("the temporary folder")):
        folder = tempfile.TemporaryDirectory(prefix="downslope-", ignore_cleanup_errors=True)
    with folder as path:
        yield Path(path)


@contextlib.contextmanager
def replacing(path: Path, drafts: Path | None = None) -> Iterator[IO[bytes]]:
    """A stream whose content replaces `path` if all goes well. The draft goes in `drafts`, or beside the file."""
    if path.exists() and not path.is_file():  # a pipe or a device has no old content to protect
        with writing(path), path.open("wb") as stream:
            yield stream
        return
    path = path.resolve() if path.is_symlink() else path
    draft = (drafts or path.parent) / f".{path.name}.{secrets.token_hex(4)}"
    with writing(path):
        try:
            with draft.open("xb") as stream:
                if path.exists():
                    draft.chmod(path.stat().st_mode)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes, drafts: Path | None = None) -> None:
    """As `replacing`, for content that is already in memory."""
    with replacing(path, drafts) as stream:
        stream.write(content)

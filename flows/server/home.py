"""The files of our servers, in a folder of their own inside the user's Prefect home."""

import contextlib
import os
import secrets
import sqlite3
from pathlib import Path

from filelock import FileLock

from downslope.sources.files import write_whole, writing


def prefect_home() -> Path:
    """Where Prefect keeps its profiles and its own database."""
    return Path(os.environ.get("PREFECT_HOME", "~/.prefect")).expanduser().absolute()


def private_folder() -> Path:
    """Our folder, which only its owner can enter."""
    folder = prefect_home() / "downslope"
    with writing(folder):
        prefect_home().mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def secret_file() -> Path:
    """The file with the UI's password, made on first use. It lasts, so that a browser stays signed in."""
    path = private_folder() / "secret"
    with writing(path), FileLock(path.with_suffix(".lock")):
        _create_database()
        if not (path.exists() and path.stat().st_size):
            path.touch(mode=0o600)
            write_whole(path, f"downslope:{secrets.token_urlsafe(24)}".encode())
    return path


def database_file() -> Path:
    """Our servers' database. A server migrates what it opens, so the user's own is never given to one."""
    return private_folder() / "prefect.db"


def _create_database() -> None:
    """Starts the database empty, or as a copy of the history that version 0.1 kept in the user's."""
    database, shared = database_file(), prefect_home() / "prefect.db"
    if database.exists():
        return
    draft = database.with_suffix(".draft")
    draft.write_bytes(b"")
    used_by_version_0_1 = (private_folder() / "secret").exists()
    if used_by_version_0_1 and shared.exists():
        try:
            _copy_database(shared, draft)
        except sqlite3.Error:  # a damaged history must not stop every run
            draft.write_bytes(b"")
    draft.replace(database)


def _copy_database(original: Path, copy: Path) -> None:
    with (
        contextlib.closing(sqlite3.connect(f"{original.as_uri()}?mode=ro", uri=True)) as reader,
        contextlib.closing(sqlite3.connect(copy)) as writer,
    ):
        reader.backup(writer)

"""A job's folder under reports/: who owns it, its earlier runs, and adding a run whole or not at all."""

import contextlib
import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from downslope.config.addresses import file_name, is_url
from downslope.config.jobs import is_example
from downslope.config.settings import Settings
from downslope.errors import InputError
from downslope.prediction.model import Model, load_model
from downslope.sources.files import write_whole, writing

Record = dict[str, Any]
_RUN = re.compile(r"\d{4}-\d\d-\d\d_\d{6}_\d{3}")
_STAMP = "%Y-%m-%d_%H%M%S_%f"
_EXAMPLE = "example"


def read_record(path: Path) -> Record | None:
    """A damaged or missing file of an earlier run must not stop this one."""
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    return record if isinstance(record, dict) else None


def as_json(record: Record) -> bytes:
    return (json.dumps(record, indent=1, ensure_ascii=False, allow_nan=False) + "\n").encode()


def _lock(reports: Path, name: str) -> BaseFileLock:
    return FileLock(reports / ".work" / f"{name}.lock", thread_local=False)


@contextlib.contextmanager
def locked(reports: Path, name: str = "", waiting: Callable[[], None] = lambda: None) -> Iterator[None]:
    """The system releases the lock when its holder dies. With no name, it guards what all jobs share."""
    lock = _lock(reports, name)
    with writing(reports):
        (reports / ".work").mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            waiting()
            lock.acquire()
    try:
        yield
    finally:
        lock.release()


@dataclass(frozen=True)
class JobFolder:
    reports: Path
    name: str
    source_ids: tuple[str, ...]

    @property
    def path(self) -> Path:
        return self.reports / self.name

    @property
    def drafts(self) -> Path:
        """Out of sight, and on the same file system, so that a rename publishes."""
        return self.reports / ".work" / f"{self.name}.drafts"

    def runs(self) -> list[str]:
        """Oldest first."""
        return sorted(entry.name for entry in self.path.iterdir() if _RUN.fullmatch(entry.name))

    def result(self, run: str) -> Record | None:
        record = read_record(self.path / run / "result.json") if _RUN.fullmatch(run) else None
        return record if record and {"rows", "validation", "theta", "inputs", "sources"} <= record.keys() else None

    def _continues(self, record: Record | None) -> bool:
        """A user's job may share its name with a bundled example, but not its past."""
        return record is not None and (_EXAMPLE in record["sources"]) == (_EXAMPLE in self.source_ids)

    def last_result(self) -> Record | None:
        last = next(filter(None, map(self.result, reversed(self.runs()))), None)
        return last if self._continues(last) else None

    def current_model(self) -> Model | None:
        try:
            model = load_model(self.path / "model.json")
        except InputError:
            return None
        record = self.result(model.run) if model.run else None
        return model if record is None or self._continues(record) else None

    def next_run(self) -> str:
        """The time in UTC; but later than the last run, even if the clock was set back."""
        now = datetime.now(UTC)
        if runs := self.runs():
            now = max(now, run_time(runs[-1]) + timedelta(milliseconds=1))
        return now.strftime(_STAMP)[:-3]

    def write(self, name: str, content: bytes) -> None:
        write_whole(self.path / name, content, self.drafts)

    def add_run(self, run: str, files: Mapping[str, bytes], current: bool) -> None:
        draft = self.drafts / run
        with writing(self.path):
            draft.mkdir()
            for name, content in files.items():
                write_whole(draft / name, content)
            # Written before anything is shown, so that a full disk cannot leave the run without its model.
            write_whole(self.drafts / "model.json", files["model.json"])
            draft.rename(self.path / run)
            if current:
                (self.drafts / "model.json").replace(self.path / "model.json")

    def prune(self, keep: int) -> None:
        spared = (read_record(self.path / "model.json") or {}).get("run")
        with writing(self.path):
            for run in set(self.runs()[:-keep]) - {spared}:
                (self.path / run).rename(self.drafts / run)

    def set_status(self, status: Record) -> None:
        self.write("job.json", as_json({"sources": self.source_ids} | status))


def run_time(run: str) -> datetime:
    return datetime.strptime(run, _STAMP).replace(tzinfo=UTC)


def default_name(source: str) -> str:
    parts = [part for part in re.split(r"[/\\]", source) if part]
    name = file_name(source if is_url(source) else str(Path(source).resolve()))
    if not is_url(source) and any(sign in name for sign in "*?[") and not Path(source).exists():
        fixed = [part for part in Path(source).absolute().parts if not any(sign in part for sign in "*?[")]
        name = re.split(r"[*?\[]", parts[-1])[0].strip("-_. ") or fixed[-1]
    stem = re.sub(r"(\.[A-Za-z]\w{0,6})?(\.(gz|bz2|xz|zst|lz4|zip))?$", "", name, count=1)
    return re.sub(r"[^\w .+-]+", "-", stem)[:60].strip("-+. ") or "table"


def _source_ids(settings: Settings) -> tuple[str, ...]:
    """A source is the same if it is where it was, or has moved along with its reports."""
    source = settings.source
    if is_example(source):
        return (_EXAMPLE,)
    forms = [source]
    if not is_url(source):
        forms = [str(Path(source).expanduser().resolve())]
        with contextlib.suppress(ValueError):  # on another drive
            forms.append(os.path.relpath(forms[0], Path(settings.reports).resolve()))
    sheet = (settings.sheet or "").casefold()
    return tuple(hashlib.sha256(os.fsencode(form + sheet)).hexdigest()[:16] for form in forms)


def _free_name(reports: Path, settings: Settings, ids: tuple[str, ...]) -> str:
    stem = settings.name if settings.name and _EXAMPLE in ids else None
    if settings.name and not stem:
        return settings.name
    stem = stem or default_name(settings.source)
    number = 1
    while True:
        name = stem if number == 1 else f"{stem}-{number}"
        owners = (read_record(reports / name / "job.json") or {}).get("sources", ())
        if set(owners) & set(ids) or not (reports / name).exists():
            return name
        number += 1


def is_running(settings: Settings) -> bool:
    reports = Path(settings.reports).expanduser()
    try:
        with _lock(reports, _free_name(reports, settings, _source_ids(settings))).acquire(blocking=False):
            return False
    except OSError as error:  # a folder that cannot be written is for the run to report
        return isinstance(error, Timeout)


@contextlib.contextmanager
def claim_folder(settings: Settings, waiting: Callable[[], None]) -> Iterator[JobFolder]:
    """The job's folder, held against other runs of the same job."""
    reports, ids = Path(settings.reports).expanduser(), _source_ids(settings)

    def claim(folder: JobFolder) -> None:
        with writing(reports):
            folder.path.mkdir(exist_ok=True)
            if not (folder.path / "job.json").exists():
                write_whole(folder.path / "job.json", as_json({"sources": ids}), reports / ".work")

    with locked(reports):
        folder = JobFolder(reports, _free_name(reports, settings, ids), ids)
        claim(folder)
    with locked(reports, folder.name, waiting):
        claim(folder)  # a failed run that we waited for may have given the name up
        shutil.rmtree(folder.drafts, ignore_errors=True)
        with writing(reports):
            folder.drafts.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder.drafts, ignore_errors=True)
            with contextlib.suppress(OSError):  # a mistyped command leaves no job behind
                if [entry.name for entry in folder.path.iterdir()] == ["job.json"] and not settings.name:
                    shutil.rmtree(folder.path)

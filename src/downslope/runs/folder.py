"""A job's folder under reports/: its runs, its current model, and adding a run whole or not at all."""

import contextlib
import itertools
import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from filelock import BaseFileLock, FileLock, Timeout

from downslope.errors import InputError
from downslope.runs.result import RUN_STAMP, JobStatus, RunResult, StoredRecord, run_time
from downslope.sources.files import write_whole, writing

if TYPE_CHECKING:
    from downslope.model.model import Model

Stored = TypeVar("Stored", bound=StoredRecord)

EXAMPLE = "example"  # stands for the source of a bundled example
MODEL_FILE = "model.json"
RESULT_FILE = "result.json"
STATUS_FILE = "job.json"
_RUN = re.compile(r"\d{4}-\d\d-\d\d_\d{6}_\d{3}")
_REMEMBERED_SOURCES = 64  # a link that is repointed daily would otherwise grow job.json for ever


def is_run(name: object) -> bool:
    """Whether this could be a run's name."""
    try:
        return isinstance(name, str) and bool(_RUN.fullmatch(name) and run_time(name))
    except ValueError:
        return False


def _read(kind: type[Stored], path: Path) -> Stored | None:
    """None for a file that is missing, damaged or of the wrong shape: an earlier run must not stop this one."""
    try:
        return kind.model_validate_json(path.read_bytes())
    except (OSError, ValueError):
        return None


def _read_model(path: Path) -> "Model | None":
    from downslope.model.file import load_model

    try:
        return load_model(path)
    except InputError:
        return None


def lock_of(reports: Path, name: str) -> BaseFileLock:
    """A job's lock. The system releases it when its holder dies."""
    return FileLock(reports / ".work" / f"{name}.lock", thread_local=False)


@contextlib.contextmanager
def locked(reports: Path, name: str = "", waiting: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Holds a job's lock; with no name, the lock on what all jobs share."""
    lock = lock_of(reports, name)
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


def job_folders(reports: Path) -> list["JobFolder"]:
    """Every job under a reports folder, by name."""
    folders = (JobFolder(reports, path.name) for path in sorted(reports.glob("[!.]*/")))
    return [folder for folder in folders if folder.exists()]


@dataclass(frozen=True)
class JobFolder:
    """One job's history. Anyone may read it; only the holder of the job's lock writes."""

    reports: Path
    name: str
    source_ids: tuple[str, ...] = ()  # of the source that is being run, if one is

    @property
    def path(self) -> Path:
        """The folder itself."""
        return self.reports / self.name

    @property
    def drafts(self) -> Path:
        """Out of sight, and on the same file system, so that a rename publishes."""
        return self.reports / ".work" / f"{self.name}.drafts"

    def exists(self) -> bool:
        """Whether a job lives here, and not some other folder of the user's."""
        try:
            return (self.path / STATUS_FILE).is_file() or bool(self.runs())
        except OSError:
            return False

    def runs(self) -> list[str]:
        """The names of the runs, oldest first."""
        return sorted(entry.name for entry in self.path.glob("*") if is_run(entry.name) and entry.is_dir())

    def result(self, run: str | None) -> RunResult | None:
        """A run's result.json, if it can be read."""
        result = _read(RunResult, self.path / run / RESULT_FILE) if run and is_run(run) else None
        return result and result.replace(run=run)

    def results(self) -> Iterator[RunResult]:
        """Every result that can be read, newest first, one at a time."""
        return filter(None, map(self.result, reversed(self.runs())))

    def status(self) -> JobStatus | None:
        """job.json, if it can be read."""
        status = _read(JobStatus, self.path / STATUS_FILE)
        return status and status.replace(run=status.run if is_run(status.run) else None)

    def owners(self) -> list[str]:
        """The sources that the job belongs to. Each run names its own, which stands in for a damaged job.json."""
        record = self.status() or next(self.results(), None)
        return record.sources if record else []

    def continues(self, result: RunResult) -> bool:
        """A user's job may share its name with a bundled example, but not its past."""
        return not self.source_ids or (EXAMPLE in result.sources) == (EXAMPLE in self.source_ids)

    def current_run(self) -> str | None:
        """The run that model.json came from, by the file's own word, so that a copy made by hand is followed too."""
        try:
            run = json.loads((self.path / MODEL_FILE).read_bytes())["run"]
        except (OSError, ValueError, LookupError, TypeError, RecursionError):
            return None
        return str(run) if is_run(run) else None

    def current_model(self) -> "Model | None":
        """The model in model.json, if it can be read."""
        model = _read_model(self.path / MODEL_FILE)
        result = self.result(model.run) if model else None
        return model if result is None or self.continues(result) else None

    def model(self, run: str) -> "Model | None":
        """A run's own model, if it can be read."""
        return _read_model(self.path / run / MODEL_FILE) if is_run(run) else None

    def model_in_service(self) -> "Model | None":
        """The current model; or, where model.json is damaged, its copy in the run that it came from."""
        return self.current_model() or next(filter(None, map(self.model, self._runs_once_current())), None)

    def next_run(self) -> str:
        """The time in UTC; but later than the last run, even if the clock was set back."""
        now = datetime.now(UTC)
        if runs := self.runs():
            now = max(now, run_time(runs[-1]) + timedelta(milliseconds=1))
        return now.strftime(RUN_STAMP)[:-3]

    def write(self, name: str, content: bytes) -> None:
        """Replaces one of the job's files, whole or not at all."""
        write_whole(self.path / name, content, self.reports / ".work")

    def add_run(self, run: str, files: Mapping[str, bytes], current: bool) -> None:
        """Adds a run's folder in one step, and makes its model the current one if asked."""
        draft = self._draft(run, files)
        with writing(self.path):
            # Written before anything is shown, so that a full disk cannot leave the run without its model.
            write_whole(self.drafts / MODEL_FILE, files[MODEL_FILE])
            draft.rename(self.path / run)
            if current:
                (self.drafts / MODEL_FILE).replace(self.path / MODEL_FILE)

    def replace_folder(self, name: str, files: Mapping[str, bytes]) -> None:
        """Puts these files in place of one of the job's folders that is no run."""
        draft = self._draft(name, files)
        with writing(self.path):
            if (self.path / name).exists():
                (self.path / name).rename(self.drafts / f"{name}.old")
            draft.rename(self.path / name)

    def _draft(self, name: str, files: Mapping[str, bytes]) -> Path:
        with writing(self.path):
            (self.drafts / name).mkdir()
            for file, content in files.items():
                write_whole(self.drafts / name / file, content)
        return self.drafts / name

    def make_current(self, run: str) -> None:
        """Copies a run's model to model.json. What was there is kept beside it, unless some run holds it too."""
        file = self.path / MODEL_FILE
        with writing(self.path):
            if file.is_file() and not self._is_a_runs_copy(file):
                self.write(f"model-replaced-{self.next_run()}.json", file.read_bytes())
            self.write(MODEL_FILE, (self.path / run / MODEL_FILE).read_bytes())
        self.update_status()

    def _is_a_runs_copy(self, file: Path) -> bool:
        run = self.current_run()
        original = self.path / str(run) / MODEL_FILE
        return run is not None and original.is_file() and original.read_bytes() == file.read_bytes()

    def restore_model(self) -> str | None:
        """Puts back a model.json that is damaged or gone, and returns the run that it was copied from."""
        if _read_model(self.path / MODEL_FILE):
            return None
        for run in self._runs_once_current():
            if self.model(run):
                self.make_current(run)
                return run
        return None

    def _runs_once_current(self) -> Iterator[str]:
        """The best guess at the current run first."""
        status = self.status()
        last_current = self.result(status.current) if status else None
        published = (result for result in self.results() if result.published)
        for result in itertools.chain([last_current], published):
            if result and self.continues(result):
                yield result.run

    def prune(self, keep: int) -> None:
        """Takes away all but the last so many runs, and the current model's."""
        with writing(self.path):
            for run in set(self.runs()[:-keep]) - {self.current_run()}:
                (self.path / run).rename(self.drafts / run)

    def update_status(self, **changes: Any) -> None:
        """Brings job.json up to date with the source and the current model, and makes these changes to it."""
        status = self.status() or JobStatus(sources=self.owners())
        earlier = [] if EXAMPLE in {*status.sources, *self.source_ids} and self.source_ids else status.sources
        sources = list(dict.fromkeys([*self.source_ids, *earlier]))[:_REMEMBERED_SOURCES]
        status = status.replace(sources=sources, current=self.current_run() or status.current, **changes)
        self.write(STATUS_FILE, status.to_json())

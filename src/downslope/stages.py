"""The pipeline's stages. The Prefect tasks, `--no-track` and `downslope.fit` all call these.

Drawing libraries are imported by the stages that draw, so that `fit` does not wait for them.
"""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from downslope.config.settings import Settings, differing
from downslope.descent import training
from downslope.descent.training import Fit
from downslope.evaluation.assessment import assess
from downslope.prediction.model import Model
from downslope.runs.folder import JobFolder
from downslope.runs.publishing import recorded_run
from downslope.runs.review import Review, review
from downslope.scanning import workers
from downslope.scanning.cache import cache_folder
from downslope.scanning.planning import Draft, Scanned, confirm_plan, draft_plan
from downslope.sources.files import scratch_folder
from downslope.sources.source import Source, open_source

if TYPE_CHECKING:
    from downslope.reporting.publishing import Published

Progress = Callable[[str, float | None], None]  # what is going on, and what share of it is done


def silent(activity: str, share: float | None) -> None:
    """Shows no progress."""


@dataclass(frozen=True)
class Job:
    """One run's settings and surroundings. With no folder, nothing is written."""

    settings: Settings
    scratch: Path
    folder: JobFolder | None = None
    current: Model | None = None
    progress: Progress = silent


@contextlib.contextmanager
def unrecorded(settings: Settings) -> Iterator[Job]:
    """A job with no history, which leaves nothing behind."""
    with scratch_folder() as scratch, workers.one_blas_thread():
        yield Job(settings, scratch)


@contextlib.contextmanager
def open_job(settings: Settings, progress: Progress = silent) -> Iterator[Job]:
    """Waits for any other run of the job. A failure goes into the indexes, if the job has a name or a past."""
    with (
        recorded_run(settings, lambda: progress("Waiting for another run of this job", None)) as folder,
        unrecorded(settings) as job,
    ):
        yield replace(job, folder=folder, current=folder.current_model(), progress=progress)


def load(job: Job, data: Any = None) -> Source:
    job.progress("Loading", None)
    settings = job.settings
    hints = [name for name in (settings.target, *settings.features, *settings.exclude) if name]
    return open_source(settings.source if data is None else data, settings, job.scratch, hints)


def clean(job: Job, source: Source) -> Draft:
    job.progress("Cleaning", None)
    current = job.current if job.current and not differing(job.current.settings, job.settings.of_the_fit()) else None
    return draft_plan(source, job.settings, (current.plan, current.form) if current else None)


def scale(job: Job, draft: Draft) -> Scanned:
    job.progress("Scanning", None)
    settings = job.settings
    cache = None if settings.no_cache or job.folder is None else cache_folder()
    source = draft.source
    reader_bytes = max(file.metadata.reader_bytes for file in source.files)
    with workers.cluster(settings.dask) if settings.dask else workers.threads(reader_bytes) as running:
        return confirm_plan(draft, running, cache, lambda share: job.progress("Scanning", share))


def train(job: Job, scanned: Scanned) -> Fit:
    job.progress("Descending", None)
    return training.train(scanned, job.settings)


def evaluate(job: Job, fit: Fit) -> Review:
    job.progress("Evaluating", None)
    assert job.folder
    return review(assess(fit), job.settings, job.folder, job.current)


def plot(job: Job, reviewed: Review) -> dict[str, bytes]:
    job.progress("Plotting", None)
    from downslope.reporting.pictures import draw_pictures

    return draw_pictures(reviewed)


def report(job: Job, reviewed: Review, pictures: dict[str, bytes]) -> "Published":
    job.progress("Writing the report", None)
    from downslope.reporting.publishing import publish

    assert job.folder
    return publish(reviewed, pictures, job.folder)

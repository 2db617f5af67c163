"""The report stage: writes a run's folder in one step, and brings the indexes up to date."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from downslope.errors import InputError
from downslope.reporting.document import headline, title, write_report
from downslope.reporting.indexes import write_job_index, write_root_index
from downslope.reporting.page import as_html
from downslope.reporting.sheets import sheets
from downslope.runs.folder import JobFolder, Record, as_json
from downslope.runs.review import Review


@dataclass(frozen=True)
class Published:
    result: Record
    markdown: str


def publish(review: Review, pictures: Mapping[str, bytes], folder: JobFolder) -> Published:
    markdown = write_report(review, pictures)
    warning = "A column gives the target away, so the scores cannot be trusted. " if review.assessment.leaks else ""
    result = review.result | {"verdict": warning + headline(review)}
    files = {
        "report.md": markdown.encode(),
        "report.html": as_html(title(review), markdown, pictures).encode(),
        "result.json": as_json(result),
        "model.json": review.assessment.model.to_json(),
    }
    folder.add_run(review.run, {**files, **pictures, **sheets(review)}, current=review.failure is None)
    if review.settings.keep:
        folder.prune(review.settings.keep)
    _record(folder, review.time, review.failure or result["verdict"], review.failure is None, review.run)
    return Published(result, markdown)


def record_failure(folder: JobFolder, message: str) -> None:
    """For a run that left no report. If even this cannot be written, the first failure is the one to tell."""
    with contextlib.suppress(InputError, OSError):
        _record(folder, datetime.now(UTC), message, False, None)


def _record(folder: JobFolder, time: datetime, verdict: str, passed: bool, run: str | None) -> None:
    folder.set_status({"time": f"{time:%Y-%m-%d %H:%M:%S}", "passed": passed, "verdict": verdict, "run": run})
    write_job_index(folder)
    write_root_index(folder.reports)

"""`downslope run`: fits each job, and prints its summary."""

import contextlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from downslope.cli import tell_failure
from downslope.cli.progress import showing_progress
from downslope.cli.startup import start_arrow_without_pandas
from downslope.cli.summary import summary
from downslope.config.jobs import find_jobs
from downslope.config.settings import Settings
from downslope.progress import Progress
from downslope.runs.result import RunResult

Runner = Callable[[Settings, Progress], RunResult]


def main(options: dict[str, Any]) -> int:
    """Runs each job, whatever became of the one before, and returns the first failure's status."""
    untracked, as_json, browse = (options.pop(flag, False) for flag in ("no_track", "json", "open"))
    jobs = find_jobs(options.pop("source"), options)
    statuses = []
    with _runner(untracked) as run:
        start_arrow_without_pandas()  # only now, as a server should be launched first
        for job in jobs:
            name = str(job.name) if len(jobs) > 1 else ""
            try:
                with showing_progress() as progress:
                    result = run(job, progress)
            except Exception as error:
                statuses.append(tell_failure(error, name))
                continue
            print(json.dumps(result.as_dict()) if as_json else summary(result), flush=True)
            if browse:
                _open_in_browser(Path(result.report).with_suffix(".html"))
            statuses += [tell_failure(error, name) for error in result.errors()]
    return statuses[0] if statuses else 0


def _runner(untracked: bool) -> contextlib.AbstractContextManager[Runner]:
    if untracked:
        return contextlib.nullcontext(_run_untracked)
    from downslope.flows.tracking import tracking

    return tracking()


def _run_untracked(settings: Settings, progress: Progress) -> RunResult:
    from downslope.pipeline import run_untracked
    from downslope.runs.scoring import with_scoring

    return with_scoring(settings, lambda: run_untracked(settings, progress), progress)


def _open_in_browser(page: Path) -> None:
    import webbrowser

    webbrowser.open(page.resolve().as_uri())

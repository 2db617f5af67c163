"""`downslope run`."""

import contextlib
import json
import shutil
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

from downslope.cli import tell_failure
from downslope.cli.progress import showing_progress
from downslope.config.jobs import find_jobs
from downslope.errors import TrainingError
from downslope.wording import count, printable

_SHOWN_FINDINGS = 3


def main(options: dict[str, Any]) -> int:
    untracked, as_json, browse = (options.pop(flag, False) for flag in ("no_track", "json", "open"))
    jobs = find_jobs(options.pop("source"), options)
    statuses = [0]
    with _runner(untracked) as run:
        for job in jobs:
            name = str(job.name) if len(jobs) > 1 else ""
            try:
                with showing_progress() as progress:
                    result = run(job, progress)
            except Exception as error:
                statuses.append(tell_failure(error, name))
                continue
            print(json.dumps(result) if as_json else _summary(result), flush=True)
            if browse:
                import webbrowser

                webbrowser.open(Path(result["report"]).with_suffix(".html").resolve().as_uri())
            if result["failure"]:
                statuses.append(tell_failure(TrainingError(f"{result['failure']} The model was not published."), name))
    return next(filter(None, statuses), 0)


def _runner(untracked: bool) -> contextlib.AbstractContextManager[Callable[..., dict[str, Any]]]:
    if untracked:
        from downslope.pipeline import run_untracked

        return contextlib.nullcontext(run_untracked)
    from downslope.flows.tracking import tracking

    return tracking()


def _summary(result: dict[str, Any]) -> str:
    training, rows = result["training"], result["rows"]
    arrival = "reached the minimum in" if training["converged"] else "stopped short after"
    findings = [
        finding["message"] for finding in result["findings"] if finding["message"] not in (result["failure"] or "")
    ]
    lines = [
        result["verdict"],
        f"{rows['used']:,} of {count(rows['read'], 'row')} used; {count(len(result['theta']), 'term')}; "
        f"descent {arrival} {count(training['iterations'], 'iteration')}.",
        *(f"! {message}" for message in findings[:_SHOWN_FINDINGS]),
        *[f"! The report has {count(len(findings) - _SHOWN_FINDINGS, 'more finding')}."]
        * (len(findings) > _SHOWN_FINDINGS),
    ]
    width = min(shutil.get_terminal_size().columns, 110) if sys.stdout.isatty() else 10_000
    wrapped = [
        textwrap.fill(printable(line), width, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False)
        for line in lines
    ]
    return "\n".join([result["name"], *wrapped, f"  Report: {result['report']}"])

"""`downslope history`: a job's runs, one to a line."""

import json
from typing import Any

from downslope.cli.aligned import aligned
from downslope.runs.folder import MODEL_FILE, JobFolder
from downslope.runs.lookup import find_job
from downslope.runs.result import RunResult
from downslope.wording import clipped, figure, printable, r2_text

_HEADER = ("Run (UTC)", "Outcome", "Target", "Rows", "Typical error", "R²", "Last model on new rows", "Findings")


def main(options: dict[str, Any]) -> int:
    """Lists a job's runs, oldest first, so that the newest is the last line on the screen."""
    folder = find_job(options["job"], options.get("reports"))
    current = folder.current_run()
    if options.get("json"):
        for result in filter(None, map(folder.result, folder.runs())):
            print(json.dumps(result.as_dict() | {"current": result.run == current}))
        return 0
    rows = [_row(run, folder.result(run), current) for run in folder.runs()]
    print(aligned([_HEADER, *rows], "<<<>>>><") if rows else f"{folder.name} has no runs.")
    if remark := _remark(folder, current):
        print(f"\n{printable(remark)}")
    return 0


def _row(run: str, result: RunResult | None, current: str | None) -> list[str]:
    if result is None:
        outcome = "current" if run == current else "damaged"
        return [run, outcome, "", "", "", "", "", "its result.json cannot be read"]
    new = result.new_rows
    return [
        run,
        "current" if run == current else result.outcome,
        clipped(result.target, 24),
        f"{result.rows.used:,}",
        figure(result.validation.mae),
        r2_text(result.validation.r2),
        f"{figure(new.mae)} on {new.count:,}" if new and new.mae is not None else "",
        ", ".join(dict.fromkeys(finding.code for finding in result.findings)),
    ]


def _remark(folder: JobFolder, current: str | None) -> str:
    remarks = []
    status = folder.status()
    if status and status.passed is False:
        remarks.append(f"The last run failed ({status.time} UTC). {status.verdict}")
    if not (folder.path / MODEL_FILE).exists():
        remarks.append("The job has no current model.")
    elif current not in folder.runs():
        remarks.append(f"{folder.path / MODEL_FILE} comes from none of these runs.")
    return " ".join(remarks)

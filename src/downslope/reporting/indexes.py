"""The index pages: one job's runs, and every job's latest verdict."""

from pathlib import Path
from urllib.parse import quote

import numpy as np
from matplotlib.figure import Figure

from downslope.reporting.canvas import BLUE, ORANGE, PALETTE, describe, label, numbered, panels, png, styled
from downslope.reporting.markdown import paragraphs, prose, table, text
from downslope.runs.folder import JobFolder, Record, job_folders, locked
from downslope.runs.result import run_time
from downslope.sources.files import write_whole
from downslope.wording import clipped, figure

_HEADING = "# Downslope reports"


def write_job_index(folder: JobFolder) -> None:
    results = {run: _essentials(result.as_dict()) for run in folder.runs() if (result := folder.result(run))}
    current = folder.current_run()
    status = stored.as_dict() if (stored := folder.status()) else {}
    if len(results) > 1:
        with styled():
            folder.write("history.png", png(_history(list(results.values()))))
    rows = [
        [
            f"[{run_time(run):%Y-%m-%d %H:%M:%S}]({run}/report.md)",
            "**current model**" if run == current else "passed" if result.get("passed") else "**failed**",
            f"{result['rows']['used']:,}",
            figure(result["validation"].get("mae")),
            figure(result["validation"].get("r2"), 3),
            text(", ".join(dict.fromkeys(finding["code"] for finding in result.get("findings", ())))),
        ]
        for run, result in reversed(results.items())
    ]
    page = [
        f"# {text(folder.name)}",
        f"> **The last run failed** ({text(status['time'])} UTC). {prose(status['verdict'])}"
        if status.get("passed") is False
        else None,
        "The newest model that passed is [model.json](model.json)." if current else "No model has passed yet.",
        "![Error and θ over the runs](history.png)" if len(results) > 1 else None,
        table(["Run (UTC)", "Outcome", "Rows", "Typical error", "R²", "Findings"], rows, "llrrrl") if rows else None,
    ]
    folder.write("index.md", (paragraphs(page) + "\n").encode())


def _essentials(result: Record) -> Record:
    return {
        key: value for key, value in result.items() if key not in ("inputs", "scaled", "standard_errors", "uncertainty")
    }


def _history(results: list[Record]) -> Figure:
    last = results[-1]
    names = last.get("strongest", list(last["theta"]))[:5]
    figure_, cells = panels(3, -(-(len(names) + 1) // 3), height=2.3) if len(names) > 1 else panels(2, height=2.8)
    runs = np.arange(1, len(results) + 1)
    failed = np.array([not result.get("passed", True) for result in results])

    def comparable(result: Record, *keys: str) -> bool:
        return all(result.get(key) == last.get(key) for key in keys)

    series = {"Typical error": [r["validation"].get("mae") if comparable(r, "target") else None for r in results]}
    series |= {
        f"θ: {name}": [r["theta"].get(name) if comparable(r, "target", "target_transform") else None for r in results]
        for name in names
    }
    for axes in cells[len(series) :]:
        axes.remove()
    for place, (axes, (name, values)) in enumerate(zip(cells, series.items(), strict=False)):
        line = np.array(values, float)
        axes.plot(runs, line, "o-" if len(runs) < 60 else "-", color=PALETTE[2] if place else BLUE, markersize=3.5)
        axes.plot(runs[failed], line[failed], "x", color=ORANGE, markersize=8)
        if not np.isnan(line).all() and np.nanmax(line) - np.nanmin(line) < 0.02 * np.nanmax(np.abs(line)):
            axes.set_ylim(*sorted(np.nanmean(line) * np.array([0.98, 1.02])))  # rounding must not look like a change
        numbered(axes.xaxis, 4, integer=True)
        describe(axes, label(name), "run (× failed)" if failed.any() else "run", "")
    return figure_


def write_root_index(reports: Path) -> None:
    with locked(reports):
        rows = []
        for job in job_folders(reports):
            if (stored := job.status()) and stored.verdict and stored.time:
                status = stored.as_dict()
                folder = quote(job.name)
                when = (
                    f"[{text(status['time'])}]({folder}/{quote(status['run'])}/report.md)"
                    if status.get("run")
                    else text(status["time"])
                )
                outcome = "passed" if status.get("passed") else "**failed**"
                rows.append(
                    [
                        f"[{text(job.name)}]({folder}/index.md)",
                        when,
                        outcome,
                        prose(clipped(status["verdict"], 400)),
                    ]
                )
        page = paragraphs([_HEADING, table(["Job", "Last run (UTC)", "Outcome", "Verdict"], rows, "llll")]) + "\n"
        index = reports / "index.md"
        # The folder may be one that the user also writes in, and their own index.md is theirs.
        if index.is_file() and not index.read_bytes().startswith(_HEADING.encode()):
            index = reports / "downslope-index.md"
        write_whole(index, page.encode(), reports / ".work")

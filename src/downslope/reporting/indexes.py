"""The index pages: one job's runs, and every job's latest verdict."""

from pathlib import Path

from downslope.reporting.document import Block, Document, Link, Paragraph, Strong, Text, table, with_options
from downslope.reporting.render import as_markdown
from downslope.runs.folder import MODEL_FILE, JobFolder, job_folders, locked
from downslope.runs.result import RunResult
from downslope.sources.files import write_whole
from downslope.wording import clipped, figure, r2_text

_ROOT_TITLE = "Downslope reports"
_VERDICT_CHARACTERS = 400
_FIGURES = ("Rows", "Typical error", "R²", "New rows", "Last model's error on them", "It promised")


def write_job_index(folder: JobFolder) -> None:
    """Writes index.md, and from the second run on history.png. The current model is the one in model.json."""
    results, current, status = [_essentials(each) for each in folder.results()], folder.current_run(), folder.status()
    blocks: list[Block] = []
    if status and status.passed is False:
        failure = (Strong("The last run failed"), f" ({status.time} UTC). ", *with_options(status.verdict or ""))
        blocks.append(Paragraph(failure, "warning"))
    blocks.append(Paragraph(_in_service(folder, results, current)))
    pictures = {}
    if len(results) > 1:
        from downslope.reporting.drawing.png import as_png
        from downslope.reporting.plots.history import history_picture

        picture = history_picture(results[::-1], current)
        folder.write(picture.name, as_png(picture))
        pictures[picture.name] = picture.name
        blocks.append(picture)
    if results:
        rows = [_run_row(result, current) for result in results]
        blocks.append(table("Runs", ["Run (UTC)", "Outcome", *_FIGURES, "Findings"], rows, _FIGURES))
    folder.write("index.md", as_markdown(Document(folder.name, blocks), pictures).encode())


def _essentials(result: RunResult) -> RunResult:
    """Without the bulk of a large model, as a job may have thousands of runs."""
    scaled = result.scaled.replace(theta={})
    return result.replace(inputs={}, scaled=scaled, standard_errors={}, uncertainty={})


def _in_service(folder: JobFolder, results: list[RunResult], current: str | None) -> Text:
    if not (folder.path / MODEL_FILE).exists():
        return "No model has passed yet."
    link = Link(MODEL_FILE, MODEL_FILE)
    own = next((result for result in results if result.run == current), None)
    if own is None:
        return ("The current model is ", link, ", which came from none of these runs.")
    chosen = any(result.published and result.run > own.run for result in results) or not own.published
    how = ", to which the job was set by hand" if chosen else ""
    return ("The current model is ", link, f", from the run of {own.time:%Y-%m-%d %H:%M:%S}{how}.")


def _run_row(result: RunResult, current: str | None) -> list[Text]:
    outcome: Text = result.outcome if result.passed else Strong(result.outcome)
    new = result.new_rows
    scored = new if new and new.mae is not None else None
    return [
        Link(f"{result.time:%Y-%m-%d %H:%M:%S}", f"{result.run}/report.md"),
        Strong("current model") if result.run == current else outcome,
        f"{result.rows.used:,}",
        figure(result.validation.mae),
        r2_text(result.validation.r2),
        f"{new.count:,}" if new else "",
        figure(scored.mae) if scored else "",
        figure(scored.promised_mae) if scored else "",
        ", ".join(dict.fromkeys(finding.code for finding in result.findings)),
    ]


def write_root_index(reports: Path) -> None:
    """Writes the index of all the jobs under a reports folder."""
    with locked(reports):
        rows: list[list[Text]] = []
        for folder in job_folders(reports):
            if (status := folder.status()) and status.verdict is not None:
                time = status.time or ""
                rows.append(
                    [
                        Link(folder.name, f"{folder.name}/index.md"),
                        Link(time, f"{folder.name}/{status.run}/report.md") if status.run else time,
                        "passed" if status.passed else Strong("failed"),
                        with_options(clipped(status.verdict, _VERDICT_CHARACTERS)),
                    ]
                )
        blocks = [table("Jobs", ["Job", "Last run (UTC)", "Outcome", "Verdict"], rows)] if rows else []
        index = reports / "index.md"
        # The folder may be one that the user also writes in, and their own index.md is theirs.
        if index.is_file() and not index.read_bytes().startswith(f"# {_ROOT_TITLE}".encode()):
            index = reports / "downslope-index.md"
        write_whole(index, as_markdown(Document(_ROOT_TITLE, blocks), {}).encode(), reports / ".work")

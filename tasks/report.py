"""The report task: writes the run's folder."""

from pathlib import Path

import httpx
from prefect import get_run_logger

from downslope import stages
from downslope.job import Job
from downslope.reporting.inputs import ReportInputs
from downslope.tasks.artifacts import attach_report, prune_reports
from downslope.tasks.context import current_context
from downslope.tasks.stage import perform, stage


@stage()
def report(job: Job, inputs: ReportInputs, pictures: dict[str, bytes]) -> stages.Published:
    """Publishes the run's folder, and attaches the report to the run."""
    published = perform(stages.report, job, inputs, pictures)
    current_context().result = published.result
    get_run_logger().info("Wrote %s", published.result.report)
    run_folder = Path(published.result.report).parent
    try:
        attach_report(published.report.artifact(), run_folder)
        if keep := job.settings.keep:
            prune_reports(run_folder.parent, keep)
    except httpx.HTTPError as error:
        get_run_logger().warning("The report is on disk, but could not be attached (%s)", type(error).__name__)
    return published

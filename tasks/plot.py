"""The plot task: draws the report's pictures."""

from prefect import get_run_logger

from downslope import stages
from downslope.job import Job
from downslope.reporting.inputs import ReportInputs
from downslope.tasks.stage import perform, stage


@stage()
def plot(job: Job, inputs: ReportInputs) -> dict[str, bytes]:
    """Draws the report's pictures."""
    pictures = perform(stages.plot, job, inputs)
    get_run_logger().info("Drew %s", ", ".join(pictures))
    return pictures

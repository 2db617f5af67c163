"""The plot task."""

from prefect import get_run_logger

from downslope import stages
from downslope.runs.review import Review
from downslope.tasks.stage import perform, stage


@stage()
def plot(job: stages.Job, review: Review) -> dict[str, bytes]:
    """Draws the report's pictures."""
    pictures = perform(stages.plot, job, review)
    get_run_logger().info("Drew %s", ", ".join(pictures))
    return pictures

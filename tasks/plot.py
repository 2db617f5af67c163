"""The plot task."""

from prefect import get_run_logger

from downslope import stages
from downslope.runs.review import Review
from downslope.tasks.stage import Opaque, stage


@stage()
def plot(job: Opaque[stages.Job], review: Opaque[Review]) -> Opaque[dict[str, bytes]]:
    """Draws the report's pictures."""
    pictures = stages.plot(job.content, review.content)
    get_run_logger().info("Drew %s", ", ".join(pictures))
    return Opaque(pictures)

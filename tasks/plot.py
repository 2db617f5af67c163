"""The plot task."""

from prefect import get_run_logger

from downslope import stages
from downslope.history.review import Review
from downslope.tasks.stage import Parcel, stage


@stage()
def plot(job: Parcel[stages.Job], review: Parcel[Review]) -> Parcel[dict[str, bytes]]:
    """Draws the report's pictures."""
    pictures = stages.plot(job.content, review.content)
    get_run_logger().info("Drew %s", ", ".join(pictures))
    return Parcel(pictures)

"""The evaluate task."""

from prefect import get_run_logger

from downslope import stages
from downslope.descent.training import Fit
from downslope.runs.review import Review
from downslope.tasks.stage import Opaque, stage


@stage()
def evaluate(job: Opaque[stages.Job], fit: Opaque[Fit]) -> Opaque[Review]:
    """Validates the fit, and sets it beside the last run and the gates."""
    review = stages.evaluate(job.content, fit.content)
    get_run_logger().info("Out of fold: %s", review.result["validation"])
    for finding in review.assessment.findings:
        get_run_logger().warning("%s: %s", finding.code, finding.message)
    return Opaque(review)

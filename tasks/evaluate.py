"""The evaluate task."""

from prefect import get_run_logger

from downslope import stages
from downslope.descent.training import Fit
from downslope.runs.review import Review
from downslope.tasks.stage import perform, stage


@stage()
def evaluate(job: stages.Job, fit: Fit) -> Review:
    """Validates the fit, and sets it beside the last run and the gates."""
    review = perform(stages.evaluate, job, fit)
    get_run_logger().info("Out of fold: %s", review.result["validation"])
    for finding in review.assessment.findings:
        get_run_logger().warning("%s: %s", finding.code, finding.message)
    return review

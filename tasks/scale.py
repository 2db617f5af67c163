"""The scale task: centres and scales the terms."""

from prefect import get_run_logger

from downslope import stages
from downslope.descent.problem import TrainingData
from downslope.descent.scaler import Scaler
from downslope.job import Job
from downslope.tasks.stage import perform, stage
from downslope.wording import count


@stage()
def scale(job: Job, data: TrainingData) -> Scaler:
    """Centres and scales the terms, and leaves out the redundant ones."""
    scaler = perform(stages.scale, job, data)
    terms = count(len(scaler.terms), "term")
    get_run_logger().info(
        "Scaled %s (%s), and left out %d as redundant", terms, job.settings.scale, len(scaler.redundant)
    )
    return scaler

"""The train task."""

from prefect import get_run_logger

from downslope import stages
from downslope.descent.scaler import Scaler
from downslope.descent.training import Training
from downslope.job import Job
from downslope.scanning.outcome import Scanned
from downslope.sources.source import Source
from downslope.tasks.stage import perform, stage
from downslope.wording import count, figure


@stage()
def train(job: Job, source: Source, scanned: Scanned, scaler: Scaler) -> Training:
    """Finds θ by gradient descent."""
    training = perform(stages.train, job, source, scanned, scaler)
    costs, steps = training.history.costs, count(training.history.iterations, "iteration")
    get_run_logger().info("%s: cost %s to %s in %s", training.optimizer, figure(costs[0]), figure(costs[-1]), steps)
    return training

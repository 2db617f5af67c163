"""The train task: finds θ by gradient descent."""

from prefect import get_run_logger

from downslope import stages
from downslope.descent.problem import TrainingData
from downslope.descent.scaler import Scaler
from downslope.descent.training import Training
from downslope.job import Job
from downslope.tasks.stage import perform, stage
from downslope.wording import count, figure


@stage()
def train(job: Job, data: TrainingData, scaler: Scaler) -> Training:
    """Finds θ by gradient descent."""
    training = perform(stages.train, job, data, scaler)
    costs, steps = training.history.costs, count(training.history.iterations, "iteration")
    get_run_logger().info("%s: cost %s to %s in %s", training.optimizer, figure(costs[0]), figure(costs[-1]), steps)
    return training

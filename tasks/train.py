"""The train task."""

from prefect import get_run_logger

from downslope import stages
from downslope.descent.training import Fit
from downslope.scanning.planning import Scanned
from downslope.tasks.stage import perform, stage


@stage()
def train(job: stages.Job, scanned: Scanned) -> Fit:
    """Runs gradient descent."""
    fit = perform(stages.train, job, scanned)
    costs = fit.history.costs
    get_run_logger().info(
        "%s: cost %.6g to %.6g in %d iterations", fit.optimizer, costs[0], costs[-1], fit.history.iterations
    )
    return fit

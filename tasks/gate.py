"""The gate task: fails the flow run if a gate refused the model."""

from prefect import get_run_logger

from downslope.errors import TrainingError
from downslope.tasks.stage import stage


@stage()
def gate(failure: str | None) -> None:
    """Fails with the reason why the run's model was refused, if it was. The report is written by now."""
    if failure:
        raise TrainingError(failure)
    get_run_logger().info("No gate failed")

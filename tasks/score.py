"""The score task: prices the job's rows with its current model."""

from prefect import get_run_logger

from downslope.config.settings import Settings
from downslope.progress import Progress
from downslope.runs import scoring
from downslope.runs.result import ScoringOutcome
from downslope.tasks.stage import stage


@stage()
def score(settings: Settings, progress: Progress) -> ScoringOutcome:
    """Prices the job's `score` rows with its current model, and replaces its `output`."""
    outcome = scoring.score(settings, progress)
    get_run_logger().info("%s", outcome.message)
    return outcome

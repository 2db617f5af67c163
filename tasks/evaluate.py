"""The evaluate task."""

from prefect import get_run_logger

from downslope import stages
from downslope.descent.training import Training
from downslope.evaluation.evaluation import Evaluation
from downslope.job import Job
from downslope.scanning.outcome import Scanned
from downslope.selection.choice import Choice
from downslope.sources.source import Source
from downslope.tasks.stage import perform, stage
from downslope.wording import figure, r2_text


@stage()
def evaluate(job: Job, source: Source, choice: Choice, scanned: Scanned, training: Training) -> Evaluation:
    """Measures the error on unseen rows, and works out the intervals, the effects and the findings."""
    evaluation = perform(stages.evaluate, job, source, choice, scanned, training)
    scores = evaluation.validation
    get_run_logger().info("On unseen rows, typically off by %s (R² %s)", figure(scores.mae), r2_text(scores.r2))
    return evaluation

"""The evaluate task: measures the error on unseen rows, and finishes the model."""

from prefect import get_run_logger

from downslope import stages
from downslope.descent.problem import TrainingData
from downslope.descent.scaler import Scaler
from downslope.descent.training import Training
from downslope.evaluation.evaluation import Evaluation
from downslope.evaluation.findings.finding import Finding
from downslope.job import Job
from downslope.selection.choice import Choice
from downslope.tasks.stage import perform, stage
from downslope.wording import figure, r2_text


@stage()
def evaluate(
    job: Job, choice: Choice, data: TrainingData, scaler: Scaler, training: Training, found: list[Finding]
) -> Evaluation:
    """Measures the error on unseen rows, and works out the intervals, the effects and the findings."""
    evaluation = perform(stages.evaluate, job, choice, data, scaler, training, found)
    scores = evaluation.validation
    get_run_logger().info("On unseen rows, typically off by %s (R² %s)", figure(scores.mae), r2_text(scores.r2))
    return evaluation

"""The judge task: compares the fit with the job's current model, and applies the gates."""

from prefect import get_run_logger

from downslope import stages
from downslope.descent.training import Training
from downslope.evaluation.evaluation import Evaluation
from downslope.job import Job
from downslope.runs.outcome import RunOutcome
from downslope.scanning.outcome import Scanned
from downslope.tasks.stage import perform, stage


@stage()
def judge(job: Job, scanned: Scanned, training: Training, evaluation: Evaluation) -> RunOutcome:
    """Compares the fit with the job's current model, and decides whether it may replace that."""
    outcome = perform(stages.judge, job, scanned, training, evaluation)
    for finding in outcome.findings:
        get_run_logger().warning("%s: %s", finding.code, finding.message)
    get_run_logger().info("The model will %s published", "be" if outcome.result.published else "not be")
    return outcome

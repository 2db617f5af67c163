"""The order of the stages. `stages` is the module of that name, or the Prefect tasks that wrap it."""

from typing import Any, NamedTuple

from downslope import stages as untracked
from downslope.config.settings import Settings
from downslope.descent.training import Training
from downslope.errors import TrainingError
from downslope.evaluation.evaluation import Evaluation
from downslope.job import Job, open_job, unrecorded
from downslope.model.model import Model
from downslope.progress import Progress, silent
from downslope.reporting.inputs import ReportInputs
from downslope.runs.gates import failed_gates
from downslope.runs.result import RunResult
from downslope.runs.summary import fit_summary
from downslope.scanning.outcome import Scanned
from downslope.selection.choice import Choice
from downslope.sources.source import Source


class Fit(NamedTuple):
    """The results of the stages up to `evaluate`, side by side."""

    scanned: Scanned
    training: Training
    evaluation: Evaluation


def prepare(stages: Any, job: Job, source: Source) -> tuple[Choice, Scanned]:
    """The sample proposes and the scan confirms. A wrong guess costs another pass, never a wrong answer."""
    disproof = None
    while True:
        proposal = stages.clean(job, source, disproof)
        choice = stages.select(job, source, proposal, disproof)
        outcome = stages.scan(job, source, proposal, choice, disproof)
        if isinstance(outcome, Scanned):
            return choice, outcome
        disproof = outcome


def fit(stages: Any, job: Job, data: Any = None) -> Fit:
    """From the job's source, or a table in memory, to an evaluated model."""
    source = stages.load(job, data)
    choice, scanned = prepare(stages, job, source)
    rows = untracked.training_data(job, source, scanned)
    scaler = stages.scale(job, rows)
    training = stages.train(job, rows, scaler)
    return Fit(scanned, training, stages.evaluate(job, choice, rows, scaler, training, scanned.findings))


def run_stages(stages: Any, job: Job, data: Any = None) -> RunResult:
    """A whole run, up to its published folder."""
    scanned, training, evaluation = fit(stages, job, data)
    outcome = stages.judge(job, scanned, training, evaluation)
    inputs = ReportInputs(
        settings=job.settings,
        schema=scanned.schema,
        log=scanned.log,
        spec=scanned.spec,
        selection=evaluation.selection,
        sample=scanned.sample,
        training=training,
        model=evaluation.model.replace(run=outcome.result.run),
        validation=evaluation.validation,
        inference=evaluation.inference,
        residuals=evaluation.residuals,
        outcome=outcome,
        in_memory=data is not None,
    )
    published: untracked.Published = stages.report(job, inputs, stages.plot(job, inputs))
    return published.result


def run_untracked(settings: Settings, progress: Progress = silent, data: Any = None) -> RunResult:
    """A whole run, without Prefect."""
    with open_job(settings, progress) as job:
        return run_stages(untracked, job, data)


def fit_model(data: Any, settings: Settings) -> Model:
    """A model of an address or a table in memory, with nothing written. A failed gate raises TrainingError."""
    with unrecorded(settings) as job:
        scanned, training, evaluation = fit(untracked, job, data)
    if failures := failed_gates(fit_summary(settings, scanned, training, evaluation), evaluation.findings, settings):
        raise TrainingError(" ".join(failure.worded("python") for failure in failures))
    findings = tuple({"code": finding.code, "message": finding.worded("python")} for finding in evaluation.findings)
    return evaluation.model.replace(findings=findings)

"""The stages chained without Prefect."""

from typing import Any

from downslope import stages
from downslope.config.settings import Settings, make_settings
from downslope.errors import TrainingError
from downslope.evaluation.assessment import assess
from downslope.prediction.model import Model
from downslope.runs.folder import Record
from downslope.runs.gates import failed_gates
from downslope.runs.review import fit_summary


def fit(data: Any, target: str | None = None, **settings: Any) -> Model:
    """Fits a file, folder, glob, URL, DataFrame or Arrow table. Writes no files and starts no Prefect.

    `settings` are the command's options, with underscores: `fit("cars.csv", "price", form="plain", min_r2=0.8)`.
    Raises InputError for bad data or settings, and TrainingError for a failed descent or gate.
    """
    with stages.unrecorded(make_settings({"target": target, **settings})) as job:
        assessment = assess(stages.train(job, stages.scale(job, stages.clean(job, stages.load(job, data)))))
    if failures := failed_gates(fit_summary(assessment, job.settings), assessment.findings, job.settings):
        raise TrainingError(" ".join(failure.worded("python") for failure in failures))
    return assessment.model


def run_untracked(settings: Settings, progress: stages.Progress = stages.silent) -> Record:
    with stages.open_job(settings, progress) as job:
        scanned = stages.scale(job, stages.clean(job, stages.load(job)))
        reviewed = stages.evaluate(job, stages.train(job, scanned))
        return stages.report(job, reviewed, stages.plot(job, reviewed)).result

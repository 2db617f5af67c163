"""`downslope.fit` and `downslope.run`: the pipeline for a Python caller, without Prefect."""

import os
from typing import Any

from downslope import pipeline
from downslope.config.commands import for_python
from downslope.config.jobs import find_jobs
from downslope.config.settings import make_settings
from downslope.errors import InputError, TrainingError
from downslope.keywords import OF_FIT, OF_RUN, is_address, refuse_ignored, worded_for_python
from downslope.model.model import Model
from downslope.runs.scoring import with_scoring


def fit(data: Any, target: str | None = None, **settings: Any) -> Model:
    """Fits a file, folder, glob, URL, database table, DataFrame or Arrow table. Writes no files.

    `settings` are the command's options, with underscores: `fit("cars.csv", "price", form="plain", min_r2=0.8)`.
    Raises InputError for bad data or settings, and TrainingError for a failed descent or gate.
    """
    with worded_for_python():
        refuse_ignored("fit", data, settings, OF_FIT)
        model = pipeline.fit_model(data, make_settings({"target": target, **settings}))
    findings = tuple(finding | {"message": for_python(finding["message"])} for finding in model.findings)
    return model.replace(findings=findings)


def run(source: str | os.PathLike[str], target: str | None = None, **settings: Any) -> dict[str, Any]:
    """Does what `downslope run SOURCE --no-track` does, and returns the run's result.json.

    `source` is an address or a job's name. A failed gate raises TrainingError, once the report has been written.
    """
    with worded_for_python():
        if not is_address(source):
            raise InputError("run() takes the address of a table. Save the table first, or use fit().")
        options = settings if target is None else {"target": target, **settings}
        refuse_ignored("run", source, options, OF_RUN)
        jobs = find_jobs(os.fspath(source), options)
        if len(jobs) > 1:
            raise InputError(f"run() runs one job. Name one of: {', '.join(str(job.name) for job in jobs)}.")
        result = with_scoring(jobs[0], lambda: pipeline.run_untracked(jobs[0]))
        if result["failure"]:
            raise TrainingError(f'{result["failure"]} The model was not published. See "{result["report"]}".')
        if result["scoring"] and result["scoring"]["failure"]:
            raise InputError(result["scoring"]["failure"])
    return result

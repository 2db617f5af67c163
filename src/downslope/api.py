"""`downslope.fit` and `downslope.run`: the pipeline for a Python caller, without Prefect."""

import os
from typing import Any

from downslope import pipeline
from downslope.config.jobs import find_jobs
from downslope.config.settings import Settings, make_settings
from downslope.errors import InputError, TrainingError
from downslope.keywords import OF_FIT, OF_RUN, is_address, refuse_ignored, worded_for_python
from downslope.model.model import Model
from downslope.runs.identity import default_name
from downslope.runs.scoring import with_scoring


def fit(data: Any, target: str | None = None, **settings: Any) -> Model:
    """Fits a file, folder, glob, URL, database table, DataFrame or Arrow table. Writes no files.

    `settings` are the command's options, with underscores: `fit("cars.csv", "price", form="plain", min_r2=0.8)`.
    Raises InputError for bad data or settings, and TrainingError for a failed descent or gate.
    """
    with worded_for_python():
        refuse_ignored("fit", data, settings, OF_FIT)
        return pipeline.fit_model(data, make_settings({"target": target, **settings}))


def run(data: Any, target: str | None = None, **settings: Any) -> dict[str, Any]:
    """Does what `downslope run SOURCE --no-track` does, and returns the run's result.json.

    `data` is an address, a job's name or a table in memory, whose job is named after its target unless `name` is given.
    A failed gate raises TrainingError, once the report has been written.
    """
    with worded_for_python():
        refuse_ignored("run", data, settings, OF_RUN)
        job = _job(data, settings if target is None else {"target": target, **settings})
        table = None if is_address(data) else data
        result = with_scoring(job, lambda: pipeline.run_untracked(job, data=table))
        if errors := result.errors():
            raise TrainingError(f'{errors[0]} See "{result.report}".') if result.failure else errors[0]
    return result.as_dict()


def _job(data: Any, options: dict[str, Any]) -> Settings:
    if not is_address(data):
        job = make_settings(options | {"source": type(data).__name__})
        return job.model_copy(update={"name": job.name or default_name(job.target or "table")})
    jobs = find_jobs(os.fspath(data), options)
    if len(jobs) > 1:
        raise InputError(f"run() runs one job. Name one of: {', '.join(str(job.name) for job in jobs)}.")
    return jobs[0]

"""Streams a job's `score` rows through a model into its `output`."""

from pathlib import Path

from downslope.config.settings import Settings
from downslope.model.model import Model
from downslope.model.predict import open_predictor, write_predictions


def write_priced_rows(model: Model, job: Settings, model_file: Path) -> int:
    """Returns the number of rows written."""
    assert job.score and job.output
    reading = Settings()  # the job's sheet, query and separator describe its training rows, not these
    with open_predictor(model, job.score, reading) as predictor:
        return write_predictions(predictor, job.output, [job.source, model_file])

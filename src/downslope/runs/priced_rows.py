"""Streams a job's `score` rows through a model into its `output`."""

from pathlib import Path

from downslope.config.settings import Settings
from downslope.prediction.model import Model
from downslope.prediction.new_rows import Predictor, joined, needed_names
from downslope.scanning.workers import threads
from downslope.sources.files import scratch_folder
from downslope.sources.output import Input, write_table
from downslope.sources.source import open_source


def write_priced_rows(model: Model, job: Settings, model_file: Path) -> int:
    """Returns the number of rows written."""
    assert job.score and job.output
    reading = Settings()  # the job's sheet, query and separator describe its training rows, not these
    with scratch_folder() as scratch, threads() as workers:
        source = open_source(job.score, reading, scratch, needed_names(model), may_be_empty=True, blank_rows=True)
        predictor = Predictor(model, source, reading)
        no_rows = source.sample_table().slice(0, 0)
        tables = workers.map(lambda batch: joined(*predictor.priced(batch)), ((each,) for each in predictor.batches()))
        inputs: list[Input] = [source, job.source, model_file]
        return write_table(job.output, tables, joined(no_rows, predictor.outputs(no_rows)), inputs)

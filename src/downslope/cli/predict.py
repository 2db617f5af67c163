"""`downslope predict`."""

import contextlib
import sys
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from downslope.config.settings import make_settings
from downslope.errors import InputError, suggestion
from downslope.prediction.model import Model, load_model
from downslope.prediction.new_rows import Predictor, joined, needed_names
from downslope.scanning.workers import threads
from downslope.sources.csv_text import csv_header, csv_rows
from downslope.sources.files import replacing, scratch_folder
from downslope.sources.header import name_key
from downslope.sources.source import open_source


def main(options: dict[str, Any]) -> int:
    model_path, address, cells, output = (options.pop(key, None) for key in ("model", "source", "set", "output"))
    model, settings = load_model(model_path), make_settings(options)
    if (address is None) == (cells is None):
        example = " ".join(f"--set {name}=..." for name in needed_names(model)[:2])
        raise InputError(f"Give either a file of new rows, or one row's cells as in {example}.")
    with scratch_folder() as scratch:
        source = open_source(address or _one_row(model, cells), settings, scratch, needed_names(model))
        taken = [Path(model_path), *(Path(file.stored.address) for file in source.files if file.stored)]
        if output and Path(output).exists() and any(path.exists() and path.samefile(output) for path in taken):
            raise InputError(
                f"{output} is an input of this command, and would be overwritten. Choose another --output."
            )
        if output and Path(output).suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet", ".json", ".gz"):
            raise InputError(f"Predictions are written as CSV, so {output} would not open. Give it the ending .csv.")
        predictor = Predictor(model, source, settings)
        with replacing(Path(output)) if output else contextlib.nullcontext(sys.stdout.buffer) as stream:
            _write(predictor, stream)
    return 0


def _write(predictor: Predictor, stream: IO[bytes]) -> None:
    empty = predictor.source.sample_table().slice(0, 0)
    stream.write(csv_header(joined(empty, predictor.outputs(empty))))
    calls = ((block,) for block in predictor.batches())
    with threads() as workers:
        for text in workers.map(lambda block: csv_rows(joined(*predictor.priced(block))), calls):
            stream.write(text)


def _one_row(model: Model, cells: list[str]) -> pa.Table:
    """A column that is not set is a gap, and the notes say so."""
    known = {name_key(name): name for name in [*(column.source for column in model.plan.features), *model.plan.ignored]}
    row = {}
    for cell in cells:
        splits = [(cell[:place], cell[place + 1 :]) for place, sign in enumerate(cell) if sign == "="]
        if not splits:
            raise InputError(f'--set takes COLUMN=VALUE, and "{cell}" has no equals sign.')
        name, value = next((split for split in splits if name_key(split[0]) in known), splits[0])
        if name_key(name) not in known:
            raise InputError(
                f'The model has no column "{name}".{suggestion(name, known.values())} It uses: '
                f"{', '.join(needed_names(model)[:30])}."
            )
        row[known[name_key(name)]] = [value]
    return pa.table(row | {name: [""] for name in needed_names(model) if name not in row})

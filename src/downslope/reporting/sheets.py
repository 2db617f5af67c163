"""The run's CSV files. Unlike the report, they may hold whole rows, and every column's cells."""

import numpy as np
import pyarrow as pa

from downslope.arrays import Floats
from downslope.cleaning.columns import numbers
from downslope.cleaning.log import CleaningLog
from downslope.descent.history import CostHistory
from downslope.model.predict import names_beside
from downslope.reporting.inputs import ReportInputs
from downslope.sources.csv_text import csv_file
from downslope.sources.names import name_key
from downslope.wording import INTERCEPT


def sheets(inputs: ReportInputs) -> dict[str, bytes]:
    """Each file by its name."""
    tables = {
        "theta.csv": pa.table({name: _cells(column) for name, column in theta_columns(inputs).items()}),
        "cost_history.csv": cost_table(inputs.training.history),
        "predictions.csv": _predictions(inputs),
        "dropped_rows.csv": inputs.log.listed_rows,
        "cleaning.csv": _cleaning(inputs.log),
    }
    tables["theta.csv"] = tables["theta.csv"].add_column(0, "term", pa.array(term_names(inputs), pa.string()))
    return {name: csv_file(table) for name, table in tables.items()}


def _cells(figures: Floats) -> pa.Array:
    return pa.array(figures, pa.float64(), mask=np.isnan(figures))


def term_names(inputs: ReportInputs) -> list[str]:
    """The intercept, if there is one, and then the fitted terms."""
    training = inputs.training
    return [INTERCEPT, *training.names] if training.intercept else list(training.names)


def theta_columns(inputs: ReportInputs) -> dict[str, Floats]:
    """The figures of theta.csv, in the order of `term_names`. NaN where there is none."""
    training, inference = inputs.training, inputs.inference
    places = np.array([0, *(term + 1 for term in training.terms)], int)
    if not training.intercept:
        places = places[1:]
    theta = np.append(training.coefficients.intercept, training.coefficients.theta)[places]
    unknown = np.full(len(places), np.nan)
    errors = inference.errors[places] if inference else unknown
    margins = inference.critical * errors if inference else unknown
    return {
        "theta": theta,
        "scaled_theta": np.append(training.scaled.intercept, training.scaled.theta)[places],
        "standard_error": errors,
        "robust_standard_error": inference.robust_errors[places] if inference else unknown,
        "lower": theta - margins,
        "upper": theta + margins,
        "p_value": inference.p_values[places] if inference else unknown,
        "vif": inference.vif[places] if inference else unknown,
    }


def cost_table(history: CostHistory) -> pa.Table:
    """A row for the start and for each step, with θ in the data's units where the model is small."""
    columns = {
        "iteration": pa.array(np.arange(len(history.costs))),
        "cost": _cells(history.costs),
        "gap": _cells(history.gaps),
        "step": _cells(history.steps),
        "phase": pa.array(history.phases),
    }
    if history.thetas is not None:
        columns |= {f"theta:{name}": _cells(theta) for name, theta in zip(history.names, history.thetas.T, strict=True)}
    return pa.table(columns)


def _predictions(inputs: ReportInputs) -> pa.Table:
    """The validated rows as they were written, with their out-of-fold predictions."""
    sample, predictions = inputs.sample, inputs.validation.predictions
    before = {"line": pa.array(sample.lines)}
    if len(sample.file_labels) > 1:
        before = {"file": pa.array(sample.file_labels).take(pa.array(sample.files))} | before
    residuals = numbers(sample.values, inputs.spec.target) - predictions
    after = {"prediction": _cells(predictions), "residual": _cells(residuals)}
    excluded = set(map(name_key, inputs.settings.exclude))
    kept = [name for name in sample.table.column_names if name_key(name) not in excluded]
    own = dict(zip(names_beside(kept, before | after), sample.table.select(kept).columns, strict=True))
    order = np.lexsort((sample.lines, sample.files))
    return pa.table(before | own | after).take(pa.array(order[~np.isnan(predictions[order])]))


def _cleaning(log: CleaningLog) -> pa.Table:
    entries = log.entries
    return pa.table(
        {
            "column": pa.array([entry.column for entry in entries], pa.string()),
            "rule": pa.array([entry.action for entry in entries], pa.string()),
            "cells": pa.array([entry.cells for entry in entries], pa.int64()),
            "example": pa.array([entry.example for entry in entries], pa.string()),
            "setting": pa.array(
                [entry.override.worded().removeprefix("--") if entry.override else "" for entry in entries], pa.string()
            ),
        }
    )

"""The run's CSV files."""

import numpy as np
import pyarrow as pa

from downslope.cleaning.counts import FILE, LINE
from downslope.reporting.ledger import cell_entries
from downslope.runs.review import Review
from downslope.sources.csv_text import csv_file


def sheets(review: Review) -> dict[str, bytes]:
    tables = {"theta.csv": _theta, "cost_history.csv": _costs, "dropped_rows.csv": _dropped, "cleaning.csv": _cleaning}
    return {name: csv_file(make(review)) for name, make in tables.items()}


def _theta(review: Review) -> pa.Table:
    fit, inference = review.assessment.fit, review.assessment.inference
    theta = np.append(fit.line.intercept, fit.line.slopes)
    unknown = np.full(len(theta), np.nan)
    errors = inference.errors if inference else unknown
    margins = inference.critical * errors if inference else unknown
    figures = {
        "theta": theta,
        "scaled_theta": np.append([0.0] * (not fit.problem.intercept), fit.history.point),
        "standard_error": errors,
        "robust_standard_error": inference.robust_errors if inference else unknown,
        "lower": theta - margins,
        "upper": theta + margins,
        "p_value": inference.p_values if inference else unknown,
        "vif": np.append(np.nan, inference.vif) if inference else unknown,
    }
    columns = {name: pa.array(values, from_pandas=True) for name, values in figures.items()}
    return pa.table({"term": ["(intercept)", *fit.problem.names]} | columns).slice(int(not fit.problem.intercept))


def _costs(review: Review) -> pa.Table:
    fit = review.assessment.fit
    costs = np.array(fit.history.costs)
    return pa.table(
        {
            "iteration": np.arange(len(costs)),
            "cost": costs,
            "gap": np.array(fit.history.gaps),
            "step": np.array(fit.history.steps),
        }
    )


def _dropped(review: Review) -> pa.Table:
    scanned = review.assessment.fit.problem.scanned
    rows = scanned.tally.dropped.sort_by([(FILE, "ascending"), (LINE, "ascending")])
    labels = pa.array([file.label for file in scanned.source.files])
    return pa.table({"file": labels.take(rows[FILE]), "line": rows[LINE], "reason": rows["reason"], "row": rows["row"]})


def _cleaning(review: Review) -> pa.Table:
    rows = [
        (name, rule, cells, example, option.replace("--", ""))
        for name, (rule, cells, example, option) in cell_entries(review)
    ]
    return pa.table(
        {name: [row[i] for row in rows] for i, name in enumerate(("column", "rule", "cells", "example", "setting"))}
    )

"""What the model misses on the rows that it was fitted to."""

from dataclasses import dataclass

import numpy as np

from downslope.arrays import Floats
from downslope.cleaning.columns import Values, numbers
from downslope.cleaning.schema import Schema
from downslope.effects.spec import ModelSpec
from downslope.model.evaluate import Evaluator
from downslope.model.form import Form


@dataclass(frozen=True)
class Residuals:
    """Of the sample's rows, on the model's own scale. Each error is scaled by the root of its relative weight."""

    fitted: Floats
    errors: Floats  # actual less fitted
    training_r2: float  # in the target's own units


def residuals(form: Form, spec: ModelSpec, schema: Schema, values: Values, r2: float | None = None) -> Residuals:
    """The residuals on these cleaned rows. `r2` is the training R² of all the rows, where the moments give it."""
    actual, weights = numbers(values, spec.target), spec.row_weights(values)
    evaluator = Evaluator(form, schema.columns, values, len(actual))
    errors = spec.scaled_target(values) - evaluator.fitted
    if weights is not None:
        errors = errors * np.sqrt(weights / weights.mean())
    if r2 is None:
        variance = np.average((actual - np.average(actual, weights=weights)) ** 2, weights=weights)
        r2 = 1 - float(np.average((evaluator.prediction - actual) ** 2, weights=weights) / (variance or 1))
    return Residuals(evaluator.fitted, errors, r2)

"""The fits for out-of-fold validation: each split's training folds, under the same cost and penalty."""

import numpy as np

from downslope.descent.losses import Loss
from downslope.descent.problem import Problem, TrainingData
from downslope.descent.reference import direct_minimum
from downslope.descent.robust import SAMPLE_CELLS, robust_minimum
from downslope.descent.row_store import RowStore, ScaledRows
from downslope.descent.scaling import standard_scaling
from downslope.descent.training import Training
from downslope.selection.direct import Coefficients


def fold_coefficients(data: TrainingData, training: Training) -> list[Coefficients | None]:
    """The minimum for each of the data's splits, solved directly; None for a split with too few rows."""
    whole = Coefficients(training.reference.intercept, training.reference.theta[list(training.terms)])
    fits: list[Coefficients | None] = []
    for split in data.splits:
        if (moments := data.training_moments(split)) is None:
            fits.append(None)
            continue
        problem = Problem.of(data, training.terms, moments)
        fit = direct_minimum(problem, training.penalty, whole)
        if training.least_squares is not None:
            folds, _ = split
            fit = _robust_fit(problem, folds, training, fit)
        fits.append(problem.expanded(fit))
    return fits


def _robust_fit(problem: Problem, folds: tuple[int, ...], training: Training, start: Coefficients) -> Coefficients:
    """On the sample's rows in these folds."""
    data, scaling = problem.data, standard_scaling(problem)
    rows = data.thinned_sample(max(SAMPLE_CELLS // problem.size, 20 * problem.size))
    rows = rows[np.isin(data.sample.folds[rows], folds)]
    if not len(rows):
        return start
    store = RowStore([ScaledRows.of(data.sample_design(rows), problem, scaling)])
    loss = Loss("absolute") if training.huber_delta is None else Loss("huber", training.huber_delta)
    return scaling.coefficients(robust_minimum(store, loss, scaling.point(start), training.error_spread))

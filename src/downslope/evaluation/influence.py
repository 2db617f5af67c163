"""What each row does to an unpenalised fit: its leverage, its Cook's distance, and its part in the HC3 errors."""

import math
from dataclasses import dataclass

import numpy as np

from downslope.arrays import Floats
from downslope.descent.problem import BATCH_CELLS, Problem
from downslope.evaluation.covariance import row_lengths
from downslope.selection.direct import Coefficients

_CELLS_AT_A_TIME = 500_000
_FEWEST_ROWS = 2_000  # that stand for a large source, however wide it is
_FITTED_EXACTLY = 1e-8  # a row whose leverage is so near 1 is alone in its level, and has no residual to speak of


@dataclass(frozen=True)
class Influence:
    """Arrays are over the sample's rows, with NaN for those left out of the estimate."""

    leverage: Floats
    cooks: Floats
    robust_errors: Floats  # HC3 (MacKinnon and White 1985), of the intercept and the fitted terms


def measure_influence(problem: Problem, fit: Coefficients, lift: Floats, sigma: float) -> Influence:
    """`lift` takes coefficients on the constant and the whitened terms to the data's units."""
    data, moments, sample = problem.data, problem.moments, problem.data.sample
    chosen = data.thinned_sample(sample.rows if sample.complete else max(_FEWEST_ROWS, BATCH_CELLS // problem.size))
    leverage, cooks = np.full(sample.rows, np.nan), np.full(sample.rows, np.nan)
    at_centre, sizes = fit.intercept + problem.centre[:-1] @ fit.theta, row_lengths(lift)
    directions, squares = lift / np.where(sizes > 0, sizes, 1)[:, None], np.zeros(len(lift))
    for rows in np.array_split(chosen, math.ceil(len(chosen) * data.spec.size / _CELLS_AT_A_TIME)):
        design = data.sample_design(rows)
        matrix = problem.matrix(design)
        roots = np.sqrt((np.ones(len(rows)) if design.weights is None else design.weights) / moments.weight)
        white = np.column_stack([np.full(len(rows), float(problem.intercept)), matrix @ lift[1:, 1:]]) * roots[:, None]
        residuals = (design.target - at_centre - matrix @ fit.theta) * roots / (sigma or 1)
        leverage[rows] = own = np.einsum("ij,ij->i", white, white)
        left_out = np.where(own < 1 - _FITTED_EXACTLY, residuals / np.maximum(1 - own, _FITTED_EXACTLY), 0)
        cooks[rows] = left_out**2 * moments.count * own / problem.size
        # How far each coefficient would move without each row.
        moves = (white * left_out[:, None]) @ directions.T
        squares += np.einsum("ij,ij->j", moves, moves)
    return Influence(leverage, cooks, np.sqrt(squares * moments.count / len(chosen)) * sigma * sizes)

"""Standard errors, intervals, p-values, VIF and leverage."""

import math
from dataclasses import dataclass

import numpy as np

from downslope.arrays import Floats
from downslope.cleaning.columns import take
from downslope.descent.conditioning import back_solve
from downslope.descent.training import Fit
from downslope.features.terms import Design

_PARTIAL_CELLS = 2_000_000  # on a large source, leverage and robust errors are estimated from this much of the sample


@dataclass(frozen=True)
class Inference:
    """Arrays over coefficients hold the intercept first, which is 0 where there is none."""

    freedom: int
    critical: float  # Student's t for a 95% interval
    factor: Floats  # the covariance of the coefficients is factor·factorᵀ
    errors: Floats
    robust_errors: Floats  # HC3
    p_values: Floats
    vif: Floats  # of the slopes
    leverage: Floats  # of the sample's rows; NaN for those left out of the estimate
    cooks: Floats
    adjusted_r2: float
    condition: float


def why_withheld(fit: Fit) -> str | None:
    if fit.penalty:
        return "a penalty biases θ toward zero"
    if fit.course.settings.robust:
        return f"they hold for a squared cost, not for {fit.course.settings.cost}"
    if not fit.converged:
        return "descent stopped short of the minimum"
    if fit.problem.moments.count <= len(fit.problem.terms) + fit.problem.intercept:
        return "there are no more rows than coefficients"
    return None


def infer(fit: Fit) -> Inference | None:
    from scipy.special import stdtr, stdtrit

    if why_withheld(fit) or not fit.basis:
        return None
    problem, moments = fit.problem, fit.problem.moments
    size, rows, first = len(problem.terms), moments.count, int(problem.intercept)
    freedom = rows - size - first
    unmix = back_solve(fit.basis.root, np.eye(size))
    # `lift` takes coefficients on the constant and the whitened terms, which are uncorrelated, to the data's units.
    lift = np.zeros((size + 1, size + 1))
    lift[1:, 1:] = unmix / problem.spread[:-1, None]
    lift[0] = first * np.append(1, -problem.centre()[:-1] @ lift[1:, 1:])
    sigma = math.sqrt(fit.mean_square * rows / freedom)
    errors = _lengths(lift) * (sigma / math.sqrt(rows))
    leverage, cooks, meat = _influence(fit, lift[1:, 1:], sigma)
    sizes = _lengths(lift)
    directions = lift / np.where(sizes > 0, sizes, 1)[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        p_values = 2 * stdtr(freedom, -np.abs(np.append(fit.line.intercept, fit.line.slopes) / errors))
    return Inference(
        freedom=freedom,
        critical=float(stdtrit(freedom, 0.975)),
        factor=lift * (sigma / math.sqrt(rows)),
        errors=errors,
        robust_errors=sizes * np.sqrt(np.abs(np.einsum("ij,ij->i", directions @ meat, directions))) * sigma,
        p_values=p_values,
        vif=np.einsum("ij,ij->i", unmix, unmix),
        leverage=leverage,
        cooks=cooks,
        adjusted_r2=1 - fit.mean_square / problem.spread[-1] ** 2 * (rows - first) / freedom,
        condition=fit.basis.condition,
    )


def _lengths(matrix: Floats) -> Floats:
    """Of each row, without overflow."""
    largest = np.abs(matrix).max(axis=1, keepdims=True)
    lengths: Floats = np.linalg.norm(matrix / np.where(largest > 0, largest, 1), axis=1) * largest[:, 0]
    return lengths


def _influence(fit: Fit, whiten: Floats, sigma: float) -> tuple[Floats, Floats, Floats]:
    """Each row's leverage and Cook's distance, and the HC3 covariance of the whitened coefficients over σ²."""
    problem, sample, moments = fit.problem, fit.problem.sample, fit.problem.moments
    size = len(problem.terms)
    count = sample.rows if problem.scanned.complete else min(sample.rows, max(2_000, _PARTIAL_CELLS // size))
    stride = sample.rows // count
    leverage, cooks, meat = np.full(sample.rows, np.nan), np.full(sample.rows, np.nan), np.zeros((size + 1, size + 1))
    for rows in np.array_split(np.arange(0, sample.rows, stride), 1 + count * size // _PARTIAL_CELLS):
        design = Design(sample.columns, take(sample.values, rows), len(rows))
        matrix, weights = design.matrix(problem.terms).T - problem.centre()[:-1], problem.scan.weights(design.values)
        root = np.sqrt((np.ones(len(rows)) if weights is None else weights) / moments.weight)
        white = np.column_stack([np.full(len(rows), float(problem.intercept)), matrix @ whiten]) * root[:, None]
        at_centre = fit.line.intercept + problem.centre()[:-1] @ fit.line.slopes
        residuals = (problem.scan.target(design.values) - at_centre - matrix @ fit.line.slopes) * root / (sigma or 1)
        leverage[rows] = own = np.einsum("ij,ij->i", white, white)
        # A row alone in its level is fitted exactly, and has no residual to speak of.
        left_out = np.where(own < 1 - 1e-8, residuals / np.maximum(1 - own, 1e-8), 0)
        cooks[rows] = left_out**2 * moments.count * own / (size + problem.intercept)
        white *= left_out[:, None]
        meat += white.T @ white
    return leverage, cooks, meat * (moments.count / np.count_nonzero(~np.isnan(leverage)))

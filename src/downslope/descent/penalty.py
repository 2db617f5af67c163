"""Ridge, lasso and elastic net, and the exact minimum of a squared cost with or without them."""

import contextlib
from dataclasses import dataclass

import numpy as np

from downslope.arrays import Floats
from downslope.config.settings import Settings
from downslope.descent.problem import Problem
from downslope.descent.space import Line
from downslope.features.terms import is_indicator
from downslope.scanning.moments import Moments, merged


@dataclass(frozen=True)
class Penalty:
    """Adds strength × Σ (l1_ratio·|bⱼ| + (1 − l1_ratio)·bⱼ²/2) to half the mean squared error.

    bⱼ is the coefficient per standard deviation of its term; indicators stay as 0 and 1.
    """

    name: str
    strength: float
    l1_ratio: float
    chosen: bool  # by cross-validation


def penalty_units(problem: Problem) -> Floats:
    deviation = problem.moments.deviation[:-1]
    return np.where([is_indicator(term) for term in problem.terms], 1.0, np.where(deviation > 0, deviation, 1.0))


def find_penalty(problem: Problem, settings: Settings) -> Penalty | None:
    if settings.penalty is None:
        ridge = problem.scanned.form.ridge
        return Penalty("ridge", ridge / problem.moments.count, 0.0, True) if ridge else None
    ratio = {"ridge": 0.0, "lasso": 1.0, "elastic-net": settings.l1_ratio}[settings.penalty]
    return Penalty(
        settings.penalty, settings.strength or _cross_validated(problem, ratio), ratio, settings.strength is None
    )


def _cross_validated(problem: Problem, ratio: float) -> float:
    """The strength with the least out-of-fold squared error, from the moments alone."""
    largest = np.abs(problem.products()[:-1, -1] / penalty_units(problem)).max(initial=0) or 1.0
    strengths = largest / ratio * np.logspace(0, -4, 33) if ratio else np.logspace(3, -6, 37)
    if 0 < ratio < 1:  # the squared part has no unit, so it may need far weaker strengths than the other
        strengths = np.geomspace(strengths[0], min(strengths[-1], 1e-5), 41)
    errors = np.zeros(len(strengths))
    for train, test in usable_splits(problem):
        for i, line in enumerate(minima(problem, train, strengths, ratio, tolerance=1e-5)):
            errors[i] += problem.folds[test].squared_error(line.intercept, line.slopes)
    return float(strengths[errors.argmin()])


def usable_splits(problem: Problem) -> list[tuple[Moments, int]]:
    """Each fold that can be tested, with the moments to train on."""
    pairs = [(merged(problem.folds[fold] for fold in train), test) for train, test in problem.scan.splitter.splits]
    return [(train, test) for train, test in pairs if train.count > 1 and problem.folds[test].count]


def minimum(problem: Problem, moments: Moments, penalty: Penalty | None) -> Line:
    """The direct solution: the check on descent, and the fit of each fold."""
    strength, ratio = (penalty.strength, penalty.l1_ratio) if penalty else (0.0, 0.0)
    return minima(
        problem, moments, np.array([strength]), ratio, tolerance=1e-12 if moments is problem.moments else 1e-7
    )[0]


def minima(problem: Problem, moments: Moments, strengths: Floats, ratio: float, tolerance: float) -> list[Line]:
    products, spread, centre = problem.standardised(moments), problem.spread, problem.centre(moments)
    gram, pull, units = products[:-1, :-1], products[:-1, -1], (penalty_units(problem) / spread[:-1])[:, None]
    squares = (1 - ratio) * strengths * units**2
    if ratio and len(pull):
        solved = _proximal(gram, pull, ratio * strengths * units / spread[-1], squares, tolerance)
    elif len(strengths) > 1:  # one decomposition serves the whole ridge path
        values, vectors = np.linalg.eigh(gram / units / units.T)
        solved = (
            vectors @ ((vectors.T @ (pull[:, None] / units)) / (np.maximum(values, 0)[:, None] + strengths)) / units
        )
    else:
        solved = _solve(gram + np.diag(squares[:, 0]), pull)[:, None]
    slopes = solved.T * spread[-1] / spread[:-1]
    return [Line(float(centre[-1] - centre[:-1] @ own), own) for own in slopes]


def _solve(gram: Floats, pull: Floats) -> Floats:
    """A fold may lack a level, or have fewer rows than terms; it then gets the smallest solution."""
    with contextlib.suppress(np.linalg.LinAlgError):
        if np.diag(np.linalg.cholesky(gram)).min(initial=1) > 1e-6:
            return np.linalg.solve(gram, pull)
    return np.linalg.solve(gram + 1e-10 * np.eye(len(gram)), pull)


def soft_threshold(values: Floats, amounts: Floats) -> Floats:
    shrunk: Floats = values - np.clip(values, -amounts, amounts)
    return shrunk


def _proximal(gram: Floats, pull: Floats, absolutes: Floats, squares: Floats, tolerance: float) -> Floats:
    """Accelerated proximal steps on every strength at once, one to a column; then an exact solve on the non-zeros."""
    step = 1 / max(np.linalg.eigvalsh(gram)[-1], 1e-12)
    solved = ahead = np.zeros_like(absolutes)
    streak = np.zeros(absolutes.shape[1])
    for _ in range(2_000 if tolerance > 1e-6 else 50_000):
        moved = soft_threshold(ahead - step * (gram @ ahead - pull[:, None]), step * absolutes) / (1 + step * squares)
        streak = np.where(np.einsum("ij,ij->j", ahead - moved, moved - solved) > 0, 0, streak + 1)
        settled = np.abs(moved - ahead).max() < tolerance * step
        solved, ahead = moved, moved + streak / (streak + 3) * (moved - solved)
        if settled:
            break
    if solved.shape[1] == 1 and len(on := np.flatnonzero(solved)):
        signs = np.sign(solved[on, 0])
        exact = _solve(gram[np.ix_(on, on)] + np.diag(squares[on, 0]), pull[on] - signs * absolutes[on, 0])
        solved[on, 0] = exact if (np.sign(exact) == signs).all() else solved[on, 0]
    return solved

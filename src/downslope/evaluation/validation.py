"""Out-of-fold scores, and the prediction interval that follows from the out-of-fold errors."""

import math
from dataclasses import dataclass

import numpy as np

from downslope.arrays import Floats, Mask
from downslope.cleaning.columns import numbers, take
from downslope.cleaning.hashes import row_hashes
from downslope.descent.conditioning import back_solve
from downslope.descent.objectives import RowStore
from downslope.descent.penalty import minimum, usable_splits
from downslope.descent.space import Line
from downslope.descent.training import Fit
from downslope.descent.whitened import robust_minimum
from downslope.features.bank import smearing
from downslope.features.terms import Design
from downslope.prediction.equation import Equation, Interval

_EMPIRICAL_ROWS = 200  # with fewer, the tails of the errors are too thin to read off


@dataclass(frozen=True)
class Validation:
    """All in the target's own units. A score is None where no fold could be tested."""

    r2: float | None
    mae: float | None
    rmse: float | None
    baseline_mae: float | None  # of guessing the average
    predictions: Floats  # for the sample's rows; NaN for those that no fold tests
    folds: int
    wobble: Floats  # the jackknife standard deviation of θ over the folds, the intercept first


def validate(fit: Fit, equation: Equation) -> Validation:
    problem, scan, sample = fit.problem, fit.problem.scan, fit.problem.sample
    actual, weights = numbers(sample.values, scan.plan.target.name), scan.weights(sample.values)
    folds = scan.splitter.folds(scan.plan, sample.values, row_hashes(scan.plan, sample.values))
    trains = {test: np.isin(folds, train) for train, test in scan.splitter.splits}
    predictions, averages = np.full(sample.rows, np.nan), np.full(sample.rows, np.nan)
    on_rows = fit.course.settings.robust or bool(fit.basis and fit.basis.from_rows and problem.scanned.complete)
    squares, tested, slopes = 0.0, None, []
    for moments, test in usable_splits(problem):
        best = _refit_on_rows(fit, trains[test]) if on_rows else minimum(problem, moments, fit.penalty)
        # A descent that stopped short would stop about as far short on each fold.
        line = (
            best
            if fit.converged
            else Line(
                best.intercept + fit.line.intercept - fit.best.intercept,
                best.slopes + fit.line.slopes - fit.best.slopes,
            )
        )
        slopes.append(np.append(line.intercept, line.slopes))
        squares += problem.folds[test].squared_error(line.intercept, line.slopes)
        tested = problem.folds[test] if tested is None else tested + problem.folds[test]
        rows = folds == test
        held_out = Design(sample.columns, take(sample.values, rows), int(rows.sum()))
        predictions[rows] = equation.in_units(line.intercept + held_out.combine(problem.terms, line.slopes))
        averages[rows] = actual[trains[test]].mean() if trains[test].any() else actual.mean()
    wobble = np.std(slopes, axis=0) * math.sqrt(len(slopes) - 1) if slopes else np.zeros(len(problem.terms) + 1)
    if problem.scanned.predictions is not None and fit.converged and not fit.course.settings.penalty:
        predictions = problem.scanned.predictions
    if tested is None or not (rows := ~np.isnan(predictions + averages)).any():
        return Validation(None, None, None, None, predictions, 0, wobble)

    def mean(values: Floats) -> float:
        return float(np.average(values[rows], weights=None if weights is None else weights[rows]))

    square, variance = mean((predictions - actual) ** 2), mean((actual - mean(actual)) ** 2)
    if not (problem.scanned.complete or scan.log_target):
        square, variance = squares / tested.weight, float(tested.cross[-1, -1] / tested.weight)
    r2 = 1 - square / variance if variance else None
    return Validation(
        r2,
        mean(abs(predictions - actual)),
        math.sqrt(square),
        mean(abs(averages - actual)),
        predictions,
        len(slopes),
        wobble,
    )


def _refit_on_rows(fit: Fit, rows: Mask) -> Line:
    """For a robust cost, and for terms too ill-conditioned for the moments."""
    problem, course = fit.problem, fit.course
    sample, weights = problem.sample, problem.scan.weights(problem.sample.values)
    matrix, target = sample.matrix(problem.terms).T[rows], problem.scan.target(sample.values)[rows]
    weights = np.ones(len(target)) if weights is None else weights[rows] / weights.mean()
    centre = matrix.mean(axis=0) * problem.intercept
    # A term that these rows say nothing about gets a slope of zero.
    known = np.ptp(matrix, axis=0) > 0 if problem.intercept else matrix.any(axis=0)
    size = np.abs(matrix - centre).max(axis=0)[known]
    scaled = np.column_stack([np.ones((len(target), int(problem.intercept))), (matrix - centre)[:, known] / size])
    point = np.linalg.lstsq(scaled * np.sqrt(weights)[:, None], target * np.sqrt(weights), rcond=1e-13)[0]
    if course.settings.robust and len(point):
        point = robust_minimum(RowStore([(scaled, target, weights)]), course.loss, point, course.error_spread)
    slopes = np.zeros(len(centre))
    slopes[known] = point[problem.intercept :] / size
    return Line(float(point[0] - centre @ slopes) if problem.intercept else 0.0, slopes)


def smearing_factor(fit: Fit) -> float | None:
    scan, sample = fit.problem.scan, fit.problem.sample
    if not scan.log_target:
        return None
    residuals = scan.target(sample.values) - sample.combine(fit.problem.terms, fit.line.slopes) - fit.line.intercept
    # A robust fit predicts the middle, which the logarithm leaves be; and an unconverged one has other errors.
    return smearing(residuals, scan.weights(sample.values)) if fit.converged and not fit.course.settings.robust else 1.0


def prediction_interval(fit: Fit, equation: Equation, validation: Validation, classical: bool) -> Interval | None:
    """`classical` says that the textbook standard errors hold."""
    from scipy.special import stdtrit

    problem, tested = fit.problem, ~np.isnan(validation.predictions)
    fitted = validation.predictions[tested]
    fitted = fitted if equation.smearing is None else np.log(fitted / equation.smearing)
    errors = problem.scan.target(problem.sample.values)[tested] - fitted
    if len(errors) >= _EMPIRICAL_ROWS:
        return _empirical(fitted, errors)
    rows = problem.moments.count
    if (
        classical
        and fit.basis
        and not (problem.scan.plan.group or problem.scan.plan.weights or problem.scanned.predictions is not None)
    ):
        freedom = rows - len(problem.terms) - problem.intercept
        widening = 1 + problem.intercept / rows
        half = float(stdtrit(freedom, 0.975)) * math.sqrt(fit.mean_square * rows / freedom * widening)
        leverage = (
            back_solve(fit.basis.root, np.eye(len(problem.terms)))
            / problem.spread[:-1, None]
            / math.sqrt(rows * widening)
        )
        return Interval(low=-half, high=half, centre=problem.centre()[:-1].tolist(), leverage=leverage.tolist())
    if len(errors) < 3:
        return None
    half = float(stdtrit(len(errors) - 1, 0.975)) * math.sqrt(np.mean(errors**2))
    return Interval(low=-half, high=half)


def _empirical(fitted: Floats, errors: Floats) -> Interval:
    """The tails of the errors, in units of their local size, since dear things are mispriced by more."""
    bins = np.array_split(np.argsort(fitted, kind="stable"), min(8, max(1, len(errors) // 150)))
    middles = [float(np.median(fitted[rows])) for rows in bins]
    spreads = [max(float(np.abs(errors[rows]).mean()), 0.05 * float(np.abs(errors).mean()), 1e-300) for rows in bins]
    low, high = np.quantile(errors / np.interp(fitted, middles, spreads), [0.025, 0.975], method="weibull")
    return Interval(low=low, high=high, fitted=middles, spreads=spreads)

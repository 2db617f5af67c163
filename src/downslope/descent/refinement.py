"""Iterative refinement: the last digits of θ, from residuals on the rows in doubled precision (Björck 1967)."""

import math
from dataclasses import dataclass

import numpy as np

from downslope.arrays import Floats
from downslope.cleaning.columns import Values
from downslope.descent.compensated import Doubled, doubled, plus, summed, times
from downslope.descent.conditioning import Factor
from downslope.descent.problem import Problem
from downslope.effects import Effect, Pair, Slope
from downslope.effects.spec import ModelSpec
from downslope.selection.direct import Coefficients

_SMALL_TABLE = 100_000  # cells; so few cost nothing to check
_MOST_STEPS = 12
_PATIENCE = 3  # steps that are taken even if they do not shrink
_TWELFTH_DIGIT = 5e-13
_NEGLIGIBLE = 1e-12  # a standardised coefficient that is smaller has no digits to get right
_COPIES = 16  # doubled arithmetic holds about so many arrays of a batch's size, which should fit in the cache


@dataclass(frozen=True)
class Measured:
    """Coefficients, with their mean squared error as measured on the rows."""

    coefficients: Coefficients
    mean_squared_error: float


def is_worth_refining(problem: Problem, factor: Factor) -> bool:
    """Whether the moments hold too few digits, or the rows are so few that a check is free."""
    return factor.is_ill_conditioned or problem.moments.count * len(problem.terms) <= _SMALL_TABLE


def refine(problem: Problem, factor: Factor, start: Coefficients) -> list[Measured]:
    """The start, and then each step that still changes a coefficient's twelfth digit."""
    unit, centre = problem.unit[:-1], problem.centre[:-1]
    negligible = _NEGLIGIBLE * problem.unit[-1] / np.append(1, unit)
    # θ is carried in doubled precision too, as its rounding would otherwise be magnified by the next step.
    current = doubled(np.append(start.intercept, start.theta))
    steps, last_change = [], math.inf
    while True:
        gradient, error = _exact_gradient(problem, current)
        # A coefficient whose true value is zero only ever gets smaller.
        theta = np.where(np.abs(current.value) > _TWELFTH_DIGIT * negligible, current.value, 0.0)
        steps.append(Measured(Coefficients(float(theta[0]), theta[1:]), error))
        slopes = factor.inverse @ ((gradient[1:] / unit) @ factor.inverse) / unit
        step = np.append(gradient[0] - centre @ slopes if problem.intercept else 0.0, slopes)
        current = plus(current, doubled(-step))
        change = float(np.max(np.abs(step) / (np.abs(current.value) + negligible)))
        stagnant = change > last_change / 2 and len(steps) > _PATIENCE
        if change < _TWELFTH_DIGIT or stagnant or len(steps) > _MOST_STEPS:
            return steps
        last_change = change


def _exact_gradient(problem: Problem, coefficients: Doubled) -> tuple[Floats, float]:
    """Of half the mean squared error, by the intercept and the centred terms; and the mean squared error."""
    spec, terms = problem.data.spec, np.array(problem.terms) + 1
    full, totals, squares = doubled(np.zeros(spec.size + 1)), doubled(np.zeros(spec.size + 1)), 0.0
    full.put(np.append(0, terms), coefficients)
    for values in problem.data.batches(_COPIES * len(spec.effects)):
        sums, more = _batch_sums(spec, full, values)
        totals, squares = plus(totals, sums), squares + more
    centred = plus(totals.at(terms), times(totals.at(0), doubled(-problem.centre[:-1])))
    return np.append(totals.value[0], centred.value) / problem.moments.weight, squares / problem.moments.weight


def _batch_sums(spec: ModelSpec, coefficients: Doubled, values: Values) -> tuple[Doubled, float]:
    """The weighted sums of the errors and of each term times them; and that of their squares."""
    target, weights = spec.scaled_target(values), spec.row_weights(values)
    effects = [(effect, span.start + 1) for effect, span in zip(spec.effects, spec.spans, strict=True)]
    single = {place: _exact_term(effect, values) for effect, place in effects if effect.size == 1}
    single[0] = doubled(np.ones(len(target)))
    terms, places = Doubled(*map(np.array, zip(*single.values(), strict=True))), np.array(list(single))
    tables = [(effect.basis(values), first, effect.size) for effect, first in effects if effect.size > 1]

    errors = plus(summed(times(terms, coefficients.at(places[:, None]))), doubled(-target))
    for basis, first, _ in tables:
        errors = plus(errors, summed(times(doubled(basis.weights), coefficients.at(first + basis.places))))
    weighted = errors if weights is None else times(errors, doubled(weights))

    sums, products = doubled(np.zeros(spec.size + 1)), times(terms, weighted)
    sums.put(places, summed(Doubled(products.value.T, products.error.T)))
    for basis, first, size in tables:  # levels are never ill-conditioned, so ordinary sums serve
        sums.value[first : first + size] = basis.sums(weighted.value, size)
    return sums, float(weighted.value @ errors.value)


def _exact_term(effect: Effect, values: Values) -> Doubled:
    """Powers rounded to doubles would cap a polynomial such as NIST's Filip near eight digits."""
    if isinstance(effect, Pair) and effect.is_dense:
        return times(_exact_term(effect.first, values), _exact_term(effect.second, values))
    if isinstance(effect, Slope) and effect.power > 1:
        term = base = _exact_term(effect.replace(power=1), values)
        for _ in range(effect.power - 1):
            term = times(term, base)
        return term
    return doubled(effect.basis(values).dense(1)[0])

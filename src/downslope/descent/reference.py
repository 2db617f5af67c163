"""The minimum of a squared cost, solved directly. It checks descent, fits the folds and chooses a penalty."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from downslope.arrays import Floats
from downslope.config.settings import ModelSettings
from downslope.descent.lasso import lasso_minimum
from downslope.descent.penalty import Penalty, lasso_weights, penalty_units, ridge_of, standardised_ridge
from downslope.descent.problem import Problem
from downslope.selection.cholesky import Cholesky
from downslope.selection.direct import Coefficients, NormalEquations

_RIDGE_STRENGTHS = np.logspace(3, -6, 37)
_WEAKEST_LASSO = 1e-4  # as a share of the least strength at which every coefficient is zero
_STRENGTHS_PER_DECADE, _MOST_STRENGTHS = 8, 41
_WEAKEST_NET = 1e-5  # the squared part has no unit, so it may need far weaker strengths than the absolute part


def direct_minimum(problem: Problem, penalty: Penalty | None, start: Coefficients | None = None) -> Coefficients:
    """`start` is a nearby solution, which shortens a lasso's search."""
    weights = lasso_weights(problem, penalty)
    if problem.data.spec.is_additive and weights is None:
        return normal_equations(problem, penalty).coefficients
    gram, xty = problem.correlations[:-1, :-1], problem.correlations[:-1, -1]
    if penalty:
        gram = gram + standardised_ridge(problem, penalty).dense()
    if not problem.spread[:-1].all():  # a fold may lack a level
        gram = gram + np.diag(problem.spread[:-1] == 0)
    unit = problem.unit[-1] / problem.unit[:-1]
    if weights is None:
        return problem.through_centre(Cholesky(gram).solve(xty) * unit)
    weights = weights / problem.unit[:-1] / problem.unit[-1]
    return problem.through_centre(lasso_minimum(gram, xty, weights, start.theta / unit if start else None) * unit)


def normal_equations(problem: Problem, penalty: Penalty | None) -> NormalEquations:
    """Of a sum of effects."""
    if penalty is None and problem.moments is problem.data.moments:
        return problem.data.equations
    return NormalEquations(problem.moments, ridge_of(problem, penalty))


def choose_penalty(problem: Problem, settings: ModelSettings) -> Penalty | None:
    """The user's penalty. A strength that is not given is the one with the least out-of-fold squared error."""
    if settings.penalty is None:
        return None
    ratio = {"ridge": 0.0, "lasso": 1.0, "elastic-net": settings.l1_ratio}[settings.penalty]
    if settings.strength is not None:
        return Penalty(settings.penalty, settings.strength, ratio, cross_validated=False)
    data, strengths = problem.data, _strengths(problem, ratio)
    penalty, errors = Penalty(settings.penalty, 0.0, ratio, cross_validated=True), np.zeros(len(strengths))
    for split in data.splits:
        if moments := data.training_moments(split):
            _, test = split
            held_out = data.folds[test].only(problem.terms)
            path = _path(Problem.of(data, problem.terms, moments), penalty, strengths)
            errors += [held_out.squared_error(fit.intercept, fit.theta) for fit in path]
    return replace(penalty, strength=float(strengths[errors.argmin()]))


def _strengths(problem: Problem, l1_ratio: float) -> Floats:
    """Those to try, from the strongest down."""
    if not l1_ratio:
        return _RIDGE_STRENGTHS
    units = penalty_units(problem)
    covariances = problem.correlations[:-1, -1] * problem.unit[:-1] * problem.unit[-1]
    strongest = (np.abs(covariances[units > 0] / units[units > 0]).max(initial=0) or 1.0) / l1_ratio
    # With no intercept, a column far from zero, such as a year, makes the strongest far stronger than the others need.
    weakest = _WEAKEST_LASSO * min(strongest, (problem.moments.deviation[-1] or 1.0) / l1_ratio)
    if l1_ratio < 1:
        weakest = min(weakest, _WEAKEST_NET)
    count = 1 + round(_STRENGTHS_PER_DECADE * float(np.log10(strongest / weakest)))
    return np.geomspace(strongest, weakest, min(count, _MOST_STRENGTHS))


def _path(problem: Problem, penalty: Penalty, strengths: Floats) -> Iterator[Coefficients]:
    """The minimum at each strength in turn."""
    if penalty.l1_ratio or problem.data.spec.is_additive:
        fit = None
        for strength in strengths:
            yield (fit := direct_minimum(problem, replace(penalty, strength=strength), fit))
        return
    # One decomposition serves every strength of a ridge.
    units = penalty_units(problem)
    ratios = problem.unit[:-1] / units
    eigenvalues, vectors = np.linalg.eigh(problem.correlations[:-1, :-1] * ratios * ratios[:, None])
    projections = (problem.correlations[:-1, -1] * ratios * problem.unit[-1]) @ vectors
    for strength in strengths:
        yield problem.through_centre(vectors @ (projections / (np.maximum(eigenvalues, 0) + strength)) / units)

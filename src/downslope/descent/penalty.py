"""`--penalty`: ridge, lasso and the elastic net."""

from dataclasses import dataclass, replace

import numpy as np

from downslope.arrays import Floats
from downslope.descent.problem import Problem
from downslope.selection.direct import Ridge


@dataclass(frozen=True)
class Penalty:
    """Adds strength × Σ (l1_ratio·|bⱼ| + (1 − l1_ratio)·bⱼ²/2) to half the mean squared error.

    bⱼ is the coefficient per standard deviation of its term; indicators stay as 0 and 1.
    In a sum of effects, the sum is over the slopes alone, and comes on top of the effects' own penalties.
    """

    name: str
    strength: float
    l1_ratio: float
    cross_validated: bool  # whether the strength was chosen, not given


def penalty_units(problem: Problem) -> Floats:
    """What turns each θⱼ into bⱼ; 0 for a term that the penalty leaves alone."""
    deviation = problem.data.moments.deviation[list(problem.terms)]
    units = np.where(problem.indicators | (deviation == 0), 1.0, deviation)
    if problem.data.spec.is_additive:
        return np.where([effect.is_dense for effect in problem.effects], units, 0.0)
    return units


def ridge_of(problem: Problem, penalty: Penalty | None) -> Ridge:
    """All that is squared in the penalties, the effects' own included, against the sum of squared errors."""
    own = problem.data.ridge if problem.data.spec.is_additive else Ridge(np.zeros(len(problem.terms)))
    if penalty is None:
        return own
    strength = problem.moments.weight * penalty.strength * (1 - penalty.l1_ratio)
    return replace(own, diagonal=own.diagonal + strength * penalty_units(problem) ** 2)


def standardised_ridge(problem: Problem, penalty: Penalty | None) -> Ridge:
    """The same, against the mean squared error, and by the standardised terms."""
    return ridge_of(problem, penalty).rescaled(problem.unit[:-1] * np.sqrt(problem.moments.weight))


def lasso_weights(problem: Problem, penalty: Penalty | None) -> Floats | None:
    """What multiplies each |θⱼ|, against half the mean squared error; None if nothing does."""
    if penalty is None or not penalty.l1_ratio:
        return None
    return penalty.strength * penalty.l1_ratio * penalty_units(problem)

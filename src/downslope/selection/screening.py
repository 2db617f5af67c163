"""Scores effects that are not in the model yet, by how much of its residuals they would explain.

A term with residual sum s and squared weight c gains s²/((c + k)σ²) − log(1 + c/k) in twice the log likelihood,
under a ridge penalty k. An effect's gain is the sum over its terms, at the best k. Noise gains nothing.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from downslope.arrays import Floats
from downslope.effects import Curve, Effect, NumberLevels, Pair, Words
from downslope.effects.base import Basis
from downslope.effects.kinds import Side
from downslope.selection.penalties import Candidate

LEAST_GAIN = 1.0  # of a column's own effect
TERM_COST = 0.015  # the gain that each term must bring, to be worth the time and the reader's attention
VALUE_COST = 0.25  # higher for a number's own values and fine knots, which seldom matter
PENALTIES = np.array([0.2, 1.0, 5.0, 25.0, 125.0, 625.0])


@dataclass(frozen=True)
class Unexplained:
    """What a fit leaves unexplained."""

    errors: Floats
    weights: Floats
    variance: float  # of an error of unit weight

    def less(self, fitted: Floats) -> "Unexplained":
        """What is left once this is explained too."""
        return replace(self, errors=self.errors - fitted)


@dataclass(frozen=True)
class Screened:
    """A candidate, at the penalty that suits it, with its gain."""

    candidate: Candidate
    gain: float
    least_gain: float  # what chance could give
    theta: Floats  # a first guess
    fitted: Floats  # what that would add to each row

    @property
    def worth(self) -> float:
        """The gain, less what chance could give and what its terms cost."""
        effect = self.candidate.effect
        cost = VALUE_COST if isinstance(effect, NumberLevels | Curve) else TERM_COST
        return self.gain - self.least_gain - cost * effect.size


def gains(scores: Floats, squares: Floats, penalty: Floats | float, novelty: Floats | float) -> Floats:
    """Each term's gain. `scores` are the residual sums over σ."""
    each: Floats = scores**2 / (squares + penalty) - novelty * np.log1p(squares / penalty)
    return each


def side_novelty(side: Side) -> float:
    """A pair of a by b terms adds only (a − 1)(b − 1) degrees of freedom to its columns' own, and pays for those."""
    return 1.0 if side.size == 1 or isinstance(side, Words) else 1 - 1 / side.size


def unit_of(effect: Effect, basis: Basis) -> float:
    """What a penalty must be multiplied by, for it to mean the same whatever the units of the effect's columns."""
    if effect.is_dense:
        return float(basis.weights.var()) or 1.0
    has_slope = isinstance(effect, Pair) and (effect.first.is_dense or effect.second.is_dense)
    return (float(np.mean(basis.weights.sum(axis=0) ** 2)) or 1.0) if has_slope else 1.0


def screen(effect: Effect, basis: Basis, residuals: Unexplained, least_gain: float = LEAST_GAIN) -> Screened:
    """Scores one effect."""
    centred = Basis.single(basis.weights[0] - basis.weights[0].mean()) if effect.is_dense else basis
    sums = centred.sums(residuals.weights * residuals.errors, effect.size)
    squares = Basis(centred.places, centred.weights**2).sums(residuals.weights, effect.size)
    penalties = PENALTIES * unit_of(effect, basis)
    novelty = side_novelty(effect.first) * side_novelty(effect.second) if isinstance(effect, Pair) else 1.0
    totals = gains(sums / math.sqrt(residuals.variance), squares, penalties[:, None], novelty).sum(axis=1)
    penalty = float(penalties[totals.argmax()])
    theta = sums / (squares + penalty)
    fitted = centred.times(theta)
    # Terms that overlap overshoot together, so the step is cut to the best length.
    length = float(theta @ sums) / (float(residuals.weights @ fitted**2 + penalty * theta @ theta) or 1.0)
    return Screened(Candidate(effect, basis, penalty), float(totals.max()), least_gain, length * theta, length * fitted)


def greedy(offered: Sequence[Screened], residuals: Unexplained, most_terms: int, largest_table: int) -> list[Screened]:
    """The candidates that are still worth their terms once the better ones have had their turn.

    Beside `most_terms`, one table of up to `largest_table` terms may be taken, as the equations can eliminate it.
    """
    waiting, taken = sorted((each for each in offered if each.worth > 0), key=lambda each: each.worth), []
    while waiting:
        leader = waiting.pop()
        best = leader.candidate
        too_large = best.effect.size > most_terms
        if too_large and not (best.effect.is_table and best.effect.size <= largest_table):
            continue
        again = screen(best.effect, best.basis, residuals, leader.least_gain)
        if again.worth <= 0:
            continue
        if waiting and again.worth < waiting[-1].worth:  # gains only fall, so only the leader need be scored again
            waiting = sorted([*waiting, again], key=lambda each: each.worth)
            continue
        taken.append(again)
        if too_large:
            largest_table = 0
        else:
            most_terms -= best.effect.size
        residuals = residuals.less(again.fitted)
    return taken

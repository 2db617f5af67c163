"""Scores effects that are not in the model yet, by how much of its residuals they would explain.

A term with residual sum s and squared weight c gains s²/((c + k)σ²) − log(1 + c/k) in twice the log likelihood,
under a ridge penalty k. An effect's gain is the sum over its terms, at the best k. Noise gains nothing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from downslope.arrays import Floats
from downslope.effects import Effect, NumberLevels, Pair, Words
from downslope.effects.base import Basis
from downslope.effects.pair import Side
from downslope.selection.penalties import Candidate

LEAST_GAIN = 1.0  # of a column's own effect
LEAST_PAIR_GAIN = 6.0  # higher, as there are many more pairs that could gain by chance
TERM_COST = 0.015  # the gain that each term must bring, to be worth the time and the reader's attention
_PENALTIES = np.array([1.0, 5.0, 25.0, 125.0, 625.0])
_CHUNK_ROWS = 4_096


@dataclass(frozen=True)
class Residuals:
    """What a fit leaves unexplained."""

    errors: Floats
    weights: Floats
    variance: float  # of an error of unit weight

    def without(self, taken: Sequence["Screened"]) -> "Residuals":
        """Roughly what would be left once these effects were in the fit."""
        left = self
        for each in taken:
            fitted = screen(each.candidate.effect, each.candidate.basis, left).fitted
            left = replace(left, errors=left.errors - fitted)
        return left


@dataclass(frozen=True)
class Screened:
    """A candidate, at the penalty that suits it, with its gain."""

    candidate: Candidate
    gain: float
    theta: Floats  # a first guess
    fitted: Floats  # what that would add to each row

    @property
    def worth(self) -> float:
        """The gain, less what chance could give and what its terms cost."""
        effect = self.candidate.effect
        return self.gain - (LEAST_PAIR_GAIN if isinstance(effect, Pair) else LEAST_GAIN) - TERM_COST * effect.size


def _gains(
    sums: Floats, squares: Floats, penalty: Floats | float, variance: float, novelty: Floats | float = 1.0
) -> Floats:
    gains: Floats = sums**2 / ((squares + penalty) * variance) - novelty * np.log1p(squares / penalty)
    return gains


def _novelty(effect: Effect) -> float:
    """The share of an effect's degrees of freedom that the fit does not have already.

    A pair of a by b terms adds only (a − 1)(b − 1) to its columns' own effects, and pays only for those.
    """
    return _side_novelty(effect.first) * _side_novelty(effect.second) if isinstance(effect, Pair) else 1.0


def _side_novelty(side: Side) -> float:
    return 1.0 if side.size == 1 or isinstance(side, Words) else 1 - 1 / side.size



def unit_of(effect: Effect, basis: Basis) -> float:
    """What a penalty must be multiplied by, for it to mean the same whatever the units of the effect's columns."""
    if effect.is_dense:
        return float(basis.weights.var()) or 1.0
    has_slope = isinstance(effect, Pair) and (effect.first.is_dense or effect.second.is_dense)
    return (float(np.mean(basis.weights.sum(axis=0) ** 2)) or 1.0) if has_slope else 1.0


def screen(effect: Effect, basis: Basis, residuals: Residuals) -> Screened:
    """Scores one effect."""
    candidate_basis = basis
    if effect.is_dense:
        basis = Basis.single(basis.weights[0] - basis.weights[0].mean())
    sums = basis.sums(residuals.weights * residuals.errors, effect.size)
    squares = Basis(basis.places, basis.weights**2).sums(residuals.weights, effect.size)
    penalties = _PENALTIES * unit_of(effect, basis)
    gains = _gains(sums, squares, penalties[:, None], residuals.variance, _novelty(effect)).sum(axis=1)
    penalty = float(penalties[gains.argmax()])
    theta = sums / (squares + penalty)
    fitted = basis.times(theta)
    # Terms that overlap overshoot together, so the step is cut to the best length.
    length = float(theta @ sums) / (float(residuals.weights @ fitted**2 + penalty * theta @ theta) or 1.0)
    return Screened(Candidate(effect, candidate_basis, penalty), float(gains.max()), length * theta, length * fitted)


def pair_of(first: Side, second: Side, first_basis: Basis, second_basis: Basis) -> tuple[Pair, Basis] | None:
    """The product of two sides, less the cells in which no row falls."""
    grid = first.size * second.size
    cells = (first_basis.places[:, None] * second.size + second_basis.places).ravel()
    weights = np.abs(first_basis.weights[:, None] * second_basis.weights).ravel()
    if not len(filled := np.flatnonzero(np.bincount(cells, weights, grid))):
        return None
    pair = Pair(first=first, second=second, cells=tuple(filled.tolist()))
    return pair, pair.product(first_basis, second_basis)


class PairScreen:
    """Scores the product of every two sides at once, by multiplying the matrix of all their terms with itself."""

    def __init__(self, sides: Sequence[tuple[Side, Basis]], weights: Floats) -> None:
        self.sides = list(sides)
        blocks = [basis.dense(side.size, np.float32) / np.sqrt(_mean_square(side, basis)) for side, basis in sides]
        self._terms = np.concatenate(blocks, dtype=np.float32)
        self._starts = np.cumsum([0, *(side.size for side, _ in sides)])[:-1]
        self._squares = _weighted_products(self._terms**2, weights)
        novelty = np.repeat([_side_novelty(side) for side, _ in sides], [side.size for side, _ in sides])
        self._novelty = np.outer(novelty, novelty).astype(np.float32)
        columns = np.array([side.column for side, _ in sides])
        self._of_two_columns = np.triu(columns[:, None] != columns)

    def ranked(self, residuals: Residuals, least_gain: float) -> Iterator[tuple[int, int]]:
        """The places of the two sides of each pair with at least this gain, best first."""
        sums = _weighted_products(self._terms, residuals.weights * residuals.errors / np.sqrt(residuals.variance))
        gains = np.zeros(self._of_two_columns.shape)
        for penalty in _PENALTIES.tolist():
            cells = _gains(sums, self._squares, penalty, 1.0, self._novelty)
            gains = np.maximum(gains, np.add.reduceat(np.add.reduceat(cells, self._starts), self._starts, axis=1))
        gains *= self._of_two_columns
        for place in np.argsort(-gains, axis=None)[: np.count_nonzero(gains > least_gain)].tolist():
            yield divmod(place, len(gains))


def _mean_square(side: Side, basis: Basis) -> float:
    return (float(np.mean(basis.weights**2)) or 1.0) if side.is_dense else 1.0


def _weighted_products(terms: Floats, weights: Floats) -> Floats:
    """terms·diag(weights)·termsᵀ, as two symmetric products, each of which takes half the work of a general one."""
    products = np.zeros((len(terms), len(terms)), np.float32)
    for sign in (1, -1):
        rows = np.flatnonzero(sign * weights > 0)
        for start in range(0, len(rows), _CHUNK_ROWS):
            own = rows[start : start + _CHUNK_ROWS]
            scaled = terms.take(own, axis=1) * np.sqrt(sign * weights[own]).astype(np.float32)
            products += sign * (scaled @ scaled.T)
    return products


def greedy(offered: Sequence[Screened], residuals: Residuals, most_terms: int, may_eliminate: bool) -> list[Screened]:
    """The candidates that are still worth their terms once the better ones have had their turn.

    With `may_eliminate`, one table of any size can be taken beside `most_terms`.
    """
    waiting, taken = sorted((each for each in offered if each.worth > 0), key=lambda each: each.worth), []
    while waiting:
        best = waiting.pop().candidate
        too_large = best.effect.size > most_terms
        if too_large and not (may_eliminate and isinstance(best.effect, NumberLevels)):
            continue
        again = screen(best.effect, best.basis, residuals)
        if again.worth <= 0:
            continue
        if waiting and again.worth < waiting[-1].worth:  # gains only fall, so only the leader need be scored again
            waiting = sorted([*waiting, again], key=lambda each: each.worth)
            continue
        taken.append(again)
        if too_large:
            may_eliminate = False
        else:
            most_terms -= best.effect.size
        residuals = replace(residuals, errors=residuals.errors - again.fitted)
    return taken

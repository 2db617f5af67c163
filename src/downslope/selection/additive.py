"""The search for a sum of effects: fit, screen what is left over, add what helps, and go round again."""

import itertools
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from downslope.arrays import Floats
from downslope.cleaning.columns import Category, numbers
from downslope.effects import Curve, Effect, Levels, Pair, Slope, Words
from downslope.effects.base import Basis
from downslope.effects.pair import Side
from downslope.effects.quantiles import present
from downslope.effects.spec import huber_weights
from downslope.selection import candidates
from downslope.selection.penalties import Candidate, PenalisedFit
from downslope.selection.request import FormRequest
from downslope.selection.rows import TrainingRows
from downslope.selection.screening import LEAST_GAIN, LEAST_PAIR_GAIN, PairScreen, Residuals, Screened, greedy, pair_of, screen, unit_of

HUBER = 1.5  # robust deviations beyond which a row's weight falls
MOST_TERMS = 2_500  # beside the largest table
PAIR_ROUNDS = 3
ROUND_TERMS = 1_000  # added in one round
SHORTLIST = 60
SIDE_TERMS = 800
FINE_KNOTS = 48
FIRST_PENALTY = 3.0
_NO_PENALTY = 1e-8
_MAD_TO_DEVIATION = 1.4826


def robust_deviation(residuals: Floats) -> float:
    """The standard deviation that the residuals' median size implies."""
    return _MAD_TO_DEVIATION * float(np.median(np.abs(residuals)))


@dataclass(frozen=True)
class Found:
    """A fit, and the residual beyond which its rows were given less weight."""

    fit: PenalisedFit
    log_target: bool
    delta: float | None = None


class Search:
    """Finds effects for some rows. What does not depend on the target's scale is worked out once."""

    def __init__(self, rows: TrainingRows, request: FormRequest, most_terms: int = 0) -> None:
        self.rows, self.request, self.most_terms = rows, request, request.most_terms or most_terms or MOST_TERMS
        self.own = {column.name: candidates.effects_of(column, rows, request) for column in rows.schema.features}
        self._share_levels()
        self._bases: dict[int, tuple[Effect, Basis]] = {}
        self._pair_screen: PairScreen | None = None

    def _share_levels(self) -> None:
        """Only the largest table can be eliminated from the equations, so the others share half of the terms."""
        tables = [effect for own in self.own.values() for effect in own if isinstance(effect, Levels)]
        tables.sort(key=lambda table: table.size)
        room, shared = self.most_terms // 2, tables if self.request.most_terms else tables[:-1]
        for place, table in enumerate(shared):
            column, share = self.rows.schema.columns[table.column], max(room // (len(shared) - place), 2)
            if table.size > share and isinstance(column, Category):
                own = self.own[table.column]
                own[own.index(table)] = Levels.commonest(column, share)
            room -= min(table.size, share)

    def basis(self, effect: Effect) -> Basis:
        """The effect's basis on the rows."""
        if id(effect) not in self._bases:
            self._bases[id(effect)] = effect, effect.basis(self.rows.values)
        return self._bases[id(effect)][1]

    @cached_property
    def _first(self) -> list[Candidate]:
        """The lines and levels, and whatever else the user asked for."""
        schema, request, first = self.rows.schema, self.request, []
        for name, own in self.own.items():
            unpenalised = not request.allows("ridge", schema.columns[name])
            for effect in own:
                basis, is_basic = self.basis(effect), candidates.is_basic(effect)
                is_trend = isinstance(effect, Slope) and bool(effect.carry)
                asked = (isinstance(effect, Curve) and name in request.curves) or (is_basic and name in request.logs)
                if is_basic and (unpenalised or is_trend):
                    first.append(Candidate(effect, basis, _NO_PENALTY * unit_of(effect, basis), fixed=True))
                elif is_basic or asked or isinstance(effect, Words):
                    first.append(Candidate(effect, basis, FIRST_PENALTY * unit_of(effect, basis), required=asked))
        for names in request.pairs:
            sides = [
                next(candidates.sides_of(schema.columns[n], self.own[n], self.rows.values, ()), None) for n in names
            ]
            if sides[0] and sides[1] and (made := self._pair(sides[0], sides[1])):
                first.append(Candidate(*made, FIRST_PENALTY * unit_of(*made), required=True))
        return first

    def _pair(self, first: Side, second: Side) -> tuple[Pair, Basis] | None:
        return pair_of(first, second, self.basis(first), self.basis(second))

    def start(self, log_target: bool) -> Found:
        """The fit of the lines and levels alone."""
        return Found(PenalisedFit.of(self._first, self.rows.target(log_target), self.rows.weights).tuned(2), log_target)

    def extended(self, found: Found, pairs: bool, rounds: int = 2) -> Found:
        """The fit with the effects that its residuals call for, and with less weight on the rows that it misses."""
        found, residuals = self._reweighted(found)
        added = [each.candidate for each in self.helpful(found.fit, residuals, pairs)]
        weights = residuals.weights if found.delta or self.rows.weights is not None else None
        fit = PenalisedFit.of([*found.fit.candidates, *added], found.fit.design.target, weights)
        return replace(found, fit=fit.tuned(rounds))

    def _reweighted(self, found: Found) -> tuple[Found, Residuals]:
        fit, rows = found.fit, self.rows
        weights = np.ones(rows.count) if rows.weights is None else rows.weights
        delta = HUBER * robust_deviation(fit.held_out_residuals)
        # Where half of the rows are fitted exactly, as under a heap of zeros, the others are no outliers.
        delta = max(delta, float(np.quantile(np.abs(fit.residuals), 0.8)))
        if not delta or not self.request.allows("ridge", rows.schema.target):
            return found, Residuals(fit.residuals, weights, fit.variance)
        weights = weights * huber_weights(fit.residuals, delta)
        variance = float(weights @ fit.residuals**2) / fit.df_resid
        return replace(found, delta=delta), Residuals(fit.residuals, weights, variance)

    def helpful(self, fit: PenalisedFit, residuals: Residuals, pairs: bool) -> list[Screened]:
        """The effects outside the fit that would gain most."""
        present_ids = {id(effect) for effect in fit.design.effects}
        outside = [effect for own in self.own.values() for effect in own if id(effect) not in present_ids]
        offered = [screen(effect, self.basis(effect), residuals) for effect in outside]
        # A curve overlaps its column's line, so the screen understates it. Curves are small, and the fit can judge.
        curves = [each for each in offered if isinstance(each.candidate.effect, Curve) and each.gain > LEAST_GAIN]
        others = [each for each in offered if not isinstance(each.candidate.effect, Curve)]
        room = self.most_terms - fit.size + (fit.ridge.table.stop - fit.ridge.table.start if fit.ridge.table else 0)
        curves = _within(sorted(curves, key=lambda each: -each.gain), room)
        room -= sum(each.candidate.effect.size for each in curves)
        if pairs:
            others += self._pairs(fit, residuals)
        may_eliminate = not (fit.ridge.table or self.request.most_terms)
        return curves + greedy(others, residuals.without(curves), min(room, ROUND_TERMS), may_eliminate)

    def _pairs(self, fit: PenalisedFit, residuals: Residuals) -> list[Screened]:
        if self._pair_screen is None:
            if not (sides := self._sides(fit)):
                return []
            self._pair_screen = PairScreen(sides, residuals.weights)
        sides, fitted = self._pair_screen.sides, [effect for effect in fit.design.effects if isinstance(effect, Pair)]
        known = {(pair.first, pair.second) for pair in fitted}
        ranked = ((sides[i][0], sides[j][0]) for i, j in self._pair_screen.ranked(residuals, LEAST_PAIR_GAIN))
        per_columns, shortlist = defaultdict[tuple[str, str], int](int), []
        for first, second in ranked:
            if (first, second) not in known and per_columns[first.column, second.column] < 3:
                per_columns[first.column, second.column] += 1
                shortlist.append((first, second))
            if len(shortlist) == SHORTLIST:
                break
        shortlist += [finer for pair in fitted if (finer := self._finer(pair)) and finer not in known]
        made = (self._pair(first, second) for first, second in dict.fromkeys(shortlist))
        return [screen(*each, residuals) for each in made if each]

    def _finer(self, pair: Pair) -> tuple[Side, Side] | None:
        """A map that gained at the finest of the sides' grids may gain at a finer one still."""
        if not all(
            isinstance(side, Curve) and side.size > candidates.SIDE_KNOTS[-2] for side in (pair.first, pair.second)
        ):
            return None
        first, second = (
            Curve.through(name, present(numbers(self.rows.values, name)), FINE_KNOTS) for name in pair.columns
        )
        return (first, second) if first and second else None

    def _sides(self, fit: PenalisedFit) -> list[tuple[Side, Basis]]:
        """Of the columns that matter most, as many as can be screened at once."""
        importance = dict.fromkeys(self.own, 0.0)
        for effect, added in zip(fit.design.effects, fit.contributions(), strict=True):
            importance[effect.columns[0]] += float(added.std())
        columns = [self.rows.schema.columns[name] for name in sorted(importance, key=lambda name: -importance[name])]
        knots = tuple(count for count in candidates.SIDE_KNOTS if count**2 <= self.rows.count)
        sides = itertools.chain.from_iterable(
            candidates.sides_of(column, self.own[column.name], self.rows.values, knots)
            for column in columns
            if self.request.allows("interaction", column)
        )
        kept, size = [], 0
        for side in sides:
            if (size := size + side.size) > SIDE_TERMS:
                break
            kept.append((side, self.basis(side)))
        return kept

    def run(self, found: Found, pair_rounds: int = 0) -> Found:
        """Goes on from a fit of the columns' own effects until no pair helps."""
        for _ in range(pair_rounds or PAIR_ROUNDS):
            before, found = found, self.extended(found, pairs=True)
            if {id(effect) for effect in found.fit.design.effects} <= {
                id(effect) for effect in before.fit.design.effects
            }:
                break
        return found


def _within(ranked: list[Screened], most_terms: int) -> list[Screened]:
    sizes = itertools.accumulate(each.candidate.effect.size for each in ranked)
    return [each for each, size in zip(ranked, sizes, strict=True) if size <= most_terms]

"""Every candidate term on the sample, with its moments per fold, so that trying a form costs no pass over rows."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from downslope.arrays import Floats
from downslope.features.terms import Design, Term, is_indicator, safe_log
from downslope.scanning.folds import FOLDS, FoldIds, Split
from downslope.scanning.moments import Moments, merged

LOG_MARGIN = math.log(3)  # a log model predicts within three times the range of the targets that it saw
_JITTER = 1e-9  # lets a redundant term through a solve


@dataclass(frozen=True)
class Trial:
    """One recipe, carried out on each fold's training rows and, last, on all rows."""

    log_target: bool
    ridge: float
    chosen: tuple[tuple[int, ...], ...]  # places in the bank
    predictions: Floats  # out-of-fold, in the target's units; NaN for rows that no fold tests
    errors: Floats  # absolute, of the tested rows

    @property
    def error(self) -> float:
        return float(self.errors.mean())


class Bank:
    """The rows must be in order of fold."""

    def __init__(
        self,
        design: Design,
        terms: Sequence[Term],
        target: Floats,
        weights: Floats | None,
        folds: FoldIds,
        splits: list[Split],
    ) -> None:
        self.terms, self.target = list(terms), target
        self.weights = np.ones(len(target)) if weights is None else weights / weights.mean()
        self.matrix = np.empty((len(terms) + 2, len(target)))
        for row, term in zip(self.matrix, terms, strict=False):
            row[:] = design.term(term)
            row -= row.mean()
            row /= 1.0 if is_indicator(term) else math.sqrt(row @ row / len(row)) or 1.0
        self.matrix[-2:] = target, safe_log(target)
        bounds = np.searchsorted(folds, np.arange(FOLDS + 1))
        spans = [slice(start, end) for start, end in itertools.pairwise(bounds)]
        parts = [
            Moments.of_rows(self.matrix[:, span], None if weights is None else self.weights[span]) for span in spans
        ]
        usable = [
            (train, test) for train, test in splits if parts[test].count and sum(parts[k].count for k in train) > 1
        ]
        self.tests = [spans[test] for _, test in usable]
        self.trains = [np.isin(folds, train) for train, _ in usable]
        self.fits = [merged(parts[k] for k in train) for train, _ in usable] + [merged(parts)]

    def places(self, terms: Sequence[Term]) -> tuple[int, ...]:
        where = {term: place for place, term in enumerate(self.terms)}
        return tuple(where[term] for term in terms)

    def everywhere(self, terms: Sequence[Term]) -> list[tuple[int, ...]]:
        """The same terms for every fit."""
        return [self.places(terms)] * len(self.fits)

    def _system(self, fit: Moments, chosen: Sequence[int], ridge: float) -> Floats:
        system = fit.cross.take(chosen, 0).take(chosen, 1)
        system[np.diag_indices(len(chosen))] += ridge + _JITTER * fit.count
        return system

    def solve(self, fit: Moments, chosen: Sequence[int], ridge: float, log_target: bool) -> Floats:
        from scipy.linalg import cho_factor, cho_solve

        if not chosen:
            return np.zeros(0)
        factor = cho_factor(self._system(fit, chosen, ridge).T, overwrite_a=True, check_finite=False)
        theta: Floats = cho_solve(factor, fit.cross[chosen, log_target - 2], check_finite=False)
        return theta

    def trial(self, log_target: bool, ridge: float, chosen: Sequence[Sequence[int]]) -> Trial:
        lines = np.zeros((len(self.tests), len(self.terms) + 2))
        for line, fit, places in zip(lines, self.fits, chosen, strict=False):
            line[list(places)] = self.solve(fit, places, ridge, log_target)
        target = self.matrix[log_target - 2]
        predictions = np.full(len(target), np.nan)
        for line, fitted, fit, train, test in zip(
            lines, lines @ self.matrix, self.fits, self.trains, self.tests, strict=False
        ):
            fitted += fit.mean[log_target - 2] - line @ fit.mean
            if log_target:
                seen = target[train]
                fitted = np.clip(fitted, seen.min() - LOG_MARGIN, seen.max() + LOG_MARGIN)
                predictions[test] = np.exp(fitted[test]) * smearing(seen - fitted[train], self.weights[train])
            else:
                predictions[test] = fitted[test]
        errors = np.abs(predictions - self.target) * self.weights
        return Trial(log_target, ridge, tuple(map(tuple, chosen)), predictions, errors[~np.isnan(errors)])

    def _unexplained(self, fit: Moments, chosen: Sequence[int], others: Sequence[int], trial: Trial) -> Floats:
        """The cross-products of `others` and the target, once `chosen` have explained what they can."""
        from scipy.linalg import cholesky, solve_triangular

        rest = [*others, len(self.terms) + trial.log_target]
        left = fit.cross[np.ix_(rest, rest)]
        left[np.diag_indices(len(others))] += trial.ridge + _JITTER * fit.count
        if chosen:
            root = cholesky(self._system(fit, chosen, trial.ridge).T, lower=True, overwrite_a=True, check_finite=False)
            explained = solve_triangular(root, fit.cross[np.ix_(chosen, rest)], lower=True, check_finite=False)
            left -= explained.T @ explained
        return left

    def swapped(self, trial: Trial, twins: Mapping[Term, Term]) -> list[list[int]]:
        """For each fit, the trial's terms with each one replaced where its twin fits clearly better."""
        swaps = dict(zip(self.places(list(twins)), self.places(list(twins.values())), strict=True))
        results = []
        for fit, chosen in zip(self.fits, trial.chosen, strict=True):
            fixed, pool = [place for place in chosen if place not in swaps], [*swaps, *swaps.values()]
            left = self._unexplained(fit, fixed, pool, trial)

            def unexplained(own: list[int], left: Floats = left) -> float:
                return float(left[-1, -1] - left[-1, own] @ np.linalg.solve(left[np.ix_(own, own)], left[own, -1]))

            own = list(range(len(swaps)))
            best = unexplained(own)
            for i in [*range(len(swaps))] * 2:
                other = [*own[:i], i + len(swaps), *own[i + 1 :]]
                if (score := unexplained(other)) < best * (1 - max(3 / fit.count, 5e-4)):
                    own, best = other, score
            results.append(fixed + [pool[i] for i in own])
        return results

    def forward(self, trial: Trial, candidates: Sequence[int], most: int) -> list[list[int]]:
        """For each fit, the candidates in the order that they help, while each helps more than chance would."""
        results = []
        for fit, chosen in zip(self.fits, trial.chosen, strict=True):
            left = self._unexplained(fit, chosen, candidates, trial)
            freedom = max(fit.count - len(chosen), fit.count / 2)
            bar = max((2 * math.log(len(candidates)) + 2) / freedom, 1e-3)
            picks: list[int] = []
            while len(picks) < most:
                fresh = np.diag(left)[:-1]
                gains = np.where(fresh > 1e-5 * fit.count, left[-1, :-1] ** 2 / np.maximum(fresh, 1e-300), 0)
                best = int(gains.argmax())
                if (
                    gains[best] <= bar * left[-1, -1]
                    or left[-1, -1] < 1e-8 * fit.cross[trial.log_target - 2, trial.log_target - 2]
                ):
                    break
                left -= np.outer(left[best], left[best] / left[best, best])
                picks.append(candidates[best])
            results.append(picks)
        return results


def smearing(residuals: Floats, weights: Floats | None) -> float:
    """Duan's factor, which turns the exponential of a predicted logarithm into a predicted mean."""
    return float(np.average(np.exp(np.minimum(residuals, 50)), weights=weights))

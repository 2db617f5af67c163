"""`--form auto`: cross-validation chooses the form, and the plain model wins ties.

Whatever picks among many terms is done again within each fold, so that choosing does not flatter the score.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from downslope.arrays import Floats
from downslope.cleaning.columns import Number, Values, numbers, take
from downslope.cleaning.plan import Plan
from downslope.features.bank import Bank, Trial
from downslope.features.candidates import Allowed, bends_and_products, common_words, skewness
from downslope.features.folds import Splitter, row_hashes
from downslope.features.form import Form, Gain, all_terms, applies, value_factor, without_references
from downslope.features.terms import Design, Factor, Term

_RIDGES = (0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 1000.0)
_EXTRAS = (3, 8, 16, 24)
_MOST_TERMS = 1_200
_MOST_CELLS = 12_000_000
_PARTIAL_ROWS = 25_000


@dataclass(frozen=True)
class Choice:
    form: Form
    predictions: Floats | None = None  # out-of-fold predictions of the whole search, if it used every row
    kept: bool = False  # whether this is the previous form, and not the search's own choice


def fitted_terms(plan: Plan, form: Form) -> list[Term]:
    terms = all_terms(plan, form)
    return [terms[place] for place in without_references(plan, terms)]


def choose_form(
    plan: Plan, asked: Form, values: Values, splitter: Splitter, complete: bool, allowed: Allowed, previous: Form | None
) -> Choice:
    """`complete` says that `values` are all the rows. The `previous` form stays unless another is clearly better."""
    rows, width = len(numbers(values, plan.target.name)), len(fitted_terms(plan, asked))
    if rows < 4 or width > _MOST_TERMS or (not complete and rows < 5 * width):
        return Choice(asked)
    search = _Search(plan, asked, values, splitter, complete, allowed)
    if not (search.base or search.text):
        return Choice(asked)
    form, trial = search.run()
    if trial is None:
        return Choice(asked)
    if previous and not previous.same_as(form) and applies(previous, plan) and (old := search.score(previous)):
        # The old form was picked on much the same rows, so its own score flatters it: report the worse of the two.
        if not search.clearly_better(trial, old):
            form, trial = previous, max(trial, old, key=lambda each: each.error)
    if form.same_as(asked) or len(search.order) < rows or not complete:
        return Choice(form, kept=form is previous)
    predictions = np.empty(rows)
    predictions[search.order] = trial.predictions
    return Choice(form, predictions, form is previous)


class _Search:
    def __init__(
        self, plan: Plan, asked: Form, values: Values, splitter: Splitter, complete: bool, allowed: Allowed
    ) -> None:
        self.plan, self.asked, self.splitter, self.complete, self.allowed = plan, asked, splitter, complete, allowed
        self.base = fitted_terms(plan, asked)
        self.words = common_words(plan, values, allowed)
        while self.words and len(self.base) + sum(map(len, self.words.values())) > _MOST_TERMS:
            self.words.popitem()
        parts = [column for column in plan.features if isinstance(column, Number) and column.part == "embedded"]
        self.embedded = tuple(column.name for column in parts if allowed("words", column.source))
        known = set(self.base)
        self.text = [
            t for t in fitted_terms(plan, asked.but(words=self.words, embedded=self.embedded)) if t not in known
        ]
        hashes = row_hashes(plan, values)
        folds = splitter.folds(plan, values, hashes)
        most = min(_MOST_CELLS // (len(self.base) + len(self.text) + 200), len(folds) if complete else _PARTIAL_ROWS)
        drawn = np.argsort(hashes << np.uint64(32), kind="stable")[:most]
        self.order = drawn[np.argsort(folds[drawn], kind="stable")]
        self.folds, self.values = folds[self.order], take(values, self.order)
        self.distinct = len(np.unique(hashes[drawn]))
        self.design = Design(plan.columns, self.values, len(self.order))
        self.skews = skewness(plan, self.values)

    def bank(self, terms: Sequence[Term]) -> Bank:
        weights = numbers(self.values, self.plan.weights.name) if self.plan.weights else None
        return Bank(
            self.design, terms, numbers(self.values, self.plan.target.name), weights, self.folds, self.splitter.splits
        )

    def score(self, form: Form) -> Trial | None:
        if not (terms := fitted_terms(self.plan, form)):
            return None
        bank = self.bank(terms)
        return bank.trial(form.log_target, form.ridge, [range(len(terms))] * len(bank.fits))

    def better(self, new: Trial, old: Trial, share: float = 0.005, errors: float = 1.0) -> bool:
        """Whether the gain is at least `share`, and at least so many standard errors of the paired differences."""
        gains = old.errors - new.errors
        if len(gains) < 2 or gains.mean() < share * old.error:
            return False
        # One wild miss of the old model would otherwise swell the standard error as much as the gain.
        reach = np.quantile(np.abs(gains), 0.98)
        gains = np.clip(gains, -reach, reach) if reach else gains
        # Copies of a row are one witness; and with few witnesses the bar rises, as Student's t does.
        bar = errors * (1 + 1.5 / max(self.distinct - 2, 1))
        return bool(gains.mean() >= bar * gains.std(ddof=1) / math.sqrt(self.distinct))

    def clearly_better(self, new: Trial, old: Trial) -> bool:
        return self.better(new, old, 0.05, 2) or self.better(new, old, 0.02, 4)

    def run(self) -> tuple[Form, Trial | None]:
        plan, asked = self.plan, self.asked
        twins: dict[Term, Term] = {
            (Factor(column=name),): (value_factor(column, True),)
            for name in sorted(self.skews, key=lambda name: -self.skews[name])[:40]
            if self.skews[name] > 0.5 and self.allowed("log", name) and name not in asked.logs
            if isinstance(column := plan.columns[name], Number)
        }
        may_log = plan.target.low > 0 and self.allowed("log", plan.target.name)
        scales = [True] if asked.log_target else [False, True] if may_log else [False]
        extras = bends_and_products(plan, asked, self.values, self.skews, self._strengths(scales[-1]), self.allowed)
        bank = self.bank([*self.base, *self.text, *twins.values(), *extras * (self.distinct >= 25)])
        if not bank.tests:
            return asked, None
        start = [bank.places(self.base)] * len(bank.fits)
        plain = bank.trial(asked.log_target, 0.0, start)
        if plain.error <= 1e-6 * bank.target.std():
            return asked, plain
        swaps = dict(zip(bank.places(list(twins)), bank.places(list(twins.values())), strict=True))
        first_extra = len(self.base) + len(self.text) + len(twins)
        paths = [
            self._improve(bank, plain if log == asked.log_target else bank.trial(log, 0.0, start), swaps, first_extra)
            for log in scales
        ]
        path = paths[-1] if self.better(paths[-1][-1][1], paths[0][-1][1], 0.01) else paths[0]
        best = path[-1][1]
        # On a part of the rows a penalty helps more than it will on all of them, so there it is no reason to leave.
        rival = plain if self.complete else next((t for step, t in paths[0] if step == "ridge"), plain)
        steps = [("plain", plain), *path[best.log_target == asked.log_target :]]
        gains = tuple(Gain(choice=step, error=trial.error) for step, trial in steps)
        crowded = len(self.base) > 0.7 * self.distinct and best.ridge > 0 and self.complete
        if not (self.clearly_better(best, rival) or crowded):
            return asked.but(gains=gains[:1] + tuple(gain.but(choice="declined") for gain in gains[1:][-1:])), plain
        final = set(best.chosen[-1])
        with_text = bool(final & set(bank.places(self.text)))
        return asked.but(
            log_target=best.log_target,
            logs=asked.logs + tuple(bank.terms[place][0].column for place in swaps.values() if place in final),
            words=self.words if with_text else {},
            embedded=self.embedded if with_text else (),
            extras=asked.extras + tuple(bank.terms[place] for place in sorted(final) if place >= first_extra),
            ridge=best.ridge,
            gains=gains,
        ), best

    def _strengths(self, log_target: bool) -> dict[Factor, float]:
        """Each plain factor's effect per standard deviation, in a lightly penalised fit."""
        if not self.base:
            return {}
        bank = self.bank(self.base)
        everything = bank.fits[-1]
        effects = (
            bank.solve(everything, range(len(self.base)), 0.02 * everything.count, log_target)
            * everything.deviation[:-2]
        )
        return {term[0]: abs(effect) for term, effect in zip(self.base, effects, strict=True) if len(term) == 1}

    def _improve(self, bank: Bank, start: Trial, swaps: dict[int, int], first_extra: int) -> list[tuple[str, Trial]]:
        """The steps that each help, from one scale of the target."""
        log, path = start.log_target, [("log target", start)]

        def offer(step: str, trial: Trial) -> None:
            if self.better(trial, path[-1][1]):
                path.append((step, trial))

        def tuned(chosen: Sequence[Sequence[int]]) -> Trial:
            """Walks up the strengths until two in a row are no better."""
            trials: list[Trial] = []
            for ridge in _RIDGES if self.allowed("ridge", "") else (0.0,):
                trials.append(bank.trial(log, ridge, chosen))
                if len(trials) > 2 and trials[-3].error < min(trials[-2].error, trials[-1].error):
                    break
            return min(trials, key=lambda trial: trial.error)

        if len(self.base) > 1:
            offer("ridge", tuned(start.chosen))
        if swaps:
            offer("logs", bank.trial(log, path[-1][1].ridge, bank.swapped(path[-1][1], swaps)))
        if self.text:
            offer("words", tuned([(*chosen, *bank.places(self.text)) for chosen in path[-1][1].chosen]))
        if candidates := range(first_extra, len(bank.terms)):
            before = best = path[-1][1]
            picks = bank.forward(before, candidates, min(_EXTRAS[-1], self.distinct // 12))
            for count in sorted({min(count, len(picks[-1])) for count in _EXTRAS} - {0}):
                trial = bank.trial(
                    log, before.ridge, [(*own, *new[:count]) for own, new in zip(before.chosen, picks, strict=True)]
                )
                best = trial if self.better(trial, best) else best
            offer("extras", best)
        return path

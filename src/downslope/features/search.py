"""`--form auto`: cross-validation chooses the form, and the plain model wins ties.

Whatever picks among many terms is done again within each fold, so that choosing does not flatter the score.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from downslope.arrays import Floats
from downslope.cleaning.columns import Number, Values, numbers, take
from downslope.cleaning.hashes import row_hashes
from downslope.cleaning.schema import Schema
from downslope.features.bank import Bank, Trial
from downslope.features.candidates import Allowed, bends_and_products, common_words, skewness, wild_columns
from downslope.features.form import Form, Gain, all_terms, applies, value_factor, without_references
from downslope.features.terms import Design, Factor, Term
from downslope.scanning.folds import Splitter

_RIDGES = (0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 1000.0)
_EXTRAS = (3, 8, 16, 24)
_MOST_TERMS = 1_200
_MOST_CELLS = 12_000_000
_PARTIAL_ROWS = 12_000

Path = list[tuple[str, Trial]]  # the steps that each helped, by name


@dataclass(frozen=True)
class Choice:
    form: Form
    predictions: Floats | None = None  # out-of-fold predictions of the whole search, if it used every row
    kept: bool = False  # whether this is the previous form, and not the search's own choice


def fitted_terms(plan: Schema, form: Form) -> list[Term]:
    terms = all_terms(plan, form)
    return [terms[place] for place in without_references(plan, terms)]


def choose_form(
    plan: Schema,
    asked: Form,
    values: Values,
    splitter: Splitter,
    complete: bool,
    allowed: Allowed,
    previous: Form | None,
) -> Choice:
    """`complete` says that `values` are all the rows. The `previous` form stays unless another is clearly better."""
    rows, width = len(numbers(values, plan.target.name)), len(fitted_terms(plan, asked))
    if rows < 4 or width > _MOST_TERMS or (not complete and rows < 5 * width):
        return Choice(asked)
    search = _Search(plan, asked, values, splitter, complete, allowed)
    if not (found := search.run()):
        return Choice(asked)
    form, trial = found
    old = search.score(previous) if previous and not previous.same_as(form) and applies(previous, plan) else None
    if previous and old and not search.clearly_better(trial, old):
        # The old form was picked on much the same rows, so its own score flatters it: report the worse of the two.
        form, trial = previous, max(trial, old, key=lambda each: each.error)
    if form.same_as(asked) or len(search.order) < rows or not complete:
        return Choice(form, kept=form is previous)
    predictions = np.empty(rows)
    predictions[search.order] = trial.predictions
    return Choice(form, predictions, form is previous)


class _Search:
    def __init__(
        self, plan: Schema, asked: Form, values: Values, splitter: Splitter, complete: bool, allowed: Allowed
    ) -> None:
        self.plan, self.asked, self.splitter, self.complete, self.allowed = plan, asked, splitter, complete, allowed
        width = len(fitted_terms(plan, asked))
        self.words = common_words(plan, values, allowed)
        while self.words and width + sum(map(len, self.words.values())) > _MOST_TERMS:
            self.words.popitem()
        parts = [column for column in plan.features if isinstance(column, Number) and column.part == "embedded"]
        self.embedded = tuple(column.name for column in parts if allowed("words", column.source))
        hashes = row_hashes(plan, values)
        folds = splitter.folds(plan, values, hashes)
        most = min(
            _MOST_CELLS // (width + sum(map(len, self.words.values())) + 200), len(folds) if complete else _PARTIAL_ROWS
        )
        drawn = np.argsort(hashes << np.uint64(32), kind="stable")[:most]
        self.order = drawn[np.argsort(folds[drawn], kind="stable")]
        self.folds, self.values = folds[self.order], take(values, self.order)
        self.distinct = len(np.unique(hashes[drawn]))
        self.design = Design(plan.columns, self.values, len(self.order))
        self.target = numbers(self.values, plan.target.name)

    def bank(self, terms: Sequence[Term]) -> Bank:
        weights = numbers(self.values, self.plan.weights.name) if self.plan.weights else None
        return Bank(self.design, terms, self.target, weights, self.folds, self.splitter.splits)

    def score(self, form: Form) -> Trial | None:
        terms = fitted_terms(self.plan, form)
        bank = self.bank(terms)
        return bank.trial(form.log_target, form.ridge, bank.everywhere(terms)) if bank.tests else None

    def better(self, new: Trial, old: Trial, share: float = 0.005, errors: float = 1.0) -> bool:
        """Whether the gain is at least `share`, and at least so many standard errors of the paired differences."""
        gains = old.errors - new.errors
        if len(gains) < 2 or gains.mean() <= share * old.error:
            return False
        # One wild miss of the old model would otherwise swell the standard error as much as the gain.
        reach = np.quantile(np.abs(gains), 0.98)
        gains = np.clip(gains, -reach, reach) if reach else gains
        # Copies of a row are one witness; and with few witnesses the bar rises, as Student's t does.
        bar = errors * (1 + 1.5 / max(self.distinct - 2, 1))
        return bool(gains.mean() >= bar * gains.std(ddof=1) / math.sqrt(self.distinct))

    def clearly_better(self, new: Trial, old: Trial) -> bool:
        return self.better(new, old, 0.05, 2) or self.better(new, old, 0.02, 4)

    def run(self) -> tuple[Form, Trial] | None:
        asked = self.asked
        if not (plain := self.score(asked)) or plain.error <= 1e-6 * self.target.std():
            return None
        form, opening = asked, [("plain", plain)]
        if caps := wild_columns(self.plan, self.values, self.allowed):
            capped = self.score(asked.replace(caps=caps))
            if capped and capped.error < 0.99 * plain.error:
                form, opening = asked.replace(caps=caps), [*opening, ("caps", capped)]
        ends = self._explore(form)
        chosen, path = ends[-1] if self.better(ends[-1][1][-1][1], ends[0][1][-1][1], 0.01) else ends[0]
        best = path[-1][1]
        steps = [*opening, *path[best.log_target == asked.log_target :]]
        gains = tuple(Gain(choice=step, error=trial.error) for step, trial in steps)
        # On a part of the rows a penalty helps more than it will on all of them, so there it is no reason to leave.
        rival = plain if self.complete or form.caps else dict(ends[0][1]).get("ridge", plain)
        crowded = len(best.chosen[-1]) > max(10, 0.4 * self.distinct) and best.ridge > 0 and self.complete
        if self.clearly_better(best, rival) or (crowded and best.error < plain.error):
            return chosen.replace(gains=gains), best
        return asked.replace(gains=gains[:1] + tuple(gain.replace(choice="declined") for gain in gains[1:][-1:])), plain

    def _explore(self, form: Form) -> list[tuple[Form, Path]]:
        """For each scale of the target, the best form on it and the way there."""
        plan = self.plan
        base = fitted_terms(plan, form)
        known = set(base)
        text = [
            term
            for term in fitted_terms(plan, form.replace(words=self.words, embedded=self.embedded))
            if term not in known
        ]
        skews = skewness(plan, self.values)
        twins: dict[Term, Term] = {
            (value_factor(column, False, form),): (value_factor(column, True, form),)
            for name in sorted(skews, key=lambda name: -skews[name])[:40]
            if skews[name] > 0.5 and self.allowed("log", name) and name not in form.logs
            if isinstance(column := plan.columns[name], Number)
        }
        may_log = plan.target.low > 0 and self.allowed("log", plan.target.name)
        scales = [True] if form.log_target else [False, True] if may_log else [False]
        extras = []
        if base and self.distinct >= 15:
            extras = bends_and_products(plan, form, self.values, self._strengths(base, twins, scales), self.allowed)
        bank = self.bank([*base, *text, *twins.values(), *extras])
        ends = []
        for log in scales:
            path = self._improve(bank, bank.trial(log, 0.0, bank.everywhere(base)), twins, text, extras)
            best = path[-1][1]
            final = {bank.terms[place] for place in best.chosen[-1]}
            end = form.replace(
                log_target=log,
                logs=form.logs + tuple(twin[0].column for twin in twins.values() if twin in final),
                extras=form.extras + tuple(term for term in extras if term in final),
                ridge=best.ridge,
            )
            ends.append((end.replace(words=self.words, embedded=self.embedded) if "words" in dict(path) else end, path))
        return ends

    def _strengths(self, base: list[Term], twins: dict[Term, Term], scales: list[bool]) -> dict[Factor, float]:
        """Each factor's effect per standard deviation, in a lightly penalised fit with the logarithms that help."""
        bank = self.bank([*base, *twins.values()])
        fit, trials = bank.fits[-1], []
        for log in scales:
            trial = bank.trial(log, 1.0, bank.everywhere(base))
            trials.append(bank.trial(log, 1.0, bank.swapped(trial, twins)) if twins else trial)
        best = min(trials, key=lambda trial: trial.error)
        places = list(best.chosen[-1])
        effects = np.abs(bank.solve(fit, places, 0.02 * fit.count, best.log_target)) * fit.deviation[places]
        return {
            bank.terms[place][0]: effect
            for place, effect in zip(places, effects, strict=True)
            if len(bank.terms[place]) == 1
        }

    def _improve(self, bank: Bank, start: Trial, twins: dict[Term, Term], text: list[Term], extras: list[Term]) -> Path:
        log, path = start.log_target, [("log target", start)]

        def offer(step: str, trial: Trial, share: float = 0.005, errors: float = 1.0) -> None:
            if self.better(trial, path[-1][1], share, errors):
                path.append((step, trial))

        def tuned(chosen: Sequence[Sequence[int]]) -> Trial:
            """Walks up the strengths until two in a row are no better."""
            trials: list[Trial] = []
            for ridge in _RIDGES if self.allowed("ridge", "") else (0.0,):
                trials.append(bank.trial(log, ridge, chosen))
                if len(trials) > 2 and trials[-3].error < min(trials[-2].error, trials[-1].error):
                    break
            return min(trials, key=lambda trial: trial.error)

        if len(start.chosen[-1]) > 1:
            offer("ridge", tuned(start.chosen))
        if twins:  # a logarithm replaces a term and adds none, so any gain will do
            offer("logs", bank.trial(log, path[-1][1].ridge, bank.swapped(path[-1][1], twins)), 1e-6, 0)
        if text:
            offer("words", tuned([(*chosen, *bank.places(text)) for chosen in path[-1][1].chosen]))
        if extras:
            before = best = path[-1][1]
            picks = bank.forward(before, bank.places(extras), min(_EXTRAS[-1], self.distinct // 12))
            for count in sorted({min(count, len(picks[-1])) for count in _EXTRAS} - {0}):
                trial = bank.trial(
                    log, before.ridge, [(*own, *new[:count]) for own, new in zip(before.chosen, picks, strict=True)]
                )
                best = trial if self.better(trial, best, 0.01) else best
            offer("extras", best)
        return path

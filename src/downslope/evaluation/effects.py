"""What each column goes with: the change in the prediction as it moves and the other columns stay as they are."""

import math
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from downslope.arrays import Floats
from downslope.cleaning.columns import Category, Number, numbers, take
from downslope.cleaning.values.dates import as_date
from downslope.cleaning.values.levels import Labels
from downslope.descent.training import Fit
from downslope.evaluation.inference import Inference
from downslope.features.form import round_within
from downslope.features.terms import Design, is_level, is_straight
from downslope.wording import short

STRONGEST = 12
_ROWS = 500
_LEVELS = 4


@dataclass(frozen=True)
class Change:
    """On the model's own scale, with a 95% interval where there are standard errors."""

    words: str  # "each 10,000 km more", "Diesel rather than Petrol"
    size: float
    margin: float | None


@dataclass(frozen=True)
class Effect:
    column: str
    strength: float  # the standard deviation of the column's part of the prediction
    sentence: Change
    bars: tuple[Change, ...]  # for a number, from the lower quartile to the upper; for a category, its main levels
    curve: tuple[Floats, Floats] | None  # for a number that does not enter as a straight line


def column_strengths(fit: Fit) -> dict[str, float]:
    """Strongest first."""
    problem, places = fit.problem, dict[str, list[int]]()
    for place, term in enumerate(problem.terms):
        for factor in term:
            places.setdefault(factor.column, []).append(place)
    cross, slopes = problem.moments.cross, fit.line.slopes
    strengths = {
        name: math.sqrt(abs(slopes[own] @ cross[np.ix_(own, own)] @ slopes[own]) / problem.moments.weight)
        for name, own in places.items()
    }
    return dict(sorted(strengths.items(), key=lambda pair: -pair[1]))


def find_effects(fit: Fit, inference: Inference | None) -> list[Effect]:
    effects = []
    for name, strength in list(column_strengths(fit).items())[:STRONGEST]:
        probe, column = _Probe(fit, inference, name), fit.problem.scan.plan.columns[name]
        found = (
            _of_number(probe, column, strength) if isinstance(column, Number) else _of_category(probe, column, strength)
        )
        effects += [found] if found and strength and name not in fit.redundant else []
    return effects


class _Probe:
    """Sets one column to a value on some of the rows, and averages the terms that it enters."""

    def __init__(self, fit: Fit, inference: Inference | None, name: str) -> None:
        self.fit, self.inference, self.name = fit, inference, name
        self.places = [place for place, term in enumerate(fit.problem.terms) if any(f.column == name for f in term)]
        self.terms = [fit.problem.terms[place] for place in self.places]
        sample = fit.problem.sample
        rows = np.unique(
            np.linspace(0, sample.rows - 1, _ROWS if any(len(term) > 1 for term in self.terms) else 1).astype(int)
        )
        self.rows = len(rows)
        self.values = take({f.column: sample.values[f.column] for term in self.terms for f in term}, rows)

    def at(self, value: float | str) -> Floats:
        text = pa.array([str(value)])
        cells = (
            Labels(text, text, np.zeros(self.rows, np.int64)) if isinstance(value, str) else np.full(self.rows, value)
        )
        means: Floats = (
            Design(self.fit.problem.sample.columns, self.values | {self.name: cells}, self.rows)
            .matrix(self.terms)
            .mean(axis=1)
        )
        return means

    def change(self, words: str, difference: Floats) -> Change:
        size, inference = float(difference @ self.fit.line.slopes[self.places]), self.inference
        if not inference:
            return Change(words, size, None)
        error = float(np.linalg.norm(difference @ inference.factor[1:][self.places]))
        return Change(words, size, inference.critical * error)


def _of_number(probe: _Probe, column: Number, strength: float) -> Effect | None:
    cells = numbers(probe.fit.problem.sample.values, column.name)
    present = np.sort(cells[~np.isnan(cells)])
    valued = [term for term in probe.terms if any(f.column == column.name and f.kind == "value" for f in term)]
    if not (valued and len(present) and present[0] < present[-1]):
        return None
    spans = (
        [round_within(present[int(share * (len(present) - 1))], present) for share in (tail, 1 - tail)]
        for tail in (0.25, 0.05, 0)
    )
    low, high = next((span for span in spans if span[0] < span[1]), present[[0, -1]].tolist())
    show, unit = (as_date, "") if column.date_order else (short, f" {column.unit}" if column.unit else "")
    bar = sentence = probe.change(f"{show(high)}{unit} rather than {show(low)}", probe.at(high) - probe.at(low))
    if all(is_straight(tuple(factor.replace(cap=None) for factor in term)) for term in valued):
        step = 1.0 if column.date_order else 10.0 ** math.floor(math.log10(high - low))
        words = "each year later" if column.date_order else f"each {short(step)}{unit} more"
        return Effect(column.name, strength, probe.change(words, probe.at(low + step) - probe.at(low)), (bar,), None)
    if len(valued) == 1 and valued[0][0].log == 0 and valued[0][0].at is None:
        sentence = probe.change("each 10% more", probe.at(1.1 * low) - probe.at(low))
    tail = len(present) // 100 if present[len(present) // 100] < present[-1 - len(present) // 100] else 0
    grid = np.linspace(present[tail], present[-1 - tail], 41)
    middle = probe.at(float(present[len(present) // 2]))
    curve = np.array([probe.change("", probe.at(float(value)) - middle).size for value in grid])
    return Effect(column.name, strength, sentence, (bar,), (grid, curve))


def _of_category(probe: _Probe, column: Category, strength: float) -> Effect | None:
    reference = next((level for level in column.levels if level.key == column.reference), None)
    worded = any(term[0].kind == "word" for term in probe.terms)
    fitted = {term[0].text for term in probe.terms if is_level(term)}
    common = sorted(
        (level for level in column.levels if level is not reference and (worded or level.key in fitted)),
        key=lambda level: -level.rows,
    )[:12]
    if reference is None or not common:
        return None
    base = probe.at(reference.key)
    changes = [
        probe.change(f"{level.label} rather than {reference.label}", probe.at(level.key) - base) for level in common
    ]
    weighty = [
        change
        for change, level in sorted(
            zip(changes, common, strict=True), key=lambda pair: -(pair[0].size ** 2) * pair[1].rows
        )
    ]
    return Effect(
        column.name, strength, weighty[0], tuple(sorted(weighty[:_LEVELS], key=lambda change: -change.size)), None
    )

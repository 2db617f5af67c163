"""What the search may add to the plain model: logarithms, words, bends and products."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Mapping

import numpy as np

from downslope.arrays import Floats
from downslope.cleaning.columns import Category, Number, Values, labels, numbers
from downslope.cleaning.pooling import MANY_LEVELS
from downslope.cleaning.schema import Schema
from downslope.cleaning.values.levels import spaced_words
from downslope.features.form import Form, hinges, round_within
from downslope.features.terms import Factor, Term

Allowed = Callable[[str, str], bool]  # whether a kind of choice may touch a column
WORDS = 100
_BENT_COLUMNS = 24
_PAIRED_FACTORS = 12


def skewness(plan: Schema, values: Values) -> dict[str, float]:
    """Of each numeric feature that has a logarithm, and more than a few values."""
    found = {}
    for column in plan.features:
        if isinstance(column, Number) and column.varies and column.low >= 0 and not column.date_order:
            present = (cells := numbers(values, column.name))[~np.isnan(cells)][:: 1 + len(cells) // 10_000]
            if column.part != "embedded" and len(np.unique(present)) > 8:
                scaled = (present - present.mean()) / present.std()
                found[column.name] = float(np.mean(scaled * scaled * scaled))
    return found


def common_words(plan: Schema, values: Values, allowed: Allowed) -> dict[str, tuple[str, ...]]:
    found = {}
    for column in plan.features:
        if isinstance(column, Category) and len(column.levels) + column.other_levels > MANY_LEVELS:
            text = labels(values, column.name)
            rows = np.bincount(text.places, minlength=len(text.keys))
            seen = np.argsort(-rows, kind="stable")[: min(10_000, np.count_nonzero(rows))]
            counts, texts = Counter[str](), Counter[str]()
            for key, count in zip(spaced_words(text.keys.take(seen)).to_pylist(), rows[seen].tolist(), strict=True):
                for word in set(key.split(" ")[:200]) - {""}:
                    counts[word] += count
                    texts[word] += 1
            # A word of only one text says no more than that text's own level.
            shared = [
                w for w in counts if texts[w] > 1 and 3 <= counts[w] < len(text.places) and any(map(str.isalnum, w))
            ]
            if shared and allowed("words", column.name):
                found[column.name] = tuple(sorted(sorted(shared, key=lambda word: (-counts[word], word))[:WORDS]))
    return found


def fences(cells: Floats) -> tuple[float, float]:
    """Beyond these a value is wild: further from the bulk than the bulk is wide, on a log scale too."""
    ordered = np.sort(cells[~np.isnan(cells)])
    trim = max(1, len(ordered) // 100)
    if len(ordered) < 20 or (low := ordered[trim]) == (high := ordered[-1 - trim]):
        return -math.inf, math.inf
    reach = high - low
    if low >= 0:  # a long tail of large values is usual in such a column
        base = ordered[trim:][ordered[trim:] > 0]
        ratio = min(high / base[len(base) // 10], 1e3)
        return float(low - reach), float(max(high + reach, high * ratio))
    return float(low - reach), float(high + reach)


def wild_columns(plan: Schema, values: Values, allowed: Allowed) -> dict[str, tuple[float, float]]:
    """Columns with a few values far from the rest, such as a year typed as 150000, and the range of the rest."""
    caps = {}
    for column in plan.telling:
        if isinstance(column, Number) and column.varies and allowed("cap", column.name):
            cells = numbers(values, column.name)
            low, high = fences(cells)
            if ((cells < low) | (cells > high)).any():
                tame = cells[(cells >= low) & (cells <= high)]
                caps[column.name] = float(tame.min()), float(tame.max())
    return caps


def bends_and_products(
    plan: Schema, form: Form, values: Values, strength: Mapping[Factor, float], allowed: Allowed
) -> list[Term]:
    """Among the factors with the strongest effects, each on the scale on which it is given."""
    rows = len(numbers(values, plan.target.name))
    bends: list[Term] = []
    sides: list[Factor] = []
    bent = 0
    for factor in sorted(strength, key=lambda factor: -strength[factor]):
        name, column = factor.column, plan.columns[factor.column]
        if isinstance(column, Number) and factor.kind == "value":
            cells = numbers(values, name)
            present = np.sort(np.clip(cells[~np.isnan(cells)], *factor.cap or (-np.inf, np.inf)))
            if not len(present):
                continue
            if allowed("curve", name) and (bent := bent + 1) <= _BENT_COLUMNS:
                bends += hinges(factor, present, 2 if rows < 200 else 4 if rows < 1000 else 7)
            middle = round_within(present[len(present) // 2], present)
            factor = factor.replace(at=middle or None)
        elif factor.kind != "level" or sum(side.column == name for side in sides) >= 2:
            continue
        if allowed("interaction", name) and len(sides) < _PAIRED_FACTORS:
            sides.append(factor)
    products = [(a, b) for a, b in itertools.combinations(sides, 2) if a.column != b.column]
    return [term for term in bends + products if term not in form.extras]

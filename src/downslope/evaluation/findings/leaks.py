"""Columns that give the target away: a copy, a formula, a curve or a band. A high correlation proves none of these."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from downslope.arrays import Floats
from downslope.cleaning.columns import Category, Number, Values, labels, numbers, take
from downslope.config.remedy import Remedy
from downslope.evaluation.findings.context import FindingContext
from downslope.evaluation.findings.finding import Finding
from downslope.evaluation.findings.formulas import FEWEST_ROWS, Formula, find_formula
from downslope.wording import listed, percent

_MOST_ROWS, _MOST_CELLS = 4_000, 500_000
_MOST_LEAKS = 3
_MANY_VALUES = 10  # a target with no more may equal a column by chance
_COPIED_SHARE = 0.5
_FEWEST_ORDERED = 30  # distinct targets, for their order to prove anything
_OUT_OF_ORDER = 0.02  # of the steps from each target to the next
_MOST_BANDS, _FEWEST_BAND_VALUES = 20, 10
_BORDER_VALUES = 5  # on each side
_TOUCHING = 2.5  # times the spacing of the values within a band: the most that those at a border may have
_DERIVED = re.compile(
    r"(?<![a-z])(?:per|ratio|pct|percent|share|profit|margin|markup|diff|tax|vat|fee|commission)(?![a-z])"
)


@dataclass(frozen=True)
class _Leak:
    seen: str
    columns: tuple[str, ...]  # those to leave out


def leak_findings(context: FindingContext) -> Iterator[Finding]:
    """One `leak`, whose advice covers every column that gives the target away and keeps the real inputs."""
    features = len(context.schema.informative)
    if features < 2 or context.sample.rows < FEWEST_ROWS:  # a learner's y = 2x + 1 is no leak
        return
    stride = 1 + context.sample.rows // min(_MOST_ROWS, _MOST_CELLS // features + FEWEST_ROWS)
    values = take(context.sample.values, np.arange(0, context.sample.rows, stride))
    inputs, leaks = context.inputs, list[_Leak]()
    while len(leaks) < _MOST_LEAKS and (leak := _find_leak(inputs, values, context.target, features)):
        leaks.append(leak)
        # A column that the model had no need of may give the answer as well, once the first is left out.
        left_out = {name for each in leaks for name in each.columns}
        inputs = [column for column in context.schema.informative if column.name not in left_out]
    if leaks:
        names = tuple(dict.fromkeys(context.schema.columns[name].source for leak in leaks for name in leak.columns))
        seen = (
            f"{'; '.join(leak.seen for leak in leaks)}, so the model is given the answer and its scores cannot be "
            f"trusted. Unless {'that is' if len(names) == 1 else 'those are'} known before the target is, add "
        )
        yield Finding("leak", (seen, Remedy("exclude", names), "."))


def _find_leak(inputs: list[Number | Category], values: Values, name: str, features: int) -> _Leak | None:
    target = numbers(values, name)
    amounts = {each.name: numbers(values, each.name) for each in inputs if isinstance(each, Number) and each.varies}
    if leak := _copy(amounts, target, name):
        return leak
    formula = find_formula(amounts, target)
    if formula and not _is_made_up(formula, features):
        return _Leak(f"{name} {_in_words(formula)}", _derived(formula, name))
    if formula:
        return None
    order = np.argsort(target, kind="stable")
    for column in inputs:
        if isinstance(column, Number) and column.is_date:  # a running total rises with its date
            continue
        cells = amounts.get(column.name) if isinstance(column, Number) else _codes(column, values)
        if cells is None:
            continue
        if isinstance(column, Number) and features > 2 and _is_curve(cells[order], target[order]):
            return _Leak(f"{name} follows exactly from {column.name}", (column.name,))
        if _is_band(cells[order], target[order]):
            return _Leak(f"{column.name} only says in which range {name} lies", (column.name,))
    return None


def _codes(column: Category, values: Values) -> Floats:
    return column.codes(labels(values, column.name)).astype(float)


def _copy(amounts: Mapping[str, Floats], target: Floats, name: str) -> _Leak | None:
    distinct, rows = np.unique(target, return_counts=True)
    if len(distinct) <= _MANY_VALUES:
        return None
    telling = target != distinct[rows.argmax()]  # two columns that are mostly zero agree by chance
    for column, cells in amounts.items():
        if np.count_nonzero((cells == target) & telling) > _COPIED_SHARE * np.count_nonzero(telling):
            return _Leak(f"{column} equals {name} in {percent(float(np.mean(cells == target)))} of the rows", (column,))
    return None


def _is_made_up(formula: Formula, features: int) -> bool:
    """An exercise's target often follows an exact formula in all, or nearly all, of its columns."""
    parts = len(formula.coefficients)
    return not formula.rounded and features - parts < (1 if formula.is_arithmetic else max(2, parts))


def _in_words(formula: Formula) -> str:
    names = list(formula.coefficients)
    if not formula.is_arithmetic:
        return f"follows exactly from {listed(names)}"
    if min(formula.coefficients.values()) < 0:
        return f"is an exact {'ratio' if formula.log_target else 'difference'} of {listed(names)}"
    return f"is an exact {'product' if formula.log_target else 'sum'} of {listed(names)}"


def _derived(formula: Formula, target: str) -> tuple[str, ...]:
    """The parts that were worked out from the target: by their rounding, else by their names, else all of them."""
    if formula.rounded:
        return (formula.rounded,)
    words = {name: re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower() for name in formula.coefficients}
    named = [name for name in words if _DERIVED.search(words[name])]
    named = named or [name for name in words if len(target) > 2 and target.lower() in name.lower()]
    return tuple(named or words)


def _is_curve(cells: Floats, ordered: Floats) -> bool:
    """Whether the cells, in the order of the target, only rise or only fall."""
    known = ~np.isnan(cells)
    steps = np.diff(cells[known])[np.diff(ordered[known]) > 0]
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    if rises + falls < max(_FEWEST_ORDERED, len(steps) / 2) or min(rises, falls) > _OUT_OF_ORDER * len(steps):
        return False
    # A row's number or year rises in even steps, and anything that grows steadily rises with it.
    return len(np.unique(np.round(np.abs(steps) / np.abs(steps).max(), 6))) > _MANY_VALUES


def _is_band(cells: Floats, ordered: Floats) -> bool:
    """Whether each value holds one stretch of the ordered targets, and the stretches touch, as no real groups do."""
    known = ~np.isnan(cells)
    cells, ordered = cells[known], ordered[known]
    starts = np.flatnonzero(np.diff(cells)) + 1
    if not 0 < len(starts) < _MOST_BANDS or len(np.unique(cells)) != len(starts) + 1:
        return False
    bands = [np.unique(band) for band in np.split(ordered, starts)]
    borders = [(lower, upper) for lower, upper in pairwise(bands) if min(len(lower), len(upper)) >= _FEWEST_BAND_VALUES]
    return bool(borders) and all(_touch(lower, upper) for lower, upper in borders)


def _touch(lower: Floats, upper: Floats) -> bool:
    """Groups that merely do not overlap thin out toward their border, where bands are as dense as within."""
    within = max(np.diff(np.quantile(band, [0.25, 0.75]))[0] / (len(band) / 2) for band in (lower, upper))
    across = (upper[_BORDER_VALUES - 1] - lower[-_BORDER_VALUES]) / (2 * _BORDER_VALUES - 1)
    return bool(across < _TOUCHING * within)

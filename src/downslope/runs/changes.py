"""What differs between two runs, judged by effect size: on enough rows every test is significant."""

import heapq
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import MAXYEAR, MINYEAR, date, timedelta
from typing import TYPE_CHECKING

from downslope.config.settings import differing
from downslope.runs.result import FitSummary, LevelSummary, NumberSummary, RunResult
from downslope.wording import INTERCEPT, figure, percent, short

if TYPE_CHECKING:
    from downslope.arrays import Floats

# The least change that is news, however many rows show it.
_LEAST_SHIFT = 0.25  # of a mean, in standard deviations
_LEAST_SHARE = 0.1  # of a level's or the gaps' share of the rows
_LEAST_SPREAD_RATIO = 1.5
_LEAST_MOVE = 0.01  # of a slope, as a share of itself
_ROUNDING = 1e-9

STANDARD_ERRORS = 3  # a difference beyond this many is not chance
_THETA_STANDARD_ERRORS = 2
_SHARE_DEVIATION = 0.5  # the most that a yes-or-no column's standard deviation can be
_SUMMARISED_LEVELS = 50  # a rarer level holds under 2% of the rows
_DAYS_IN_A_YEAR = 365.2425


@dataclass(frozen=True)
class Move:
    """A coefficient that moved beyond its uncertainty."""

    term: str
    before: float
    after: float
    standard_errors: float  # the size of the move


@dataclass(frozen=True)
class Changes:
    """How a run differs from an earlier one."""

    earlier: RunResult
    same_data: bool
    other_settings: list[str]
    same_scale: bool  # whether the two θ can be compared at all
    moved: list[Move]  # largest first
    drifted: list[str]  # a clause for each change in an input
    added: list[str]  # terms
    removed: list[str]


def summarise_numbers(sample: "Floats", mean: float, gaps: float, is_date: bool = False) -> NumberSummary:
    """A column's summary, from the whole source's mean and share of gaps, and a sample that is not all NaN.

    Dates are years with their fraction, such as 2024.5.
    """
    import numpy as np

    low, high = np.nanquantile(sample, [0.1, 0.9])
    return NumberSummary(mean=mean, deviation=float(np.nanstd(sample)), span=float(high - low), gaps=gaps, date=is_date)


def summarise_levels(level_rows: Mapping[str, int], rows: int) -> LevelSummary:
    """A category's summary, from the rows that each of the model's levels holds."""
    commonest = heapq.nlargest(_SUMMARISED_LEVELS, level_rows, key=level_rows.__getitem__)
    return LevelSummary(shares={label: level_rows[label] / rows for label in sorted(commonest)})


def same_name(one: str, other: str) -> bool:
    """Whether two column names are the same, but for letter case and spacing."""
    return one.casefold().split() == other.casefold().split()


def sampling_error(rows: int, other_rows: int) -> float:
    """The standard error of a difference between two samples' means, in standard deviations."""
    return math.sqrt(1 / rows + 1 / other_rows)


def compare(earlier: RunResult, now: RunResult) -> Changes:
    """What changed from one run to another."""
    same_scale = same_name(earlier.target, now.target) and _meaning_of_theta(earlier) == _meaning_of_theta(now)
    return Changes(
        earlier=earlier,
        same_data=earlier.data_hash == now.data_hash,
        other_settings=differing(earlier.settings, now.settings),
        same_scale=same_scale,
        moved=sorted(_moves(earlier, now), key=lambda move: -move.standard_errors) if same_scale else [],
        drifted=list(_drifted_inputs(earlier, now)),
        added=[term for term in now.theta if term not in earlier.theta],
        removed=[term for term in earlier.theta if term not in now.theta],
    )


def _meaning_of_theta(result: RunResult) -> tuple[str | None, bool]:
    """The target's scale, and whether it is a sum of effects. Elsewhere, 0.1 included, a level has a reference."""
    return result.target_transform, result.form == "auto" and not result.version.startswith("0.1.")


def _moves(earlier: FitSummary, now: FitSummary) -> Iterator[Move]:
    before, after = dict(earlier.theta), dict(now.theta)
    if before.keys() == after.keys():  # among other terms, the intercept means something else
        before[INTERCEPT], after[INTERCEPT] = earlier.intercept or 0.0, now.intercept or 0.0
    for term in sorted(before.keys() & after.keys()):
        change = abs(after[term] - before[term])
        noise = math.hypot(earlier.uncertainty.get(term) or 0, now.uncertainty.get(term) or 0)
        negligible = _ROUNDING if term == INTERCEPT else _LEAST_MOVE
        if change > max(_THETA_STANDARD_ERRORS * noise, negligible * abs(before[term]), _ROUNDING * abs(after[term])):
            yield Move(term, before[term], after[term], change / noise if noise else math.inf)


def _drifted_inputs(earlier: FitSummary, now: FitSummary) -> Iterator[str]:
    chance = STANDARD_ERRORS * sampling_error(earlier.rows.used, now.rows.used)
    for name, new in now.inputs.items():
        old = earlier.inputs.get(name)
        if isinstance(old, LevelSummary) and isinstance(new, LevelSummary):
            yield from (f"{name}: {clause}" for clause in _level_drift(old, new, chance))
        elif isinstance(old, NumberSummary) and isinstance(new, NumberSummary) and old.date == new.date:
            yield from (f"{name}: {clause}" for clause in _number_drift(old, new, chance))


def _level_drift(old: LevelSummary, new: LevelSummary, chance: float) -> Iterator[str]:
    """`chance` is the largest difference of means that sampling explains, in standard deviations."""
    labels = sorted(old.shares.keys() | new.shares.keys())
    label = max(labels, key=lambda label: abs(new.shares.get(label, 0) - old.shares.get(label, 0)), default="")
    before, after = old.shares.get(label, 0), new.shares.get(label, 0)
    if abs(after - before) > max(_LEAST_SHARE, _SHARE_DEVIATION * chance):
        yield f"{label} went from {percent(before)} to {percent(after)} of the rows"


def _number_drift(old: NumberSummary, new: NumberSummary, chance: float) -> Iterator[str]:
    shift = abs(new.mean - old.mean) / (old.deviation or new.deviation or 1)
    shifted = shift > max(_LEAST_SHIFT, chance)
    spread_ratio = new.span / old.span if old.span and new.span else 1.0
    if new.date:
        if shifted and new.mean < old.mean:  # time moves on by itself; only going back is news
            yield f"the average went back from {_as_date(old.mean)} to {_as_date(new.mean)}"
    elif shifted:
        yield f"the mean went from {short(old.mean)} to {short(new.mean)}, by {figure(shift, 2)} standard deviations"
    elif abs(math.log(spread_ratio)) > max(math.log(_LEAST_SPREAD_RATIO), chance):
        yield f"the spread is {figure(spread_ratio, 2)} times what it was"
    if abs(new.gaps - old.gaps) > max(_LEAST_SHARE, _SHARE_DEVIATION * chance):
        yield f"gaps went from {percent(old.gaps)} to {percent(new.gaps)} of the rows"


def _as_date(year: float) -> str:
    days = (min(max(year, MINYEAR + 1), MAXYEAR - 1) - 1970) * _DAYS_IN_A_YEAR
    return (date(1970, 1, 1) + timedelta(days=days)).isoformat()

"""What stands in for an unknown input: the mean of its effects given other columns, and the variance that is left."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from downslope.arrays import Floats
from downslope.cleaning.columns import Category, Number, Values, take
from downslope.effects import Effect, Gap, Levels, Words
from downslope.effects.base import Columns
from downslope.effects.spec import ModelSpec
from downslope.evaluation.small_sum import Coarse, boost, coarse_effects
from downslope.model.form import Fallback, Sum

_GAP_ROWS = 30  # so many gaps in training show what a gap means
_GUESSED_COLUMNS = 10  # the strongest columns get a guess from others; the rest, their mean
_GIVEN_COLUMNS = 16
_GUESS_ROWS = 4_000
_FEWEST_ROWS = 50
_GUESS_EFFECTS = 2
_GUESS_LEVELS = 300
_USEFUL_GUESS = 0.8  # the greatest share of the variance that a guess may leave


def fallbacks(
    spec: ModelSpec, columns: Columns, values: Values, parts: Mapping[str, Floats], searched: bool
) -> tuple[Fallback, ...]:
    """`parts` holds, for each column, what its effects add to each row; the strongest column comes first."""
    rows = len(next(iter(parts.values()), ()))
    some = np.arange(0, rows, max(1, rows // _GUESS_ROWS))
    offered: list[Coarse] = []
    if searched and rows >= _FEWEST_ROWS:
        given = [columns[name] for name in parts][:_GIVEN_COLUMNS]
        offered = coarse_effects(
            given, take({column.name: values[column.name] for column in given}, some), _GUESS_LEVELS
        )
    own: dict[str, list[Effect]] = {name: [] for name in parts}
    for effect in spec.effects:
        own[effect.columns[0]] += [effect] if len(effect.columns) == 1 else []
    found = []
    for place, (name, part) in enumerate(parts.items()):
        column = columns[name]
        if (when := _when_unknown(column, own[name], spec.is_additive)) is None:
            continue
        others = [each for each in offered if columns[each.effect.columns[0]].source != column.source]
        guess, variance = _guess(part, some, others if place < _GUESSED_COLUMNS else [])
        if spec.log_target and searched:  # the mean of a log-normal variable lies above its median
            guess = guess.replace(base=guess.base + variance / 2)
        is_open = isinstance(column, Category) and when == "blank"
        found.append(
            Fallback(
                column=name,
                when=when,
                guess=guess,
                variance=variance,
                variance_alone=float(part.var()),
                unseen_variance=_unseen_variance(column, variance) if is_open else 0.0,
            )
        )
    return tuple(found)


def _when_unknown(
    column: Number | Category, effects: Sequence[Effect], additive: bool
) -> Literal["blank", "unseen"] | None:
    """None where training showed what a gap in a number means."""
    if isinstance(column, Number):
        learnt = column.gaps >= _GAP_ROWS if additive else any(isinstance(effect, Gap) for effect in effects)
        return None if learnt else "blank"
    reads_any_text = any(
        isinstance(effect, Words) or (isinstance(effect, Levels) and effect.other) for effect in effects
    )
    return "blank" if reads_any_text else "unseen"


def _guess(part: Floats, some: np.ndarray, offered: Sequence[Coarse]) -> tuple[Sum, float]:
    mean = Sum(base=float(part.mean()))
    if offered:
        cells = part[some]
        guess, fitted = boost(lambda fitted: cells - fitted, np.full(len(cells), mean.base), offered, _GUESS_EFFECTS)
        terms = min(sum(len(effect.theta) for effect in guess.effects), len(cells) // 2)
        variance = float(np.var(cells - fitted)) * (len(cells) + terms) / (len(cells) - terms)  # Akaike's FPE
        if variance < _USEFUL_GUESS * cells.var():
            return guess, variance
    return mean, float(part.var())


def _unseen_variance(column: Number | Category, variance: float) -> float:
    """The out-of-fold errors already hold this variance for the share of rows whose level is pooled."""
    assert isinstance(column, Category)
    named = sum(level.rows for level in column.levels)
    return variance * named / max(named + column.other_rows, 1)

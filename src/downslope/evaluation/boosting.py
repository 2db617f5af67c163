"""A small sum of coarse effects, fitted by boosting. It models the spread, and guesses at an unknown input."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from downslope.arrays import Floats
from downslope.cleaning.columns import Category, Number, Values, numbers
from downslope.effects import Curve, Effect, Levels, Missing
from downslope.effects.base import Basis
from downslope.effects.quantiles import present
from downslope.model.form import FittedEffect, Sum
from downslope.selection.screening import Unexplained, screen

_KNOTS = 6
_LEAST_GAIN = 4.0
_STEPS_PER_EFFECT = 3


@dataclass(frozen=True)
class Coarse:
    """An effect that a small sum may use, with its basis on the rows."""

    effect: Effect
    basis: Basis


def coarse_effects(columns: Iterable[Number | Category], values: Values, most_levels: int) -> list[Coarse]:
    """A short curve or table for each column, and a term for a number's gaps."""
    effects: list[Effect] = []
    for column in columns:
        if isinstance(column, Category):
            effects += [Levels.commonest(column, most_levels)] if column.varies else []
            continue
        cells = present(numbers(values, column.name))
        if column.varies and len(cells) and (curve := Curve.through(column.name, cells, _KNOTS)):
            effects.append(curve)
        effects += Missing.learn(column, values)
    return [Coarse(effect, effect.basis(values)) for effect in effects]


def boost(
    residuals_of: Callable[[Floats], Floats], start: Floats, offered: Sequence[Coarse], most_effects: int
) -> tuple[Sum, Floats]:
    """The sum, and its value on each row. `residuals_of` gives the working residuals of some fitted values."""
    fitted, base, weights = start.copy(), float(start[0]), np.ones(len(start))
    thetas: dict[int, Floats] = {}
    shortlist = list(range(len(offered)))
    for _ in range(_STEPS_PER_EFFECT * most_effects):
        errors = residuals_of(fitted)
        shift = float(errors.mean())
        base, fitted = base + shift, fitted + shift
        if not (variance := float(errors.var())):
            break
        residuals = Unexplained(errors - shift, weights, variance)
        scored = {place: screen(offered[place].effect, offered[place].basis, residuals) for place in shortlist}
        ranked = sorted((place for place in scored if scored[place].gain > _LEAST_GAIN), key=lambda p: -scored[p].gain)
        if not ranked:
            break
        best = ranked[0]
        thetas[best] = thetas.get(best, 0) + scored[best].theta
        fitted = fitted + scored[best].fitted
        shortlist = list(thetas) if len(thetas) == most_effects else list({*thetas, *ranked[: 2 * most_effects]})
    effects = (
        FittedEffect(effect=offered[place].effect, theta=tuple(theta.tolist())) for place, theta in thetas.items()
    )
    return Sum(base=base, effects=tuple(effects)), fitted

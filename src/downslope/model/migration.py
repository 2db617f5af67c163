"""Reads a format 1 model.json into today's form, so that there is only one way of predicting.

Each of format 1's terms is a weighted sum of today's terms. With those weights as the rows of a matrix M, the new θ is
Mᵀθ, and the classical interval's matrix becomes Mᵀ times the old one. Predictions and intervals stay as they were.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from downslope.cleaning.columns import Category, Number
from downslope.cleaning.migration import schema_from_format_1
from downslope.cleaning.schema import Schema
from downslope.config.frozen import FrozenModel
from downslope.effects import Levels, Missing, Pair, Slope, Words
from downslope.model.explain import typical_shares
from downslope.model.form import FittedEffect, Form, Leverage, Link, Spread, Sum
from downslope.model.model import Model

_INPUT_MARGIN = 0.5  # a bounded input could pass its training range by this share of that range
_LOG_MARGIN = math.log(3)  # a log model predicted within three times the range of its targets
_PROBABILITIES = (0.025, 0.975)  # of the two limits of its interval
_KEPT_AS_THEY_ARE = ("version", "run", "settings", "standard_errors", "validation", "findings", "cost_history")

_Side = Slope | Missing | Levels | Words


class _Factor(FrozenModel):
    """A function of one column. A value went through `cap`, `log`, `at`, `hinge` and `power`, in that order."""

    column: str
    kind: Literal["value", "missing", "level", "other", "word"] = "value"
    text: str = ""  # a level's key, or the word
    cap: tuple[float, float] | None = None
    log: Literal[0, 1] | None = None
    at: float | None = None  # the value at which the factor is zero
    hinge: bool = False  # zero below `at` too
    power: int = 1

    def name(self, labels: dict[str, str]) -> str:
        """What `theta` calls it. `labels` are those of the column's levels, by key."""
        if self.kind != "value":
            endings = {"level": f"={labels.get(self.text)}", "other": "=(other)", "word": f"~{self.text}"}
            return f"missing({self.column})" if self.kind == "missing" else self.column + endings[self.kind]
        name = f"capped({self.column})" if self.cap else self.column
        name = f"1+{name}" if self.log else name
        if self.at is not None and self.log is not None:
            numerator = f"({name})" if self.log else name
            name = f"log({numerator}/{self.at + self.log:.12g})"
        elif self.log is not None:
            name = f"log({name})"
        elif self.at is not None:
            name = f"{name}{-self.at:+.12g}" if self.hinge else f"({name}{-self.at:+.12g})"
        if self.hinge:
            return f"max({name},0)"
        return name if self.power == 1 else f"{name}^{self.power}"


class _Interval(FrozenModel):
    """From `low` to `high` spreads away from the fitted value."""

    low: float
    high: float
    fitted: tuple[float, ...] = (0.0,)
    spreads: tuple[float, ...] = (1.0,)
    centre: tuple[float, ...] = ()
    leverage: tuple[tuple[float, ...], ...] = ()


class _Format1(FrozenModel):
    """The part of the file that predictions depended on. A term is the product of its factors."""

    plan: dict[str, Any]
    form: dict[str, Any]
    terms: tuple[tuple[_Factor] | tuple[_Factor, _Factor], ...] = Field(min_length=1)
    intercept: float | None
    theta: dict[str, float]
    smearing: float | None = None
    interval: _Interval | None = None


class _Mixture(NamedTuple):
    """An old factor or term, as weights on the terms of one effect, or on the cells of a pair."""

    sides: tuple[_Side, ...]
    weights: dict[int, float]


def model_from_format_1(document: dict[str, Any]) -> Model:
    """The same model in today's format. Raises ValueError, or pydantic's kind of it, if the document is not sound."""
    old = _Format1.model_validate({name: document[name] for name in _Format1.model_fields if name in document})
    try:
        schema = schema_from_format_1(old.plan)
    except (TypeError, KeyError, AttributeError, IndexError):
        raise ValueError("the plan is damaged") from None
    converter = _Converter(old, schema)
    terms = [converter.term(factors) for factors in old.terms]
    names = _term_names(old, schema)
    if set(names) != set(old.theta):
        raise ValueError("theta does not match the terms")
    old = old.replace(theta={name: old.theta[name] for name in names})
    form = _form(old, schema, terms)
    df_resid = schema.target.rows - len(terms) - int(old.intercept is not None)
    kept = {name: document[name] for name in _KEPT_AS_THEY_ARE if name in document}
    fields = {"table_schema": schema, "form": form, "intercept": old.intercept, "theta": old.theta}
    return Model.model_validate(kept | fields | {"df_resid": df_resid if df_resid > 0 else None})


def _term_names(old: _Format1, schema: Schema) -> list[str]:
    labels: dict[str, dict[str, str]] = defaultdict(dict)
    for column in schema.features:
        if isinstance(column, Category):
            labels[column.name] = {level.key: level.label for level in column.levels}
    names: dict[str, None] = {}
    for term in old.terms:
        name = "*".join(factor.name(labels[factor.column]) for factor in term)
        while name in names:
            name += "'"
        names[name] = None
    return list(names)


@dataclass(frozen=True)
class _Converter:
    """Says each old term in today's terms."""

    old: _Format1
    schema: Schema

    def term(self, factors: tuple[_Factor, ...]) -> _Mixture:
        """One factor, or the product of two."""
        if len(factors) == 1:
            return self._factor(factors[0])
        first, second = map(self._factor, factors)
        width = second.sides[0].size
        cells = {i * width + j: a * b for i, a in first.weights.items() for j, b in second.weights.items()}
        return _Mixture(first.sides + second.sides, cells)

    def _factor(self, factor: _Factor) -> _Mixture:
        column = self.schema.columns.get(factor.column)
        if isinstance(column, Number) and factor.kind == "value":
            return _Mixture((self._slope(factor, column),), {0: 1.0})
        if isinstance(column, Number) and factor.kind == "missing":
            return _Mixture((Missing(column=column.name),), {0: 1.0})
        if isinstance(column, Category) and factor.kind == "word":
            own = (each for term in self.old.terms for each in term if each.column == column.name)
            words = tuple(dict.fromkeys(each.text for each in own if each.kind == "word"))
            return _Mixture((Words(column=column.name, words=words),), {words.index(factor.text): 1.0})
        if isinstance(column, Category) and factor.kind in ("level", "other"):
            return self._level(factor, column)
        raise ValueError(f"a term uses the column {factor.column}, which the plan lacks")

    def _level(self, factor: _Factor, column: Category) -> _Mixture:
        """The last term takes any other text: it is an open pool, or else stands for the average of the levels."""
        keys = tuple(level.key for level in column.levels)
        if factor.kind == "level":
            chosen = {factor.text}
        else:
            planned = next(each for each in self.old.plan["features"] if each["name"] == column.name)
            chosen = set(planned.get("pooled") or ())
        if not chosen <= set(keys):
            raise ValueError(f"the levels of {column.name} do not match the terms")
        weights = {place: 1.0 for place, key in enumerate(keys) if key in chosen}
        if not column.open_pool:
            rows = max(sum(level.rows for level in column.levels), 1)
            weights[len(keys)] = sum(column.levels[place].rows for place in weights) / rows
        elif factor.kind == "other":
            weights[len(keys)] = 1.0
        return _Mixture((Levels(column=column.name, keys=keys, other=True),), weights or {0: 0.0})

    def _slope(self, factor: _Factor, column: Number) -> Slope:
        """The input's bounds, the cap and the hinge each held the value to a range, and so do all three together."""
        ranges = [self._bounds(column), factor.cap, (factor.at or 0.0, math.inf) if factor.hinge else None]
        low, high = -math.inf, math.inf
        for least, most in filter(None, ranges):
            low, high = min(max(low, least), most), min(max(high, least), most)
        return Slope(
            column=column.name,
            fill=column.fill,
            low=low if math.isfinite(low) else None,
            high=high if math.isfinite(high) else None,
            log=factor.log,
            origin=factor.at,
            power=factor.power,
        )

    def _bounds(self, column: Number) -> tuple[float, float] | None:
        if not any(self.old.form.get(name) for name in ("log_target", "caps", "logs", "extras", "embedded")):
            return None
        margin = _INPUT_MARGIN * (column.high - column.low)
        logged = any(each.column == column.name and each.log is not None for term in self.old.terms for each in term)
        low = max(column.low - margin, column.low / 2) if logged else column.low - margin
        return low, column.high + margin


def _form(old: _Format1, schema: Schema, terms: list[_Mixture]) -> Form:
    sums: dict[tuple[_Side, ...], dict[int, float]] = defaultdict(lambda: defaultdict(float))
    for term, theta in zip(terms, old.theta.values(), strict=True):
        for place, weight in term.weights.items():
            sums[term.sides][place] += weight * theta
    effects = []
    positions: dict[tuple[_Side, ...], dict[int, int]] = {}  # where each place stands among all of today's terms
    size = 0
    for sides, thetas in sums.items():
        places = tuple(sorted(thetas) if len(sides) == 2 else range(sides[0].size))
        effect = Pair(first=sides[0], second=sides[1], cells=places) if len(sides) == 2 else sides[0]
        effects.append(FittedEffect(effect=effect, theta=tuple(thetas[place] for place in places)))
        positions[sides] = {place: size + offset for offset, place in enumerate(places)}
        size += len(places)
    rows = [{positions[term.sides][place]: weight for place, weight in term.weights.items()} for term in terms]
    spread = _spread(old.interval, rows, size) if old.interval else None
    mean = Sum(base=old.intercept or 0.0, effects=tuple(effects))
    return Form(mean=mean, link=_link(old, schema), spread=spread, centres=typical_shares(mean, schema.columns))


def _link(old: _Format1, schema: Schema) -> Link:
    if not old.form.get("log_target"):
        return Link()
    if old.smearing is None or schema.target.low <= 0:
        raise ValueError("a log target needs positive values and a smearing factor")
    low, high = math.log(schema.target.low) - _LOG_MARGIN, math.log(schema.target.high) + _LOG_MARGIN
    return Link(log=True, low=low, high=high, smearing=old.smearing)


def _spread(interval: _Interval, rows: list[dict[int, float]], size: int) -> Spread:
    """`rows` are those of M, which has `size` columns."""
    leverage = None
    if interval.leverage:
        if {len(interval.centre), len(interval.leverage), *map(len, interval.leverage)} != {len(rows)}:
            raise ValueError("the interval does not match the terms")
        mixing = np.zeros((len(rows), size))
        for dense, row in zip(mixing, rows, strict=True):
            dense[list(row)] = list(row.values())
        centre = np.linalg.lstsq(mixing, interval.centre)[0]
        leverage = Leverage(centre=centre.tolist(), matrix=(mixing.T @ np.array(interval.leverage)).tolist())
    return Spread(
        fitted=interval.fitted,
        sizes=interval.spreads,
        probabilities=_PROBABILITIES,
        quantiles=(interval.low, interval.high),
        leverage=leverage,
    )

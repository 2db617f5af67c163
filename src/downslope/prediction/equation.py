"""The fitted equation: from cleaned values to a prediction and its interval."""

import math
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from downslope.arrays import Floats
from downslope.cleaning.columns import Category, Number, Values, numbers
from downslope.cleaning.schema import Schema
from downslope.config.frozen import FrozenModel
from downslope.features.bank import LOG_MARGIN
from downslope.features.form import Form
from downslope.features.terms import Design, Term, term_names

_MARGIN = 0.5  # a bounded input may pass its training range by this share of that range


class Interval(FrozenModel):
    """A 95% prediction interval on the model's own scale: from `low` to `high` spreads away from the fitted value."""

    low: float
    high: float
    fitted: tuple[float, ...] = (0.0,)  # the spread is interpolated between these
    spreads: tuple[float, ...] = (1.0,)
    # The classical interval of a small table widens by √(1 + |(x − centre)·leverage|²).
    centre: tuple[float, ...] = ()
    leverage: tuple[tuple[float, ...], ...] = ()


class Equation(FrozenModel):
    plan: Schema
    form: Form
    terms: tuple[Term, ...] = Field(min_length=1)
    intercept: float | None
    theta: dict[str, Annotated[float, Field(gt=-1e280, lt=1e280)]]
    smearing: float | None = Field(None, gt=0)  # under a log target
    interval: Interval | None = None

    @model_validator(mode="after")
    def _sound(self) -> Self:
        columns = self.plan.columns
        for term in self.terms:
            if not 1 <= len(term) <= 2:
                raise ValueError("a term has one or two factors")
            for factor in term:
                column = columns.get(factor.column)
                if not isinstance(column, Number if factor.kind in ("value", "missing") else Category):
                    raise ValueError(f"a term uses the column {factor.column}, which the plan lacks")
                if isinstance(column, Category) and factor.kind == "level":
                    keys = [level.key for level in column.levels]
                    if factor.text not in keys or keys != sorted(set(keys)):
                        raise ValueError(f"the levels of {factor.column} do not match the terms")
                if (
                    isinstance(column, Number)
                    and factor.log is not None
                    and min(column.low, factor.at or 1) + factor.log <= 0
                ):
                    raise ValueError(f"the logarithm of {factor.column} is undefined")
        if sorted(self.theta) != sorted(term_names(self.terms, columns)):
            raise ValueError("theta does not match the terms")
        if self.form.log_target != (self.smearing is not None) or (self.form.log_target and self.plan.target.low <= 0):
            raise ValueError("a log target needs positive values and a smearing factor")
        if interval := self.interval:
            sizes = {len(interval.centre), len(interval.leverage), *map(len, interval.leverage)}
            if not 0 < len(interval.fitted) == len(interval.spreads) or sizes not in ({0}, {len(self.terms)}):
                raise ValueError("the interval does not match the terms")
        return self

    @property
    def slopes(self) -> list[float]:
        """θ in the order of `terms`."""
        return [self.theta[name] for name in term_names(self.terms, self.plan.columns)]

    @property
    def inputs(self) -> dict[str, Number | Category]:
        """The columns that the terms use."""
        used = {factor.column for term in self.terms for factor in term}
        return {column.name: column for column in self.plan.features if column.name in used}

    def bounds(self, column: Number) -> tuple[float, float] | None:
        """Where an input is held, if the form could turn a wild one into an absurd prediction."""
        if not self.form.bounded:
            return None
        margin = _MARGIN * (column.high - column.low)
        logged = any(f.column == column.name and f.log is not None for term in self.terms for f in term)
        return max(column.low - margin, column.low / 2 if logged else -math.inf), column.high + margin

    @property
    def log_bounds(self) -> tuple[float, float]:
        return math.log(self.plan.target.low) - LOG_MARGIN, math.log(self.plan.target.high) + LOG_MARGIN

    def design(self, values: Values, rows: int) -> Design:
        held = dict(values)
        for name, column in self.inputs.items():
            if isinstance(column, Number) and (bounds := self.bounds(column)):
                held[name] = np.clip(numbers(values, name), *bounds)
        return Design(self.plan.columns, held, rows)

    def fitted(self, design: Design) -> Floats:
        """θ·x, on the model's own scale."""
        return design.combine(self.terms, self.slopes) + (self.intercept or 0.0)

    def in_units(self, fitted: Floats) -> Floats:
        return fitted if self.smearing is None else np.exp(np.clip(fitted, *self.log_bounds)) * self.smearing

    def limits(self, design: Design, fitted: Floats) -> tuple[Floats, Floats]:
        if not (interval := self.interval):
            return np.full(design.rows, np.nan), np.full(design.rows, np.nan)
        prediction = self.in_units(fitted)
        fitted = fitted if self.smearing is None else np.clip(fitted, *self.log_bounds)
        spread = np.interp(fitted, interval.fitted, interval.spreads)
        if interval.leverage:
            away = (design.matrix(self.terms).T - interval.centre) @ np.array(interval.leverage)
            spread = spread * np.sqrt(1 + np.einsum("ij,ij->i", away, away))
        low, high = fitted + interval.low * spread, fitted + interval.high * spread
        if self.smearing is not None:
            low, high = np.exp(low), np.exp(high)
        return np.minimum(low, prediction), np.maximum(high, prediction)

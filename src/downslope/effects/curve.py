"""A piecewise-linear curve in a number."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, Self

import numpy as np
from pydantic import Field, field_validator

from downslope.arrays import Floats, edges_below
from downslope.cleaning.columns import Category, Number, Values, numbers
from downslope.cleaning.values.dates import as_date
from downslope.effects.base import Basis, Columns, OfOneColumn
from downslope.effects.formula import Axis, Cell
from downslope.effects.quantiles import present, quantile_knots

KNOTS = 24
FINE_KNOTS = 120  # of a second curve, for a jump that the first is too coarse for
_ROWS_PER_FINE_KNOT = 15


class Curve(OfOneColumn):
    """θ is the curve's height at each knot. It is straight between knots, and level beyond the outer ones."""

    kind: Literal["curve"] = "curve"
    knots: tuple[float, ...] = Field(min_length=2)
    fill: float = 0.0  # stands in for a gap

    @field_validator("knots")
    @classmethod
    def _rising(cls, knots: tuple[float, ...]) -> tuple[float, ...]:
        if any(after <= before for before, after in pairwise(knots)):
            raise ValueError("the knots must rise")
        return knots

    @property
    def size(self) -> int:
        return len(self.knots)

    def basis(self, values: Values) -> Basis:
        cells, knots = numbers(values, self.column), np.array(self.knots)
        cells = np.clip(np.where(np.isnan(cells), self.fill, cells), knots[0], knots[-1])
        below = edges_below(knots[1:-1], cells)
        share = (cells - knots[below]) / np.diff(knots)[below]
        return Basis(np.array([below, below + 1]), np.array([1 - share, share]))

    def axis(self, cell: Cell) -> Axis:
        return Axis("knots", cell.filled(self.fill), self.knots, tuple(range(self.size)))

    def names(self, columns: Columns) -> list[str]:
        column = columns[self.column]
        dated = isinstance(column, Number) and column.date_order
        return [f"{self.column}@{as_date(knot) if dated else format(knot, '.12g')}" for knot in self.knots]

    def penalty(self) -> Floats:
        """On the steps between neighbouring knots; and on their mean height, which the base value has instead."""
        steps = np.diff(np.eye(self.size), axis=0)
        return np.asarray(steps.T @ steps + 1 / self.size)

    @classmethod
    def through(cls, column: str, ordered: Floats, count: int) -> Self | None:
        """A curve with up to `count` knots among the sorted values; None if they are all alike."""
        knots = quantile_knots(ordered, count)
        return cls(column=column, knots=knots, fill=float(np.median(ordered))) if len(knots) > 1 else None

    @classmethod
    def learn(cls, column: Number | Category, values: Values) -> Iterator[Self]:
        if isinstance(column, Number) and column.varies:
            cells = present(numbers(values, column.name))
            if (curve := cls.through(column.name, cells, KNOTS)) and curve.size > 2:
                yield curve
            may_jump = len(cells) >= _ROWS_PER_FINE_KNOT * FINE_KNOTS and not column.is_date
            if may_jump and (fine := cls.through(column.name, cells, FINE_KNOTS)) and fine.size > 2 * KNOTS:
                yield fine

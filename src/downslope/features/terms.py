"""Terms: the quantities that θ multiplies, and how each follows from the cleaned columns."""

import bisect
import math
from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Literal

import numpy as np
import pyarrow.compute as pc
from pydantic import Field

from downslope.arrays import Floats, Integers, as_mask
from downslope.cleaning.columns import Category, Number, Values, labels, numbers
from downslope.cleaning.values.levels import spaced_words
from downslope.config.frozen import FrozenModel

Columns = Mapping[str, Number | Category]


class Factor(FrozenModel):
    """A function of one column. A value goes through `cap`, `log`, `at`, `hinge` and `power`, in that order."""

    column: str
    kind: Literal["value", "missing", "level", "other", "word"] = "value"
    text: str = ""  # a level's key, or the word
    cap: tuple[float, float] | None = None  # wild values are held to these
    log: Literal[0, 1] | None = None  # what is added before the logarithm is taken
    at: float | None = None  # the value at which the factor is zero
    hinge: bool = False  # zero below `at` too
    power: int = Field(1, ge=1, le=20)

    @property
    def origin(self) -> float:
        """`at`, on the factor's own scale."""
        return 0.0 if self.at is None else self.at if self.log is None else math.log(self.at + self.log)

    def name(self, columns: Columns) -> str:
        column = columns[self.column]
        if isinstance(column, Category):
            if self.kind == "word":
                return f"{self.column}~{self.text}"
            return f"{self.column}={'(other)' if self.kind == 'other' else column.levels[self.code(column)].label}"
        if self.kind == "missing":
            return f"missing({self.column})"
        inner = "1+" * (self.log or 0) + (f"capped({self.column})" if self.cap else self.column)
        if self.log is None:
            name = inner if self.at is None else f"{inner}{-self.at:+.12g}"
        else:
            name = (
                f"log({inner})"
                if self.at is None
                else f"log({f'({inner})' if self.log else inner}/{self.at + self.log:.12g})"
            )
        if self.hinge:
            return f"max({name},0)"
        name = f"({name})" if self.at is not None and self.log is None else name
        return name if self.power == 1 else f"{name}^{self.power}"

    def code(self, column: Category) -> int:
        return (
            column.other
            if self.kind == "other"
            else bisect.bisect_left(column.levels, self.text, key=attrgetter("key"))
        )


Term = tuple[Factor, ...]  # the product of one or two factors


def term_names(terms: Sequence[Term], columns: Columns) -> list[str]:
    """Distinct names, even where a column is itself called "km^2"."""
    names: dict[str, None] = {}
    for term in terms:
        name = "*".join(factor.name(columns) for factor in term)
        while name in names:
            name += "'"
        names[name] = None
    return list(names)


def is_level(term: Term) -> bool:
    return len(term) == 1 and term[0].kind in ("level", "other")


def is_indicator(term: Term) -> bool:
    return all(factor.kind != "value" for factor in term)


def is_straight(term: Term) -> bool:
    """Whether the term is a column's value as it stands."""
    return term == (Factor(column=term[0].column),)


class Design:
    """The terms' values on some cleaned rows. While `scanning`, gaps are filled with each column's anchor."""

    def __init__(self, columns: Columns, values: Values, rows: int, scanning: bool = False) -> None:
        self.columns, self.values, self.rows, self.scanning = columns, values, rows, scanning
        self._filled: dict[str, Floats] = {}
        self._codes: dict[str, Integers] = {}
        self._with_unseen: set[str] = set()
        self._words: dict[str, object] = {}

    def category(self, name: str) -> Category:
        column = self.columns[name]
        assert isinstance(column, Category)
        return column

    def codes(self, name: str) -> Integers:
        if name not in self._codes:
            self._codes[name] = self.category(name).codes(labels(self.values, name), strict=not self.scanning)
            if self._codes[name].max(initial=0) == self.category(name).unseen:
                self._with_unseen.add(name)
        return self._codes[name]

    def filled(self, name: str) -> Floats:
        if name not in self._filled:
            column, values = self.columns[name], numbers(self.values, name)
            assert isinstance(column, Number)
            # A gap that the scan does not expect spoils its sums, but it also disproves the plan.
            if (column.gaps or not self.scanning) and (gaps := np.isnan(values)).any():
                values = np.where(gaps, (column.anchor or 0.0) if self.scanning else column.fill, values)
            self._filled[name] = values
        return self._filled[name]

    def factor(self, factor: Factor) -> Floats:
        name = factor.column
        if factor.kind == "missing":
            return np.isnan(numbers(self.values, name)).astype(float)
        if factor.kind == "word":
            text = labels(self.values, name)
            if name not in self._words:
                self._words[name] = spaced_words(text.keys)
            return as_mask(pc.match_substring(self._words[name], f" {factor.text} ")).astype(float)[text.places]
        if factor.kind != "value":
            column, codes = self.category(name), self.codes(name)
            if name in self._with_unseen:
                return column.effects({factor.code(column): 1.0})[codes]
            return np.asarray(codes == factor.code(column), float)
        return transformed(factor, self.filled(name))

    def term(self, term: Term) -> Floats:
        return self.factor(term[0]) if len(term) == 1 else self.factor(term[0]) * self.factor(term[1])

    def matrix(self, terms: Sequence[Term]) -> Floats:
        """One row for each term."""
        matrix = np.empty((len(terms), self.rows))
        for row, term in zip(matrix, terms, strict=True):
            row[:] = self.term(term)
        return matrix

    def combine(self, terms: Sequence[Term], theta: Sequence[float] | Floats) -> Floats:
        """θ·x. A category costs one look-up, however many levels it has."""
        total = np.zeros(self.rows)
        slopes: dict[str, dict[int, float]] = {}
        for term, weight in zip(terms, theta, strict=True):
            if is_level(term):
                column = self.category(term[0].column)
                slopes.setdefault(column.name, {})[term[0].code(column)] = float(weight)
            else:
                total += weight * self.term(term)
        for name, own in slopes.items():
            total += self.category(name).effects(own)[self.codes(name)]
        return total


def transformed(factor: Factor, values: Floats) -> Floats:
    if factor.cap:
        values = np.clip(values, *factor.cap)
    if factor.log is not None:
        values = safe_log(values + factor.log)
    if factor.at is not None:
        values = values - factor.origin
    if factor.hinge:
        values = np.maximum(values, 0)
    return values if factor.power == 1 else values**factor.power


def safe_log(values: Floats) -> Floats:
    """A value that has no logarithm disproves the plan; until that is noticed, the sums must stay finite."""
    logs: Floats = np.log(np.maximum(values, 1e-300))
    return logs

"""`--where`: conditions on the cleaned values of a row."""

import re
from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from downslope.arrays import Mask, as_mask
from downslope.cleaning.columns import Category, Number, Values
from downslope.cleaning.reading import read_numbers_of
from downslope.cleaning.values.dates import YEAR_SECONDS
from downslope.cleaning.values.levels import Labels
from downslope.errors import InputError
from downslope.sources.names import name_key
from downslope.sources.source import Source

_OPERATOR = re.compile("<=|>=|!=|<>|==|=|<|>")
_USUAL_SPELLING = {"==": "=", "<>": "!="}
_ROUNDING = 1e-13  # 1.1k is 1100.0000000000002
_DAY, _INSTANT = 86400 / YEAR_SECONDS, 1e-3 / YEAR_SECONDS


@dataclass(frozen=True)
class Clause:
    """A condition as it was typed, with the column in the source's spelling."""

    column: str
    operator: str
    value: str


def parse_clause(text: str, source: Source) -> Clause:
    """Splits `price>=500`. A column's name may itself hold an operator."""
    splits = list(_OPERATOR.finditer(text))
    if not splits:
        raise InputError(
            f'--where takes a column, one of = != < <= > >=, and a value, as in "price>=500"; not "{text}".'
        )
    known = set(map(name_key, source.names))
    sign = next((split for split in reversed(splits) if name_key(text[: split.start()]) in known), splits[0])
    value = text[sign.end() :].strip()
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        value = value[1:-1]
    return Clause(source.column(text[: sign.start()].strip()), _USUAL_SPELLING.get(sign[0], sign[0]), value)


@dataclass(frozen=True)
class Condition:
    """A clause with its value read as the column's cells are: a level's key, or a span of numbers.

    A day, a month or a year is the span of its moments. A blank value is the span NaN, which only a gap equals.
    """

    column: str
    operator: str
    key: str = ""
    low: float = np.nan
    high: float = np.nan

    @classmethod
    def of(cls, clause: Clause, column: Number | Category) -> "Condition":
        """Raises InputError where the column cannot be compared with the value."""
        name, operator, value = clause.column, clause.operator, clause.value
        orders = operator not in ("=", "!=")
        if isinstance(column, Category):
            if orders:
                raise InputError(
                    f'--where cannot apply {operator} to "{name}", which holds labels. '
                    "Use = or !=, or have it read as numbers with --numeric."
                )
            return cls(name, operator, key=column.keys(pa.array([value]))[0].as_py())
        if not value and not orders:
            return cls(name, operator)
        low, high = _period(value, column) if column.is_date else _number(value, column)
        if np.isnan(low):
            wanted = "a date such as 2024-12-31" if column.is_date else "a number"
            raise InputError(f'--where compares "{name}" with "{value}". Give {wanted}.')
        return cls(name, operator, low=low, high=high)

    def holds(self, values: Values) -> Mask:
        """Which rows meet the condition. A gap is unequal to every value, and neither above nor below it."""
        cells = values[self.column]
        if isinstance(cells, Labels):
            equal = as_mask(pc.equal(cells.keys, self.key))[cells.places]
            return equal if self.operator == "=" else ~equal
        if self.operator in ("=", "!="):
            equal = np.isnan(cells) if np.isnan(self.low) else (cells >= self.low) & (cells <= self.high)
            return equal if self.operator == "=" else ~equal
        compare, bound = {
            "<": (np.less, self.low),
            "<=": (np.less_equal, self.high),
            ">": (np.greater, self.high),
            ">=": (np.greater_equal, self.low),
        }[self.operator]
        return np.asarray(compare(cells, bound))


def _number(text: str, column: Number) -> tuple[float, float]:
    value = float(read_numbers_of(column.replace(codes=()), pa.array([text]))[0])
    return value - _ROUNDING * abs(value), value + _ROUNDING * abs(value)


def _period(text: str, column: Number) -> tuple[float, float]:
    def moment(cell: str) -> float:
        return float(read_numbers_of(column, pa.array([cell]))[0])

    if found := re.fullmatch(r"([12]\d{3})(?:-(0[1-9]|1[012]))?", text):
        year, first, last = int(found[1]), int(found[2] or 1), int(found[2] or 12)
        start, end = moment(str(date(year, first, 1))), moment(str(date(year + last // 12, last % 12 + 1, 1)))
    else:
        start = moment(text)
        end = start + (2 * _INSTANT if ":" in text else _DAY)
    return start - _INSTANT, end - _INSTANT

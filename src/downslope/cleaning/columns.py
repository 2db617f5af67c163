"""How each column is read. These are plain data, saved in model.json, so prediction cleans as training did."""

import math
from collections.abc import Mapping
from typing import Annotated, Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field, model_validator

from downslope.arrays import Floats, Integers, Mask, as_floats, as_text, distinct, flat, is_number
from downslope.cleaning.profile import Profile, Profiles
from downslope.cleaning.values.dates import read_dates
from downslope.cleaning.values.levels import YES_NO, Labels, embedded_number, level_keys
from downslope.cleaning.values.number_grammar import Reading
from downslope.cleaning.values.number_text import read_numbers
from downslope.cleaning.values.units import conversion
from downslope.config.frozen import FrozenModel

MEASURED = {"anchor", "fill", "low", "high", "gaps", "rows", "levels", "reference", "other_rows", "other_levels"}
BARE = "unit: "  # the form of a number with no currency and no suffix


class Number(FrozenModel):
    """A column of numbers or dates, or the numbers that one unit or suffix gives within a column."""

    kind: Literal["number"] = "number"
    name: str
    source: str
    part: Literal["all", "unit", "embedded"] = "all"
    # None for a column that is no date; "unknown" where no cell raises the question
    date_order: Literal["day-first", "month-first", "year-first", "unknown", "ambiguous"] | None = None
    decimal: Literal["point", "comma"] = "point"
    plain: bool = False  # whether the cells parse as they stand
    unit: str = ""
    multipliers: dict[str, float] = Field(default_factory=dict)  # suffixes such as the "m" of $1.5m
    codes: tuple[float, ...] = ()  # numbers that stand for a gap
    anchor: float | None = None  # fills gaps during the scan, before the mean is known
    fill: float = 0.0
    low: float = 0.0
    high: float = 0.0
    gaps: int = 0
    rows: int = 0

    @model_validator(mode="after")
    def _sound(self) -> Self:
        if self.low > self.high or (self.part == "embedded" and not (self.unit.isascii() and self.unit.isalpha())):
            raise ValueError(f"the column {self.name} is inconsistent")
        return self

    @property
    def varies(self) -> bool:
        return self.low < self.high and self.date_order != "ambiguous"

    @property
    def is_date(self) -> bool:
        return self.date_order is not None

    @property
    def flagged(self) -> bool:
        return 0 < self.gaps < self.rows and self.date_order != "ambiguous"

    @property
    def tells(self) -> bool:
        return (self.varies or self.flagged) and self.part != "embedded"

    def read(self, cells: pa.Array | pa.ChunkedArray, profile: Profile) -> Floats:
        """The column's values, with NaN for every gap."""
        values = self._parse(flat(cells), profile)
        if not len(values):
            return values
        low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
        if math.isinf(low) or math.isinf(high):
            profile.note("gap", int(np.count_nonzero(infinite := np.isinf(values))), "inf")
            values = np.where(infinite, np.nan, values)
            low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
        if not math.isnan(low):
            profile.count_ends(values, low, high)
        for code in self.codes:
            profile.note(f"code:{code:.12g}", int(np.count_nonzero(coded := values == code)))
            values = np.where(coded, np.nan, values)
        return values

    def _parse(self, cells: pa.Array, profile: Profile) -> Floats:
        if self.date_order:
            return read_dates(cells, self.date_order, profile)
        if self.part == "embedded":
            texts, places = distinct(cells)
            return as_floats(embedded_number(pc.utf8_lower(texts), self.unit))[places]
        if self.part == "all" and (self.plain or is_number(cells.type)):
            try:
                values = as_floats(cells)
            except pa.ArrowException:
                pass
            else:
                profile.note(BARE, len(cells) - cells.null_count, str(values[0]) if len(values) else "")
                return values
        return read_numbers(as_text(cells), "." if self.decimal == "point" else ",", self._factor, profile)

    def _factor(self, reading: Reading) -> float | None:
        unit, multiplier = split_unit(reading.currency, reading.suffix, self.multipliers)
        factor = conversion(unit, self.unit) if unit or self.part == "all" else None
        return factor and factor * multiplier


def split_unit(currency: str, suffix: str, multipliers: dict[str, float]) -> tuple[str, float]:
    if suffix in multipliers:
        return currency, multipliers[suffix]
    return f"{currency} {suffix}".strip(), 1.0


class Level(FrozenModel):
    key: str
    label: str
    rows: int = Field(ge=0)


class Category(FrozenModel):
    """A column of text or codes. A row's code is the place of its level, or `other`, or `unseen`."""

    kind: Literal["category"] = "category"
    name: str
    yes_no: bool = False
    levels: tuple[Level, ...] = ()  # in order of key
    reference: str | None = None  # a level's key
    other_rows: int = Field(0, ge=0)
    other_levels: int = 0
    keeps_reference: bool = Field(False, exclude=True)

    @property
    def source(self) -> str:
        return self.name

    @property
    def varies(self) -> bool:
        return len(self.levels) + bool(self.other_rows) > 1

    @property
    def tells(self) -> bool:
        return self.varies

    @property
    def open_pool(self) -> bool:
        return self.other_rows > 0

    @property
    def other(self) -> int:
        return len(self.levels)

    @property
    def unseen(self) -> int:
        return len(self.levels) + 1

    def keys(self, texts: pa.Array) -> pa.Array:
        keys = level_keys(texts)
        if self.yes_no:
            return pc.coalesce(pa.array(list(YES_NO.values())).take(pc.index_in(keys, pa.array(list(YES_NO)))), keys)
        return keys

    def read(self, cells: pa.Array | pa.ChunkedArray, profile: Profile) -> Labels:
        texts, places = distinct(cells)
        return Labels(texts, self.keys(texts), places)

    def codes(self, labels: Labels, strict: bool = False) -> Integers:
        """With `strict`, text that training never saw is `unseen`; otherwise it joins the pool."""
        places = pc.index_in(labels.keys, pa.array([level.key for level in self.levels], pa.string()))
        otherwise = self.unseen if strict and not self.open_pool else self.other
        codes: Integers = places.fill_null(otherwise).to_numpy().astype(np.int64)
        return codes[labels.places]

    def effects(self, slopes: Mapping[int, float]) -> Floats:
        """What each code adds, given θ for some codes. An unseen level gets the average of those seen."""
        rows = np.array([*(level.rows for level in self.levels), self.other_rows], float)
        effects = np.zeros(self.unseen + 1)
        effects[list(slopes)] = list(slopes.values())
        effects[self.unseen] = effects[:-1] @ rows / max(rows.sum(), 1)
        return effects


Column = Annotated[Number | Category, Field(discriminator="kind")]
Values = dict[str, Floats | Labels]


def read_columns(table: pa.Table, columns: Mapping[str, Number | Category], profiles: Profiles) -> Values:
    return {name: column.read(table[column.source], profiles[name]) for name, column in columns.items()}


def numbers(values: Values, name: str) -> Floats:
    found = values[name]
    assert isinstance(found, np.ndarray)
    return found


def labels(values: Values, name: str) -> Labels:
    found = values[name]
    assert isinstance(found, Labels)
    return found


def take(values: Values, rows: Mask | Integers) -> Values:
    places = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.int64, copy=False)
    return {
        name: column[places] if isinstance(column, Labels) else column.take(places, mode="wrap")
        for name, column in values.items()
    }


def tally_values(values: Floats | Labels, profile: Profile) -> None:
    """Adds the rows that are used to a column's profile."""
    if isinstance(values, Labels):
        profile.rows += len(values.places)
        profile.count_texts(values.texts, np.bincount(values.places, minlength=len(values.texts)))
        return
    profile.rows += len(values)
    total = float(np.einsum("i->", values))  # quicker than sum(), and silent about overflow
    if math.isnan(total):
        values = values[present := values == values]
        profile.gaps += len(present) - len(values)
        total = float(np.einsum("i->", values))
    profile.total += total
    # Most blocks leave the column's extremes where they were, which `ends` has already shown.
    if len(values) and (min(profile.ends) < profile.low or max(profile.ends) > profile.high):
        profile.low, profile.high = min(profile.low, float(values.min())), max(profile.high, float(values.max()))

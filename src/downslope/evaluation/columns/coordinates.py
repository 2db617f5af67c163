"""Finds the columns that are a latitude and a longitude."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from downslope.arrays import Floats
from downslope.cleaning.columns import Number, Values, numbers
from downslope.effects import Curve, Effect
from downslope.effects.base import Columns

_LATITUDE = re.compile(r"(?<![a-z])lat(?![a-z])|latt?itud")
_LONGITUDE = re.compile(r"(?<![a-z])(?:lon|long|lng)(?![a-z])|longt?itud")
_POLE, _DATE_LINE = 90, 180
_FINE_KNOTS = 8  # a pair with so many on each side traces places, not a smooth interaction
_WIDEST_DEGREES = 30  # of unnamed coordinates: a country, not just any numbers under 90
_COARSE_DECIMALS = 3  # measurements seldom have more, and coordinates seldom have so few


@dataclass(frozen=True)
class Coordinates:
    """The names of two columns."""

    latitude: str
    longitude: str

    @property
    def names(self) -> set[str]:
        return {self.latitude, self.longitude}


def find_coordinates(effects: Sequence[Effect], columns: Columns, values: Values) -> list[Coordinates]:
    """Among the model's columns: those whose names and values say so, or whose values and fine-grained pair do."""
    used = {name for effect in effects for name in effect.columns}
    names = [name for name, column in columns.items() if name in used and isinstance(column, Number)]
    latitudes = [name for name in names if _LATITUDE.search(name.lower()) and _within(numbers(values, name), _POLE)]
    longitudes = [
        name for name in names if _LONGITUDE.search(name.lower()) and _within(numbers(values, name), _DATE_LINE)
    ]
    if latitudes and longitudes:
        return [Coordinates(*pair) for pair in zip(latitudes, longitudes, strict=False) if pair[0] != pair[1]]
    for effect in effects:
        if _is_fine(effect) and all(_looks_like_degrees(numbers(values, name)) for name in effect.columns):
            # Where either could be the latitude, it is by convention the earlier column.
            first, second = sorted(effect.columns, key=names.index)
            for latitude, longitude in ((first, second), (second, first)):
                if _within(numbers(values, latitude), _POLE):
                    return [Coordinates(latitude, longitude)]
    return []


def _is_fine(effect: Effect) -> bool:
    sides = effect.sides
    return len(sides) == 2 and all(isinstance(side, Curve) and side.size >= _FINE_KNOTS for side in sides)


def _within(cells: Floats, limit: float) -> bool:
    known = cells[~np.isnan(cells)]
    return bool((known % 1).any() and np.quantile(np.abs(known), 0.99) <= limit)


def _looks_like_degrees(cells: Floats) -> bool:
    """Precise, and in a narrow band that lies well away from zero."""
    if not _within(cells, _DATE_LINE):
        return False
    known = cells[~np.isnan(cells)]
    low, middle, high = np.quantile(known, [0.01, 0.5, 0.99])
    precise = np.mean(np.round(known, _COARSE_DECIMALS) != known) > 0.5
    return bool(precise and high - low < min(_WIDEST_DEGREES, abs(middle) / 2))

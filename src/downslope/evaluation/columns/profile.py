"""A column's effect at some points, such as its levels, with the margins of contrasts among them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from downslope.arrays import Floats, edges_below
from downslope.cleaning.columns import Values
from downslope.effects.base import Basis, Places
from downslope.evaluation.columns.pieces import Piece
from downslope.evaluation.inference import Inference
from downslope.model.column_effects import Contrast

NO_POINT = -1
AVERAGE_ROW = "the average row"
_MOST_EXACT_MARGINS = 200  # in a longer table the others follow from these, by their numbers of rows
_MOST_CONTRAST_CELLS = 1_000_000
_KEPT_DIGITS = 12


@dataclass(frozen=True)
class Reading:
    """A piece on some rows, each of which stands for one point. A point with no rows is taken as the average row."""

    piece: Piece
    basis: Basis
    points: Places  # of each row, or NO_POINT

    @classmethod
    def at(cls, piece: Piece, values: Values, points: Places | None = None) -> "Reading":
        """On made-up rows; by default one for each point."""
        basis = piece.effect.basis(values)
        return cls(piece, basis, np.arange(basis.places.shape[1]) if points is None else points)

    @classmethod
    def on_rows(cls, piece: Piece, points: Places) -> "Reading":
        """On the real rows, so that the piece takes the values that it really has at each point."""
        return cls(piece, piece.basis, points)

    def effects(self, count: int) -> Floats:
        """The piece's mean at each of `count` points, against the average row."""
        added = self.basis.times(self.piece.theta) - self.piece.mean
        slots = self.points + 1  # the first slot takes the rows of no point
        return (np.bincount(slots, added, count + 1) / np.maximum(np.bincount(slots, minlength=count + 1), 1))[1:]

    def terms(self, chosen: Places, count: int) -> Floats:
        """The piece's mean terms at each of the chosen points, which are distinct, less those of the average row."""
        slot_of_point = np.full(count + 1, NO_POINT)
        slot_of_point[chosen] = np.arange(len(chosen))
        slots, size = slot_of_point[self.points], self.piece.effect.size
        rows = np.flatnonzero(slots != NO_POINT)
        cells = slots[rows] * size + self.basis.places[:, rows]
        sums = np.bincount(cells.ravel(), self.basis.weights[:, rows].ravel(), len(chosen) * size)
        counts = np.bincount(slots[rows], minlength=len(chosen))[:, None]
        return np.where(counts > 0, sums.reshape(-1, size) / np.maximum(counts, 1) - self.piece.mean_terms, 0)


@dataclass(frozen=True)
class UnitMix:
    """The doubt that comes of a point being a mean over a few units, as a region is over the suburbs in the table.

    Other suburbs would have given another mean. The units' variance about their points is pooled, as in a one-way
    random-effects model.
    """

    variances: Floats  # of each point's mean
    shares: Floats  # of the rows, at each point

    @classmethod
    def of(cls, part: Floats, units: Places, points: Places, count: int) -> "UnitMix":
        """From what the units' effects add to each row."""
        placed = points != NO_POINT
        part, points = part[placed], points[placed]
        _, first, cells, sizes = np.unique(
            units[placed] * count + points, return_index=True, return_inverse=True, return_counts=True
        )
        means, homes, rows = np.bincount(cells, part) / sizes, points[first], rows_at(points, count)
        members = rows_at(homes, count)
        apart = means - (np.bincount(homes, means, count) / np.maximum(members, 1))[homes]
        variance = apart @ apart / max(len(means) - np.count_nonzero(members), 1)
        return cls(variance * np.bincount(homes, (sizes / rows[homes]) ** 2, count), rows / max(rows.sum(), 1))

    def variance(self, chosen: Places, against: int | None) -> Floats:
        """Of the chosen points, against another point or the average row."""
        own = self.variances[chosen]
        if against is None:
            return np.asarray(own * (1 - 2 * self.shares[chosen]) + self.shares**2 @ self.variances)
        return np.where(chosen == against, 0, own + self.variances[against])


@dataclass(frozen=True)
class Profile:
    """The sum of some readings, at each of `count` points."""

    readings: Sequence[Reading]
    count: int
    inference: Inference | None
    mix: UnitMix | None = None

    @cached_property
    def effects(self) -> Floats:
        """Against the average row."""
        return sum((reading.effects(self.count) for reading in self.readings), np.zeros(self.count))

    def contrast(self, words: str, point: int, against: int, scale: float = 1.0) -> Contrast:
        """One point against another, times `scale`."""
        size = scale * float(self.effects[point] - self.effects[against])
        if self.inference is None:
            return Contrast(words=words, size=size)
        margins = stored_margins(scale * self.margins(np.array([point]), against))
        return Contrast(words=words, size=size, margin=margins[0] if margins else None)

    def margins(self, chosen: Places, against: int | None = None) -> Floats:
        """Of the chosen points, against another point or the average row. NaN with no inference."""
        if self.inference is None:
            return np.full(len(chosen), np.nan)
        contrasts = self._contrasts(chosen)
        if against is not None:
            contrasts -= self._contrasts(np.array([against]))
        errors = self.inference.standard_errors(contrasts)
        if self.mix:
            errors = np.sqrt(errors**2 + self.mix.variance(chosen, against))
        return self.inference.critical * errors

    def all_margins(self, rows: Floats, against: int | None = None) -> Floats:
        """Of every point. In a long table a level's margin depends on little but its rows, and is interpolated."""
        most = min(_MOST_EXACT_MARGINS, max(10, _MOST_CONTRAST_CELLS // len(self.readings[0].piece.model_theta)))
        if self.count <= most or self.inference is None:
            return self.margins(np.arange(self.count), against)
        order = np.argsort(-rows, kind="stable")
        order = order[order != against]
        # Half are the commonest levels, which matter most, and half are spread over the rest.
        spread = np.linspace(most // 2, len(order) - 1, most // 2).astype(np.intp)
        chosen = order[np.union1d(np.arange(most // 2), spread)]
        exact, rarity = self.margins(chosen, against), 1 / np.sqrt(np.maximum(rows, 1))
        rarities, places = np.unique(rarity[chosen], return_inverse=True)
        margins = np.interp(rarity, rarities, np.bincount(places, exact) / np.bincount(places))
        margins[chosen] = exact
        if against is not None:
            margins[against] = 0
        return np.asarray(margins)

    def _contrasts(self, chosen: Places) -> Floats:
        contrasts = np.zeros((len(chosen), len(self.readings[0].piece.model_theta)))
        for reading in self.readings:
            piece = reading.piece
            contrasts[:, piece.terms] += reading.terms(chosen, self.count)[:, piece.own] * piece.scales
        return contrasts


def stored(values: Floats) -> tuple[float, ...]:
    """Values as a record holds them, without the rounding noise that would only lengthen model.json."""
    largest = float(np.abs(values).max(initial=0))
    if not 1e-200 < largest < 1e200:
        return tuple(values.tolist())
    return tuple((np.round(values, _KEPT_DIGITS - int(np.ceil(np.log10(largest)))) + 0.0).tolist())


def stored_margins(margins: Floats) -> tuple[float, ...] | None:
    """Margins as a record holds them: all, or none."""
    return stored(margins) if np.isfinite(margins).all() else None


def nearest(points: Floats, cells: Floats) -> Places:
    """For each cell, the place of the nearest of the rising points; NO_POINT for a gap."""
    return np.where(np.isnan(cells), NO_POINT, edges_below(points[1:] / 2 + points[:-1] / 2, cells))


def rows_at(points: Places, count: int) -> Floats:
    """The number of rows at each point."""
    return np.bincount(points + 1, minlength=count + 1)[1:].astype(float)


def explained_share(part: Floats, points: Places) -> float:
    """The share of a part's variance that lies between the rows' points."""
    centred, slots = part - part.mean(), points + 1
    between = np.sum(np.bincount(slots, centred) ** 2 / np.maximum(np.bincount(slots), 1))
    return float(between / (centred @ centred or 1))

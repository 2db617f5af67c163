"""Moments: all that a squared cost needs to know of the rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np

from downslope.arrays import Floats


@dataclass(frozen=True)
class Moments:
    """The count, means and centred cross-products of the terms, with the target last.

    A mean is kept as a rough origin and an offset from it, so that a column like 4e12 + x loses no digits.
    """

    count: int
    weight: float
    origin: Floats
    offset: Floats
    cross: Floats

    @classmethod
    def of_rows(cls, matrix: Floats, weights: Floats | None = None) -> "Moments":
        """From a matrix with one row for each term."""
        size, count = matrix.shape
        if not count:
            return cls(0, 0.0, np.zeros(size), np.zeros(size), np.zeros((size, size)))
        origin = matrix.mean(axis=1)
        shifted = matrix - origin[:, None]
        offset = np.average(shifted, axis=1, weights=weights)
        weight = float(count if weights is None else weights.sum())
        if weights is not None:
            shifted *= np.sqrt(weights)
        return cls(count, weight, origin, offset, shifted @ shifted.T - weight * np.outer(offset, offset))

    def __add__(self, other: "Moments") -> "Moments":
        """The pairwise update of Chan, Golub and LeVeque."""
        if not (self.count and other.count):
            return self if self.count else other
        weight = self.weight + other.weight
        step = (other.origin - self.origin) + (other.offset - self.offset)
        cross = np.outer(step, step * (self.weight / weight * other.weight))
        cross += self.cross
        cross += other.cross
        return Moments(
            self.count + other.count, weight, self.origin, self.offset + step * (other.weight / weight), cross
        )

    @property
    def mean(self) -> Floats:
        return self.origin + self.offset

    @property
    def deviation(self) -> Floats:
        """The population standard deviation."""
        return np.sqrt(np.maximum(np.diag(self.cross), 0) / self.weight)

    def about(self, centre: Floats) -> Floats:
        """The mean products of the terms and the target, each measured from `centre`."""
        away = (self.origin - centre) + self.offset
        return self.cross / self.weight + np.outer(away, away)

    def only(self, terms: Sequence[int]) -> "Moments":
        """The moments of these terms, and of the target."""
        places = [*terms, len(self.origin) - 1]
        if places == list(range(len(self.origin))):
            return self
        return replace(
            self, origin=self.origin[places], offset=self.offset[places], cross=self.cross[np.ix_(places, places)]
        )

    def shifted(self, moves: Sequence[tuple[int, int, float]]) -> "Moments":
        """The moments after each (term, flag, amount) adds amount × flag to the term."""
        if not moves:
            return self
        offset, cross = self.offset.copy(), self.cross.copy()
        for term, flag, amount in moves:
            offset[term] += amount * self.mean[flag]
            cross[term] += amount * cross[flag]
            cross[:, term] += amount * cross[:, flag]
        return replace(self, offset=offset, cross=cross)

    def squared_error(self, intercept: float, theta: Floats) -> float:
        """The weighted sum of squared errors of a line."""
        line = np.append(theta, -1.0)
        return max(float(line @ self.cross @ line), 0.0) + self.weight * float(intercept + line @ self.mean) ** 2


def merged(parts: Iterable[Moments]) -> Moments:
    return reduce(add, parts)

"""Moments: all that a squared cost needs to know of the rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add
from typing import Any

import numpy as np

from downslope.arrays import Floats

Matrix = Any  # a NumPy array, or a SciPy `csr_array`


def as_dense(matrix: Matrix) -> Floats:
    """A dense or sparse matrix as a NumPy array."""
    dense: Floats = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
    return dense


@dataclass(frozen=True)
class Moments:
    """Weighted sums of the products of a constant 1, the terms and the target, in that order.

    Each is measured from `origin`, a rough mean fixed before the scan, so that a column like 4e12 + x loses no
    digits, and the moments of two sets of rows simply add. `products` is sparse for a large sum of effects.
    """

    count: int
    origin: Floats  # of the terms and the target
    products: Matrix

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(self.count + other.count, self.origin, self.products + other.products)

    def __sub__(self, other: "Moments") -> "Moments":
        return Moments(self.count - other.count, self.origin, self.products - other.products)

    @property
    def is_sparse(self) -> bool:
        """Whether `products` is."""
        return not isinstance(self.products, np.ndarray)

    @cached_property
    def _sums(self) -> Floats:
        return as_dense(self.products[[0]]).ravel()

    @property
    def weight(self) -> float:
        """The sum of the rows' weights."""
        return float(self._sums[0])

    @property
    def offset(self) -> Floats:
        """The means, less the origin."""
        return self._sums[1:] / (self.weight or 1.0)

    @property
    def mean(self) -> Floats:
        """Of the terms and the target."""
        return self.origin + self.offset

    @cached_property
    def cross(self) -> Floats:
        """The sums of products about the means, as a dense matrix."""
        return as_dense(self.products)[1:, 1:] - np.outer(self.offset, self._sums[1:])

    @cached_property
    def deviation(self) -> Floats:
        """The population standard deviation of the terms and the target."""
        squares = self.products.diagonal()[1:] / self.weight
        variance = squares - self.offset**2
        # What is left of a constant term is rounding.
        return np.sqrt(np.where(variance > 1e-13 * squares, variance, 0))

    def about(self, centre: Floats) -> Floats:
        """The mean products of the terms and the target, each measured from `centre`."""
        away = (self.origin - centre) + self.offset
        return self.cross / self.weight + np.outer(away, away)

    def only(self, terms: Sequence[int]) -> "Moments":
        """The moments of these terms, and of the target."""
        places = np.array([*terms, len(self.origin) - 1], np.intp)
        if np.array_equal(places, np.arange(len(self.origin))):
            return self
        with_constant = np.append(0, places + 1)
        rows = self.products[with_constant]
        products = rows[:, with_constant] if self.is_sparse else rows.take(with_constant, axis=1)
        return Moments(self.count, self.origin[places], products)

    def shifted(self, moves: Sequence[tuple[int, int, float]]) -> "Moments":
        """The moments after each (term, flag, amount) adds amount × flag to the term. A flag's origin is 0."""
        if not moves:
            return self
        products = as_dense(self.products).copy()
        for term, flag, amount in moves:
            products[term + 1] += amount * products[flag + 1]
            products[:, term + 1] += amount * products[:, flag + 1]
        return Moments(self.count, self.origin, products)

    def squared_error(self, intercept: float, theta: Floats) -> float:
        """The weighted sum of squared errors of a fit whose θ is in the data's own units."""
        slopes = np.append(theta, -1.0)
        residual = np.append(intercept + slopes @ self.origin, slopes)
        return max(float(residual @ (self.products @ residual)), 0.0)


def merged(parts: Iterable[Moments]) -> Moments:
    """The moments of all the parts' rows together."""
    return reduce(add, parts)

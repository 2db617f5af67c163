"""Double-double arithmetic on arrays: about 32 digits, on every platform (Dekker 1971)."""

from typing import NamedTuple

import numpy as np

from downslope.arrays import Floats, Integers

_SPLIT = 2.0**27 + 1


class Doubled(NamedTuple):
    """Values, and the errors of their rounding."""

    value: Floats
    error: Floats

    def at(self, places: int | Integers) -> "Doubled":
        """Some of the elements."""
        return Doubled(self.value[places], self.error[places])

    def put(self, places: Integers, elements: "Doubled") -> None:
        """Overwrites some of the elements."""
        self.value[places], self.error[places] = elements


def doubled(values: Floats) -> Doubled:
    """Doubles, taken as exact."""
    return Doubled(values, np.zeros(values.shape))


def _two_sum(a: Floats, b: Floats) -> Doubled:
    total = a + b
    part = total - a
    return Doubled(total, (a - (total - part)) + (b - part))


def _halves(a: Floats) -> tuple[Floats, Floats]:
    spread = a * _SPLIT
    high = spread - (spread - a)
    return high, a - high


def plus(a: Doubled, b: Doubled) -> Doubled:
    """a + b."""
    total, error = _two_sum(a.value, b.value)
    return _two_sum(total, error + (a.error + b.error))


def times(a: Doubled, b: Doubled) -> Doubled:
    """a × b."""
    product = a.value * b.value
    (a_high, a_low), (b_high, b_low) = _halves(a.value), _halves(b.value)
    error = ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low
    return _two_sum(product, error + (a.value * b.error + a.error * b.value))


def summed(a: Doubled) -> Doubled:
    """The sum along the first axis, by halving."""
    values, error = a.value, a.error.sum(axis=0)
    while len(values) > 1:
        half = len(values) // 2
        total, lost = _two_sum(values[:half], values[half : 2 * half])
        values, error = np.concatenate([total, values[2 * half :]]), error + lost.sum(axis=0)
    return _two_sum(values[0], error)

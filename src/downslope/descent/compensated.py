"""Double-double arithmetic on arrays: about 32 digits, on every platform (Dekker 1971)."""

import numpy as np

from downslope.arrays import Floats

Pair = tuple[Floats, Floats]  # a value and the error of its rounding
_SPLIT = 2.0**27 + 1


def pair(values: Floats | float) -> Pair:
    return np.asarray(values, float), np.zeros_like(values, float)


def _two_sum(a: Floats, b: Floats) -> Pair:
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def _halves(a: Floats) -> Pair:
    spread = a * _SPLIT
    high = spread - (spread - a)
    return high, a - high


def plus(a: Pair, b: Pair) -> Pair:
    total, error = _two_sum(a[0], b[0])
    return _two_sum(total, error + (a[1] + b[1]))


def times(a: Pair, b: Pair) -> Pair:
    product = a[0] * b[0]
    (a_high, a_low), (b_high, b_low) = _halves(a[0]), _halves(b[0])
    error = ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low
    return _two_sum(product, error + (a[0] * b[1] + a[1] * b[0]))


def summed(a: Pair) -> Pair:
    """The sum of all elements, by halving."""
    values, error = a[0], a[1].sum()
    while len(values) > 1:
        half = len(values) // 2
        total, lost = _two_sum(values[:half], values[half : 2 * half])
        values, error = np.concatenate([total, values[2 * half :]]), error + lost.sum()
    return _two_sum(values[0], error)

"""Student's t distribution in NumPy alone: importing SciPy for it would be a large part of a small run."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from downslope.arrays import Floats

_MOST_TERMS = 500
_SETTLED = 1e-15
_ALL_BUT_NORMAL = 1e7  # degrees of freedom; more would only add rounding
_FAR = 1e150


def two_sided_p(statistics: Floats, df: float) -> Floats:
    """The chance of a t at least so far from zero: the incomplete beta function I(df / (df + t²); df/2, 1/2)."""
    df, squares = min(df, _ALL_BUT_NORMAL), np.minimum(np.abs(statistics), _FAR) ** 2
    a, b = df / 2, 0.5
    x, rest = df / (df + squares), squares / (df + squares)
    front = np.exp(-a * np.log1p(squares / df) - _log_beta(a, b)) * np.sqrt(rest)
    tail, centre = x < (a + 1) / (a + b + 2), x >= (a + 1) / (a + b + 2)  # where each form converges quickly
    chances = np.full(len(x), np.nan)
    chances[tail] = front[tail] * _continued_fraction(x[tail], a, b) / a
    chances[centre] = 1 - front[centre] * _continued_fraction(rest[centre], b, a) / b
    return chances


def t_quantiles(probabilities: Sequence[float], df: float) -> Floats:
    """The t below which each share lies, by Newton's method from the normal quantile, which is nearer to zero."""
    df, shares = min(df, _ALL_BUT_NORMAL), np.array(probabilities)
    beyond = np.minimum(shares, 1 - shares)
    t = np.array([-NormalDist().inv_cdf(share) for share in beyond])
    for _ in range(_MOST_TERMS):
        density = np.exp(-(df + 1) / 2 * np.log1p(t * t / df) - _log_beta(df / 2, 0.5)) / math.sqrt(df)
        step = (two_sided_p(t, df) / 2 - beyond) / density
        t += step
        if (step <= 1e-8 * t).all():  # the error that is left is about its square
            break
    return np.asarray(np.copysign(t, shares - 0.5))


def _log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


def _continued_fraction(x: Floats, a: float, b: float) -> Floats:
    """1/(1 + d₁/(1 + d₂/(1 + …))) of the incomplete beta function (DLMF 8.17.22), by Lentz's method."""
    value, numerators, denominators = np.ones(len(x)), np.ones(len(x)), np.full(len(x), np.inf)
    for term in range(1, _MOST_TERMS):
        m = term // 2
        top = -(a + m) * (a + b + m) if term % 2 else m * (b - m)
        d = top * x / ((a + term - 1) * (a + term))
        numerators, denominators = 1 + d / numerators, 1 + d / denominators
        change = numerators / denominators
        value *= change
        if term % 2 and np.abs(change - 1).max(initial=0) < _SETTLED:
            break
    return 1 / value

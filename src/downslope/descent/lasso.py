"""The exact minimum under a lasso penalty, by an active-set method (after Osborne, Presnell and Turlach 2000).

Once it is known which coefficients are non-zero, and with which signs, the minimum is a linear solve.
"""

import numpy as np

from downslope.arrays import Floats
from downslope.selection.cholesky import Cholesky

_SLACK = 1e-11  # a standardised gradient that exceeds its penalty by less is rounding
_ROUNDS_PER_TERM = 20  # far more than it takes, unless rounding makes it go in circles


def lasso_minimum(gram: Floats, xty: Floats, weights: Floats, start: Floats | None = None) -> Floats:
    """Minimises θᵀ·gram·θ/2 − xty·θ + Σ weightsⱼ·|θⱼ|, for standardised terms."""
    theta = np.zeros(len(xty)) if start is None else start
    free, signs = weights == 0, np.sign(theta)

    def cost(point: Floats) -> float:
        return float(point @ (gram @ point / 2 - xty) + weights @ np.abs(point))

    for _ in range(_ROUNDS_PER_TERM * (len(xty) + 1)):
        active = np.flatnonzero(free | (signs != 0))
        aim = np.zeros(len(xty))
        aim[active] = Cholesky(gram[np.ix_(active, active)]).solve((xty - weights * signs)[active])
        crossing = ~free & (aim * signs < 0)
        if not crossing.any():
            theta, downhill = aim, xty - gram @ aim
            entering = ~free & (signs == 0) & (np.abs(downhill) > weights + _SLACK)
            if not entering.any():
                break
            signs = np.where(entering, np.sign(downhill), signs)
        elif cost(clipped := np.where(crossing, 0.0, aim)) < cost(theta):
            theta, signs = clipped, np.sign(clipped)
        else:  # go only as far as the first coefficient that reaches zero
            shares = np.full(len(xty), np.inf)
            shares[crossing] = theta[crossing] / (theta - aim)[crossing]
            leaving = shares == shares.min()
            theta = np.where(leaving, 0.0, theta + shares.min() * (aim - theta))
            signs = np.where(leaving, 0.0, signs)
    return theta

"""Triangular systems in NumPy alone, so that a plain fit does not wait for SciPy's import."""

import numpy as np

from downslope.arrays import Floats

_BLOCK = 64  # a smaller system goes to LAPACK's general solver, which never has to pivot on an upper triangle


def back_substitute(upper: Floats, right: Floats) -> Floats:
    """Solves upper·x = right, for a vector or for each column of a matrix."""
    if len(upper) <= _BLOCK:
        return np.linalg.solve(upper, right)
    half = len(upper) // 2
    last = back_substitute(upper[half:, half:], right[half:])
    first = back_substitute(upper[:half, :half], right[:half] - upper[:half, half:] @ last)
    return np.concatenate([first, last])


def invert_upper(upper: Floats) -> Floats:
    """The inverse, which is upper triangular too."""
    if len(upper) <= _BLOCK:
        return np.linalg.inv(upper)
    half, inverse = len(upper) // 2, np.zeros(upper.shape)
    first = inverse[:half, :half] = invert_upper(upper[:half, :half])
    last = inverse[half:, half:] = invert_upper(upper[half:, half:])
    inverse[:half, half:] = -first @ upper[:half, half:] @ last
    return inverse


def try_cholesky(matrix: Floats, least_pivot: float) -> Floats | None:
    """The upper factor R of RᵀR; None if a term adds less than `least_pivot` to those before it."""
    try:
        upper = np.linalg.cholesky(matrix).T
    except np.linalg.LinAlgError:
        return None
    return upper if upper.diagonal().min(initial=1) ** 2 > least_pivot else None

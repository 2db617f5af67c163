"""The moments of a dense matrix, straight from their definition."""

import numpy as np

from downslope.scanning.moments import Moments


def moments_of(matrix, weights=None, origin=None):
    """`matrix` has one row for each term, and the target last."""
    origin = matrix.mean(axis=1) if origin is None else origin
    shifted = np.vstack([np.ones(matrix.shape[1]), matrix - origin[:, None]])
    if weights is not None:
        shifted *= np.sqrt(weights)
    return Moments(matrix.shape[1], origin, shifted @ shifted.T)

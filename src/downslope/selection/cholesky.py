"""A Cholesky factor and its uses: from NumPy if it is small, so that SciPy need not be imported, or from LAPACK."""

import contextlib
from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from downslope.arrays import Floats

_SMALL = 300  # terms; with more, routines that know of triangles save more time than their import takes
_SINGULAR = 1e-12  # a pivot that is a smaller share of its diagonal is rounding
_JITTERS = (0.0, 1e-11, 1e-8, 1e-5)  # shares of the diagonal that let redundant terms through


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401 - only a loaded library can be limited

    return ThreadpoolController()


@contextlib.contextmanager
def _scipy_linalg() -> Iterator[Any]:
    """SciPy brings its own pool of threads, which would spin while they wait and starve NumPy's."""
    with _thread_pools().limit(limits=1):
        import scipy.linalg

        yield scipy.linalg


class Cholesky:
    """L, where L·Lᵀ is a system of normal equations. Every penalised or direct solve goes through this.

    A fold may lack a level, or repeat a term; it then gets nearly the smallest solution. `sizes` is the diagonal
    against which a pivot is judged. Without it, the terms are taken to be standardised.
    """

    def __init__(self, system: Floats, sizes: Floats | None = None) -> None:
        self._is_small = len(system) <= _SMALL
        sizes = np.maximum(system.diagonal(), 1) if sizes is None else np.where(sizes > 0, sizes, 1.0)
        for jitter in _JITTERS:
            root = self._factor(system + np.diag(jitter * sizes) if jitter else system)
            if root is not None and (jitter or (root.diagonal() ** 2 > _SINGULAR * sizes).all()):
                self.root = root
                return
        raise np.linalg.LinAlgError("the moments are not positive semi-definite")

    def _factor(self, system: Floats) -> Floats | None:
        if self._is_small:
            try:
                return np.linalg.cholesky(system)
            except np.linalg.LinAlgError:
                return None
        with _scipy_linalg() as linalg:
            root, failed = linalg.lapack.dpotrf(system.T, lower=1, clean=1)
        return None if failed else np.asarray(root)

    @cached_property
    def inverse(self) -> Floats:
        """L⁻¹."""
        if self._is_small:
            return np.linalg.inv(self.root.T).T  # an upper triangle needs no pivoting
        with _scipy_linalg() as linalg:
            return np.asarray(linalg.lapack.dtrtri(self.root, lower=1)[0])

    def solve(self, right: Floats) -> Floats:
        """(L·Lᵀ)⁻¹·right."""
        if self._is_small:
            return self.inverse.T @ (self.inverse @ right)
        with _scipy_linalg() as linalg:
            return np.asarray(linalg.lapack.dpotrs(self.root, right, lower=1)[0])

    def inverse_form(self, rows: Floats) -> Floats:
        """c·(L·Lᵀ)⁻¹·c for each row c."""
        inverse = self.inverse
        if self._is_small:
            white = inverse @ rows.T
        else:
            with _scipy_linalg() as linalg:
                white = linalg.blas.dtrmm(1.0, inverse, rows.T, lower=1)
        return np.asarray(np.einsum("ij,ij->j", white, white))

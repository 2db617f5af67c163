"""Tells redundant terms, which are dropped, from merely ill-conditioned ones, which are kept."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from downslope.arrays import Floats
from downslope.descent.problem import Problem
from downslope.features.terms import Design, is_indicator

# Condition numbers of the moments.
_POOR = 1e6  # beyond this they give fewer than ten digits of θ, and descent finishes on the rows
_HOPELESS = 1e9  # beyond this they no longer give the standard errors either, and the rows are factored
_SMALL = 2_000_000  # cells; so few rows cost nothing to factor
_ROUNDING = 2e-14


@dataclass(frozen=True)
class Basis:
    kept: list[int]
    redundant: dict[int, list[int]]  # each dropped term, with those that it repeats; none if it is constant
    root: Floats  # upper triangular: rootᵀ·root is the standardised products of the kept terms
    from_rows: bool

    @cached_property
    def condition(self) -> float:
        """Of the standardised terms. That of their moments is its square."""
        if self.from_rows or not self.kept:
            return float(np.linalg.cond(self.root)) if self.kept else 1.0
        eigenvalues = np.linalg.eigvalsh(self.root.T @ self.root)
        return float(np.sqrt(eigenvalues[-1] / max(eigenvalues[0], 1e-17 * eigenvalues[-1])))


def find_basis(problem: Problem) -> Basis:
    """Of two terms that repeat each other, the later one goes."""
    basis = _from_moments(problem, problem.standardised()[:-1, :-1])
    small = problem.moments.count * len(problem.terms) <= _SMALL
    if basis and basis.condition**2 <= (_POOR if small else _HOPELESS):
        return basis
    return _from_rows(problem, basis.redundant if basis else {})


def needs_rows(problem: Problem, basis: Basis) -> bool:
    """Whether descent finishes on the rows. The last digits of a searched form are not worth more passes."""
    return basis.from_rows or (basis.condition**2 > _POOR and not problem.scanned.form.searched)


def back_solve(root: Floats, right: Floats) -> Floats:
    """Solves root·x = right, for an upper triangular root."""
    from scipy.linalg import solve_triangular

    return np.asarray(solve_triangular(root, right, check_finite=False)) if len(root) else right


def _from_moments(problem: Problem, products: Floats) -> Basis | None:
    """A Cholesky factor that skips redundant terms; None where the moments cannot tell."""
    size = len(products)
    try:
        if np.diag(root := np.linalg.cholesky(products).T).min(initial=1) > 1e-4:
            return Basis(list(range(size)), {}, root, False)
    except np.linalg.LinAlgError:
        pass
    factor, kept, redundant = np.zeros((size, size)), list[int](), {}
    for term in range(size):
        above = factor[: len(kept)]
        left = products[term, term:] - above[:, term] @ above[:, term:]
        if left[0] > 1e-9:
            factor[len(kept), term:] = left / np.sqrt(left[0])
            kept.append(term)
            continue
        redundant[term] = [kept[i] for i in np.flatnonzero(np.abs(back_solve(above[:, kept], above[:, term])) > 1e-6)]
        if products[term, term] > 0 and not _repeats(problem, term, redundant[term]):
            return None
    return Basis(kept, redundant, factor[: len(kept)][:, kept], False)


def _repeats(problem: Problem, term: int, others: list[int]) -> bool:
    """Whether the sample's rows bear out a relation that the moments suggest, to within rounding."""
    places = [*others, term]
    if all(is_indicator(problem.terms[place]) for place in places):
        return True
    matrix = _scaled_rows(problem, problem.sample, places)
    weights = np.linalg.lstsq(matrix[:, :-1], matrix[:, -1], rcond=1e-13)[0]
    miss = np.sqrt(np.mean((matrix[:, :-1] @ weights - matrix[:, -1]) ** 2))
    return bool(miss <= _rounding(problem, places, weights[problem.intercept :]))


def _rounding(problem: Problem, places: Sequence[int], weights: Floats) -> float:
    """How far an exact relation may miss once rounded to doubles. The last place is the one explained."""
    magnitudes = 1 + np.abs(problem.centre()[list(places)]) / problem.spread[list(places)]
    return _ROUNDING * float(magnitudes[-1] + np.abs(weights) @ magnitudes[:-1])


def _scaled_rows(problem: Problem, design: Design, places: Sequence[int]) -> Floats:
    matrix = (
        design.matrix([problem.terms[place] for place in places]).T - problem.centre()[list(places)]
    ) / problem.spread[list(places)]
    return np.column_stack([np.ones(design.rows), matrix]) if problem.intercept else matrix


def _triangle(matrix: Floats) -> Floats:
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def _from_rows(problem: Problem, known: dict[int, list[int]]) -> Basis:
    """The QR factor of the rows, block by block, which does not square the condition number."""
    redundant: dict[int, list[int]] = known | {int(term): [] for term in np.flatnonzero(problem.spread[:-1] == 0)}
    places = [term for term in range(len(problem.terms)) if term not in redundant]
    root: Floats = np.zeros((len(places) + problem.intercept,) * 2)
    for design in problem.rows():
        weights = problem.scan.weights(design.values)
        matrix = _scaled_rows(problem, design, places) * (1 if weights is None else np.sqrt(weights)[:, None])
        root = _triangle(np.vstack([matrix, root]))
    root = root[problem.intercept :, problem.intercept :] / np.sqrt(problem.moments.weight)
    column = 0
    while column < len(places):
        weights = (
            back_solve(root[:column, :column], root[:column, column]) if abs(root[column, column]) < 1e-3 else None
        )
        if weights is not None and abs(root[column, column]) <= _rounding(problem, places[: column + 1], weights):
            redundant[places[column]] = [places[i] for i in np.flatnonzero(np.abs(weights) > 1e-6)]
            del places[column]
            root = _triangle(np.delete(root, column, axis=1))
        else:
            column += 1
    return Basis(places, redundant, root * np.sign(np.diag(root))[:, None], True)

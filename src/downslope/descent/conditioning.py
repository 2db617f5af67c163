"""Tells redundant terms, which are dropped, from merely ill-conditioned ones, which are kept."""

from dataclasses import dataclass

import numpy as np

from downslope.arrays import Floats
from downslope.descent.problem import BATCH_CELLS, Problem
from downslope.descent.triangular import back_substitute, invert_upper, try_cholesky
from downslope.effects.design import Design

# Condition numbers of the standardised terms. That of their moments is the square.
_POOR = 1e3  # beyond this the moments give fewer than ten digits of θ
_HOPELESS = 3e4  # beyond this they no longer give the standard errors either, and the rows are factored

_CLEAR_PIVOT = 1e-9  # the share of a term's variance, unexplained by earlier terms, that the moments can vouch for
_ROUNDING = 2e-14
_PART_OF_A_RELATION = 1e-6  # a smaller standardised weight is rounding
_SUSPECT_PIVOT = 1e-3  # of the rows' factor; a term with a larger one repeats nothing
_PANEL = 64  # terms that are eliminated between updates of the rest

Redundant = dict[int, list[int]]  # each dropped term, with those that it repeats; none if it is constant


@dataclass(frozen=True)
class Factor:
    """The QR factorisation of the standardised terms and target, without Q: rootᵀ·root is their correlations."""

    root: Floats  # upper triangular
    inverse: Floats
    target: Floats  # Qᵀy, so that least squares is root·θ = target
    condition: float
    from_rows: bool

    @property
    def is_ill_conditioned(self) -> bool:
        """Whether the last digits of θ have to come from the rows."""
        return self.from_rows or self.condition > _POOR


def factorise(problem: Problem) -> tuple[Factor, Redundant]:
    """The factor of the terms that are kept, and the places of the others. Of two alike, the later one goes."""
    correlations = problem.correlations
    root, redundant = _cholesky_skipping(correlations[:-1, :-1])
    if not _rows_confirm(problem, redundant):
        return _from_rows(problem, {term: others for term, others in redundant.items() if not others})
    kept = [term for term in range(len(problem.terms)) if term not in redundant]
    condition = _condition(correlations[np.ix_(kept, kept)] if redundant else correlations[:-1, :-1])
    cheap = problem.moments.count * len(problem.terms) <= BATCH_CELLS
    if condition > (_POOR if cheap else _HOPELESS):
        return _from_rows(problem, redundant)
    inverse = invert_upper(root)
    return Factor(root, inverse, correlations[kept, -1] @ inverse, condition, from_rows=False), redundant


def _condition(correlations: Floats) -> float:
    if not len(correlations):
        return 1.0
    eigenvalues = np.linalg.eigvalsh(correlations)
    return float(np.sqrt(eigenvalues[-1] / max(eigenvalues[0], 1e-17 * eigenvalues[-1])))


def _cholesky_skipping(correlations: Floats) -> tuple[Floats, Redundant]:
    """A Cholesky factor that passes over each term that earlier ones seem to give."""
    if (root := try_cholesky(correlations, _CLEAR_PIVOT)) is not None:
        return root, {}
    size = len(correlations)
    factor = np.zeros((size, size))
    for start in range(0, size, _PANEL):
        panel = slice(start, start + _PANEL)
        rows = correlations[panel, start:] - factor[:start, panel].T @ factor[:start, start:]
        for term, row in enumerate(rows, start):
            left = row[term - start :] - factor[start:term, term] @ factor[start:term, term:]
            if left[0] > _CLEAR_PIVOT:
                factor[term, term:] = left / np.sqrt(left[0])
    kept, skipped = np.flatnonzero(factor.diagonal()), np.flatnonzero(factor.diagonal() == 0)
    root = factor[np.ix_(kept, kept)]
    relations = np.abs(back_substitute(root, factor[np.ix_(kept, skipped)])).T > _PART_OF_A_RELATION
    return root, {int(term): kept[others].tolist() for term, others in zip(skipped, relations, strict=True)}


def _rows_confirm(problem: Problem, redundant: Redundant) -> bool:
    """Whether the sample bears out, to within rounding, each relation that the moments suggest."""
    relations = [[*others, term] for term, others in redundant.items() if others]
    relations = [places for places in relations if not problem.indicators[places].all()]  # counts are exact
    if not relations:
        return True
    data = problem.data
    rows = data.thinned_sample(max(BATCH_CELLS // data.spec.size, 2 * problem.size))
    matrix = problem.matrix(data.sample_design(rows)) / problem.unit[:-1]
    for places in relations:
        others, term = _with_constant(problem, matrix[:, places[:-1]]), matrix[:, places[-1]]
        weights = np.linalg.lstsq(others, term, rcond=1e-13)[0]
        miss = np.sqrt(np.mean((others @ weights - term) ** 2))
        if miss > _rounding(problem, places, weights[problem.first_slope :]):
            return False
    return True


def _rounding(problem: Problem, places: list[int], weights: Floats) -> float:
    """How far an exact relation may miss once rounded to doubles. The last place is the one explained."""
    magnitudes = 1 + np.abs(problem.centre[places]) / problem.unit[places]
    return _ROUNDING * float(magnitudes[-1] + np.abs(weights) @ magnitudes[:-1])


def _with_constant(problem: Problem, matrix: Floats) -> Floats:
    return np.column_stack([np.ones(len(matrix)), matrix]) if problem.intercept else matrix


def _triangle(matrix: Floats) -> Floats:
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def _standardised_rows(problem: Problem, design: Design, places: list[int]) -> Floats:
    centred = np.column_stack([problem.matrix(design)[:, places], design.target - problem.centre[-1]])
    matrix = _with_constant(problem, centred / problem.unit[[*places, -1]])
    return matrix if design.weights is None else matrix * np.sqrt(design.weights)[:, None]


def _from_rows(problem: Problem, known: Redundant) -> tuple[Factor, Redundant]:
    """The QR factor of the rows, batch by batch, which does not square the condition number."""
    redundant = dict(known)
    kept = [term for term in range(len(problem.terms)) if term not in redundant]
    width = problem.first_slope + len(kept) + 1
    root: Floats = np.zeros((width, width))
    for values in problem.data.batches():
        root = _triangle(np.vstack([_standardised_rows(problem, problem.data.spec.design(values), kept), root]))
    root = root[problem.first_slope :, problem.first_slope :] / np.sqrt(problem.moments.weight)
    column = 0
    while column < len(kept):
        pivot = abs(root[column, column])
        if pivot < _SUSPECT_PIVOT:
            weights = back_substitute(root[:column, :column], root[:column, column])
            if pivot <= _rounding(problem, kept[: column + 1], weights):
                others = [kept[place] for place in np.flatnonzero(np.abs(weights) > _PART_OF_A_RELATION)]
                redundant[kept.pop(column)] = others
                root = _triangle(np.delete(root, column, axis=1))
                continue
        column += 1
    root = root[:-1] * np.sign(root.diagonal()[:-1])[:, None]
    root, target = root[:, :-1], root[:, -1]
    return Factor(root, invert_upper(root), target, float(np.linalg.cond(root)), from_rows=True), redundant

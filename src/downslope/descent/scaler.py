"""The scale stage: which terms are fitted, and the space in which descent runs."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from downslope.config.settings import Settings
from downslope.descent.conditioning import Factor, Redundant, factorise
from downslope.descent.penalty import Penalty, lasso_weights, standardised_ridge
from downslope.descent.problem import Problem, TrainingData
from downslope.descent.reference import choose_penalty
from downslope.descent.scaling import Scaling, standard_scaling, textbook_scaling
from downslope.descent.triangular import invert_upper
from downslope.descent.whitening import BlockWhitening, block_whitening
from downslope.errors import InputError
from downslope.selection.cholesky import Cholesky

Whitened = Literal["none", "columns", "all"]

_LARGEST_PRODUCT = 1e280
_STEPS_PER_CONDITION = 15  # conjugate gradients take at most about so many steps for each unit of condition
_MOST_WORK = 1e9  # multiplications; where descent might need more, all the terms are whitened together


@dataclass(frozen=True)
class Scaler:
    """The terms that are fitted, and how they are scaled."""

    terms: tuple[int, ...]  # their places among the spec's
    redundant: dict[str, list[str]]  # each dropped term, with those that it repeats; none if it is constant
    penalty: Penalty | None  # the user's, which whitening has to allow for
    factor: Factor | None  # of an unpenalised fit
    asked: Scaling  # by --scale
    working: Scaling  # in which descent runs
    blocks: BlockWhitening | None  # on top of that, for conjugate gradients

    @property
    def whitened(self) -> Whitened:
        """What descent whitens beyond `--scale`."""
        if self.working.root is not None and self.working is not self.asked:
            return "all"
        return "columns" if self.blocks and self.blocks.blocks else "none"


def make_scaler(data: TrainingData, settings: Settings) -> Scaler:
    """Drops reference, constant and redundant terms, and scales the rest."""
    candidates = candidate_terms(data)
    factor, dropped = _without_redundant(candidates, penalised=bool(settings.penalty))
    kept = [term for place, term in enumerate(candidates.terms) if place not in dropped]
    if not kept:
        raise _no_usable_feature()
    problem = Problem.of(data, kept) if dropped else candidates
    names = candidates.names
    redundant = {names[place]: [names[other] for other in others] for place, others in sorted(dropped.items())}
    penalty = choose_penalty(problem, settings)

    by_hand, additive = settings.method != "auto", data.spec.is_additive
    sparse = penalty is not None and penalty.l1_ratio > 0
    # A sum of effects may have too many terms to whiten together, unless it was kept small for a chosen optimiser.
    if settings.scale == "whiten" and (by_hand or not additive):
        asked = _whitened_together(problem, factor, penalty)
    else:
        asked = textbook_scaling(problem, settings.scale)
    blocks = None
    if by_hand or asked.root is not None:
        working = scaled_for_a_chosen_optimizer(problem, asked, penalty)
    elif (additive and sparse) or settings.robust or (factor and _is_slow(factor)):
        working = _whitened_together(problem, factor, penalty)
    elif sparse:  # a strong elastic net would otherwise be far steeper along the slopes than along the intercept
        steepness = np.sqrt(1 + standardised_ridge(problem, penalty).diagonal)
        working = Scaling(problem.intercept, problem.centre[:-1], problem.unit[:-1] * steepness)
    else:
        working, blocks = standard_scaling(problem), block_whitening(problem, penalty)
    return Scaler(problem.terms, redundant, penalty, factor, asked, working, blocks)


def scaled_for_a_chosen_optimizer(problem: Problem, asked: Scaling, penalty: Penalty | None) -> Scaling:
    """As asked; but the effects in a sum overlap so much that a fixed rate gets nowhere unless all are whitened."""
    if problem.data.spec.is_additive and asked.root is None:
        return _whitened_together(problem, None, penalty)
    return asked


def candidate_terms(data: TrainingData) -> Problem:
    """The problem in every term but the categories' reference levels."""
    if not data.spec.size:
        raise _no_usable_feature()
    references = set(data.spec.reference_terms(data.schema.columns))
    problem = Problem.of(data, [term for term in range(data.spec.size) if term not in references])
    if not (problem.moments.products.diagonal() < _LARGEST_PRODUCT).all():
        raise InputError(
            "A power or product of the columns is too large to square. Lower --degree, or use larger units."
        )
    return problem


def _no_usable_feature() -> InputError:
    return InputError(
        "The table has no usable feature: every other column is empty, constant, an identifier or free text. "
        "Name the columns to use with --features, and their kinds with --numeric or --categorical."
    )


def _without_redundant(problem: Problem, penalised: bool) -> tuple[Factor | None, Redundant]:
    """A penalty copes with terms that repeat each other, so it needs no factor."""
    if problem.data.spec.is_additive:
        return None, {}
    if penalised:
        return None, {int(place): [] for place in np.flatnonzero(problem.spread[:-1] == 0)}
    if problem.size > problem.moments.count:
        raise InputError(
            f"The table has {problem.moments.count:,} usable rows for {problem.size:,} coefficients, so no single "
            "line fits best. Add rows, choose fewer --features, or give --penalty ridge."
        )
    return factorise(problem)


def _is_slow(factor: Factor) -> bool:
    """Whether the columns are so alike that whitening each by itself would not do."""
    return factor.is_ill_conditioned or _STEPS_PER_CONDITION * factor.condition * factor.root.size > _MOST_WORK


def _whitened_together(problem: Problem, factor: Factor | None, penalty: Penalty | None) -> Scaling:
    if factor:
        return standard_scaling(problem, factor.root, factor.inverse)
    hessian = problem.correlations[:-1, :-1] + standardised_ridge(problem, penalty).dense()
    weights = lasso_weights(problem, penalty)
    # A term under the lasso keeps a coordinate of its own, which can be exactly zero. Such terms are factored last,
    # and their corner of the factor is made diagonal.
    apart = np.zeros(len(hessian), bool) if weights is None else weights > 0
    order, together = np.argsort(apart, kind="stable"), np.count_nonzero(~apart)
    root = Cholesky(hessian[np.ix_(order, order)]).root.T
    root[together:, together:] = np.diag(np.linalg.norm(root[together:, together:], axis=0))
    back = np.ix_(np.argsort(order), np.argsort(order))
    return standard_scaling(problem, root[back], invert_upper(root)[back])

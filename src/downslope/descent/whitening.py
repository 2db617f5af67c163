"""Block whitening: the terms of one column are made uncorrelated, so that descent needs few steps.

It is applied to the gradient, as a preconditioner, which gives the same steps as descent on whitened terms. Where
blocks overlap, their directions add (additive Schwarz).
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from downslope.arrays import Floats, Integers
from downslope.descent.penalty import Penalty, standardised_ridge
from downslope.descent.problem import Problem
from downslope.scanning.moments import as_dense
from downslope.selection.cholesky import Cholesky

_LARGE_TABLE = 200  # levels; they are all but uncorrelated already, and only their scale is put right


@dataclass(frozen=True)
class Block:
    """Some standardised terms, and the inverse of their correlations and penalty."""

    places: Integers  # in a point
    inverse: Floats


@dataclass(frozen=True)
class BlockWhitening:
    """Turns a gradient by the standardised terms into the direction of steepest descent on the whitened ones."""

    diagonal: Floats  # for the intercept, and the terms that are in no block
    blocks: tuple[Block, ...] = ()

    def __call__(self, gradient: Floats) -> Floats:
        direction = self.diagonal * gradient
        for block in self.blocks:
            direction[block.places] += block.inverse @ gradient[block.places]
        return direction


def block_whitening(problem: Problem, penalty: Penalty | None) -> BlockWhitening:
    """A block for each column, and one for each pair of columns, which overlaps theirs as the effects do."""
    ridge, first = standardised_ridge(problem, penalty), problem.first_slope
    diagonal = np.append(np.ones(first), 1 / np.maximum((problem.spread[:-1] > 0) + ridge.diagonal, 1e-300))
    blocks = []
    for places in _groups(problem):
        inverse_root = Cholesky(_correlations(problem, places) + ridge.among(places)).inverse.T
        blocks.append(Block(places + first, inverse_root @ inverse_root.T))
        diagonal[places + first] = 0
    return BlockWhitening(diagonal, tuple(blocks))


def _groups(problem: Problem) -> list[Integers]:
    columns, by_source = problem.data.schema.columns, defaultdict[frozenset[str], list[int]](list)
    for place, effect in enumerate(problem.effects):
        if not (effect.is_table and effect.size > _LARGE_TABLE):
            by_source[frozenset(columns[name].source for name in effect.columns)].append(place)
    groups = []
    for sources, places in by_source.items():
        own = (place for source in sources for place in by_source.get(frozenset([source]), []))
        groups.append(np.array(sorted({*places, *own})))
    return [places for places in groups if len(places) > 1]


def _correlations(problem: Problem, places: Integers) -> Floats:
    """One block of the problem's, without writing out the rest."""
    if not problem.data.spec.is_additive:
        return problem.correlations[np.ix_(places, places)]
    moments, offset, unit = problem.moments, problem.moments.offset[places], problem.unit[places]
    products = as_dense(moments.products[places + 1][:, places + 1]) / moments.weight
    return (products - np.outer(offset, offset)) / unit / unit[:, None]

"""What the train stage works on: the terms to fit, their moments, and a way back to the rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from downslope.arrays import Floats
from downslope.cleaning.columns import Number
from downslope.errors import InputError
from downslope.features.form import without_references
from downslope.features.terms import Design, Factor, Term, is_straight, term_names
from downslope.scanning.moments import Moments, merged
from downslope.scanning.planning import Scanned
from downslope.scanning.scan import Scan, used_rows


@dataclass(frozen=True)
class Problem:
    scanned: Scanned
    scan: Scan  # with each column's final fill
    terms: tuple[Term, ...]
    folds: tuple[Moments, ...]

    @cached_property
    def moments(self) -> Moments:
        return merged(self.folds)

    @cached_property
    def names(self) -> list[str]:
        return term_names(self.terms, self.scan.plan.columns)

    @property
    def coefficient_names(self) -> list[str]:
        return ["the intercept", *self.names] if self.intercept else self.names

    @cached_property
    def sample(self) -> Design:
        return Design(self.scan.plan.columns, self.scanned.values, self.scanned.rows)

    @property
    def intercept(self) -> bool:
        return self.scanned.form.intercept

    def centre(self, moments: Moments | None = None) -> Floats:
        """Of the terms and the target. With no intercept, the line is held to the origin."""
        moments = moments or self.moments
        return moments.mean if self.intercept else np.zeros(len(moments.mean))

    def products(self, moments: Moments | None = None) -> Floats:
        """The mean products about the centre."""
        moments = moments or self.moments
        return moments.cross / moments.weight if self.intercept else moments.about(self.centre(moments))

    @cached_property
    def spread(self) -> Floats:
        """The root mean square of the terms and the target about the centre."""
        return np.sqrt(np.maximum(np.diag(self.products()), 0))

    def standardised(self, moments: Moments | None = None) -> Floats:
        """`products`, with every term and the target divided by its spread on all rows."""
        spread = np.where(self.spread > 0, self.spread, 1)
        return self.products(moments) / spread[:, None] / spread

    def rows(self) -> Iterator[Design]:
        return iter([self.sample]) if self.scanned.complete else used_rows(self.scanned.source.partitions, self.scan)

    def only(self, places: Sequence[int]) -> "Problem":
        return replace(
            self, terms=tuple(self.terms[i] for i in places), folds=tuple(fold.only(places) for fold in self.folds)
        )


def pose(scanned: Scanned) -> Problem:
    """The scan filled gaps before it knew the mean. Where a column enters as it stands, the moments are put right."""
    scan, plan = scanned.scan, scanned.plan
    terms = list(scan.terms or ())
    bent = {factor.column for term in terms for factor in term if factor.kind == "value" and not is_straight(term)}
    places = {term: place for place, term in enumerate(terms)}
    moves, features = [], []
    for column in plan.features:
        value, flag = (Factor(column=column.name),), (Factor(column=column.name, kind="missing"),)
        if isinstance(column, Number) and column.flagged and (anchor := column.anchor) is not None:
            if column.name in bent:
                column = column.replace(fill=anchor)
            elif value in places and flag in places:
                moves.append((places[value], places[flag], column.fill - anchor))
        features.append(column)
    plan = plan.replace(features=tuple(features))
    folds = tuple(fold.shifted(moves) for fold in scanned.folds)
    problem = Problem(scanned, replace(scan, cleaning=replace(scan.cleaning, schema=plan)), tuple(terms), folds).only(
        without_references(plan, terms, scanned.form.intercept)
    )
    if not all(np.isfinite(fold.cross).all() and np.abs(fold.cross).max() < 1e280 for fold in problem.folds):
        raise InputError(
            "A power or product of the columns is too large to square. Lower --degree, or use larger units."
        )
    return problem

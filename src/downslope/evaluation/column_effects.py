"""What each column goes with: its whole effect on the prediction, for rows that can exist."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from downslope.arrays import Floats
from downslope.cleaning.columns import Category, Number, Values, numbers, take
from downslope.cleaning.schema import Schema
from downslope.effects import Effect, NumberLevels, Pair, Season
from downslope.effects.base import Columns
from downslope.effects.design import term_spans
from downslope.effects.spec import ModelSpec
from downslope.evaluation.columns.coordinates import Coordinates, find_coordinates
from downslope.evaluation.columns.curves import as_labels, describe_number
from downslope.evaluation.columns.dates import describe_date
from downslope.evaluation.columns.families import find_leaders
from downslope.evaluation.columns.grids import map_grid, pair_grid
from downslope.evaluation.columns.pieces import Piece, total_part
from downslope.evaluation.columns.subject import Description, Subject
from downslope.evaluation.columns.tables import describe_category
from downslope.evaluation.inference import Inference
from downslope.model.column_effects import ColumnEffect, EffectGrid
from downslope.model.form import Form
from downslope.scanning.sample import Sample

_MOST_CELLS = 1_500_000  # rows times effects; a larger sample is thinned
_FEWEST_ROWS = 2_000
_PICTURED_COLUMNS = 40  # a weaker column's straight line is given by its slope alone
_STRONG_PAIR = 0.05  # of the standard deviation of the prediction
_MOST_PAIRS = 4
_ROUNDING = 1e-12  # of the standard deviation of the prediction


def column_effects(
    form: Form, spec: ModelSpec, schema: Schema, sample: Sample, inference: Inference | None
) -> tuple[ColumnEffect, ...]:
    """A record for each column that has an effect, and for each strong pair. The strongest come first."""
    if not form.mean.effects:
        return ()
    values, most = sample.values, max(_FEWEST_ROWS, _MOST_CELLS // len(form.mean.effects))
    if sample.rows > most:
        values = take(values, np.sort(np.random.default_rng(0).permutation(sample.rows)[:most]))
    actual = numbers(values, spec.target)
    fit = _Fit(
        form=form,
        columns=schema.columns,
        values=values,
        inference=inference,
        is_plain=not spec.is_additive,
        rows_per_row=max(schema.target.rows, sample.rows) / len(actual),
        units=float(np.median(actual)) if form.link.log else 1.0,
    )
    records = sorted([*fit.column_records(), *fit.pair_records()], key=lambda record: -record.importance)
    return tuple(records)


@dataclass(frozen=True)
class _Fit:
    """A model on some rows. A family is a column with all those that it fixes, and goes by that leader's name."""

    form: Form
    columns: Columns
    values: Values
    inference: Inference | None
    is_plain: bool
    rows_per_row: float
    units: float  # what a small change on the model's scale is worth in the target's units

    @cached_property
    def whole(self) -> list[Piece]:
        """One piece for each effect that adds anything."""
        fitted = self.form.mean.effects
        theta = np.array([value for each in fitted for value in each.theta])
        spans = term_spans([each.effect for each in fitted])
        pairs = zip(fitted, spans, strict=True)
        return [Piece.whole(each.effect, span, self.values, theta) for each, span in pairs if any(each.theta)]

    @cached_property
    def spread(self) -> float:
        """The standard deviation of the prediction."""
        return float(total_part(self.whole).std()) if self.whole else 0.0

    @cached_property
    def places(self) -> list[Coordinates]:
        return find_coordinates([piece.effect for piece in self.whole], self.columns, self.values)

    @cached_property
    def _alone(self) -> dict[str, list[Piece]]:
        """Each column's effects, without its pairs."""
        alone: dict[str, list[Piece]] = {name: [] for piece in self.whole for name in piece.effect.columns}
        for piece in self.whole:
            if not isinstance(piece.effect, Pair):
                alone[piece.effect.columns[0]].append(piece)
        return alone

    @cached_property
    def _ranked(self) -> list[str]:
        strengths = {name: total_part(pieces).std() if pieces else 0.0 for name, pieces in self._alone.items()}
        return sorted(strengths, key=lambda name: -strengths[name])

    @cached_property
    def leaders(self) -> dict[str, str]:
        """For each column that another fixes, that other."""
        numbered = set()
        for name, pieces in self._alone.items():
            column = self.columns[name]
            has_table = any(isinstance(piece.effect, NumberLevels) for piece in pieces)
            if has_table and isinstance(column, Number):
                subject = replace(self._subject(name, pieces, []), inference=None)
                numbered |= {name} if as_labels(subject, column) else set()
        return find_leaders(self._ranked, self.columns, self.values, numbered, self.places, self.is_plain)

    def leader(self, name: str) -> str:
        return self.leaders.get(name, name)

    def _is_inner(self, pair: Pair) -> bool:
        """Whether a pair's two columns move together, so that neither can be averaged over the other."""
        first, second = pair.columns
        return first != second and self.leader(first) == self.leader(second)

    @cached_property
    def sides(self) -> list[tuple[Piece, list[Piece]]]:
        """Each pair between families, with its two sides."""
        pairs = [piece for piece in self.whole if isinstance(piece.effect, Pair) and not self._is_inner(piece.effect)]
        return [(piece, list(piece.sides(self.values))) for piece in pairs]

    @cached_property
    def families(self) -> dict[str, list[Piece]]:
        """The pieces of each family."""
        families = defaultdict(list)
        kept = [piece for piece in self.whole if not isinstance(piece.effect, Pair) or self._is_inner(piece.effect)]
        for piece in [*kept, *(side for _, sides in self.sides for side in sides)]:
            families[self.leader(piece.effect.columns[0])].append(piece)
        return families

    @cached_property
    def _pictured(self) -> set[str]:
        return set(self._ranked[:_PICTURED_COLUMNS])

    def _subject(self, name: str, own: list[Piece], along: list[Piece]) -> Subject:
        in_brief = name not in self._pictured
        return Subject(name, own, along, self.values, self.rows_per_row, self.inference, self.is_plain, in_brief)

    def column_records(self) -> Iterator[ColumnEffect]:
        for name in self._ranked:
            leader = self.leader(name)
            pieces = self.families[leader]
            own = [piece for piece in pieces if piece.effect.columns == (name,)]
            along = [piece for piece in pieces if piece.effect.columns != (name,)]
            description = _describe(self._subject(name, own, along), self.columns[name])
            importance = float(total_part(pieces).std()) if leader == name else _spread_of(description)
            if importance > _ROUNDING * self.spread and (description.parts or description.headline):
                yield ColumnEffect(
                    column=name,
                    along=self._followers(name),
                    within=self.leaders.get(name),
                    importance=importance,
                    importance_in_units=importance * self.units,
                    headline=description.headline,
                    parts=description.parts,
                )

    def _followers(self, name: str) -> tuple[str, ...]:
        return tuple(sorted(follower for follower, leader in self.leaders.items() if leader == name))

    def pair_records(self) -> Iterator[ColumnEffect]:
        """Every map, and the strongest of the other pairs."""
        interactions: dict[frozenset[tuple[str, str]], _Interaction] = {}
        for whole, (first, second) in self.sides:
            key = frozenset(_aspect(side.effect) for side in (first, second))
            beyond: Floats = whole.part - first.part - second.part
            earlier = interactions[key].beyond if key in interactions else 0.0
            interactions[key] = _Interaction(first.effect, second.effect, beyond + earlier)
        others = sorted(interactions.values(), key=lambda each: -each.beyond.std())
        for place in self.places:
            own = [each for each in others if each.names == place.names]
            others = [each for each in others if each.names != place.names]
            pairs = [piece for piece in self.whole if set(piece.effect.columns) == place.names]
            if pairs:
                joint = self._joint(place.names) + sum(each.beyond for each in own)
                beyond = own[0].beyond if own else total_part(pairs)
                yield from self._pair_record(map_grid(place, self.values, joint), beyond)
        for each in others[:_MOST_PAIRS]:
            if each.beyond.std() > _STRONG_PAIR * self.spread:
                joint = self._joint(each.names) + each.beyond
                grid = pair_grid(each.first, each.second, self.columns, self.values, joint)
                yield from self._pair_record(grid, each.beyond)

    def _joint(self, names: set[str]) -> Floats:
        """What these columns' families add to each row."""
        return total_part([piece for leader in sorted(set(map(self.leader, names))) for piece in self.families[leader]])

    def _pair_record(self, grid: EffectGrid | None, beyond: Floats) -> Iterator[ColumnEffect]:
        if grid is not None:
            importance = float(beyond.std())
            yield ColumnEffect(
                column=grid.y.column,
                partner=grid.x.column,
                importance=importance,
                importance_in_units=importance * self.units,
                parts=(grid,),
            )


@dataclass(frozen=True)
class _Interaction:
    """The sides of a pair, and what it adds to each row beyond the two columns' own effects."""

    first: Effect
    second: Effect
    beyond: Floats

    @property
    def names(self) -> set[str]:
        return {*self.first.columns, *self.second.columns}


def _aspect(side: Effect) -> tuple[str, str]:
    """A date's seasons pair up apart from its trend and from each other."""
    return side.columns[0], side.step if isinstance(side, Season) else ""


def _describe(subject: Subject, column: Number | Category) -> Description:
    if isinstance(column, Category):
        return describe_category(subject, column)
    return describe_date(subject, column) if column.is_date else describe_number(subject, column)


def _spread_of(description: Description) -> float:
    """The standard deviation over the rows of the main part's effects."""
    main = description.parts[0] if description.parts else None
    if main is None or isinstance(main, EffectGrid) or not any(main.rows):
        return 0.0
    effects = np.array(main.effects)
    return float(np.sqrt(np.average((effects - np.average(effects, weights=main.rows)) ** 2, weights=main.rows)))

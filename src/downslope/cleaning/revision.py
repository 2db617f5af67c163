"""Corrects a plan from what a pass over the rows counted. A plan that comes back the same holds."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from downslope.cleaning.columns import Category, Number
from downslope.cleaning.conventions import (
    Habits,
    date_order,
    decimal_mark,
    file_habits,
    gap_codes,
    letter_multipliers,
    main_unit,
    units_seen,
)
from downslope.cleaning.kinds import decide_kind, spread_cells
from downslope.cleaning.pooling import MANY_LEVELS, embedded_numbers, with_levels
from downslope.cleaning.profile import Profile
from downslope.cleaning.proposal import Roles, first_look, has_semicolons, is_plain, new_column, propose
from downslope.cleaning.schema import Schema
from downslope.cleaning.values.units import conversion
from downslope.config import limits
from downslope.config.settings import Settings
from downslope.errors import InputError
from downslope.sources.header import name_key
from downslope.sources.source import Source

_APART_ROWS = 5  # a second unit needs this many rows to get a term of its own


@dataclass(frozen=True)
class Planner:
    """What stays fixed while a plan is revised."""

    source: Source
    settings: Settings
    roles: Roles
    looks: Mapping[str, Profile]  # the first look at the sample
    plain: frozenset[str]
    references: Mapping[str, str | None]  # the reference levels of the job's last run

    @classmethod
    def of(cls, source: Source, settings: Settings, roles: Roles, earlier: Schema | None) -> "Planner":
        table = source.sample_table()
        looks = first_look(table)
        plain = frozenset(name for name in looks if is_plain(looks[name], table[name], has_semicolons(source)))
        references = {c.name: c.reference for c in (earlier.features if earlier else ()) if isinstance(c, Category)}
        return cls(source, settings, roles, looks, plain, references)

    def habits(self, profiles: Mapping[str, Profile]) -> Habits:
        unread = [look for name, look in self.looks.items() if name not in profiles]
        seen = file_habits([*unread, *profiles.values()], has_semicolons(self.source))
        # A column that Arrow parsed directly shows its decimal point only in the first look.
        seen.proofs["point"] += sum(bool(self.looks[name].forms["point"]) for name in self.plain & profiles.keys())
        return seen

    def with_kinds(self, plan: Schema | None, table: pa.Table, profiles: Mapping[str, Profile]) -> Schema:
        """The plan with each column of the kind that `table` shows. What is known of an unchanged column is kept."""
        fresh = propose(self.source, self.roles, table)
        known = plan.columns if plan else {}

        columns, same = {}, set()
        for name, column in fresh.columns.items():
            if name in profiles and name in self.roles.candidates and name not in self.roles.forced:
                column = self._sparse(column, known.get(name), table[name], profiles[name])
            if name in known and _kind(known[name]) == _kind(column):
                column = known[name]
                same.add(name)
            if isinstance(column, Number):
                column = column.replace(
                    plain=name in self.plain and not column.date_order and (column.plain or name not in same)
                )
            columns[name] = column
        parts = [column for column in (plan.features if plan else ()) if column.source in same - {column.name}]
        return _rebuilt(fresh, columns, parts).replace(
            totals=plan.totals if plan else (),
            filters=tuple(plan.read.get(c.name, c) if plan else c for c in fresh.filters),
        )

    def _sparse(
        self, column: Number | Category, old: Number | Category | None, cells: pa.Array, profile: Profile
    ) -> Number | Category:
        """A column with too few cells to be in the sample is judged by the texts that the scan met."""
        if old is None or len(spread_cells(cells)):
            return column
        if isinstance(old, Category) or profile.forms["unreadable"] <= profile.rows - profile.gaps:
            return old
        return new_column(old.name, decide_kind(old.name, pa.array(list(profile.texts)), self.source.headed, True))

    def revised(self, plan: Schema, profiles: Mapping[str, Profile], partial: bool) -> Schema:
        """`partial` says that the profiles are of a sample, so that a level seen once is probably common enough."""
        habits = self.habits(profiles)
        many = sum(len(profiles[c.name].texts) > MANY_LEVELS for c in plan.features if isinstance(c, Category))
        most = self.settings.max_levels
        if "max_levels" not in self.settings.given():
            most = 20_000 if self.settings.searches else min(most, max(MANY_LEVELS, limits.TERMS // 2 // max(many, 1)))
        known, columns, parts = plan.columns, {}, []
        for name, column in known.items():
            if column.source != name:
                continue
            profile = profiles[name]
            if isinstance(column, Category):
                loose = partial and len(profile.texts) < min(most, profile.rows / 20)
                fewest = 1 if loose else min(self.settings.min_level_rows, max(2, profile.rows // 10))
                column = with_levels(
                    column,
                    profile,
                    fewest,
                    most,
                    self.references.get(name, column.reference if column.keeps_reference else None),
                )
                found = embedded_numbers(column, profile) if self.settings.searches else []
            else:
                column = _measured(self._read_as(column, profile, habits), profile)
                found = _other_units(column, profile)
            columns[name] = column
            for part in found if name in self.roles.candidates and name not in plan.ignored else ():
                if isinstance(old := known.get(part.name), Number) and old.source == name:
                    part = _measured(part.replace(anchor=old.anchor), profiles[part.name])
                if part.name not in self.source.names:
                    parts.append(part)
        filters = (self._read_as(c, profiles[c.name], habits) if isinstance(c, Number) else c for c in plan.filters)
        return _rebuilt(plan, columns, parts).replace(filters=tuple(filters))

    def _read_as(self, column: Number, profile: Profile, habits: Habits) -> Number:
        settings = self.settings
        if column.date_order:
            return column.replace(date_order=settings.date_order or date_order(profile, habits))
        mark = settings.decimal or decimal_mark(profile, habits)[0]
        multipliers = letter_multipliers(profile)
        stated = self.source.units.get(name_key(column.name), "")
        codes = () if settings.keep_codes else gap_codes(profile, habits.codes)
        return column.replace(
            decimal=mark,
            plain=column.plain and mark == "point",
            multipliers=multipliers,
            unit=main_unit(column.name, units_seen(profile, multipliers), stated),
            codes=tuple(sorted({*codes, *self.roles.codes.get(column.name, ()), *self.roles.codes.get("", ())})),
        )


def _kind(column: Number | Category) -> str:
    return "date" if isinstance(column, Number) and column.date_order else column.kind


def _rebuilt(plan: Schema, columns: Mapping[str, Number | Category], parts: list[Any]) -> Schema:
    """The plan with these columns in their roles, each followed by the parts that come from it."""
    whole = [columns[column.name] for column in plan.features if column.name == column.source]
    features = [each for column in whole for each in (column, *(part for part in parts if part.source == column.name))]
    return plan.replace(
        target=columns[plan.target.name],
        features=tuple(features),
        weights=plan.weights and columns[plan.weights.name],
        group=plan.group and columns[plan.group.name],
    )


def _measured(column: Number, profile: Profile) -> Number:
    counted = column.replace(gaps=profile.gaps, rows=profile.rows)
    if profile.gaps == profile.rows:
        return counted.replace(low=0.0, high=0.0, fill=0.0)
    size = max(-profile.low, profile.high)
    if size and not 1 / limits.MAGNITUDE <= size <= limits.MAGNITUDE:
        raise InputError(
            f'The column "{column.name}" has values of about {size:.0e}, outside the limits of 1e-100 to 1e+100 within '
            "which their squares can be summed. Express it in another unit, or leave it out with --exclude."
        )
    mean = float(np.clip(profile.total / (profile.rows - profile.gaps), profile.low, profile.high))
    kept = column.anchor is not None and profile.low <= column.anchor <= profile.high
    return counted.replace(low=profile.low, high=profile.high, fill=mean, anchor=column.anchor if kept else mean)


def _other_units(column: Number, profile: Profile) -> list[Number]:
    """A unit that cannot be converted is kept apart, as a column of its own."""
    seen = units_seen(profile, column.multipliers)
    apart: list[str] = []
    for unit in sorted(seen, key=lambda unit: (-seen[unit], unit)):
        if seen[unit] >= _APART_ROWS and all(conversion(unit, to) is None for to in (column.unit, *apart)):
            apart.append(unit)
    shared: dict[str, Any] = {"source": column.name, "decimal": column.decimal, "multipliers": column.multipliers}
    return [Number(name=f"{column.name}[{unit}]", part="unit", unit=unit, **shared) for unit in apart[:5]]

"""Proposes a plan from the sample: which columns play which role, and what each holds."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from downslope.arrays import is_moment, is_number
from downslope.cleaning.columns import BARE, Category, Number
from downslope.cleaning.kinds import Kind, decide_kind, spread_cells
from downslope.cleaning.profile import Profile
from downslope.cleaning.schema import Schema
from downslope.cleaning.where import parse_clause
from downslope.config.settings import Settings, parse_numbers
from downslope.errors import InputError, suggestion
from downslope.sources.header import name_key
from downslope.sources.source import Source

IDENTIFIER = "an identifier"


@dataclass(frozen=True)
class Roles:
    """The user's choices, in the source's spelling."""

    target: str
    candidates: tuple[str, ...]
    asked: frozenset[str]
    forced: Mapping[str, Kind]
    weights: str | None
    group: str | None
    codes: Mapping[str, list[float]]  # the user's gap codes by column; under "", those of every column
    filtered: tuple[str, ...]


def find_roles(source: Source, settings: Settings) -> Roles:
    target = _target(source, settings)
    asked = list(dict.fromkeys(map(source.column, settings.features)))
    weights, group = (source.column(name) if name else None for name in (settings.weights, settings.split_by))
    if target in (*asked, weights, group):
        raise InputError(f'"{target}" is the target, so it cannot also be a feature, a weight or what to split by.')
    left_out = {target, *map(source.column, settings.exclude), *([] if weights in asked else [weights])}
    forced: dict[str, Kind] = dict.fromkeys(map(source.column, settings.numeric), "number")
    for name in map(source.column, settings.categorical):
        if name in (*forced, target, weights):
            raise InputError(f'"{name}" has to be read as numbers, so it cannot be in --categorical.')
        forced[name] = "category"
    candidates = tuple(name for name in asked or source.names if name not in left_out)
    codes: dict[str, list[float]] = {}
    for name, _, code in (entry.rpartition(":") for entry in settings.missing):
        codes.setdefault(name and source.column(name), []).extend(parse_numbers(code))
    return Roles(
        target,
        candidates,
        frozenset(asked),
        forced,
        weights,
        group,
        codes,
        tuple(dict.fromkeys(parse_clause(text, source).column for text in settings.where)),
    )


def _target(source: Source, settings: Settings) -> str:
    table = source.sample_table()
    if settings.target is None and not source.headed:
        return next(
            name for name in reversed(source.names) if len(spread_cells(table[name])) or name == source.names[0]
        )
    if name_key(settings.target or "") not in map(name_key, source.names):
        kinds = {name: decide_kind(name, spread_cells(table[name]), source.headed, False) for name in source.names[:60]}
        numeric = ", ".join(name for name, kind in kinds.items() if kind == "number")
        listed = f"Its numeric columns are: {numeric}." if numeric else f"Its columns are: {', '.join(kinds)}."
        if settings.target is None:
            raise InputError(f"Name the column of {source.label} to predict, with --target. {listed}")
        near = suggestion(settings.target, source.names)
        raise InputError(f'{source.label} has no column "{settings.target}".{near} {listed}{source.advice}')
    target = source.column(settings.target or "")
    for file in source.files:
        if name_key(target) not in map(name_key, file.metadata.names):
            raise InputError(
                f'{file.label} has no column "{target}", which other files have. Rename it there, or move the file.'
            )
    return target


def propose(source: Source, roles: Roles, table: pa.Table) -> Schema:
    """The plan for the rows in `table`, with every column read in the default way."""
    columns: dict[str, Number | Category] = {}
    ignored = {}
    for name in dict.fromkeys([*roles.candidates, *filter(None, [roles.group])]):
        cells = spread_cells(table[name])
        kind = roles.forced.get(name) or decide_kind(name, cells, source.headed, name in roles.asked)
        if name == roles.group and kind != "date" and name not in roles.asked:
            kind = "category"
        if kind == "identifier":
            ignored[name] = IDENTIFIER
        else:
            columns[name] = new_column(name, kind)
    group = columns.get(roles.group or "")
    if isinstance(group, Category) and group.name not in roles.asked:
        ignored[group.name] = "its groups are held out whole, so it cannot help to predict them"
    if is_moment(table[roles.target].type):
        raise InputError(f'{source.label}: the target "{roles.target}" holds dates. Choose a column of numbers.')
    return Schema(
        target=Number(name=roles.target, source=roles.target),
        features=tuple(columns[name] for name in roles.candidates if name not in ignored),
        weights=Number(name=roles.weights, source=roles.weights) if roles.weights else None,
        group=group,
        filters=tuple(
            new_column(
                name, roles.forced.get(name) or decide_kind(name, spread_cells(table[name]), source.headed, True)
            )
            for name in roles.filtered
            if name not in (roles.target, roles.weights, *columns)
        ),
        ignored=ignored,
    )


def new_column(name: str, kind: Kind) -> Number | Category:
    if kind == "category":
        return Category(name=name)
    return Number(name=name, source=name, date_order="unknown" if kind == "date" else None)


def first_look(table: pa.Table) -> dict[str, Profile]:
    """How every column of the sample writes its numbers. Unused columns give evidence on the file's habits too."""
    profiles = {}
    for name in table.column_names:
        cells, profile = table[name], Profile()
        if not is_moment(cells.type):
            few = spread_cells(cells)
            # Prose has as many shapes as cells, and nothing to say about numbers.
            if is_number(few.type) or np.median(pc.binary_length(few).to_numpy() if len(few) else 0) < 30:
                Number(name=name, source=name).read(few, profile)
        mostly_numbers = profile.forms["unreadable"] <= 0.2 * len(cells[:2000])
        profiles[name] = profile if mostly_numbers else Profile()
    return profiles


def has_semicolons(source: Source) -> bool:
    return any(file.metadata.separator == ";" for file in source.files) and not any(
        partition.swaps_marks for partition in source.partitions
    )


def is_plain(look: Profile, cells: pa.Array | pa.ChunkedArray, semicolons: bool) -> bool:
    """Whether Arrow may parse the column directly. A cell that it cannot parse still gets the careful reading."""
    forms = look.forms
    if is_number(cells.type):
        return True
    dressed = any(form.startswith("unit:") and form != BARE for form in forms)
    if dressed or forms["comma"] or forms["either:comma"] or forms["range"] or forms["multiplier"] or not forms[BARE]:
        return False
    return bool(forms["point"]) or not (forms["either:point"] or semicolons)

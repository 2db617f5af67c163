"""Cleans a block: reads its columns, and sets aside the rows that cannot be used."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from downslope.arrays import Integers, Mask, as_mask, as_text, distinct, flat, is_moment, is_number
from downslope.cleaning.columns import Category, Number, Values, labels, numbers
from downslope.cleaning.plan import Plan
from downslope.cleaning.profile import Profile
from downslope.sources.header import name_key
from downslope.sources.partition import Block

NO_TARGET = "the target is blank"
BAD_TARGET = "the target is not a usable number"
CODED_TARGET = "the target is a gap code"
REPEATED_HEADER = "the header is repeated"
TOTALS = "a totals row"
RAGGED = "the wrong number of cells"
BAD_WEIGHT = "the weight is not a positive number"
NO_DATE = "there is no date to split by"
DUPLICATE = "a duplicate of an earlier row"
EMPTY = "empty"

_CLOSING_ROWS = 6
_SUBTOTAL = r"(?i)^\s*(?:sub-?\s?totals?|grand total)\b"
_SUMMARY = (
    r"(?i)^\s*(?:totals?|totale|totaal|sum|summe|gesamt|average|avg|mean|median|итого|合计|合計)\s*(?:[:(].*)?$|"
    + _SUBTOTAL
)

Profiles = defaultdict[str, Profile]


@dataclass(frozen=True)
class Sifted:
    values: Values  # of every row
    kept: Mask
    dropped: dict[str, Integers]  # places in the block, by reason


def read_columns(table: pa.Table, columns: dict[str, Number | Category], profiles: Profiles) -> Values:
    return {name: column.read(table[column.source], profiles[name]) for name, column in columns.items()}


def sift(block: Block, plan: Plan, profiles: Profiles, keep_totals: bool) -> Sifted:
    table = block.table
    values = read_columns(table, plan.columns, profiles)
    target = numbers(values, plan.target.name)
    faults: dict[str, Mask] = {}
    if (absent := np.isnan(target)).any():
        faults |= _why_no_target(table, plan.target, absent)
    if not keep_totals:
        faults[TOTALS] = _totals(block, plan, values, ~absent)
    if plan.weights:
        faults[BAD_WEIGHT] = ~(numbers(values, plan.weights.name) > 0)
    if isinstance(plan.group, Number) and plan.group.date_order:
        faults[NO_DATE] = np.isnan(numbers(values, plan.group.name))
    kept, dropped = np.ones(len(table), bool), {}
    for reason, rows in faults.items():
        if len(places := np.flatnonzero(rows & kept)):
            dropped[reason] = places
            kept[places] = False
    return Sifted(values, kept, dropped)


def _why_no_target(table: pa.Table, target: Number, absent: Mask) -> dict[str, Mask]:
    places = np.flatnonzero(absent)
    rows = table.take(places)
    texts, which = distinct(rows[target.name])
    blank = as_mask(pc.equal(pc.utf8_trim_whitespace(texts), ""))[which]
    empty = blank.copy()
    for cells in rows.columns:
        if empty.any():
            empty &= as_mask(pc.equal(pc.utf8_trim_whitespace(as_text(cells)), ""))
    header = np.array([name_key(text.lstrip("\ufeff")) == name_key(target.name) for text in texts.to_pylist()])[which]
    coded = np.isin(target.but(codes=()).read(rows[target.name], Profile()), target.codes)
    reasons = {EMPTY: empty, NO_TARGET: blank, REPEATED_HEADER: header, CODED_TARGET: coded}
    faults = {}
    for reason, found in reasons.items():
        faults[reason] = np.zeros(len(table), bool)
        faults[reason][places[found]] = True
    return faults | {BAD_TARGET: absent}


def _totals(block: Block, plan: Plan, values: Values, has_target: Mask) -> Mask:
    """Rows labelled as totals, or proven to be sums. A company may be called Total, so the label alone is not enough."""
    table = block.table
    totals = np.zeros(len(table), bool)
    closing = np.flatnonzero(has_target)[-_CLOSING_ROWS:] if block.closes else np.empty(0, np.int64)
    totals[closing[-1:]] = np.isin(numbers(values, plan.target.name)[closing[-1:]], plan.totals)
    categories = [column.name for column in plan.features if isinstance(column, Category)]
    for position, name in enumerate(table.column_names):
        cells = flat(table[name])
        if is_number(cells.type) or is_moment(cells.type) or (position and not len(closing)):
            continue
        places = closing if position else np.arange(len(table))
        texts = as_text(cells.take(places) if position else cells)
        if not (found := as_mask(pc.match_substring_regex(texts, _SUMMARY))).any():
            continue
        places, texts = places[found], texts.filter(found)
        others = [labels(values, other)[places] for other in categories if other != name]
        bare = np.ones(len(places), bool)
        for other in others:
            bare &= as_mask(pc.equal(other.keys, ""))[other.places]
        above = as_text(cells[: closing[0] if len(closing) else 0])
        last = np.isin(places, closing) & ~as_mask(pc.is_in(texts, above))
        sure = isinstance(plan.columns.get(name), Number) | as_mask(pc.match_substring_regex(texts, _SUBTOTAL))
        totals[places] |= sure | (bare & (last | bool(others)))
    return totals

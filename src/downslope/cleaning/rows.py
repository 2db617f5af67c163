"""Cleans a block: reads its columns, and sets aside the rows that cannot be used."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from downslope.arrays import Integers, Mask, as_mask, as_text, distinct
from downslope.cleaning.columns import Category, Number, Values, numbers
from downslope.cleaning.profile import Profile
from downslope.cleaning.schema import Schema
from downslope.cleaning.summaries import other_table, summary_rows
from downslope.sources.header import name_key
from downslope.sources.partition import Batch

NO_TARGET = "the target is blank"
BAD_TARGET = "the target is not a usable number"
CODED_TARGET = "the target is a gap code"
REPEATED_HEADER = "the header is repeated"
OTHER_HEADER = "another table starts"
FOOTER = "another table, under the first"
TOTALS = "a totals or summary row"
RAGGED = "the wrong number of cells"
BAD_WEIGHT = "the weight is not a positive number"
NO_DATE = "there is no date to split by"
DUPLICATE = "a duplicate of an earlier row"
EMPTY = "empty"

Profiles = defaultdict[str, Profile]


@dataclass(frozen=True)
class Sifted:
    values: Values  # of every row
    kept: Mask
    dropped: dict[str, Integers]  # places in the block, by reason


def read_columns(table: pa.Table, columns: dict[str, Number | Category], profiles: Profiles) -> Values:
    return {name: column.read(table[column.source], profiles[name]) for name, column in columns.items()}


def sift(block: Batch, plan: Schema, profiles: Profiles, keep_totals: bool) -> Sifted:
    table = block.table
    values = read_columns(table, plan.columns, profiles)
    target = numbers(values, plan.target.name)
    faults: dict[str, Mask] = {}
    if (absent := np.isnan(target)).any():
        faults |= _why_no_target(table, plan.target, absent)
        unread = np.flatnonzero(absent & ~faults[NO_TARGET] & ~faults[CODED_TARGET])
        if len(unread):
            faults = dict(zip((FOOTER, OTHER_HEADER), other_table(block, plan, unread), strict=True)) | faults
    if not keep_totals:
        faults[TOTALS] = summary_rows(block, plan, values)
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
    coded = np.isin(target.replace(codes=()).read(rows[target.name], Profile()), target.codes)
    reasons = {EMPTY: empty, NO_TARGET: blank, REPEATED_HEADER: header, CODED_TARGET: coded}
    faults = {}
    for reason, found in reasons.items():
        faults[reason] = np.zeros(len(table), bool)
        faults[reason][places[found]] = True
    return faults | {BAD_TARGET: absent}

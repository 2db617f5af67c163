"""Rows that are about the table and not of it: totals, footers and further headers."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from downslope.arrays import Floats, Integers, Mask, as_mask, as_text, flat, is_moment, is_number
from downslope.cleaning.columns import Category, Number, Values, labels, numbers
from downslope.cleaning.schema import Schema
from downslope.sources.header import is_figure, name_key
from downslope.sources.partition import Batch

_CLOSING_ROWS = 8
_FOOTER_ROWS = 20
_TOTAL = "totals?|totale|totaal|sum|summe|gesamt|итого|合计|合計"
_SURE = r"(?i)^\s*(?:sub-?\s?totals?|grand total)\b"
_ALONE = rf"(?i)^\s*(?:{_TOTAL}|average|avg|mean|median)\s*(?:[:(].*)?$|{_SURE}"
_WITHIN = rf"{_ALONE}|^\s*(?:{_TOTAL}|average|avg|mean|median|min|max|count|all|overall)\b|\b(?:{_TOTAL})\s*:?\s*$"


def summary_rows(block: Batch, plan: Schema, values: Values) -> Mask:
    """Rows labelled as totals or proven to be sums, and what follows one at the foot of the table."""
    target = numbers(values, plan.target.name)
    found = np.zeros(len(target), bool)
    closing = np.flatnonzero(~np.isnan(target))[-_CLOSING_ROWS:] if block.closes else np.empty(0, np.int64)
    for position, name in enumerate(block.table.column_names):
        cells = flat(block.table[name])
        if not (is_number(cells.type) or is_moment(cells.type) or (position and not len(closing))):
            found[_labelled(name, cells, closing if position else None, closing, plan, values)] = True
    found[closing] |= np.isin(target[closing], plan.totals)
    if len(closing) == _CLOSING_ROWS and block.lines[0] < _FOOTER_ROWS:
        found |= _unlabelled_sums(np.nan_to_num(target) * ~found, closing)
    foot = [place for place in closing if found[place] and not _subtotal_among_data(place, block, found)]
    found[foot[0] if foot else len(found) :] = True
    return found | _footers(block, plan, values, closing)


def _subtotal_among_data(place: int, block: Batch, found: Mask) -> bool:
    """A table of groups, each with its total, may well have data after one of them."""
    earlier = np.flatnonzero(found[:place])
    first = as_text(block.table.column(0).slice(place, 1))
    return (
        not place
        or bool(len(earlier) and place - earlier[0] > 1)
        or bool(as_mask(pc.match_substring(first, "sub", ignore_case=True))[0])
    )


def _labelled(
    name: str, cells: pa.Array, among: Integers | None, closing: Integers, plan: Schema, values: Values
) -> Integers:
    """A company may be called Total, and a film Total Recall, so a label needs some other sign too."""
    texts = as_text(cells if among is None else cells.take(among))
    hits = as_mask(pc.match_substring_regex(texts, _WITHIN))
    places, texts = np.flatnonzero(hits) if among is None else among[hits], texts.filter(hits)
    if not len(places) or isinstance(plan.columns.get(name), Number):
        return places
    others = [labels(values, c.name)[places] for c in plan.features if isinstance(c, Category) and c.name != name]
    bare = np.ones(len(places), bool)
    for other in others:
        bare &= as_mask(pc.equal(other.keys, ""))[other.places]
    new_at_the_foot = np.isin(places, closing) & ~as_mask(
        pc.is_in(texts, as_text(cells[: closing[0] if len(closing) else 0]))
    )
    alone = as_mask(pc.match_substring_regex(texts, _ALONE))
    sure = as_mask(pc.match_substring_regex(texts, _SURE)) | _sums_at(numbers(values, plan.target.name), places)
    return places[sure | (bare & (alone | new_at_the_foot if others else alone & new_at_the_foot))]


def _sums_at(target: Floats, places: Integers) -> Mask:
    """Whether each of these rows is the sum of the several since the last of them, or of all the other rows."""
    data = np.nan_to_num(target)
    data[places] = 0
    running = np.cumsum(data)[places]
    several = np.diff(places, prepend=-1) > 2
    sums = several & _close(target[places], np.diff(running, prepend=0))
    return sums | (_close(target[places], data.sum()) & (len(data) > len(places) + 2))


def _unlabelled_sums(target: Floats, closing: Integers) -> Mask:
    """In a table that is all in one block: a first or closing row that is the sum of the rest."""
    found = np.zeros(len(target), bool)
    above = np.cumsum(target) - target
    dwarfs = np.abs(target[closing]) > 2.5 * np.maximum.accumulate(np.abs(target))[np.maximum(closing - 1, 0)]
    found[closing] = dwarfs & (closing > 4) & _close(target[closing], above[closing])
    found[0] = abs(target[0]) > 2.5 * np.abs(target[1:]).max() and bool(_close(target[:1], target[1:].sum())[0])
    return found


def _close(values: Floats, sums: Floats | float) -> Mask:
    return np.asarray(np.isclose(values, sums, rtol=1e-5, atol=0) & (values != 0))


def _footers(block: Batch, plan: Schema, values: Values, closing: Integers) -> Mask:
    """Last rows such as "Number of records,,40": words where the first number belongs, and no feature at all."""
    found = np.zeros(len(block.table), bool)
    features = [column.name for column in plan.features if isinstance(column, Number) and column.part == "all"]
    first = block.table.column_names[0]
    for place in closing[::-1] if first in features else ():
        words = as_text(block.table[first].slice(place, 1))[0].as_py()
        if len(words.split()) < 2 or not all(np.isnan(numbers(values, name)[place]) for name in features):
            break
        found[place] = True
    return found


def other_table(block: Batch, plan: Schema, unread: Integers) -> tuple[Mask, Mask]:
    """Among the rows whose target is text: the header of another table. A short one at the foot is set aside
    with its rows, which come first; any other, or our own names in another order, comes second."""
    footer, header = np.zeros((2, len(block.table)), bool)
    numeric = [name for name, column in plan.columns.items() if isinstance(column, Number) and column.source == name]
    own = list(map(name_key, numeric))
    for place, row in zip(unread[:50], block.table.select(numeric).take(unread[:50]).to_pylist(), strict=True):
        cells = [name_key(str(cell or "")) for cell in row.values()]
        if cells == own or len(set(cells) - {""}) < max(2, len(cells)) or any(map(is_figure, cells)):
            continue
        apart = place and block.lines[place] - block.lines[place - 1] > 1
        apart = apart or (place and not any(block.table.slice(place - 1, 1).to_pylist()[0].values()))
        if apart and block.closes and len(footer) - place <= min(_FOOTER_ROWS, place / 2):
            footer[place:] = True
        elif place + 1 < len(header) and (apart or set(cells) <= set(map(name_key, block.table.column_names))):
            header[place] = True
    return footer, header

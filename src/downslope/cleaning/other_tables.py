"""Finds where another table begins under the first."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from downslope.arrays import Integers, Mask, as_text
from downslope.cleaning.columns import Number
from downslope.cleaning.reading import read_numbers_of
from downslope.cleaning.schema import Schema
from downslope.sources.grid import looks_numeric
from downslope.sources.names import name_key
from downslope.sources.partition import Batch

_FOOTER_ROWS = 20  # a longer table is data in its own right, and is never set aside
_ROWS_TRIED = 50
_MARGIN = 0.5  # of a column's range


@dataclass(frozen=True)
class OtherTables:
    """A short table at the foot, with its rows; and the header of any other, or of ours in another order."""

    footer: Mask
    headers: Mask


def other_tables(batch: Batch, schema: Schema, unread: Integers) -> OtherTables:
    """Looks among `unread`, the rows whose target is text, for ones with a name in every numeric column."""
    table, unread = batch.table, unread[:_ROWS_TRIED]
    footer, headers = np.zeros((2, len(table)), bool)
    columns = [each for each in schema.columns.values() if isinstance(each, Number) and each.source == each.name]
    numeric = [column.name for column in columns]
    own_names, all_names = list(map(name_key, numeric)), set(map(name_key, table.column_names))
    for place, row in zip(unread, _rows_as_text(table.select(numeric).take(unread)), strict=True):
        cells = list(map(name_key, row))
        all_named = len(set(cells) - {""}) >= max(2, len(cells)) and not any(map(looks_numeric, cells))
        if cells == own_names or not all_named:
            continue
        apart = _follows_a_blank_row(batch, place)
        is_short = batch.closes and len(table) - place <= min(_FOOTER_ROWS, place / 2)
        if apart and is_short and not _could_be_ours(table, columns, place):
            footer[place:] = True
        elif place + 1 < len(table) and (apart or set(cells) <= all_names):
            headers[place] = True
    return OtherTables(footer, headers)


def _could_be_ours(table: pa.Table, columns: list[Number], heading: int) -> bool:
    """Whether two or more rows under the heading have every number near those above. They may then be more data."""
    alike = np.ones(len(table) - heading - 1, bool)
    for column in columns:
        values = read_numbers_of(column, table[column.source])
        low, high = np.fmin.reduce(values[:heading]), np.fmax.reduce(values[:heading])
        margin, below = _MARGIN * (high - low), values[heading + 1 :]
        alike &= (below >= low - margin) & (below <= high + margin)
    return bool(np.count_nonzero(alike) > 1)


def _follows_a_blank_row(batch: Batch, place: int) -> bool:
    if not place:
        return False
    above = next(_rows_as_text(batch.table.slice(place - 1, 1)))
    spans = 1 + sum(cell.count("\n") for cell in above)
    return bool(batch.lines[place] - batch.lines[place - 1] > spans) or not any(above)


def _rows_as_text(table: pa.Table) -> Iterator[tuple[str, ...]]:
    return zip(*(as_text(cells).to_pylist() for cells in table.columns), strict=True)

"""Tables that are already typed or already in memory: DataFrames, Arrow tables and Python values."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from downslope.arrays import as_unambiguous_text, flat, is_moment, is_number
from downslope.errors import InputError
from downslope.sources.header import unique_names
from downslope.sources.partition import Batch, InMemoryPartition, TableMetadata

BLOCK_ROWS = 65_536


def tidy(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Cells as numbers, moments in time or text. Lists, records and raw bytes hold nothing to fit, and go blank."""
    cells = flat(cells)
    kind = cells.type
    if pa.types.is_dictionary(kind):
        return cells if kind.value_type == pa.string() else tidy(cells.dictionary_decode())
    if is_number(kind) or is_moment(kind):
        return cells
    if pa.types.is_duration(kind):
        return cells.cast(pa.duration("s"), safe=False).cast(pa.int64())
    try:
        return cells.cast(pa.string())
    except pa.ArrowException:
        return pa.nulls(len(cells), pa.string())


def from_values(values: Sequence[Any]) -> pa.Array:
    """One column from Python values. Where their types are mixed, it is text."""
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) <= 1 or kinds == {int, float}:
        try:
            return tidy(pa.array(values, from_pandas=True))
        except (pa.ArrowException, OverflowError):
            pass
    figures = as_unambiguous_text(pa.array([v if isinstance(v, float) else None for v in values], pa.float64()))
    pairs = zip(values, figures.to_pylist(), strict=True)
    return pa.array([figure or ("" if value is None else str(value)) for value, figure in pairs], pa.string())


def from_frame(data: Any) -> TableMetadata:
    """A DataFrame, an Arrow table, a dict of columns or of one row's values, or a list of rows."""
    import pandas as pd

    if isinstance(data, dict | list):
        single = isinstance(data, dict) and all(np.ndim(value) == 0 for value in data.values())
        try:
            data = pd.DataFrame([data] if single else data)
        except ValueError as error:
            raise InputError(f"The data is not a table: {error}.") from None
    if isinstance(data, pd.DataFrame):
        if any(name is not None and name not in data.columns for name in data.index.names):
            data = data.reset_index(allow_duplicates=True)
        headed = not isinstance(data.columns, pd.RangeIndex)
        names = [str(name) if headed else "" for name in data.columns]
        return held(names, [_from_series(data.iloc[:, i]) for i in range(len(names))], "the table", headed=headed)
    if not hasattr(data, "__arrow_c_stream__"):
        raise InputError(f"Give a path, a DataFrame or an Arrow table, not {type(data).__name__}.")
    table = pa.table(data)
    return held(table.column_names, table.columns, "the table")


def _from_series(series: Any) -> pa.Array | pa.ChunkedArray:
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return from_values(series.astype(object).where(series.notna(), None).tolist())


def held(
    names: Sequence[str], columns: Sequence[pa.Array], label: str, above: int = 0, headed: bool = True
) -> TableMetadata:
    """Columns in memory as partitions. `above` is the number of lines before the first row."""
    if not names:
        raise InputError(f"{label} is empty. Give a table with at least two rows.")
    table = pa.table(list(columns), names=unique_names(names, label))
    blocks = []
    for start in range(0, len(table), BLOCK_ROWS):
        part = table.slice(start, BLOCK_ROWS)
        lines = np.arange(1, len(part) + 1) + (0 if start else above)
        part = pa.table(list(map(tidy, part.columns)), names=part.column_names)
        blocks.append(Batch(part, lines, int(lines[-1]), closes=start + BLOCK_ROWS >= len(table)))
    return TableMetadata(
        tuple(table.column_names), tuple(InMemoryPartition((block,)) for block in blocks), len(table), headed
    )

"""Tables that are already typed or already in memory: DataFrames, Arrow tables and Python values."""

import datetime
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from downslope.arrays import as_unambiguous_text, flat, is_moment, is_number, stack
from downslope.errors import InputError
from downslope.sources.names import unique_names
from downslope.sources.partition import Batch, InMemoryPartition, TableMetadata

BLOCK_ROWS = 65_536  # in one batch
_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_TIDY_TYPES = frozenset([pa.float64(), pa.float32(), pa.int64(), pa.int32(), pa.string()])


def tidy(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Cells as numbers, moments in time or text. Lists, records and raw bytes hold nothing to fit, and go blank."""
    cells = flat(cells)
    kind = cells.type
    if pa.types.is_dictionary(kind):
        return cells if kind.value_type == pa.string() else tidy(cells.dictionary_decode())
    if pa.types.is_decimal(kind) and kind.bit_width < 128:  # few of Arrow's kernels take the narrow ones
        return cells.cast(pa.decimal128(kind.precision, kind.scale))
    if pa.types.is_float16(kind):
        return cells.cast(pa.float32())
    if is_number(kind) or is_moment(kind):
        return cells
    if pa.types.is_duration(kind):  # in seconds
        return pc.divide(cells.cast(pa.int64()).cast(pa.float64(), safe=False), float(_TICKS_PER_SECOND[kind.unit]))
    if pa.types.is_time(kind):
        return pc.replace_substring_regex(cells.cast(pa.string()), r"\.0+$|(\.\d*[1-9])0+$", r"\1")
    try:
        return cells.cast(pa.string())
    except pa.ArrowException:
        return pa.nulls(len(cells), pa.string())


def tidy_table(table: pa.Table, names: Sequence[str]) -> pa.Table:
    """The table under these names, with each column tidy."""
    if _TIDY_TYPES.issuperset(table.schema.types):
        return table.rename_columns(names).replace_schema_metadata().combine_chunks()
    return pa.table(list(map(tidy, table.columns)), names=names)


def check_cells(table: pa.Table) -> pa.Table:
    """The table, once its text is known to be sound. Arrow takes a file's or a driver's word for that."""
    for cells in table.columns:
        if not is_number(cells.type):
            cells.validate(full=True)
    return table


def tidy_batches(table: pa.Table, names: Sequence[str]) -> Iterator[pa.Table]:
    """The table as tidy batches of a bounded number of rows."""
    for start in range(0, len(table), BLOCK_ROWS):
        yield tidy_table(table.slice(start, BLOCK_ROWS), names)


def stacked(tables: Sequence[pa.Table], names: Sequence[str]) -> pa.Table:
    """Like `stack`, but in one step where the tables agree, which matters for many files or many columns."""
    filled = [table for table in tables if len(table)]
    if not filled:
        return pa.table([pa.nulls(0, pa.string())] * len(names), names=names)
    schema = filled[0].schema
    if any(table.schema != schema for table in filled):
        return stack(filled)
    joined = pa.concat_tables(filled)
    return stack([joined]) if any(map(pa.types.is_dictionary, schema.types)) else joined.combine_chunks()


def categorical_columns(schema: pa.Schema, names: Sequence[str]) -> frozenset[str]:
    """Those of the names, one for each of the schema's columns, that are stored as categories."""
    try:  # Parquet keeps only text as a dictionary, and pandas notes the others
        described = schema.pandas_metadata["columns"]
        noted = {column.get("field_name") for column in described if column.get("pandas_type") == "categorical"}
    except (ValueError, LookupError, TypeError, AttributeError):  # there is no note, or it is damaged
        noted = set()
    columns = zip(names, schema.names, schema.types, strict=True)
    return frozenset(name for name, stored, kind in columns if pa.types.is_dictionary(kind) or stored in noted)


def from_values(values: Sequence[Any]) -> pa.Array:
    """One column from Python values. Where their types are mixed, it is text."""
    kinds = set(map(type, values)) - {type(None)}
    if (len(kinds) <= 1 and datetime.timedelta not in kinds) or kinds == {int, float}:
        try:
            return tidy(pa.array(values, from_pandas=True))
        except (pa.ArrowException, OverflowError):
            pass
    numbers = as_unambiguous_text(pa.array([v if isinstance(v, float) else None for v in values], pa.float64()))
    pairs = zip(values, numbers.to_pylist(), strict=True)
    return pa.array([number or _text(value) for value, number in pairs], pa.string())


def _text(value: Any) -> str:
    """A spreadsheet gives a duration under a day as a time of day, so both are written as a clock is."""
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(abs(value).total_seconds(), 60)
        sign = "-" if value < datetime.timedelta() else ""
        return f"{sign}{int(minutes // 60)}:{int(minutes % 60):02}:{seconds:09.6f}".rstrip("0").rstrip(".")
    return "" if value is None else str(value)


def from_frame(data: Any) -> TableMetadata:
    """A DataFrame, an Arrow table, a dict of columns or of one row's values, or a list of rows."""
    if isinstance(data, pa.Table):
        return from_columns(data.column_names, data.columns, "the table")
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
        return from_columns(names, [_from_series(series) for _, series in data.items()], "the table", headed=headed)
    if not hasattr(data, "__arrow_c_stream__"):
        raise InputError(f"Give a path, a DataFrame or an Arrow table, not {type(data).__name__}.")
    return from_frame(pa.table(data))


def _from_series(series: Any) -> pa.Array | pa.ChunkedArray:
    """Arrow's own conversion, except where the values are of mixed types, or of pandas' own (periods, intervals)."""
    try:
        cells = pa.array(series, from_pandas=True)
        kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
        if not isinstance(kind, pa.BaseExtensionType):
            return cells
    except (pa.ArrowException, OverflowError):
        pass
    values = series.astype(object).where(series.notna(), None).tolist()
    plain = [value if isinstance(value, int | float | None) else _text(value) for value in values]
    return from_values(plain).dictionary_encode() if series.dtype == "category" else from_values(plain)


def from_columns(
    names: Sequence[str], columns: Sequence[pa.Array], label: str, lines_above: int = 0, headed: bool = True
) -> TableMetadata:
    """Columns in memory as partitions of one batch each."""
    if not names:
        raise InputError(f"{label} is empty. Give a table with at least two rows.")
    names = unique_names(names, label)
    table = pa.table(list(columns), names=names)
    parts = list(tidy_batches(table, names))
    readers = []
    for part in parts:
        lines = np.arange(1, len(part) + 1) + (lines_above if part is parts[0] else 0)
        readers.append(InMemoryPartition((Batch(part, lines, int(lines[-1]), closes=part is parts[-1]),)))
    categorical = categorical_columns(table.schema, names)
    return TableMetadata(names, tuple(readers), len(table), headed, lines_above, categorical=categorical)

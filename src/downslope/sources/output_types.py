"""Settles one type for each column of an output, whose batches may come from files of different kinds."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from downslope.arrays import flat, is_number

# No leading zero or plus sign, and no more digits than a double keeps: such text loses nothing as a number.
_WHOLE = r"^(-?(0|[1-9]\d{0,14}))?$"
_DECIMAL = r"^(-?(0|[1-9]\d{0,14})|-?(0|[1-9]\d{0,14})\.\d{1,17})?$"
_MAYBE_GROUPED = r"^(-?\d{1,3}(\.\d{3})?)?$"  # 1.250 may be a thousand and more


@dataclass
class TypeSurvey:
    """Watches batches go by, and then gives the schema that holds them all."""

    declared: pa.Schema
    untyped: frozenset[str] = frozenset()  # columns from text files, where a number could only arrive as text
    seen: dict[str, set[pa.DataType]] = field(default_factory=dict)
    patterns: dict[str, set[str]] = field(default_factory=dict)  # those that every cell of a column has matched

    def watch(self, tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
        """The same tables, noted as they pass."""
        for table in tables:
            for name, cells in zip(table.column_names, table.columns, strict=True):
                if cells.null_count < len(cells):
                    self._note(name, cells)
            yield table

    def schema(self) -> pa.Schema:
        """The columns as declared, each with the narrowest type that keeps all its cells."""
        return pa.schema([(column.name, self._settled(column)) for column in self.declared])

    def _note(self, name: str, cells: pa.ChunkedArray) -> None:
        self.seen.setdefault(name, set()).add(_plain(cells.type))
        if name in self.untyped and cells.type == pa.string() and pc.any(pc.not_equal(cells, "")).as_py():
            possible = self.patterns.get(name, {_WHOLE, _DECIMAL, _MAYBE_GROUPED})
            self.patterns[name] = {
                pattern for pattern in possible if pc.all(pc.match_substring_regex(cells, pattern)).as_py()
            }

    def _settled(self, column: pa.Field) -> pa.DataType:
        kinds = self.seen.get(column.name, {_plain(column.type)})
        patterns = self.patterns.get(column.name, set())
        if kinds == {pa.string()} and _WHOLE in patterns:
            return pa.int64()
        if kinds == {pa.string()} and _DECIMAL in patterns and _MAYBE_GROUPED not in patterns:
            return pa.float64()
        if len(kinds) == 1:
            return next(iter(kinds))
        if all(map(pa.types.is_signed_integer, kinds)):
            return pa.int64()
        return pa.float64() if all(map(is_number, kinds)) else pa.string()


def conformed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """The table with the types of a schema that a `TypeSurvey` of it gave."""
    columns = []
    for cells, column in zip(map(flat, table.columns), schema, strict=True):
        if cells.null_count == len(cells):
            cells = pa.nulls(len(cells), column.type)
        elif cells.type == pa.string() and is_number(column.type):
            cells = pc.if_else(pc.equal(cells, ""), None, cells)
        columns.append(cells.cast(column.type, safe=False))
    return pa.table(columns, schema=schema)


def without_whole_decimals(table: pa.Table) -> pa.Table:
    """Warehouses export identifiers as decimal(38, 0). As a database's doubles, long ones would lose digits."""

    def exact(cells: pa.ChunkedArray) -> pa.ChunkedArray:
        if not pa.types.is_decimal(cells.type) or cells.type.scale:
            return cells
        try:
            return cells.cast(pa.int64())
        except pa.ArrowInvalid:
            return cells.cast(pa.string())

    return pa.table(list(map(exact, table.columns)), names=table.column_names)


def _plain(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(kind):
        return _plain(kind.value_type)
    return pa.string() if kind in (pa.null(), pa.large_string(), pa.string_view()) else kind

"""Makes the files of one source agree on their columns, their units and their decimal mark."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from downslope.cleaning.values.units import unit_key
from downslope.errors import InputError
from downslope.sources.names import check_width, is_unnamed, name_key
from downslope.sources.partition import Batch, BatchReader, Request, TableMetadata
from downslope.sources.storage import FileRef

# A mark followed by other than three digits, or after groups of thousands, can only be the decimal mark.
_PROOFS = {
    mark: re.compile(
        rf"^[^\d\n]{{0,4}}(\d+{own}(\d\d?|\d{{4,}})|\d{{1,3}}({other}\d{{3}})+{own}\d+)[^\d\n]{{0,8}}$", re.M
    )
    for mark, own, other in (("point", r"\.", ","), ("comma", ",", r"\."))
}
_PROOF_ROWS, _PROOF_COLUMNS = 60, 100
_WITH_COMMA = r"^\D{0,4}(\d{1,3}(\.\d{3})+(,\d+)?|\d+,\d+)\D{0,12}$"
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class File:
    """One opened file, table or DataFrame of a source."""

    label: str
    metadata: TableMetadata
    stored: FileRef | None = None
    constants: Mapping[str, str] = field(default_factory=dict)  # columns from folders such as year=2024
    bundled: bool = False  # whether it is read with other small files, and so has no counts of its own to cache


@dataclass(frozen=True)
class Partition:
    """A part of one file, whose batches have the source's columns in the source's spelling and order."""

    file: int
    reader: BatchReader
    names: tuple[str, ...]
    own_names: tuple[str, ...] = ()
    constants: tuple[tuple[str, str], ...] = ()  # from folders such as year=2024
    swaps_marks: bool = False  # whether the file has decimal commas, and others in the source have points
    blank_rows: bool = False  # whether a blank line among the rows is a row of blank cells

    def batches(self, request: Request) -> Iterator[Batch]:
        """The rows, in order."""
        for batch in self.reader.batches(self._in_own_terms(request)):
            table = with_decimal_points(batch.table) if self.swaps_marks else batch.table
            if tuple(table.column_names) != self.names:
                table = self._aligned(table)
            if table is not batch.table:
                batch = replace(batch, table=table)
            yield _with_blank_rows(batch) if self.blank_rows and batch.blank_lines else batch

    def _in_own_terms(self, request: Request) -> Request:
        if self.own_names and self.own_names != self.names:
            needed = request.needed and self._respelled(request.needed)
            request = replace(request, plain=self._respelled(request.plain), needed=needed)
        return replace(request, plain=frozenset()) if self.swaps_marks else request

    def _respelled(self, names: frozenset[str]) -> frozenset[str]:
        keys = set(map(name_key, names))
        return frozenset(name for name in self.own_names if name_key(name) in keys)

    def _aligned(self, table: pa.Table) -> pa.Table:
        present = {name_key(name): pa.repeat(value, len(table)) for name, value in self.constants}
        present |= dict(zip(map(name_key, table.column_names), table.columns, strict=True))
        blank = pa.nulls(len(table), pa.string())
        return pa.table([present.get(name_key(name), blank) for name in self.names], names=self.names)


def _with_blank_rows(batch: Batch) -> Batch:
    """Blank lines that end a file are not among its rows."""
    blank = np.array(batch.blank_lines, np.int64)
    if batch.closes:
        blank = blank[blank < max([*batch.lines[-1:], *(line for line, _ in batch.ragged), 0])]
    lines = np.concatenate([batch.lines, blank])
    order = np.argsort(lines)
    rows = pa.array(order, mask=order >= len(batch.table))
    return replace(batch, table=batch.table.take(rows), lines=lines[order], blank_lines=batch.blank_lines[len(blank) :])


def partition_keys(file: str, source: str) -> dict[str, str]:
    """The columns that a partitioned folder keeps in the path of a file, below the source's own address."""
    if "=" not in file:
        return {}
    folders = [part for part in PurePath(file).parent.parts if part not in PurePath(source).parts]
    pairs = (folder.partition("=") for folder in folders)
    return {
        unquote(key).strip(): unquote(value).replace(_NO_VALUE, "")
        for key, sign, value in pairs
        if key.strip() and sign
    }


def unify_schemas(files: Sequence[File]) -> tuple[str, ...]:
    """Every column of any file, matched by name and spelled as in the first file that has it."""
    names: dict[str, str] = {}
    for file in files:
        own = {name_key(name): name for name in file.metadata.names}
        if names and not _belongs(file, files[0], own.keys() & names.keys()):
            raise InputError(
                f"{file.label} shares no columns with {files[0].label}. "
                "Move it away, or name the files with a pattern such as 'sales-*.csv'."
            )
        for name in (*own.values(), *file.constants):
            names.setdefault(name_key(name), name)
    check_width(len(names), files[0].label + ", with the other files,")
    return tuple(names.values())


def _belongs(file: File, first: File, shared: set[str]) -> bool:
    """With a header, a file must share a real name. Without one, it must have the first file's number of columns."""
    if file.metadata.headed:
        return not all(map(is_unnamed, shared))
    return bool(shared) and len(file.metadata.names) == len(first.metadata.names)


def unify_units(files: Sequence[File]) -> dict[str, str]:
    """The units that the files state under their headers, by the key of each column's name."""
    units: dict[str, str] = {}
    stated_in: dict[str, str] = {}
    for file in files:
        for name, unit in file.metadata.units.items():
            first = units.setdefault(name_key(name), unit_key(unit))
            other = stated_in.setdefault(name_key(name), file.label)
            if first != unit_key(unit):
                raise InputError(f'"{name}" is in {unit} in {file.label}, but in {first} in {other}. Convert one.')
    return units


def proven_mark(grid: Sequence[Sequence[str]]) -> str | None:
    """The decimal mark that a file's first rows prove: "point", "comma" or neither."""
    cells = "\n".join(cell for row in grid[:_PROOF_ROWS] for cell in row[:_PROOF_COLUMNS])
    found = [mark for mark, sign in (("point", "."), ("comma", ",")) if sign in cells and _PROOFS[mark].search(cells)]
    return found[0] if len(found) == 1 else None


def with_decimal_points(table: pa.Table) -> pa.Table:
    """For a file with decimal commas among others without: 1.234,5 becomes 1,234.5."""
    columns = []
    for cells in table.columns:
        if cells.type == pa.string():
            swapped = cells
            for old, new in ((".", "\0"), (",", "."), ("\0", ",")):
                swapped = pc.replace_substring(swapped, old, new)
            cells = pc.if_else(pc.match_substring_regex(cells, _WITH_COMMA), swapped, cells)
        columns.append(cells)
    return pa.table(columns, names=table.column_names)

"""Makes the files of one source agree on their columns, their units and their decimal mark."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from downslope.cleaning.values.units import unit_key
from downslope.errors import InputError
from downslope.sources.names import check_width, is_unnamed, name_key
from downslope.sources.partition import TableMetadata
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

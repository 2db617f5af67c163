"""Makes the files of one source agree on how a number is written."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from downslope.cleaning.values.units import unit_key
from downslope.errors import InputError
from downslope.sources.header import Grid, name_key
from downslope.sources.partition import TableMetadata

_PROOFS = {
    mark: re.compile(rf"\D{{0,4}}(\d+{own}(\d\d?|\d{{4,}})|\d{{1,3}}({other}\d{{3}})+{own}\d+)\D{{0,8}}")
    for mark, own, other in (("point", r"\.", ","), ("comma", ",", r"\."))
}
_WITH_COMMA = r"^\D{0,4}(\d{1,3}(\.\d{3})+(,\d+)?|\d+,\d+)\D{0,12}$"


def proven_mark(grid: Grid) -> str | None:
    """The decimal mark that a file's first rows prove."""
    cells = [cell for row in grid[:60] for cell in row[:100]]
    found = [mark for mark, proof in _PROOFS.items() if any(map(proof.fullmatch, cells))]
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


def stated_units(files: Sequence[tuple[str, TableMetadata]]) -> dict[str, str]:
    """From the files' rows of units, by the key of each column's name."""
    stated: dict[str, tuple[str, str]] = {}
    for label, contents in files:
        for name, unit in contents.units.items():
            first, other = stated.setdefault(name_key(name), (unit_key(unit), label))
            if first != unit_key(unit):
                raise InputError(f'"{name}" is in {unit} in {label}, but in {first} in {other}. Convert one of them.')
    return {key: unit for key, (unit, _) in stated.items()}

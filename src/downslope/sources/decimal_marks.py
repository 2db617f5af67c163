"""Lets files with decimal commas and files with decimal points be read as one source."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

# A mark followed by other than three digits, or after groups of thousands, can only be the decimal mark.
_PROOFS = {
    mark: re.compile(
        rf"^[^\d\n]{{0,4}}(\d+{own}(\d\d?|\d{{4,}})|\d{{1,3}}({other}\d{{3}})+{own}\d+)[^\d\n]{{0,8}}$", re.M
    )
    for mark, own, other in (("point", r"\.", ","), ("comma", ",", r"\."))
}
_PROOF_ROWS, _PROOF_COLUMNS = 60, 100
_WITH_COMMA = r"^\D{0,4}(\d{1,3}(\.\d{3})+(,\d+)?|\d+,\d+)\D{0,12}$"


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

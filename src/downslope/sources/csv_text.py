"""CSV that is safe to open in a spreadsheet: users' text never becomes a formula."""

from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.compute as pc

from downslope.arrays import as_text, is_number, text_bytes

_THREADS = 2  # spelling out numbers takes longer than predicting them
_FEW_ROWS = 5_000
# A sign alone does not make a formula: "-5", "-$5", "-1e+5" and "-5 km" are left as they are.
_FORMULA = r"^(\s*(?:[=@]|[+-]\s*[A-Za-z_(+=@-].|[+-].*(?:[(|!*&^]|[^eE][+]|\d/\d))|[\t\r])"


def csv_header(table: pa.Table) -> bytes:
    """The line of column names."""
    return csv_rows(pa.table([[name] for name in table.column_names], names=table.column_names))


def csv_rows(table: pa.Table) -> bytes:
    """A line for each row, in UTF-8."""
    if not len(table):
        return b""
    with ThreadPoolExecutor(_THREADS) as pool:  # which starts none until it is given work
        cells = list((pool.map if len(table) > _FEW_ROWS else map)(_as_cells, table.columns))
    cells[-1] = pc.binary_join_element_wise(cells[-1], "", "\n")
    return text_bytes(pc.binary_join_element_wise(*cells, ","))[0].tobytes()


def csv_file(table: pa.Table) -> bytes:
    """The header and the rows, as a whole file."""
    content = csv_header(table) + b"".join(csv_rows(table.slice(start, 2**16)) for start in range(0, len(table), 2**16))
    return content if content.isascii() else b"\xef\xbb\xbf" + content  # Excel needs the mark to see UTF-8


def _as_cells(column: pa.ChunkedArray) -> pa.Array:
    return as_text(column) if is_number(column.type) else _escaped(as_text(column))


def _escaped(texts: pa.Array) -> pa.Array:
    data = text_bytes(texts)[0].tobytes()
    if any(sign in data for sign in b"=@\t\r") or (
        any(sign in data for sign in b"+-") and data.translate(None, b"0123456789.,-")
    ):
        texts = pc.replace_substring_regex(texts, _FORMULA, r"'\1")
    if any(sign in data for sign in b'",\r\n'):
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
        texts = pc.if_else(pc.match_substring_regex(texts, r'[",\r\n]'), quoted, texts)
    return texts

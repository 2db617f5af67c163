"""Array types, conversions between Arrow and NumPy, and the few array routines that several stages need."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]
Hashes = NDArray[np.uint64]

_NORMAL_QUARTILE = 0.6745
_FEW_EDGES = 100


def flat(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    """The cells as one array."""
    if not isinstance(cells, pa.ChunkedArray):
        return cells
    return cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()


def is_number(kind: pa.DataType) -> bool:
    """Whether the type is a float, an integer or a decimal."""
    return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind))


def is_moment(kind: pa.DataType) -> bool:
    """Whether the type is a date or a timestamp."""
    return bool(pa.types.is_timestamp(kind) or pa.types.is_date(kind))


def as_floats(cells: pa.Array) -> Floats:
    """Numeric cells as doubles, with NaN for null."""
    if pa.types.is_decimal(cells.type):  # by way of text, which rounds correctly
        cells = cells.cast(pa.string())
    doubles = cells if cells.type == pa.float64() else cells.cast(pa.float64(), safe=False)
    values: Floats = doubles.to_numpy(zero_copy_only=False)
    return values


def as_mask(flags: pa.Array) -> Mask:
    """Booleans for NumPy, with False for null."""
    mask: Mask = flat(flags).fill_null(False).to_numpy(zero_copy_only=False)
    return mask


def as_text(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Any cells as text, with "" for null."""
    return flat(cells).cast(pa.string()).fill_null("")


def as_unambiguous_text(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Like `as_text`, but a typed 1.234 becomes 1.2340, which nobody reads as a thousand."""
    text = as_text(cells)
    return pc.replace_substring_regex(text, r"^(-?\d{1,3}\.\d{3})$", r"\10") if is_number(cells.type) else text


def distinct(cells: pa.Array | pa.ChunkedArray) -> tuple[pa.Array, Integers]:
    """The distinct cells as text, and each row's place among them."""
    encoded = flat(cells)
    if not pa.types.is_dictionary(encoded.type):
        encoded = encoded.dictionary_encode()
    texts, places = as_text(encoded.dictionary), encoded.indices
    if places.null_count:
        places = places.cast(pa.int64()).fill_null(len(texts))
        texts = pa.concat_arrays([texts, pa.array([""])])
    return texts, places.to_numpy().astype(np.int64)


def text_bytes(texts: pa.Array) -> tuple[NDArray[np.uint8], NDArray[np.int32]]:
    """The bytes of a string array end to end, and the offset of each string in them."""
    _, offsets, data = texts.buffers()
    starts = np.frombuffer(offsets, np.int32, len(texts) + 1, texts.offset * 4)
    return np.frombuffer(data or b"", np.uint8)[starts[0] : starts[-1]], starts - starts[0]


def sorted_distinct(whole: NDArray[Any]) -> NDArray[Any]:
    """np.unique of whole numbers. NumPy's own hashes them, which takes ten times as long as sorting."""
    ordered = np.sort(whole)
    return np.append(ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]])


def edges_below(edges: Floats, cells: Floats) -> NDArray[np.intp]:
    """How many of the rising edges each cell exceeds. For a few, comparing with all is quicker than a search."""
    if len(edges) > _FEW_EDGES:
        return np.searchsorted(edges, cells)
    exceeded = (cells > edges[:, None]).view(np.uint8)
    return np.asarray(exceeded.sum(axis=0, dtype=np.uint8), np.intp)


def stack(tables: list[pa.Table]) -> pa.Table:
    """Tables with the same columns, one under another. A column whose type varies becomes text."""
    tables = [table for table in tables if len(table)] or tables[:1]
    columns = {}
    for name in tables[0].column_names:
        parts = [table[name] for table in tables]
        kinds = {part.type for part in parts}
        if len(kinds) > 1 and all(map(is_number, kinds)):
            parts = [part.cast(pa.float64(), safe=False) for part in parts]
        elif len(kinds) > 1 or pa.types.is_dictionary(parts[0].type):
            parts = [as_unambiguous_text(part) for part in parts]
        columns[name] = pa.concat_arrays([flat(part) for part in parts])
    return pa.table(columns)


def occurrences(hashes: Hashes) -> Integers:
    """How many equal hashes come before each."""
    order = np.argsort(hashes, kind="stable")
    ordered, before = hashes[order], np.empty(len(hashes), np.int64)
    before[order] = np.arange(len(hashes)) - np.searchsorted(ordered, ordered)
    return before


def thinned(hashes: Hashes, most: int) -> Integers:
    """The places of at most so many rows, drawn by their hashes, so that the rows' order is immaterial."""
    if len(hashes) <= most:
        return np.arange(len(hashes))
    return np.sort(np.argsort(hashes << np.uint64(32), kind="stable")[:most])  # the high half decides the fold


def robust_deviation(residuals: Floats) -> float:
    """The standard deviation that the residuals' median size implies."""
    return float(np.median(np.abs(residuals))) / _NORMAL_QUARTILE

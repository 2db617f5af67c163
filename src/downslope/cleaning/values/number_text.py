"""Turns a column of text into numbers, one shape of cell at a time and with no loop over rows."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from downslope.arrays import Floats, Integers, as_floats, as_text, distinct, text_bytes
from downslope.cleaning.profile import Profile
from downslope.cleaning.values.number_grammar import Amount, Reading, read_shape

Bytes = NDArray[np.uint8]
_SHAPE = bytes.maketrans(b"012345678", b"9" * 9)
_MARK_NAMES = {".": "point", ",": "comma"}


def read_numbers(cells: pa.Array, mark: str, factor: Callable[[Reading], float | None], profile: Profile) -> Floats:
    """The cells' values, with NaN for any that give none, and what was seen noted in `profile`.

    `mark` is the decimal mark for figures that could be read either way. `factor` converts a reading to the
    column's unit, or declines it.
    """
    texts = as_text(cells)
    data, offsets = text_bytes(texts)
    if data.max(initial=0) >= 0xEF:
        for digit, full_width in enumerate("０１２３４５６７８９"):
            texts = pc.replace_substring(texts, full_width, str(digit))
        data, offsets = text_bytes(texts)
    shapes, places = distinct(_shapes(data, offsets))
    order = np.argsort(places.astype(np.min_scalar_type(len(shapes))), kind="stable")
    groups = np.split(order, np.cumsum(np.bincount(places))[:-1])
    values = np.full(len(texts), np.nan)
    unreadable = np.zeros(len(texts), bool)
    for shape, rows in zip(shapes.to_pylist(), groups, strict=False):
        reading, example = read_shape(shape), texts[rows[0]].as_py()
        if reading is None:
            unreadable[rows] = True
        elif not reading.amounts:
            profile.note("gap" if example.strip() else "blank", len(rows), example)
        else:
            digits = data[offsets[rows, None] + np.flatnonzero(np.frombuffer(shape.encode(), np.uint8) == ord("9"))]
            ends = _ends(reading, digits, mark, profile, example)
            backward = ends[0] > ends[-1]  # "2019-20" and "3-1" are not ranges
            unreadable[rows[backward]] = True
            _note_reading(reading, len(rows) - int(backward.sum()), example, profile)
            if (scale := factor(reading)) is not None:
                with np.errstate(over="ignore"):
                    values[rows] = np.where(backward, np.nan, sum(ends) / len(ends) * scale)
    if unreadable.any():
        junk, places = distinct(texts.filter(unreadable))
        profile.note("unreadable", len(places), junk[0].as_py())
        profile.count_texts(junk, np.bincount(places))
    return values


def _shapes(data: Bytes, offsets: NDArray[np.int32]) -> pa.Array:
    shaped = np.frombuffer(data.tobytes().translate(_SHAPE), np.uint8).copy()
    last: Integers = offsets[1:][np.diff(offsets) > 2].astype(np.int64) - 1
    last = last[(data[last] | 1) == ord("3")]  # ends in 2 or 3
    power = last[np.isin(data[last - 1], np.frombuffer(b"mMtTd^\xbc", np.uint8))]  # m2, ft2, cm^3, м2
    shaped[power] = data[power]
    return pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(shaped))


def _ends(reading: Reading, digits: Bytes, mark: str, profile: Profile, example: str) -> list[Floats]:
    ends = []
    for amount in reading.amounts:
        own, digits = np.hsplit(digits, [amount.figure.count("9")])
        _note_marks(amount, own, profile, example)
        with np.errstate(over="ignore"):
            ends.append(_value(amount.figure, own, mark if mark in amount.marks else amount.marks) * amount.factor)
    return ends


def _value(figure: str, digits: Bytes, mark: str) -> Floats:
    """Rewrites the figures plainly and has Arrow parse them, so that they round as any other double does."""
    plain = "".join("." if sign == mark else sign for sign in figure if sign in f"09e+-{mark}")
    template = np.frombuffer(plain.encode(), np.uint8)
    text = np.tile(template, (len(digits), 1))
    text[:, template == ord("9")] = digits
    offsets = np.arange(len(digits) + 1, dtype=np.int32) * len(template)
    return as_floats(pa.StringArray.from_buffers(len(digits), pa.py_buffer(offsets), pa.py_buffer(text)))


def _note_marks(amount: Amount, digits: Bytes, profile: Profile, example: str) -> None:
    """The evidence on the decimal mark: "1.5" and "1,234,567" prove a point, and "1.234" proves nothing."""
    count = len(digits)
    if len(amount.marks) == 1:
        profile.note(_MARK_NAMES[amount.marks], count, example)
    elif written := next((name for mark, name in _MARK_NAMES.items() if mark in amount.figure), None):
        proven = count if "e" in amount.figure else int(np.count_nonzero(digits[:, 0] == ord("0")))
        profile.note(written, proven, example)
        profile.note(f"either:{written}", count - proven, example)
        profile.note(f"round:{written}", int(np.count_nonzero(digits[:, -1] == ord("0"))), example)
    else:
        profile.note("whole", count, example)


def _note_reading(reading: Reading, count: int, example: str, profile: Profile) -> None:
    profile.note(f"unit:{reading.currency} {reading.suffix}", count, example)
    if len(reading.amounts) > 1:
        profile.note("range", count, example)
    if abs(reading.amounts[-1].factor) != 1:
        profile.note("multiplier", count, example)

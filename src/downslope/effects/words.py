"""The words of a text, or the items of a list such as `Python;SQL`."""

from collections.abc import Iterator
from typing import Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from downslope.arrays import sorted_distinct, text_bytes
from downslope.cleaning.columns import Category, Number, Values, labels
from downslope.effects.base import Basis, Columns, OfOneColumn, Places
from downslope.effects.formula import Axis, Cell

BREAKS = ",;/()|"  # these always separate words, as a space does
# These do so in a column where many texts have them, as the lists {a,"b c"} and ['a', 'b'] and prose do.
_OTHER_BREAKS = {"{": "{}", "[": "[]", '"': '"', "['": "'", ". ": ".!?:"}
_MANY_TEXTS = 0.2
MOST_WORDS = 800
_FEWEST_TEXTS = 8  # in a column with fewer, each text's own level says it all
_FEWEST_ROWS = 3


class Words(OfOneColumn):
    """One term for each word: 1 where the cell's key holds it, between spaces or `breaks`."""

    reads = Category
    kind: Literal["words"] = "words"
    words: tuple[str, ...] = Field(min_length=1)
    breaks: str = Field(BREAKS, pattern=r"""^[,;/()|{}\[\]"'.!?:]+$""")

    @property
    def size(self) -> int:
        return len(self.words)

    def basis(self, values: Values) -> Basis:
        text = labels(values, self.column)
        owners, words = _split(text.keys, self.breaks)
        found = pc.index_in(words, pa.array(self.words, pa.string())).fill_null(-1).to_numpy()
        owners, places = np.divmod(sorted_distinct(owners[found >= 0] * self.size + found[found >= 0]), self.size)
        slots = np.arange(len(owners)) - np.searchsorted(owners, owners)
        table = np.full((slots.max(initial=0) + 1, len(text.keys)), -1, np.intp)
        table[slots, owners] = places
        table = table[:, text.places]
        return Basis(np.maximum(table, 0), (table >= 0).astype(float))

    def axis(self, cell: Cell) -> Axis:
        return Axis("words", cell.value, self.words, tuple(range(self.size)), self.breaks)

    def names(self, columns: Columns) -> list[str]:
        return [f"{self.column}~{word}" for word in self.words]

    @classmethod
    def learn(cls, column: Number | Category, values: Values) -> Iterator[Self]:
        """The commonest words first. A word of only one text says no more than that text's own level."""
        if not isinstance(column, Category):
            return
        text = labels(values, column.name)
        rows = np.bincount(text.places, minlength=len(text.keys))
        if np.count_nonzero(rows) < _FEWEST_TEXTS:
            return
        keys = text.keys.filter(rows > 0)
        breaks = _breaks(keys)
        owners, words = _split(keys, breaks)
        encoded = words.dictionary_encode()
        vocabulary = encoded.dictionary
        owners, places = np.divmod(
            sorted_distinct(owners * len(vocabulary) + encoded.indices.to_numpy()), len(vocabulary)
        )
        counts = np.bincount(places, rows[rows > 0][owners], len(vocabulary))
        shared = (np.bincount(places, minlength=len(vocabulary)) > 1) & (counts >= _FEWEST_ROWS) & (counts < rows.sum())
        shared &= pc.match_substring_regex(vocabulary, r"[\pL\pN]").to_numpy(zero_copy_only=False)
        ranked = sorted(zip((-counts[shared]).tolist(), vocabulary.filter(shared).to_pylist(), strict=True))
        if ranked:
            yield cls(column=column.name, words=tuple(word for _, word in ranked[:MOST_WORDS]), breaks=breaks)


def _breaks(keys: pa.Array) -> str:
    data = text_bytes(keys)[0].tobytes()
    found = (sign for sign in _OTHER_BREAKS if sign.encode() in data)
    common = (sign for sign in found if pc.mean(pc.match_substring(keys, sign)).as_py() > _MANY_TEXTS)
    return BREAKS + "".join(_OTHER_BREAKS[sign] for sign in common)


def _split(keys: pa.Array, breaks: str) -> tuple[Places, pa.Array]:
    """Every word of every key, each with the place of its key."""
    data, offsets = text_bytes(keys)
    spaced = data.tobytes().translate(bytes.maketrans(breaks.encode(), b" " * len(breaks)))  # the breaks are ASCII
    lists = pc.split_pattern(pa.StringArray.from_buffers(len(keys), pa.py_buffer(offsets), pa.py_buffer(spaced)), " ")
    return pc.list_parent_indices(lists).to_numpy().astype(np.intp), pc.list_flatten(lists)

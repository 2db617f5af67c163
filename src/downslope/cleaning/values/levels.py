"""Reads text as the levels of a category."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from downslope.arrays import Integers, Mask, text_bytes
from downslope.cleaning.values.missing import MISSING_LABEL

WORD_BREAKS = ",;/()|"
YES_NO = {
    "y": "yes",
    "yes": "yes",
    "true": "yes",
    "t": "yes",
    "1": "yes",
    "n": "no",
    "no": "no",
    "false": "no",
    "f": "no",
    "0": "no",
}


@dataclass(frozen=True)
class Labels:
    """A text column: its distinct cells, their keys, and each row's place among them."""

    texts: pa.Array
    keys: pa.Array
    places: Integers

    def __getitem__(self, rows: Mask | Integers | slice) -> "Labels":
        return Labels(self.texts, self.keys, self.places[rows])


def level_keys(texts: pa.Array) -> pa.Array:
    """Case, spacing, Unicode form and a stray full stop do not split a level. A gap's key is ""."""
    if text_bytes(texts)[0].max(initial=0) > 127:
        texts = pc.replace_substring_regex(_composed(texts), r"[\x{200B}\x{FEFF}\x{AD}]", "")
    keys = pc.utf8_trim_whitespace(pc.replace_substring_regex(pc.utf8_lower(texts), r"\s\s+|[\t\r\n]", " "))
    keys = pc.if_else(pc.match_substring_regex(keys, f"^(?:{MISSING_LABEL})$"), "", pc.utf8_rtrim(keys, ". "))
    return pc.replace_substring_regex(keys, r"^0*(\d+)(?:\.0+)?$", r"\1")  # a spreadsheet turns 01720 into 1720


def _composed(texts: pa.Array) -> pa.Array:
    # Arrow's NFKC only decomposes. That serves for matching, but keys are also shown and exported.
    import unicodedata

    return pa.array([unicodedata.normalize("NFKC", text) for text in texts.to_pylist()], pa.string())


def spaced_words(keys: pa.Array) -> pa.Array:
    """Each key with a space on both sides of every word."""
    return pc.binary_join_element_wise("", pc.replace_substring_regex(keys, f"[{WORD_BREAKS}]", " "), "", " ")


def embedded_number(keys: pa.Array, suffix: str) -> pa.Array:
    """The figure that stands before `suffix` in each key, as in "300hp", or null."""
    found = pc.extract_regex(keys, rf"\b(?P<figure>\d+(?:,\d{{3}})*(?:\.\d+)?) ?{suffix}\b")
    return pc.replace_substring(found.flatten()[0], ",", "")

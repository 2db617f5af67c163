"""Reads the shape of a cell, in which every digit is a 9: "($9,999.99)", "99 - 99 kms".

A column of a million amounts has only a few shapes, so this plain Python runs a few times a column.
"""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from downslope.cleaning.values.units import CURRENCY, LETTER_MULTIPLIERS, MULTIPLIERS, unit_key

GAP = r"|[-–—?._]+|n/a|n\.a\.?|n/d|[-+]?nan|nat|null|\\n|<na>|\(blank\)|#[a-z/0]+[!?]?|#+|err:\d+"
_NUMBER_GAP = re.compile(GAP + r"|na|none|nil|missing|unknown|not available|#div/9!|[-+]?(?:inf|infinity|∞)")
_LONGEST = 120

_FIGURE = r"(?:9+(?:[.,'’ _]9+)*[.,]?|[.,]9+)(?:e[-+]?9+)?"
_TAIL = r"(?:[^\W\d_]|[%°$€£¥₹₩₽₺₪₫₦₱฿₴/])(?:[^\d,;:@=<>+-]|(?<=[a-z]/)9+){0,24}?[23]?"
_AMOUNT = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<currency>{CURRENCY})? ?(?P<inner>[-+]?) ?(?P<figure>{_FIGURE})\+?"
    rf"(?P<after>-?) ?(?P<tail>{_TAIL})?(?: ?(?P<last>-))?"
)
# Words and signs that leave the value as it is: "about 5", "<1", a footnote's star, the "-" of a round 1'200.-
_DRESSING = re.compile(r"^(?:[~≈<>≤≥'\"= ]+|(?:about|approx|ca|circa)\.? ?)|[\"*†]+$|(?:(?<=9[,.])|(?<=9)/)--?(?! ?9)")
_INVISIBLE = re.compile("[\u200b-\u200f\u202a-\u202e\ufeff]")
_BRACKETED = re.compile(r"([^9(]*)\((.*9.*)\)([^9)]*)")
_RANGE = re.compile(r" ?(?:-|\bto\b|~) ?")
_LEADING_WORD = re.compile(r"([万億亿]|[^\W\d_]+\b)\.? ?(.*)")
_GROUPED = r"9*|9{1,3}(?:G999)+|9{1,2}(?:G99)+G999|9{1,4}(?:G9999){2,}"
_VALID = {
    mark: re.compile("(?:{})(?:{}9*)?".format(_GROUPED.replace("G", f"[{other}'’ _]"), re.escape(mark)))
    for mark, other in (".,", ",.")
}


@dataclass(frozen=True)
class Amount:
    figure: str  # such as "9,999.99" or "9.9e-9"
    factor: float  # the sign and any multiplier
    marks: str  # the decimal marks under which the figure is well formed


@dataclass(frozen=True)
class Reading:
    amounts: tuple[Amount, ...]  # one; or the two ends of a range; or none, for a gap
    currency: str = ""
    suffix: str = ""


@lru_cache(maxsize=8192)
def read_shape(shape: str) -> Reading | None:
    """None where the shape is not that of a number."""
    text = " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFKC", shape)).casefold().split())
    if _NUMBER_GAP.fullmatch(text):
        return Reading(())
    if len(text) > _LONGEST or text.count("9") != shape.count("9"):
        return None
    text = _DRESSING.sub("", re.sub("[−‐‑‒–—]", "-", text))
    if zero := re.fullmatch(rf"({CURRENCY}) ?-|- ?({CURRENCY})", text):  # how accountants write nothing
        return Reading((Amount("0", 1.0, ".,"),), unit_key(zero[1] or zero[2]))
    bracketed = _BRACKETED.fullmatch(text)
    if single := _amount(" ".join(bracketed.groups()).strip() if bracketed else text, negated=bool(bracketed)):
        return single
    for dash in _RANGE.finditer(text, 1):
        if (high := _amount(text[dash.end() :])) and (low := _amount(text[: dash.start()])):
            return _range(low, high)
    return None


def _amount(text: str, negated: bool = False) -> Reading | None:
    if not (found := _AMOUNT.fullmatch(text)):
        return None
    signs = found["sign"] + found["inner"] + found["after"] + (found["last"] or "")
    digits = found["figure"].partition("e")[0]
    marks = "".join(mark for mark, valid in _VALID.items() if valid.fullmatch(digits))
    if len(signs) > 1 or not marks:
        return None
    factor = -1.0 if negated or signs == "-" else 1.0
    currency, tail = found["currency"] or "", found["tail"] or ""
    if (word := _LEADING_WORD.fullmatch(tail)) and word[1] in MULTIPLIERS:
        factor, tail = factor * MULTIPLIERS[word[1]], word[2]
    if trailing := re.fullmatch(rf"(|[mb] ?)({CURRENCY})", tail):
        currency, tail = trailing[2], trailing[1]
    if currency and tail.strip() in ("m", "b", "t"):
        factor, tail = factor * LETTER_MULTIPLIERS[tail.strip()], ""
    if "9" in tail.partition("/")[0] or (found["after"] and tail):  # 04-Jul is no negative number
        return None
    return Reading((Amount(found["figure"], factor, marks),), unit_key(currency), unit_key(tail))


def _range(low: Reading, high: Reading) -> Reading | None:
    """In "50-60k km" the first end borrows the multiplier and the unit of the second."""
    if low.suffix not in ("", high.suffix) or "9" in low.suffix or len({low.currency, high.currency} - {""}) > 1:
        return None
    (first,), (second,) = low.amounts, high.amounts
    if abs(first.factor) == 1 and first.figure.count("9") <= second.figure.count("9") + 1:
        first = Amount(first.figure, first.factor * abs(second.factor), first.marks)
    return Reading((first, second), low.currency or high.currency, high.suffix)

"""Numbers and lists as a reader expects to see them."""

import math
import re
from collections.abc import Sequence


def figure(value: float | None, digits: int = 4) -> str:
    """At least so many significant figures, with thousands separators."""
    if value is None or not math.isfinite(value):
        return "n/a"
    if value == 0:
        return "0"
    if not 1e-4 <= abs(value) < 1e15:
        return f"{value:.{digits - 1}e}"
    return f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(float(f'{value:.{digits - 1}e}')))))}f}"


def short(value: float, digits: int = 4) -> str:
    """Like `figure`, without trailing zeros; and with no separator below 10,000, so that a year looks like one."""
    text = figure(value, digits)
    text = re.sub(r"\.?0+(?=e|$)", "", text) if "." in text else text
    return text.replace(",", "") if abs(value) < 10_000 else text


def percent(share: float) -> str:
    return f"{100 * share:,.0f}%" if abs(share) >= 0.095 else f"{short(100 * share, 2)}%"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def verb(number: int, stem: str) -> str:
    return stem + "s" * (number == 1)


def listed(items: Sequence[str], most: int = 6) -> str:
    shown = [*items[:most], *([f"{len(items) - most:,} more"] if len(items) > most else [])]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def clipped(text: str, most: int) -> str:
    """One printable line of at most so many characters. Both ends stay, as long names often differ only at the end."""
    text = printable(text)
    return text if len(text) <= most else f"{text[: most * 2 // 3 - 1]}…{text[most * 2 // 3 - most :]}"


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]+", " ", text)


def r2_text(r2: float | None) -> str:
    return "n/a" if r2 is None else f"{r2:.3f}" if r2 > -100 else figure(r2, 2)

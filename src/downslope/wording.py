"""Numbers and lists as a reader expects to see them."""

import math
import re
from collections.abc import Sequence

INTERCEPT = "(intercept)"  # the name of θ₀, wherever terms are listed


def figure(value: float | None, digits: int = 4) -> str:
    """At least so many significant figures, with thousands separators."""
    if value is None or not math.isfinite(value):
        return "n/a"
    if value == 0:
        return "0"
    scientific = f"{value:.{digits - 1}e}"
    if not 1e-4 <= abs(value) < 1e15:
        return scientific
    exponent = int(scientific.partition("e")[2])  # after rounding, which may carry 9.9999 up to 10
    return f"{value:,.{max(0, digits - 1 - exponent)}f}"


def short(value: float, digits: int = 4) -> str:
    """Like `figure`, without trailing zeros; and with no separator below 10,000, so that a year looks like one."""
    mantissa, sign, exponent = figure(value, digits).partition("e")
    if "." in mantissa:
        mantissa = mantissa.rstrip("0").removesuffix(".")
    text = mantissa + sign + exponent
    return text.replace(",", "") if abs(value) < 10_000 else text


def percent(share: float) -> str:
    """A share in whole percents or, if it is small, to two significant figures."""
    return f"{100 * share:,.0f}%" if abs(share) >= 0.095 else f"{short(100 * share, 2)}%"


def count(number: int, noun: str) -> str:
    """As in "1 row" and "1,200 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def verb(number: int, stem: str) -> str:
    """The form that agrees with so many subjects: "holds" or "hold"."""
    return f"{stem}s" if number == 1 else stem


def listed(items: Sequence[str], most: int = 6) -> str:
    """As in "a, b and c"; past `most` items, "a, b and 3 more"."""
    shown = [*items[:most], *([f"{len(items) - most:,} more"] if len(items) > most else [])]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def clipped(text: str, most: int) -> str:
    """One printable line of at most so many characters. Both ends stay, as long names often differ only at the end."""
    text = printable(text)
    return text if len(text) <= most else f"{text[: most * 2 // 3 - 1]}…{text[most * 2 // 3 - most :]}"


def printable(text: str) -> str:
    """With a space for each run of characters that a terminal would act on, or that would reorder the line."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]+", " ", text)


def r2_text(r2: float | None) -> str:
    """R² to three decimals, unless it is hugely negative or undefined."""
    return f"{r2:.3f}" if r2 is not None and r2 > -100 else figure(r2, 2)

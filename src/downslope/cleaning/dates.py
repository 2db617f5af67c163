"""Reads dates and times as decimal years, so that a coefficient is a change per year."""

import warnings
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from downslope.arrays import Floats, as_floats, as_mask, distinct, is_moment
from downslope.cleaning.number_grammar import GAP
from downslope.cleaning.profile import Profile

YEAR_SECONDS = 365.2425 * 86400
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_TIME = r"(?:,?[ T]+\d{1,2}:?\d\d.{0,22})?$"
_YEAR_LAST = r"^(\d{1,2})[/.-] ?(\d{1,2})[/.-] ?(\d{4}|\d\d)\b"
_YEAR_FIRST = r"^[12]\d{3}(?:[/.-]\d{1,2}[/.-]\d{1,2}|[01]\d[0-3]\d|-(?:0\d|1[0-2])$)"
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
_IN_WORDS = rf"(?i)^(?:[a-z]{{3,9}},? )?(?:(?:{_DAY}[ /-]?{_MONTH}|{_MONTH}[ /-]{_DAY}),?[ /-]?\d\d(?:\d\d)?|{_MONTH}[ /-]\d{{4}})"
_IN_SIGNS = r"^(\d{4})年 ?(\d\d?)月 ?(\d\d?)日"
DATE = "|".join(f"(?:{form}{_TIME})" for form in (_YEAR_LAST, _YEAR_FIRST, _IN_WORDS, _IN_SIGNS))


def read_dates(cells: pa.Array, order: str, profile: Profile) -> Floats:
    """The cells as years, with NaN for any that is no date. `order` says how 01/02/2024 is read."""
    if is_moment(cells.type):
        microseconds = cells.cast(pa.timestamp("us", getattr(cells.type, "tz", None)), safe=False).cast(pa.int64())
        profile.note("date", len(cells) - cells.null_count)
        return _years(as_floats(microseconds))
    texts, places = distinct(cells)
    counts = np.bincount(places, minlength=len(texts))
    texts = pc.replace_substring_regex(pc.utf8_trim_whitespace(texts), _IN_SIGNS, r"\1-\2-\3")
    dated = as_mask(pc.match_substring_regex(texts, DATE))
    years = np.full(len(texts), np.nan)
    years[dated] = _parse(_year_first(texts.filter(dated), counts[dated], order, profile))
    junk = np.isnan(years) & ~as_mask(pc.match_substring_regex(texts, f"^(?:{GAP}|na|none)$", ignore_case=True))
    for form, rows in (("date", ~np.isnan(years)), ("unreadable", junk)):
        if rows.any():
            profile.note(form, counts[rows].sum(), texts[int(rows.argmax())].as_py())
    profile.count_texts(texts, counts * junk)
    return years[places]


def _year_first(texts: pa.Array, counts: np.ndarray, order: str, profile: Profile) -> pa.Array:
    """Rewrites 25/12/2024 as 2024-12-25, and notes which order each such date proves."""
    parts = pc.extract_regex(texts, r"^(?P<a>\d{1,2})(?P<mark>[/.-]) ?(?P<b>\d{1,2})[/.-]")
    if parts.null_count == len(parts):
        return texts
    first, mark, second = parts.flatten()
    a, b = as_floats(first), as_floats(second)
    # Only day-first countries write dates with dots.
    day_first = (a > 12) | (as_mask(pc.equal(mark, ".")) & (b <= 12))
    evidence = {"day-first": day_first, "month-first": b > 12, "either": (a != b) & (a <= 12) & (b <= 12) & ~day_first}
    for form, rows in evidence.items():
        if rows.any():
            profile.note(form, counts[rows].sum(), texts[int(rows.argmax())].as_py())
    texts = pc.replace_substring_regex(texts, _YEAR_LAST, r"y\3-\1-\2" if order == "month-first" else r"y\3-\2-\1")
    for short, century in ((r"^y([0-4]\d-)", r"20\1"), (r"^y(\d\d-)", r"19\1"), (r"^y(\d)", r"\1")):
        texts = pc.replace_substring_regex(texts, short, century)
    return texts


def _parse(texts: pa.Array) -> Floats:
    import pandas as pd

    strings = texts.to_pandas()
    years = np.full(len(texts), np.nan)
    # What is left for the slow reader has a month's name or "PM" in it. It would swap an impossible day and month.
    for form, rows in (
        ("ISO8601", np.ones(len(texts), bool)),
        ("mixed", strings.str.contains("[A-Za-z]{2}|/").to_numpy(bool)),
    ):
        if (rows := rows & np.isnan(years)).any():
            with warnings.catch_warnings(action="ignore"):
                moments = pd.to_datetime(strings[rows], format=form, errors="coerce", utc=True)
            years[rows] = _years(as_floats(pa.array(moments.dt.as_unit("us")).cast(pa.int64())))
    return years


def _years(microseconds: Floats) -> Floats:
    return 1970 + microseconds / (1e6 * YEAR_SECONDS)


def as_date(year: float) -> str:
    return (
        (datetime(1970, 1, 1, 0, 1) + timedelta(seconds=(min(max(year, 2), 9998) - 1970) * YEAR_SECONDS))
        .date()
        .isoformat()
    )

"""Reads dates and times as decimal years, so that a coefficient is a change per year."""

import warnings
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from downslope.arrays import Floats, Mask, as_floats, as_mask, distinct, is_moment
from downslope.cleaning.profile import Profile
from downslope.cleaning.values.number_grammar import GAP

YEAR_SECONDS = 365.2425 * 86400
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
_YEAR = r"((?:19|20)\d\d)"
_TIME = r"(?:,?[ T]+\d{1,2}:?\d\d.{0,22})?$"
_YEAR_LAST = r"^(\d{1,2})[/.-] ?(\d{1,2})[/.-] ?(\d{4}|\d\d)\b"
_YEAR_FIRST = rf"^[12]\d{{3}}(?:[/.-]\d{{1,2}}[/.-]\d{{1,2}}|[01]\d[0-3]\d|(?i:-{_MONTH}-\d\d))"
_IN_WORDS = rf"(?i)^(?:(?:{_DAY}[ /-]?{_MONTH}|{_MONTH}[ /-]{_DAY}),?[ /-]?\d\d(?:\d\d)?|{_MONTH}[ /-]\d{{4}})"
_DATE = "|".join(f"(?:{form}{_TIME})" for form in (_YEAR_LAST, _YEAR_FIRST, _IN_WORDS))
# Rarer spellings, each with a usual one to stand for it.
_RESPELLINGS = {
    r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ": "",
    r" at |\s\s+": " ",
    r"(:\d\d(?: ?[AP]M)?) [A-Z]{2,3}T$": r"\1",
    rf"(?i)^({_MONTH} \d\d?) (\d\d:[\d:]+) (?:[A-Z]+ )?(\d{{4}})$": r"\1 \3 \2",
    r"^(\d{4})[年.] ?(\d\d?)[月.] ?(\d\d?)[日.]": r"\1-\2-\3",
    rf"^(0?[1-9]|1[012])[/.-]{_YEAR}$": r"\2-\1-01",
    rf"^{_YEAR}[/-](0[1-9]|1[012])$": r"\1-\2-01",
    rf"(?i)^({_MONTH})-(\d\d)$": r"1 \1 \2",
}


def _respelled(texts: pa.Array) -> tuple[pa.Array, Mask]:
    """The texts in the usual spellings, and which of them are then dates."""
    texts = pc.utf8_trim_whitespace(texts)
    dated = as_mask(pc.match_substring_regex(texts, _DATE))
    if not dated.all() or as_mask(pc.ends_with(texts, "T")).any():
        for rare, usual in _RESPELLINGS.items():
            texts = pc.replace_substring_regex(texts, rare, usual)
    return texts, as_mask(pc.match_substring_regex(texts, _DATE))


def look_dated(texts: pa.Array) -> Mask:
    return _respelled(texts)[1]


def read_dates(cells: pa.Array, order: str, profile: Profile) -> Floats:
    """The cells as years, with NaN for any that is no date. `order` says how 01/02/2024 is read."""
    if is_moment(cells.type):
        microseconds = cells.cast(pa.timestamp("us", getattr(cells.type, "tz", None)), safe=False).cast(pa.int64())
        profile.note("date", len(cells) - cells.null_count)
        return _years(as_floats(microseconds))
    texts, places = distinct(cells)
    counts = np.bincount(places, minlength=len(texts))
    texts, dated = _respelled(texts)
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
    parts = pc.extract_regex(texts, r"^(?P<a>\d{1,2})(?P<mark>[/.-]) ?(?P<b>\d{1,2})[/.-] ?(?P<c>\d+)")
    if parts.null_count == len(parts):
        return texts
    first, mark, second, third = parts.flatten()
    a, b, c = as_floats(first), as_floats(second), as_floats(third)
    unsure = (a != b) & (a <= 12) & (b <= 12)
    evidence = {
        "day-first": a > 12,
        "month-first": b > 12,
        "either": unsure,
        "dotted": unsure & as_mask(pc.equal(mark, ".")),
    }
    # In 21-07-04 the last part may be the day. It then takes many values, while the first takes few.
    if np.nanmax(c) <= 31 and len(np.unique(c)) > max(12, 2 * len(np.unique(a))):
        evidence["year-first"] = ~np.isnan(c)
    for form, rows in evidence.items():
        if rows.any():
            profile.note(form, counts[rows].sum(), texts[int(rows.argmax())].as_py())
    arranged = {"month-first": r"y\3-\1-\2", "year-first": r"y\1-\2-\3"}.get(order, r"y\3-\2-\1")
    texts = pc.replace_substring_regex(texts, _YEAR_LAST, arranged)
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

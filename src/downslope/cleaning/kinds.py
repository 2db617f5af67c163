"""Decides what a column holds: numbers, dates, levels or identifiers."""

import re
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from downslope.arrays import Floats, as_floats, as_mask, as_text, flat, is_moment, is_number, text_bytes
from downslope.cleaning.columns import Number
from downslope.cleaning.conventions import form_unit
from downslope.cleaning.profile import Profile
from downslope.cleaning.values.dates import look_dated
from downslope.cleaning.values.number_grammar import GAP
from downslope.cleaning.values.units import LETTER_MULTIPLIERS, is_known, unit_in_name
from downslope.sources.header import is_unnamed

Kind = Literal["number", "date", "category", "identifier"]
LOOKED_AT = 2_000

_POSTAL = re.compile(
    r"(?:.* )?(?:zip|zip ?(?:code|cd)|postal|post(?:al)? ?(?:code|cd)|pin ?code|"
    r"plz|postleitzahl|code postal|cep|fips)5?"
)
_IDENTIFIER = re.compile(r"(?:.* )?(?:id|uuid|guid|pid|vin|sku)|id .*")
_COUNTER = re.compile(
    r"#|no|nr|num|number|index|idx|key|order|obs|instant|row|row ?names?|serial|s ?no|s n|"
    r".+ (?:no|nr|num|number|#)|(?:row|sr|sl|emp|order|ref)(?:no|nr|num)|"
    r"(?!.*(?:paid|bid|acid|lipid|fluid|grid|solid)$).{3,}id"
)
_DATED = re.compile(r"date|day|time|sold|datum|fecha")


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def spread_cells(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    """A bounded choice of the cells that hold something."""
    cells = flat(cells).drop_null()
    if not (is_number(cells.type) or is_moment(cells.type)):
        cells = as_text(cells)
        cells = cells.filter(pc.binary_length(cells).cast(pa.bool_()))
    return cells.take(np.linspace(0, len(cells) - 1, LOOKED_AT).astype(int)) if len(cells) > LOOKED_AT else cells


def decide_kind(name: str, cells: pa.Array, headed: bool, asked: bool) -> Kind:
    """`asked` says that the user named the column as a feature, so it is no identifier."""
    if is_moment(cells.type):
        return "date"
    if not len(cells):
        return "number"
    words = _words(name)
    if _POSTAL.fullmatch(words):
        return "category"
    kind = _numeric_kind(words, as_floats(cells)) if is_number(cells.type) else _text_kind(name, words, cells)
    named = _IDENTIFIER.fullmatch(words)
    if asked or kind == "date" or not (named or _COUNTER.fullmatch(words) or (headed and is_unnamed(name))):
        return kind
    if kind == "number":
        values = Number(name=name, source=name).read(cells, Profile())
        values = values[~np.isnan(values)]
        if (values % 1).any():
            return kind
        # Exports that were joined end to end repeat their row numbers.
        if np.count_nonzero(np.diff(values) == 1) >= 0.8 * len(values):
            return "identifier"
    if len(cells.unique()) >= 0.9 * len(cells):
        return "identifier"
    return "category" if named else kind


def _numeric_kind(words: str, values: Floats) -> Kind:
    """20240131 is a date if every value could be one, and the name or their variety says that it is no chance."""
    if not 19e6 < values[0] < 21e6:
        return "number"
    month, day = values // 100 % 100, values % 100
    compact = (
        (values > 19e6) & (values < 21e6) & (values % 1 == 0) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    )
    return "date" if compact.all() and (_DATED.search(words) or len(np.unique(values)) >= 10) else "number"


def _text_kind(name: str, words: str, cells: pa.Array) -> Kind:
    values = plain_numbers(cells)
    if (
        values is not None and (np.abs(values) > 13).any() and (values > np.floor(values)).any()
    ):  # neither codes nor 07.2021
        return "number"
    cells = pc.utf8_trim_whitespace(cells)
    cells = cells.filter(pc.invert(pc.match_substring_regex(cells, f"^(?:{GAP}|na|none)$", ignore_case=True)))
    if not len(cells):
        return "number"
    digits = as_mask(pc.ascii_is_decimal(cells))
    if digits.mean() >= 0.9 and _zero_led(cells.filter(digits)) and not unit_in_name(name):
        return "category"
    values = plain_numbers(cells)
    # 07.2021 would parse as a number.
    if (values is None or pc.all(pc.equal(pc.binary_length(cells), 7)).as_py()) and (
        look_dated(cells) & ~digits
    ).mean() >= 0.6:
        return "date"
    return _numeric_kind(words, values) if values is not None else "number" if _mostly_numbers(cells) else "category"


def _zero_led(digits: pa.Array) -> bool:
    """Codes have one width. A lone "000" among counts is just a number."""
    lengths = pc.binary_length(digits).to_numpy()
    led = as_mask(pc.starts_with(digits, "0")) & (lengths > 1)
    return bool(led.any() and np.isin(lengths, lengths[led]).mean() >= 0.8)


def _mostly_numbers(cells: pa.Array) -> bool:
    profile = Profile()
    Number(name="", source="").read(cells, profile)
    junk, variety = profile.forms["unreadable"], len(cells.unique()) - len(profile.texts)
    suffixes = [(form_unit(form)[1], count) for form, count in profile.forms.items() if form.startswith("unit:")]
    strange = sorted(
        count for suffix, count in suffixes if suffix and not is_known(suffix) and suffix not in LETTER_MULTIPLIERS
    )
    share = 1 - (junk + sum(strange[:-3])) / len(cells)
    # A few distinct cells with odd suffixes are labels: 1Story, 2Story, 1.5Fin, SFoyer; or 2, 4, 5more.
    if (
        strange
        and variety <= 12
        and (len(strange) > 1 or junk > 0.02 * len(cells) or 2 * sum(strange) < len(cells) > 20 * variety)
    ):
        return False
    return (
        share >= 0.9
        or (share >= 0.5 and variety > 2 * len(profile.texts))
        or (share >= 0.2 and variety > 10 * len(profile.texts) + 10)
    )


def plain_numbers(cells: pa.Array) -> Floats | None:
    """The text cells' values, if every one parses as it stands."""
    if text_bytes(cells)[0].max(initial=0) > ord("e"):
        return None
    try:
        return as_floats(cells)
    except pa.ArrowInvalid:
        return None

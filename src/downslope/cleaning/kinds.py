"""Decides what a column holds: numbers, dates, levels or identifiers."""

import re
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from downslope.arrays import as_floats, as_mask, as_text, flat, is_moment, is_number, text_bytes
from downslope.cleaning.columns import BARE, Number
from downslope.cleaning.dates import DATE
from downslope.cleaning.profile import Profile
from downslope.cleaning.units import LETTER_MULTIPLIERS, is_known
from downslope.sources.header import is_unnamed

Kind = Literal["number", "date", "category", "identifier"]
LOOKED_AT = 2_000

_POSTAL = re.compile(r"(?:.* )?(?:zip|zip ?code|post(?:al)? ?code|pin ?code|plz|postleitzahl|code postal|cep|fips)5?")
_IDENTIFIER = re.compile(r"(?:.* )?(?:id|uuid|guid|pid|vin|sku)|id .*")
_COUNTER = re.compile(
    r"#|no|nr|num|number|index|idx|key|order|obs|instant|row|row ?names?|serial|s ?no|s n|"
    r"(?:row|serial|sr|sl|order|invoice|ref|reference|record|case|stock|listing|account|phone) ?(?:no|nr|num|number|#)"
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
    kind = _numeric_kind(words, cells) if is_number(cells.type) else _text_kind(words, cells)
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


def _numeric_kind(words: str, cells: pa.Array) -> Kind:
    if _DATED.search(words):
        values = as_floats(cells)
        compact = (values // 10_000 - 1900 < 200) & (values > 19e6) & (values // 100 % 100 <= 12) & (values % 100 <= 31)
        if compact.all() and not (values % 1).any():
            return "date"
    return "number"


def _text_kind(words: str, cells: pa.Array) -> Kind:
    cells = pc.utf8_trim_whitespace(cells)
    if plain_numbers(cells) is not None:
        lengths = pc.binary_length(cells).to_numpy()
        digits = as_mask(pc.ascii_is_decimal(cells))
        zero_led = as_mask(pc.starts_with(cells, "0")) & (lengths > 1)
        return "category" if digits.all() and zero_led.any() else _numeric_kind(words, cells)
    profile = Profile()
    values = Number(name="", source="").read(cells, profile)
    units = {form: count for form, count in profile.forms.items() if form.startswith("unit:")}
    junk = profile.forms["unreadable"]
    present = sum(units.values()) + junk
    if not present:  # nothing but gap spellings
        return "number"
    dated = as_mask(pc.match_substring_regex(cells, DATE)) & ~as_mask(pc.ascii_is_decimal(cells))
    if dated.sum() >= 0.6 * present:
        return "date"
    if (
        2 * pc.sum(pc.match_substring_regex(cells, r"^0\d+$")).as_py() > 0.1 * present
        and not junk + profile.forms["point"]
    ):
        return "category"
    strange = [
        count
        for form, count in units.items()
        if (unit := form.partition(" ")[2]) and not is_known(unit) and unit not in LETTER_MULTIPLIERS
    ]
    variety = (
        len(np.unique(values[~np.isnan(values)])) if set(units) == {BARE} else len(cells.unique()) - len(profile.texts)
    )
    if (
        strange
        and variety <= 12
        and (len(strange) > 1 or junk > 0.02 * present or sum(strange) < 0.5 * present > 10 * variety)
    ):
        return "category"  # 1Story, 2Story, 1.5Fin, SFoyer
    readable = present - junk - sum(sorted(strange)[:-3])
    if readable >= 0.9 * present or (readable >= 0.5 * present and variety > 2 * len(profile.texts)):
        return "number"
    return "number" if readable >= 0.2 * present and variety > 10 * len(profile.texts) + 10 else "category"


def plain_numbers(cells: pa.Array) -> np.ndarray | None:
    """The text cells' values, if every one parses as it stands."""
    if text_bytes(cells)[0].max(initial=0) > ord("e"):
        return None
    try:
        return as_floats(cells)
    except pa.ArrowInvalid:
        return None

"""Numbers and texts that name things. A column's name may suggest that; its values have to bear it out."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from downslope.arrays import Floats, as_mask, as_text
from downslope.cleaning.kinds import Kind, filled, plain_numbers, spread_cells
from downslope.sources.names import is_unnamed

IDENTIFIER = "an identifier"

_KEY = re.compile(r"(?:.* )?(?:id|uuid|guid|pid|vin|sku)|id .*")
_COUNTER = re.compile(
    r"#|no|nr|num|number|index|idx|key|order|obs|instant|row|row ?names?|serial|.{3,}id|"
    r"(?:row|s|sr|sl|serial|ref|order|invoice|record|ticket|case|emp|employee|customer|item|car)"
    r" ?(?:no|nr|n|num|number|#)"
)
# A postcode's own name, or one such as "billing zip"; "income by zip" is about something else.
_POSTAL = re.compile(
    r"(?!.*\b(?:by|per|in|of|for|at|from) )(?:\w+ ){0,2}"
    r"(?:zip|zip ?(?:code|cd)|postal|post(?:al)? ?(?:code|cd)|pin ?code|plz|postleitzahl|code postal|cep|fips) ?5?"
)
_DISTINCT = 0.9  # the share of an identifier's cells that differ; exports repeat a few rows
_REPEATING = 0.5  # and the most that differ in a column of codes
_STEPS_OF_ONE = 0.8  # exports that were joined end to end start their row numbers again
_DENSE = 3  # numbers that were dealt out in turn span at most so many times their count
_LONG_KEY = 100_000
_FEWEST_ROWS = 5


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def is_identifier(name: str, column: pa.ChunkedArray, kind: Kind, headed: bool) -> bool:
    """Whether the column only tells rows apart: it numbers them, or gives each a long number or a word of its own.

    `column` holds runs of consecutive rows.
    """
    words = _words(name)
    is_key = _KEY.fullmatch(words) is not None
    if kind == "date" or not (is_key or _COUNTER.fullmatch(words) or (headed and is_unnamed(name))):
        return False
    cells = filled(spread_cells(column, most=len(column)))
    if len(cells) < (2 if is_key or is_unnamed(name) else _FEWEST_ROWS):
        return False
    is_distinct = len(cells.unique()) >= _DISTINCT * len(cells)
    if (values := plain_numbers(cells)) is None:
        has_words = as_mask(pc.match_substring(as_text(cells), " ")).any()
        return is_key and is_distinct and not has_words
    if (values % 1).any():
        return False
    steps = np.diff(values)
    if (
        np.count_nonzero(np.abs(steps) == 1) >= _STEPS_OF_ONE * len(steps)
        and len(np.unique(values)) >= len(steps) ** 0.5
    ):
        return True
    is_dense = np.ptp(values) < _DENSE * len(values)
    is_row_label = is_key or is_unnamed(name)  # a frame keeps its index when it is filtered or sampled
    return is_distinct and bool(
        is_dense
        or (is_row_label and (steps >= 0).all())
        or is_unnamed(name)
        or (is_key and np.median(values) >= _LONG_KEY)
    )


def are_codes(name: str, cells: pa.Array) -> bool:
    """Whether a column of whole numbers holds labels: they repeat, and are zero-led or named as postcodes or keys."""
    words = _words(name)
    is_postal, is_key = _POSTAL.fullmatch(words), _KEY.fullmatch(words)
    may_be_zero_led = cells.type == pa.string() and pc.any(pc.starts_with(cells, "0")).as_py()
    if not (is_postal or is_key or may_be_zero_led) or not len(cells := filled(cells)):
        return False
    repeats = len(cells.unique()) <= _REPEATING * len(cells)
    if may_be_zero_led and _are_zero_led(cells):
        return repeats or bool(is_postal or is_key)
    values = plain_numbers(cells)
    if values is None:  # such as 98178-1234
        return bool(is_postal) and bool(as_mask(pc.match_substring_regex(cells, r"^\d{3,6}(?:[ -]\d{2,4})?$")).all())
    if (values % 1).any() or (values < 0).any():
        return False
    return (bool(is_key) and repeats) or (bool(is_postal) and _have_one_width(values))


def _are_zero_led(cells: pa.Array) -> bool:
    """Codes have one width. A lone "000" among counts is just a number."""
    digits = cells.filter(pc.ascii_is_decimal(cells))
    lengths = pc.binary_length(digits).to_numpy()
    led = as_mask(pc.starts_with(digits, "0")) & (lengths > 1)
    return len(digits) >= 0.9 * len(cells) and bool(led.any() and np.isin(lengths, lengths[led]).mean() >= 0.8)


def _have_one_width(values: Floats) -> bool:
    """Give or take the zero that a spreadsheet strips, and a few slips."""
    widths = np.floor(np.log10(np.maximum(values, 1))) + 1
    widest = np.quantile(widths, 0.9, method="higher")
    return bool(widest >= 3 and np.isin(widths, (widest, widest - 1)).mean() >= 0.9)

"""What needs saying about a predicted row: an unseen level, a filled gap, a value outside the training range."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from downslope.arrays import Floats, Mask, as_mask, as_text
from downslope.cleaning.columns import Category, Number, Values, labels, numbers
from downslope.cleaning.values.dates import as_date
from downslope.features.terms import Design, is_level
from downslope.prediction.equation import Equation
from downslope.wording import short

Note = tuple[Mask, str, str | None]  # the rows; the text; and text to follow the cell, if that is quoted


def row_notes(equation: Equation, table: pa.Table, values: Values, design: Design, fitted: Floats) -> pa.Array:
    """`values` are as read, and `design` holds them bounded."""
    levelled = {term[0].column for term in equation.terms if is_level(term)}
    found: list[tuple[str, Note]] = []
    for column in equation.inputs.values():
        if isinstance(column, Number):
            found += [(column.source, note) for note in _number_notes(equation, column, table, values)]
        elif column.name in levelled:
            found += [(column.source, note) for note in _level_notes(column, design)]
    if equation.smearing is not None:
        held = np.clip(fitted, *equation.log_bounds) != fitted
        found.append(("", (held, "the prediction is held to within three times the training targets", None)))
    noted = np.flatnonzero(np.any([rows for _, (rows, _, _) in found] or [np.zeros(len(table), bool)], axis=0))
    texts = pa.repeat("", len(noted))
    for source, (rows, before, after) in found:
        if (own := rows[noted]).any():
            cell = [] if after is None else [pc.utf8_slice_codeunits(as_text(table[source].take(noted)), 0, 40), after]
            texts = pc.if_else(own, pc.binary_join_element_wise(texts, "; " + before, *cell, ""), texts)
    places = np.zeros(len(table), np.int64)
    places[noted] = np.arange(1, len(noted) + 1)
    return pa.concat_arrays([pa.array([""]), pc.binary_replace_slice(texts, 0, 2, "")]).take(places)


def _number_notes(equation: Equation, column: Number, table: pa.Table, values: Values) -> Iterator[Note]:
    cells, name = numbers(values, column.name), column.name
    show = as_date if column.date_order else short
    gaps = np.isnan(cells)
    for other in equation.inputs.values():  # a value in the column's other unit is no gap
        if isinstance(other, Number) and other.source == name and other.part == "unit":
            gaps &= np.isnan(numbers(values, other.name))
    if column.part == "all" and gaps.any():
        blank = gaps.copy()
        blank[gaps] = as_mask(pc.equal(pc.utf8_trim_whitespace(as_text(table[name].filter(gaps))), ""))
        yield blank, f"{name} is missing, filled with {show(column.fill)}", None
        yield gaps & ~blank, f"{name} ", f" counts as missing, filled with {show(column.fill)}"
    outside = f"{name} is outside the training range of {show(column.low)} to {show(column.high)}"
    low, high = equation.bounds(column) or (-np.inf, np.inf)
    yield ((cells < column.low) & (cells >= low)) | ((cells > column.high) & (cells <= high)), outside, None
    if equation.bounds(column):
        yield cells < low, f"{outside}, and is bounded at {show(low)}", None
        yield cells > high, f"{outside}, and is bounded at {show(high)}", None


def _level_notes(column: Category, design: Design) -> Iterator[Note]:
    codes, text = design.codes(column.name), labels(design.values, column.name)
    strange, effect = codes == column.unseen, "the average effect"
    if column.other_rows > sum(level.rows for level in column.levels):  # in such a column a rare text is the rule
        return
    if column.open_pool:
        strange, effect = codes == column.other, "the effect of rare levels"
    blank = as_mask(pc.equal(text.keys, ""))[text.places]
    seen = "is rare or unseen" if column.other_rows else "is unseen"
    yield strange & blank, f"{column.name} is missing, given {effect}", None
    yield strange & ~blank, f"{column.name} ", f" {seen}, given {effect}"

"""A trailing minus is a ledger's negative sign, except in a census, where "2,500-" means 2,500 or less."""

from collections.abc import Iterator

import numpy as np

from downslope.cleaning.columns import Number
from downslope.cleaning.log import Entry
from downslope.cleaning.profile import Profile
from downslope.cleaning.rules.rule import Cells, Context, Rule
from downslope.cleaning.values.forms import Form


class BottomCode(Rule[Number]):
    """Proven where only one figure has the minus, repeatedly, and the column holds ranges or nothing smaller."""

    of_text_only = True

    def learn(self, column: Number, profile: Profile, context: Context) -> Number:
        dashed = profile[Form.TRAILING_MINUS]
        figure = dashed.largest
        is_one_figure = dashed.cells > 1 and dashed.smallest == figure
        is_floor = all(end >= figure for end in profile.ends if end != -figure)
        has_cents = not dashed.example.rstrip("- ")[-3:].isdigit()  # as a repeated refund has
        is_an_open_band = profile[Form.RANGE].cells > 0  # as 40- is after 25-39
        proven = is_one_figure and (is_an_open_band or (is_floor and (profile[Form.BOUND].cells or not has_cents)))
        return column.replace(bottom_code=figure if proven else None)

    def apply(self, column: Number, cells: Cells, profile: Profile) -> None:
        for group in cells.groups:
            if column.bottom_code and Form.TRAILING_MINUS in group.reading.forms:
                own = cells.values[group.rows]
                cells.values[group.rows] = np.where(own == -column.bottom_code, column.bottom_code, own)

    def describe(self, column: Number, profile: Profile, context: Context) -> Iterator[Entry]:
        dashed, override = profile[Form.TRAILING_MINUS], context.relabelling(column)
        action = "a trailing minus read as an open band" if column.bottom_code else "a trailing minus read as negative"
        yield Entry(column.name, action, dashed.cells, dashed.example, override, notable=bool(column.bottom_code))

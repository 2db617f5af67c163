"""An open band is read as its bound, unless the column also holds that very number: <1 is not 1."""

from collections.abc import Iterator

import numpy as np

from downslope.cleaning.columns import Number
from downslope.cleaning.log import Entry
from downslope.cleaning.profile import Profile
from downslope.cleaning.rules.rule import Cells, Context, Rule
from downslope.cleaning.values.forms import Form

_DIRECTIONS = {Form.BELOW: -1, Form.ABOVE: 1}


class OpenBands(Rule[Number]):
    """Beside 1 and 20, <1 is 0.5 and >20 is 20.5. A bound under 1, such as a limit of detection, moves by half."""

    of_text_only = True

    def learn(self, column: Number, profile: Profile, context: Context) -> Number:
        exact = profile[Form.EXACT]
        shared = {profile[Form.BELOW].largest} & {exact.smallest} | {profile[Form.ABOVE].smallest} & {exact.largest}
        return column.replace(moved_bounds=tuple(sorted(shared)))

    def apply(self, column: Number, cells: Cells, profile: Profile) -> None:
        for group in cells.groups if column.moved_bounds else ():
            for form in group.reading.forms & _DIRECTIONS.keys():
                rows = group.rows[np.isin(cells.values[group.rows], column.moved_bounds)]
                cells.values[rows] += _DIRECTIONS[form] * np.minimum(cells.values[rows], 1) / 2

    def describe(self, column: Number, profile: Profile, context: Context) -> Iterator[Entry]:
        for form, bound in ((Form.BELOW, profile[Form.BELOW].largest), (Form.ABOVE, profile[Form.ABOVE].smallest)):
            if bound in column.moved_bounds:
                action = f"an open band put just {form.value} {bound:,.12g}, which also occurs"
                yield Entry(
                    column.name, action, profile[form].cells, profile[form].example, context.relabelling(column)
                )

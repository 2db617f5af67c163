"""The effects that each column could have on its own."""

from downslope.cleaning.columns import Category, Number
from downslope.effects import Curve, Gap, Levels, NumberLevels, Season, Slope, Words
from downslope.effects.kinds import KINDS, Side
from downslope.selection.request import FormRequest
from downslope.selection.rows import TrainingRows

# The word for each kind of effect in `--forbid`.
_FORBIDDEN_AS = {Curve: "curve", NumberLevels: "curve", Season: "curve", Words: "words"}


def effects_of(column: Number | Category, rows: TrainingRows, request: FormRequest) -> list[Side]:
    """Every effect that the column could have on its own, as far as the user allows."""
    if isinstance(column, Number) and column.part == "embedded" and not request.allows("words", column):
        return []
    found: list[Side] = []
    for kind in KINDS:
        asked = kind is Curve and column.name in request.curves
        if asked or request.allows(_FORBIDDEN_AS.get(kind, ""), column):
            found += kind.learn(column, rows.values)
    if not isinstance(column, Number):
        return found
    lines = [effect for effect in found if isinstance(effect, Slope)]
    others = [effect for effect in found if not isinstance(effect, Slope)]
    return [*_as_requested(lines, column, request), *others]


def _as_requested(lines: list[Slope], column: Number, request: FormRequest) -> list[Slope]:
    if not lines:
        return []
    if column.name in request.logs:
        low = max(lines[0].low or 0.0, column.low / 2)
        lines = [lines[0].replace(low=low, log=0 if column.low > 0 else 1)]
    elif not request.allows("log", column):
        lines = lines[:1]
    if column.date_order:  # how far a trend goes on is settled by the forward test
        return [line.replace(high=column.high, carry=1.0) for line in lines]
    if not request.allows("cap", column):
        return [
            line.replace(low=min(line.low or 0.0, column.low), high=max(line.high or 0.0, column.high))
            for line in lines
        ]
    return lines


def is_basic(effect: Side) -> bool:
    """Whether the plain model has such an effect too."""
    return isinstance(effect, Slope | Gap | Levels)

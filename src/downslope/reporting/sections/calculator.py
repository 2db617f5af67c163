"""The calculator of report.html: the model as steps for its script, and a field for each input."""

from dataclasses import asdict, dataclass

from downslope.cleaning.columns import Category, Number
from downslope.cleaning.values.dates import as_date
from downslope.effects import NumberLevels, Season, Words
from downslope.effects.base import OfOneColumn
from downslope.model.export.program import compile_model
from downslope.model.model import Model, sides_of
from downslope.reporting.amounts import CURRENCY_SIGNS, titled
from downslope.reporting.document import Block, Calculator, Paragraph
from downslope.wording import short

_FILLED_FIELDS = 6  # the others start unknown, so that a few changes give a whole answer


@dataclass(frozen=True)
class Field:
    """How an input is asked for."""

    name: str
    title: str
    start: str  # what it holds at first; blank for unknown
    seen: str = ""  # the range of the training rows
    timed: bool = False  # whether a date's hour matters
    worded: bool = False  # whether the words of any text matter, and not only a listed level


def calculator(model: Model) -> list[Block]:
    """Nothing for a model with no inputs."""
    if not model.inputs:
        return []
    unit = model.table_schema.target.unit
    prefix, suffix = (unit, "") if unit in CURRENCY_SIGNS else ("", unit if unit == "%" else f" {unit}".rstrip())
    data = {
        "program": compile_model(model).as_data(),
        "target": {"name": model.target, "prefix": prefix, "suffix": suffix},
        "fields": [asdict(field) for field in _fields(model)],
    }
    advice = "Change any input, and see the prediction and its reasons follow. Any may be left unknown."
    return [Paragraph(advice), Calculator(data)]


def _fields(model: Model) -> list[Field]:
    """The most important first. A column that another fixes starts unknown, so that the two cannot disagree."""
    leading = [each.column for each in model.column_effects if not (each.within or each.partner)]
    columns = model.inputs
    names = [name for name in dict.fromkeys([*leading, *columns]) if name in columns]
    filled, trend = set(leading[:_FILLED_FIELDS]), model.form.trend
    sides: dict[str, list[OfOneColumn]] = {name: [] for name in names}
    for side in sides_of(model.form.mean):
        sides[side.column].append(side)
    fields = []
    for name in names:
        column = columns[name]
        if isinstance(column, Category):
            fields.append(_text_field(column, sides[name], name in filled))
        elif column.is_date:
            fields.append(_date_field(column, sides[name], name in filled or bool(trend and trend.column == name)))
        else:
            start = f"{_typical(column, sides[name]):.15g}" if name in filled else ""
            fields.append(Field(name, titled(column), start, f"{short(column.low)} to {short(column.high)}"))
    return fields


def _text_field(column: Category, sides: list[OfOneColumn], filled: bool) -> Field:
    commonest = max((level for level in column.levels if level.key), key=lambda level: level.rows, default=None)
    start = commonest.label if commonest and filled else ""
    return Field(column.name, column.name, start, worded=any(isinstance(side, Words) for side in sides))


def _date_field(column: Number, sides: list[OfOneColumn], filled: bool) -> Field:
    timed = any(isinstance(side, Season) and side.step == "hour" for side in sides)
    start = as_date(column.high) + ("T12:00" if timed else "") if filled else ""
    return Field(column.name, column.name, start, f"{as_date(column.low)} to {as_date(column.high)}", timed)


def _typical(column: Number, sides: list[OfOneColumn]) -> float:
    """A value that the column could hold: a listed one, or the roundest that is near its mean."""
    for side in sides:
        if isinstance(side, NumberLevels):
            return min(side.keys, key=lambda key: abs(key - column.fill))
    reach = column.high - column.low
    if column.low.is_integer() and column.high.is_integer() and reach < 100:
        return round(column.fill)
    near = min(reach, abs(column.fill)) / 20
    rounded = (float(f"{column.fill:.{digits}g}") for digits in range(1, 16))
    return next((value for value in rounded if abs(value - column.fill) <= near), column.fill)

"""The calculator of report.html: the model as steps for its script, and a field for each input."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass

from downslope.cleaning.columns import Number
from downslope.cleaning.values.dates import as_date
from downslope.effects import NumberLevels, Words
from downslope.effects.base import OfOneColumn
from downslope.model.export.inputs import Input
from downslope.model.export.program import compile_model
from downslope.model.model import Model, sides_of
from downslope.reporting.amounts import CURRENCY_SIGNS, titled
from downslope.reporting.document import Block, Calculator, Paragraph

_FILLED_FIELDS = 6  # the others start unknown, so that a few changes give a whole answer
_FEW_WHOLE_NUMBERS = 100  # a narrower range between whole numbers is taken to hold only those
_NEAR = 0.05  # of a column's range, or of its mean if that is less


@dataclass(frozen=True)
class Field:
    """How an input is asked for."""

    name: str
    title: str
    start: str  # what it holds at first; blank for unknown
    seen: str = ""  # the range of the training rows
    worded: bool = False  # whether the words of any text matter, and not only a listed level


def calculator(model: Model) -> list[Block]:
    """Nothing for a model with no inputs."""
    if not model.inputs:
        return []
    unit = model.table_schema.target.unit
    prefix, suffix = (unit, "") if unit in CURRENCY_SIGNS else ("", unit if unit == "%" else f" {unit}".rstrip())
    program = compile_model(model)
    data = {
        "program": program.as_data(),
        "target": {"name": model.target, "prefix": prefix, "suffix": suffix},
        "fields": [asdict(field) for field in _fields(model, program.inputs)],
    }
    advice = "Change any input, and see the prediction and its reasons follow. Any may be left unknown."
    return [Paragraph(advice), Calculator(data)]


def _fields(model: Model, inputs: Mapping[str, Input]) -> Iterator[Field]:
    """The most important first. A column that another fixes starts unknown, so that the two cannot disagree."""
    leading = [each.column for each in model.column_effects if not (each.within or each.partner)]
    filled, columns = set(leading[:_FILLED_FIELDS]), model.inputs
    if model.form.trend:
        filled.add(model.form.trend.column)
    sides: dict[str, list[OfOneColumn]] = {name: [] for name in inputs}
    for side in sides_of(model.form.mean):
        sides[side.column].append(side)
    holding_numbers = {each.found_in for each in inputs.values()}
    for name in dict.fromkeys([*leading, *inputs]):
        if name not in inputs or inputs[name].found_in:
            continue
        column, start = columns[name], _start(inputs[name], sides[name]) if name in filled else ""
        if isinstance(column, Number):
            yield Field(name, titled(column), start, inputs[name].training_range)
        else:
            worded = name in holding_numbers or any(isinstance(side, Words) for side in sides[name])
            yield Field(name, name, start, worded=worded)


def _start(given: Input, sides: list[OfOneColumn]) -> str:
    if isinstance(given.typical, str):
        return given.typical
    if given.kind == "date":
        return as_date(given.typical) + ("T12:00" if given.timed else "")
    return f"{_near(given.typical, given.low or 0.0, given.high or 0.0, sides):.15g}"


def _near(mean: float, low: float, high: float, sides: list[OfOneColumn]) -> float:
    """A value that the column could hold: a listed one, or the roundest that is near its mean."""
    for side in sides:
        if isinstance(side, NumberLevels):
            return min(side.keys, key=lambda key: abs(key - mean))
    if low.is_integer() and high.is_integer() and high - low < _FEW_WHOLE_NUMBERS:
        return round(mean)
    rounded = (float(f"{mean:.{digits}g}") for digits in range(1, 16))
    return next((value for value in rounded if abs(value - mean) <= _NEAR * min(high - low, abs(mean))), mean)

"""The model as a SQL expression or an Excel formula over clean columns."""

from collections import defaultdict
from typing import Literal

from downslope.cleaning.columns import Category, Number
from downslope.cleaning.values.dates import YEAR_SECONDS
from downslope.cleaning.values.levels import WORD_BREAKS, YES_NO
from downslope.errors import InputError
from downslope.features.terms import Factor, is_level
from downslope.prediction.equation import Equation

_EXCEL_LENGTH = 8192


def _number(value: float) -> str:
    """With an exponent, so that SQL takes it as a double and never divides as integers."""
    text = repr(float(value))
    text += "" if "e" in text else "e0"
    return f"({text})" if text.startswith("-") else text


class _Sql:
    """Standard SQL, with LN and EXP."""

    join = "\n  + "

    def number(self, value: float) -> str:
        return _number(value)

    def text(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def cell(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def choose(self, test: str, then: str, otherwise: str) -> str:
        return f"CASE WHEN {test} THEN {then} ELSE {otherwise} END"

    def is_blank(self, cell: str) -> str:
        return f"{cell} IS NULL"

    def years(self, cell: str) -> str:
        return cell

    def at_least(self, value: str, low: float) -> str:
        return self.choose(f"{value} < {_number(low)}", _number(low), value)

    def between(self, value: str, low: float, high: float) -> str:
        return (
            f"CASE WHEN {value} < {_number(low)} THEN {_number(low)} WHEN {value} > {_number(high)} THEN "
            f"{_number(high)} ELSE {value} END"
        )

    def key(self, cell: str) -> str:
        return f"LOWER(TRIM(COALESCE(CAST({cell} AS VARCHAR(1000)), '')))"

    def look_up(self, cell: str, table: dict[str, float], otherwise: float, labels: dict[str, str]) -> str:
        cases = [f"WHEN {self.text(key)} THEN {_number(value)}" for key, value in table.items()]
        # SQLite lowers only ASCII letters.
        half_lowered = {
            "".join(c.lower() if c.isascii() else c for c in label): key for key, label in labels.items() if key
        }
        cases += [
            f"WHEN {self.text(text)} THEN {_number(table[key])}"
            for text, key in half_lowered.items()
            if text not in table
        ]
        return f"CASE {self.key(cell)} {' '.join(cases)} ELSE {_number(otherwise)} END"

    def has_word(self, cell: str, word: str) -> str:
        spaced = f"' ' || {self.key(cell)} || ' '"
        for sign in WORD_BREAKS:
            spaced = f"REPLACE({spaced}, '{sign}', ' ')"
        pattern = "".join(f"!{sign}" if sign in "!%_" else sign for sign in word)
        return f"{spaced} LIKE {self.text(f'% {pattern} %')} ESCAPE '!'"


class _Excel(_Sql):
    """For row 2 of a sheet that holds the inputs from column A on."""

    join = "+"

    def __init__(self, names: list[str]) -> None:
        self.names = names

    def number(self, value: float) -> str:
        return f"{value:.15g}".upper() if value >= 0 else f"({value:.15g})".upper()

    def text(self, text: str) -> str:
        return '"' + text.replace('"', '""') + '"'

    def cell(self, name: str) -> str:
        place, letters = self.names.index(name) + 1, ""
        while place:
            place, letter = divmod(place - 1, 26)
            letters = chr(ord("A") + letter) + letters
        return f"{letters}2"

    def choose(self, test: str, then: str, otherwise: str) -> str:
        return f"IF({test},{then},{otherwise})"

    def is_blank(self, cell: str) -> str:
        return f'{cell}=""'

    def years(self, cell: str) -> str:
        return f"(1970+({cell}-25569)/{YEAR_SECONDS / 86400})"

    def at_least(self, value: str, low: float) -> str:
        return f"MAX({value},{self.number(low)})"

    def between(self, value: str, low: float, high: float) -> str:
        return f"MIN({self.at_least(value, low)},{self.number(high)})"

    def key(self, cell: str) -> str:
        return f"LOWER(TRIM({cell}))"

    def look_up(self, cell: str, table: dict[str, float], otherwise: float, labels: dict[str, str]) -> str:
        # MATCH would take * and ? in a cell as wildcards.
        changes = ",".join(f"{value - otherwise:.15g}".upper() for value in table.values())
        keys = ",".join(map(self.text, table))
        return f"({self.number(otherwise)}+SUMPRODUCT(({self.key(cell)}={{{keys}}})*{{{changes}}}))"

    def has_word(self, cell: str, word: str) -> str:
        spaced = f'" "&{self.key(cell)}&" "'
        for sign in WORD_BREAKS:
            spaced = f'SUBSTITUTE({spaced},"{sign}"," ")'
        return f"ISNUMBER(FIND({self.text(f' {word} ')},{spaced}))"


def export(equation: Equation, language: Literal["sql", "excel"]) -> tuple[str, str]:
    """The expression, and a sentence on the columns that it expects."""
    inputs = equation.inputs
    writer = _Sql() if language == "sql" else _Excel(list(inputs))
    effects = defaultdict[str, dict[int, float]](dict)
    parts = [writer.number(equation.intercept or 0.0)]
    for term, slope in zip(equation.terms, equation.slopes, strict=True):
        if is_level(term) and isinstance(column := inputs[term[0].column], Category):
            effects[column.name][term[0].code(column)] = slope
        elif slope:
            parts.append("*".join([writer.number(slope), *(_factor(writer, equation, factor) for factor in term)]))
    parts += [
        _levels(writer, column, effects[name])
        for name, column in inputs.items()
        if name in effects and isinstance(column, Category)
    ]
    while language == "sql" and len(parts) > 100:  # engines limit an expression's depth
        parts = [f"({writer.join.join(parts[start : start + 50])})" for start in range(0, len(parts), 50)]
    text = writer.join.join(parts)
    if equation.smearing is not None:
        text = f"{writer.number(equation.smearing)}*EXP({writer.between(f'({text})', *equation.log_bounds)})"
    if language == "excel" and len(text) >= _EXCEL_LENGTH:
        raise InputError(
            f"This model's formula has {len(text):,} characters, and Excel allows {_EXCEL_LENGTH:,}. "
            "Export it --as sql, or fit a smaller one with --form plain, --max-levels or --features."
        )
    described = [
        f"{writer.cell(name)}{'' if language == 'sql' else f' {name}'}{_remark(column, language)}"
        for name, column in inputs.items()
    ]
    return ("=" if language == "excel" else "") + text, f"It expects: {', '.join(described)}."


def _remark(column: Number | Category, language: str) -> str:
    if isinstance(column, Category):
        return " (text)"
    if column.date_order:
        return " (a date)" if language == "excel" else " (the date as 1970 + days since 1970-01-01 / 365.2425)"
    if column.part == "embedded":
        return f' (the number before "{column.unit}" in {column.source})'
    return f" (in {column.unit})" if column.unit else ""


def _factor(writer: _Sql, equation: Equation, factor: Factor) -> str:
    column, cell = equation.inputs[factor.column], writer.cell(factor.column)
    if isinstance(column, Category):
        if factor.kind == "word":
            return writer.choose(writer.has_word(cell, factor.text), "1", "0")
        return _levels(writer, column, {factor.code(column): 1.0})
    if factor.kind == "missing":
        return writer.choose(writer.is_blank(cell), "1", "0")
    value = writer.years(cell) if column.date_order else cell
    if bounds := equation.bounds(column):
        value = writer.between(value, *bounds)
    value = writer.choose(writer.is_blank(cell), writer.number(column.fill), value)
    if factor.cap:
        value = writer.between(value, *factor.cap)
    if factor.log is not None:
        value = f"LN({value}{'+1' * factor.log})"
    if factor.at is not None:
        value = f"({value}-{writer.number(factor.origin)})"
    if factor.hinge:
        value = writer.at_least(value, 0.0)
    return value if factor.power == 1 else f"POWER({value},{factor.power})"


def _levels(writer: _Sql, column: Category, slopes: dict[int, float]) -> str:
    effect = column.effects(slopes)
    table = {level.key: float(effect[code]) for code, level in enumerate(column.levels)}
    table |= {level.label: table[level.key] for level in column.levels if level.label.isdigit()}
    if column.yes_no:
        table |= {word: table[key] for word, key in YES_NO.items() if key in table}
    otherwise = effect[column.other if column.open_pool else column.unseen]
    return writer.look_up(
        writer.cell(column.name), table, float(otherwise), {level.key: level.label for level in column.levels}
    )

"""Predicts for a source, block by block: one row out for each row in."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from downslope.arrays import Integers, stack
from downslope.cleaning.columns import Category, Number, read_columns
from downslope.cleaning.conventions import (
    date_order,
    decimal_mark,
    file_habits,
    letter_multipliers,
    main_unit,
    units_seen,
)
from downslope.cleaning.profile import Profile
from downslope.cleaning.proposal import first_look, has_semicolons, is_plain
from downslope.cleaning.values.units import unit_in_name
from downslope.config.settings import Settings
from downslope.errors import InputError, suggestion
from downslope.prediction.equation import Equation
from downslope.prediction.notes import row_notes
from downslope.sources.header import name_key
from downslope.sources.partition import Batch, Request
from downslope.sources.source import Source

OUTPUTS = ("prediction", "lower", "upper", "notes")


def needed_names(equation: Equation) -> list[str]:
    return list(dict.fromkeys(column.source for column in equation.inputs.values()))


class Predictor:
    """The equation, set to read one source. A new file may write numbers and dates otherwise than the old one did."""

    def __init__(self, equation: Equation, source: Source, settings: Settings) -> None:
        self.equation, self.source = equation, source
        present = {name_key(name): name for name in source.names}
        for name in needed_names(equation):
            if name_key(name) not in present:
                raise InputError(
                    f'{source.label} has no column "{name}", which the model needs.{suggestion(name, source.names)} '
                    "Add it; its cells may be blank."
                )
        self.spelling = {name: present[name_key(name)] for name in needed_names(equation)}
        sample = self._inputs(source.sample_table())
        self.columns: dict[str, Number | Category] = dict(equation.inputs)
        numeric = {name: column for name, column in self.columns.items() if isinstance(column, Number)}
        looks = first_look(
            sample.select({c.source for c in numeric.values() if not c.date_order and c.part != "embedded"})
        )
        for name, column in numeric.items():
            if column.date_order:
                column.read(sample[name], looks.setdefault(name, Profile()))
        habits = file_habits(looks.values(), has_semicolons(source))
        for name, column in numeric.items():
            look = looks.get(column.source, Profile())
            if column.date_order:
                self.columns[name] = column.replace(
                    date_order=settings.date_order or self._order(column, look, date_order(look, habits))
                )
            elif column.part != "embedded":
                mark = settings.decimal or decimal_mark(look, habits, column.decimal)[0]
                plain = mark == "point" and is_plain(look, sample[column.source], False)
                multipliers = letter_multipliers(look) | column.multipliers
                multipliers |= {"%": 0.01} if not column.unit and -1 <= column.low <= column.high <= 1 else {}
                if (stated := source.units.get(name_key(name))) and column.unit and stated != column.unit:
                    raise InputError(
                        f'{source.label}: "{name}" is in {stated}, and the model takes {column.unit}. Convert it.'
                    )
                # Where training saw bare numbers, a unit in the new file is the name's or else taken on trust.
                unit = column.unit or unit_in_name(name) or main_unit(name, units_seen(look, multipliers), "")
                self.columns[name] = column.replace(decimal=mark, plain=plain, multipliers=multipliers, unit=unit)

    def _order(self, column: Number, look: Profile, found: str) -> str:
        if found in ("day-first", "month-first"):
            return found
        if found == "ambiguous" and column.date_order == "unknown":
            example = look.examples.get("either") or look.examples.get("day-first")
            raise InputError(
                f'{self.source.label}: day and month cannot be told apart in "{column.name}", as in {example}. '
                "Give --date-order day-first or month-first, or write dates as 2024-12-31."
            )
        return str(column.date_order)

    def _inputs(self, table: pa.Table) -> pa.Table:
        return pa.table({name: table[own] for name, own in self.spelling.items()})

    def outputs(self, table: pa.Table) -> pa.Table:
        equation, table = self.equation, self._inputs(table)
        values = read_columns(table, self.columns, defaultdict(Profile))
        design = equation.design(values, len(table))
        with np.errstate(over="ignore", invalid="ignore"):
            fitted = equation.fitted(design)
            figures = [equation.in_units(fitted), *equation.limits(design, fitted)]
        notes = row_notes(equation, table, values, design, fitted)
        return pa.table([*(pa.array(each, mask=~np.isfinite(each)) for each in figures), notes], names=OUTPUTS)

    def batches(self) -> Iterator[Batch]:
        """In order, each file from its start, so that a quoted line break is never cut."""
        for partition in self.source.unsplit().partitions:
            yield from partition.batches(Request())
        self.source.check_unchanged()

    def priced(self, block: Batch) -> tuple[pa.Table, pa.Table]:
        """The block's rows, and their outputs."""
        outputs = self.outputs(block.table)
        return _with_ragged(block, outputs) if block.ragged else (block.table, outputs)


def _with_ragged(block: Batch, outputs: pa.Table) -> tuple[pa.Table, pa.Table]:
    """A row with the wrong number of cells keeps its place and its text, but gets no prediction."""
    lines, texts = zip(*block.ragged, strict=True)
    order: Integers = np.argsort(np.concatenate([block.lines, lines]), kind="stable")
    blank = pa.table({name: pa.nulls(len(lines), pa.string()) for name in block.table.column_names})
    notes = [f"the row has the wrong number of cells: {text}" for text in texts]
    unknown = pa.table([*[pa.nulls(len(lines), pa.float64())] * 3, notes], names=OUTPUTS)
    return stack([block.table, blank]).take(order), stack([outputs, unknown]).take(order)


def joined(rows: pa.Table, outputs: pa.Table) -> pa.Table:
    """The input's columns and then ours. An input column called "notes" becomes "input_notes"."""
    names = list(rows.column_names)
    for place, name in enumerate(names):
        while name in OUTPUTS or (name != names[place] and name in names):
            name = f"input_{name}"
        names[place] = name
    return pa.table([*rows.columns, *outputs.columns], names=[*names, *OUTPUTS])

"""Predicts for a source, block by block: one row out for each row in."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from downslope.arrays import Integers, stack
from downslope.cleaning.reader import frozen_reader
from downslope.config.settings import Settings
from downslope.prediction.equation import Equation
from downslope.prediction.notes import row_notes
from downslope.sources.partition import Batch, Request
from downslope.sources.source import Source

OUTPUTS = ("prediction", "lower", "upper", "notes")


def needed_names(equation: Equation) -> list[str]:
    return list(dict.fromkeys(column.source for column in equation.inputs.values()))


class Predictor:
    """The equation, set to read one source. A new file may write numbers and dates otherwise than the old one did."""

    def __init__(self, equation: Equation, source: Source, settings: Settings) -> None:
        self.equation, self.source = equation, source
        self._reader = frozen_reader(equation.inputs.values(), source, settings)
        self.spelling = {name: source.column(name) for name in needed_names(equation)}

    def outputs(self, table: pa.Table) -> pa.Table:
        equation, values = self.equation, self._reader.read(table)
        table = pa.table({name: table[own] for name, own in self.spelling.items()})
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

"""Findings about the data itself."""

from collections.abc import Iterator

import numpy as np

from downslope.cleaning.columns import Number, numbers
from downslope.cleaning.values.dates import as_date
from downslope.config.settings import Settings
from downslope.evaluation.findings.finding import Finding, typed
from downslope.evaluation.findings.reading import reading_findings
from downslope.features.candidates import fences
from downslope.scanning.planning import Scanned
from downslope.wording import listed, percent, short


def data_findings(scanned: Scanned, settings: Settings) -> Iterator[Finding]:
    columns = [
        column for column in scanned.plan.columns.values() if isinstance(column, Number) and column.part == "all"
    ]
    yield from reading_findings(scanned.source, settings, scanned.plan, scanned.tally, scanned.values)
    yield from _cap(scanned)
    yield from _zeros(scanned, columns)
    yield from _wild_inputs(scanned, columns)


def _cap(scanned: Scanned) -> Iterator[Finding]:
    name = scanned.plan.target.name
    values, counts = np.unique(numbers(scanned.values, name), return_counts=True)
    if len(values) > 20 and counts[-1] >= max(5, 0.02 * scanned.rows, 3 * counts[-15:-1].max()):
        yield Finding(
            "capped-target",
            f"{percent(counts[-1] / scanned.rows)} of the rows have the highest {name}, {short(values[-1], 7)}, "
            "which looks like "
            "a cap and flattens the slopes. To leave those rows out, "
            f"give --missing {typed(f'{name}:{values[-1]:.12g}')}.",
        )


def _zeros(scanned: Scanned, columns: list[Number]) -> Iterator[Finding]:
    names = []
    for column in columns:
        if column.low == 0:
            cells = numbers(scanned.values, column.name)
            if len(np.unique(positive := cells[cells > 0])) > 10:
                lowest, first, third = np.quantile(positive, [0.01, 0.25, 0.75])
                if lowest > 1.5 * (third - first) > 0 and positive.min() > 0.5 * (third - first):
                    names.append(column.name)
    if names:
        yield Finding(
            "suspicious-zeros",
            f"Zero stands far below the other values of {listed(names)}. It was taken as a real value; if it means "
            f'"unknown" or "never", it bends θ. Then give --missing {typed(*(f"{name}:0" for name in names))}.',
        )


def _wild_inputs(scanned: Scanned, columns: list[Number]) -> Iterator[Finding]:
    seen = []
    for column in columns:
        cells, is_target = numbers(scanned.values, column.name), column is scanned.plan.target
        low, high = fences(cells)
        tame = np.unique(cells[(cells >= low) & (cells <= high)])
        if len(tame) < 10:
            continue
        # A long tail runs on past the fences; a slip stands alone, far beyond it.
        distance, value = max((tame[0] - column.low, column.low), (column.high - tame[-1], column.high))
        rows = np.flatnonzero(cells == value)
        # A wild target in the sample shows among the residuals.
        if distance > 2 * (tame[-1] - tame[0]) and not (is_target and len(rows)):
            place = f"on {scanned.place_of(int(rows[0]))}" if len(rows) else "in a row outside the sample"
            seen.append(f"{column.name} is {as_date(value) if column.date_order else short(value)} {place}")
    if seen:
        effect = "The model caps such values" if scanned.form.caps else "Such values pull θ toward themselves"
        yield Finding(
            "outliers",
            f"Some values lie far from all the others: {listed(seen, 3)}. {effect}; no row was deleted. "
            "Mend them in the source, or make them gaps with --missing COLUMN:VALUE.",
        )

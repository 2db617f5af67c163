"""Findings about the data itself."""

from collections.abc import Iterator

import numpy as np

from downslope.cleaning.columns import Number, numbers
from downslope.cleaning.conventions import decimal_mark
from downslope.cleaning.hashes import row_hashes
from downslope.cleaning.proposal import find_roles
from downslope.cleaning.refusals import ambiguous_date
from downslope.cleaning.revision import Planner
from downslope.cleaning.rows import CODED_TARGET, RAGGED
from downslope.cleaning.values.dates import as_date
from downslope.config.settings import Settings
from downslope.evaluation.findings.finding import Finding, typed
from downslope.features.candidates import fences
from downslope.scanning.planning import Scanned
from downslope.wording import count, listed, percent, short, verb


def data_findings(scanned: Scanned, settings: Settings) -> Iterator[Finding]:
    columns = [
        column for column in scanned.plan.columns.values() if isinstance(column, Number) and column.part == "all"
    ]
    yield from _ambiguities(scanned, settings, columns)
    yield from _dropped(scanned)
    yield from _gaps(scanned, settings, columns)
    yield from _duplicates(scanned)
    yield from _cap(scanned)
    yield from _zeros(scanned, columns)
    yield from _wild_inputs(scanned, columns)


def _ambiguities(scanned: Scanned, settings: Settings, columns: list[Number]) -> Iterator[Finding]:
    profiles = scanned.tally.profiles
    habits = Planner.of(scanned.source, settings, find_roles(scanned.source, settings), None).habits(profiles)
    for column in columns:
        profile = profiles[column.name]
        if column.date_order == "ambiguous":
            remedy = "It is left out. To use it, give --date-order day-first, month-first or year-first."
            yield Finding("ambiguous-date", f"{ambiguous_date(column.name, scanned.tally)} {remedy}")
        elif not (column.date_order or settings.decimal or decimal_mark(profile, habits)[1]):
            written = max(("point", "comma"), key=lambda mark: profile.forms[f"either:{mark}"])
            reading = "the decimal mark" if written == column.decimal else "a thousands separator"
            yield Finding(
                "ambiguous-number",
                f'In {column.name}, "{profile.examples[f"either:{written}"]}" could be read two ways, '
                "a factor of 1,000 "
                f"apart. The {written} was taken as {reading}. Settle it with --decimal point or --decimal comma.",
            )


def _dropped(scanned: Scanned) -> Iterator[Finding]:
    if passed_over := scanned.source.passed_over:
        remedy = (
            "If that is part of the table, save it as a .csv file in one folder with the rest; --sheet chooses a sheet."
        )
        yield Finding("passed-over", f"Not read: {listed(passed_over)}. {remedy}")
    tally = scanned.tally
    lost = tally.lost - tally.reasons[CODED_TARGET]
    if tally.reasons[RAGGED] > 1 or (tally.reasons[RAGGED] and tally.used < 1000) or lost > max(3, 0.1 * tally.used):
        ragged = (
            f", {tally.reasons[RAGGED]:,} of them for having the wrong number of cells" if tally.reasons[RAGGED] else ""
        )
        yield Finding(
            "dropped-rows",
            f"{count(lost, 'row')} of {tally.used + tally.unused:,} could not be used{ragged}. "
            "If they differ from the rest, "
            "θ does not speak for them. dropped_rows.csv lists them, to mend in the source.",
        )


def _gaps(scanned: Scanned, settings: Settings, columns: list[Number]) -> Iterator[Finding]:
    profiles = scanned.tally.profiles
    given = find_roles(scanned.source, settings).codes
    coded = {column.name: set(column.codes) - {*given.get(column.name, ()), *given.get("", ())} for column in columns}
    if names := [name for name, codes in coded.items() if codes]:
        codes = sorted({code for found in coded.values() for code in found})
        yield Finding(
            "missing-code",
            f"{listed([short(code, 8) for code in codes])} stands far outside the other values of {listed(names)}, "
            "so it was "
            "read as a gap. If it is a real value, give --keep-codes.",
        )
    for column in columns:
        junk = profiles[column.name].forms["unreadable"]
        if column is not scanned.plan.target and junk > max(2, 0.05 * scanned.tally.used):
            yield Finding(
                "unreadable-cells",
                f'{count(junk, "cell")} of {column.name}, such as "{profiles[column.name].examples["unreadable"]}", '
                "could not be "
                f"read and count as gaps. If they are labels, give --categorical {typed(column.name)}.",
            )


def _duplicates(scanned: Scanned) -> Iterator[Finding]:
    """In a table of few distinct values some rows agree by chance; shuffling the target shows how many."""
    if not (found := scanned.tally.duplicates()):
        return
    plan, values = scanned.plan, scanned.values
    shuffled = values | {plan.target.name: np.random.default_rng(0).permutation(numbers(values, plan.target.name))}
    by_chance = 1 - len(np.unique(row_hashes(plan, shuffled))) / scanned.rows
    if (share := found / scanned.tally.used) > max(4 * by_chance, 0.005):
        yield Finding(
            "duplicates",
            f"{'' if scanned.complete else 'About '}{count(found, 'row')} ({percent(share)}) "
            f"{verb(found, 'repeat')} an earlier row. Repeats are "
            "kept, each in the fold of its twin, but they narrow the intervals. If they are slips, "
            "give --drop-duplicates.",
        )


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

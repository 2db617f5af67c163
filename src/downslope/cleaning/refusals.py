"""Stops a run whose rows cannot give a sound fit, and says why."""

import pyarrow.compute as pc

from downslope.cleaning.columns import Number
from downslope.cleaning.counts import FILE, LINE, RowCounts
from downslope.cleaning.rows import BAD_TARGET, CODED_TARGET, DUPLICATE, EMPTY, FILTERED, OTHER_HEADER, RAGGED
from downslope.cleaning.schema import Schema
from downslope.config.settings import Settings
from downslope.errors import InputError
from downslope.sources.source import Source

_REMEDIES = {
    RAGGED: "Quote cells that hold the separator, or check --separator and --header-line.",
    BAD_TARGET: "Check --target and --decimal.",
    CODED_TARGET: "If the code is a real value, give --keep-codes.",
}


def check_usable(source: Source, settings: Settings, plan: Schema, counts: RowCounts) -> None:
    name, label = plan.target.name, source.label
    lost = counts.lost
    profile = counts.profiles[name]
    if counts.reasons[OTHER_HEADER]:
        raise InputError(
            f"Another table, or other columns, begin on {_first_dropped(source, counts, OTHER_HEADER)}. "
            "Save each table as a file of its own; a folder of them is matched by column name."
        )
    if not counts.used and counts.filtered:
        raise InputError(f"No usable row of {label} meets {' and '.join(settings.where)}. Check --where.")
    if not counts.used and not lost:
        raise InputError(f"{label} has a header but no rows under it. Export it again with its data.")
    if profile.forms["unreadable"] > max(counts.used, 0.8 * lost):
        examples = ", ".join(f'"{text[:30]}"' for text, _ in profile.texts.most_common(3))
        if not counts.used or lost > settings.max_dropped * (lost + counts.used):
            raise InputError(
                f'{label}: the target "{name}" is not numeric in most rows: it holds {examples}. '
                "Choose a column of numbers with --target, or raise --max-dropped to fit the rows that have one."
            )
    if not counts.used or lost > settings.max_dropped * (lost + counts.used):
        raise InputError(_most_rows_lost(source, name, counts, lost))
    if counts.used < 2:
        raise InputError(f"{label} has only one usable row, and a line needs at least two rows.")
    if not plan.target.varies:
        raise InputError(
            f'{label}: the target "{name}" is {plan.target.low:g} in every row, so there is nothing to predict.'
        )
    for column in plan.columns.values():
        needed = column is plan.group or settings.features or not plan.telling
        if isinstance(column, Number) and column.date_order == "ambiguous" and needed:
            raise InputError(
                ambiguous_date(column.name, counts) + " Give --date-order day-first, month-first or year-first."
            )


def ambiguous_date(name: str, counts: RowCounts) -> str:
    examples = counts.profiles[name].examples
    if "year-first" in examples:
        return f'The year may come first or last in "{name}", as in {examples["year-first"]}.'
    if "day-first" in examples and "month-first" in examples:
        return (
            f'"{name}" mixes two orders of day and month, as in {examples["day-first"]} and {examples["month-first"]}.'
        )
    return f'Day and month cannot be told apart in "{name}", as in {examples["either"]}.'


def _first_dropped(source: Source, counts: RowCounts, reason: str) -> str:
    rows = counts.dropped.filter(pc.field("reason") == reason).slice(0, 1).to_pylist()
    return (
        f"line {rows[0][LINE]:,} of {source.files[rows[0][FILE]].label}: {rows[0]['row'][:80]}"
        if rows
        else "a late line"
    )


def _most_rows_lost(source: Source, target: str, counts: RowCounts, lost: int) -> str:
    reason = max(
        counts.reasons.keys() - {DUPLICATE, EMPTY, FILTERED}, key=lambda reason: (counts.reasons[reason], reason)
    )
    return (
        f'{source.label}: {lost:,} of {lost + counts.used:,} rows would be dropped from a fit of "{target}". '
        f"The main reason: {reason}, as on {_first_dropped(source, counts, reason)}. "
        f"{_REMEDIES.get(reason, 'Check the export.')} To fit the remaining rows, give --max-dropped 1."
    )

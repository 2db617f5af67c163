"""The report's account of what happened to the data: each rule with its count, and each guess with its override."""

from collections import defaultdict
from collections.abc import Iterator

import pyarrow.compute as pc

from downslope.cleaning import rows as reasons
from downslope.cleaning.columns import Category, Number, split_unit
from downslope.cleaning.conventions import form_unit, units_seen
from downslope.cleaning.counts import LINE
from downslope.cleaning.pooling import spellings
from downslope.cleaning.profile import Profile
from downslope.cleaning.proposal import IDENTIFIER
from downslope.cleaning.values.units import conversion
from downslope.config import limits
from downslope.evaluation.findings.finding import typed
from downslope.reporting.markdown import bullets, paragraphs, prose, table, text
from downslope.runs.review import Review
from downslope.wording import clipped, count, listed, short

Entry = tuple[str, int, str, str]  # what was done, to how many cells, an example, and the option that overrides it
_MOST_ENTRIES = 40
_ROW_OPTIONS = {reasons.TOTALS: "--keep-totals", reasons.CODED_TARGET: "--keep-codes", reasons.RAGGED: "--separator"}


def ledger(review: Review) -> str:
    scanned = review.assessment.fit.problem.scanned
    tally, files = scanned.tally, scanned.source.files
    summary = (
        f"{count(tally.used + tally.unused, 'row')} read{f' from {len(files):,} files' if len(files) > 1 else ''}, "
        f"{tally.used:,} used"
    )
    summary += f", {tally.unused:,} dropped and listed in dropped_rows.csv." if tally.unused else ", none dropped."
    if tally.unused > limits.LISTED_ROWS:
        summary += f" The list stops at {limits.LISTED_ROWS:,} rows."
    if empty := tally.reasons[reasons.EMPTY]:
        summary += f" {count(empty, 'empty row')} did not count."
    if copies := tally.duplicates():
        summary += (
            f" {'' if scanned.complete else 'An estimated '}{count(copies, 'row')} matched an earlier one, "
            "and stayed; --drop-duplicates drops them."
        )
    guesses = dict.fromkeys(guess for file in files for guess in file.metadata.guesses)
    cells = _cell_rows(review)
    return paragraphs(
        [
            prose(summary),
            table(["Dropped because", "Rows", "First", "Override"], rows, "lrll")
            if (rows := list(_dropped(review)))
            else None,
            table(["Column", "Rule", "Cells", "Example", "Override"], cells[:_MOST_ENTRIES], "llrll")
            if cells
            else None,
            f"{count(len(cells) - _MOST_ENTRIES, 'more rule')} of the same kinds are in cleaning.csv."
            if len(cells) > _MOST_ENTRIES
            else None,
            bullets(
                [
                    *map(prose, _left_out(review)),
                    *(prose(f"{guess} ({option}).") for guess, option in list(guesses)[:8]),
                ]
            ),
        ]
    )


def _dropped(review: Review) -> Iterator[list[str]]:
    tally = review.assessment.fit.problem.scanned.tally
    for reason, number in tally.reasons.most_common():
        if reason != reasons.EMPTY:
            own = tally.dropped.filter(pc.field("reason") == reason).slice(0, 1).to_pylist()
            first = f"line {own[0][LINE]:,}: {clipped(own[0]['row'].replace(' | ', ', '), 90)}" if own else ""
            yield [reason.removeprefix("the "), f"{number:,}", text(first), prose(_ROW_OPTIONS.get(reason, ""))]


def cell_entries(review: Review) -> Iterator[tuple[str, Entry]]:
    plan, profiles = review.assessment.model.plan, review.assessment.fit.problem.scanned.tally.profiles
    for name, column in plan.columns.items():
        if column.source == name and name not in plan.ignored:
            if isinstance(column, Category):
                entries = _level_entries(column, profiles[name])
            else:
                entries = _number_entries(column, profiles[name], column.name == plan.target.name)
            yield from ((name, entry) for entry in entries if entry[1])


def _cell_rows(review: Review) -> list[list[str]]:
    return [
        [text(clipped(name, 40)), text(rule), f"{cells:,}", text(clipped(example, 40)), prose(option)]
        for name, (rule, cells, example, option) in cell_entries(review)
    ]


def _number_entries(column: Number, profile: Profile, is_target: bool) -> Iterator[Entry]:
    forms, examples = profile.forms, defaultdict(str, profile.examples)
    as_labels = "" if is_target else "--categorical"
    if column.date_order:
        order = f", {column.date_order.replace('-', ' ')}" if "first" in column.date_order else ""
        yield f"read as dates{order}", forms["date"], examples["date"], "--date-order" if order else as_labels
    marked = {form: forms[form] for form in ("comma", "either:comma", "point", "either:point") if forms[form]}
    if column.decimal == "comma" and marked:
        yield "read with a decimal comma", sum(marked.values()), examples[next(iter(marked))], "--decimal"
    elif forms["either:comma"]:
        yield "commas taken as grouping", forms["either:comma"], examples["either:comma"], "--decimal"
    elif forms["either:point"] and not forms["point"]:
        yield "read with a decimal point", forms["either:point"], examples["either:point"], "--decimal"
    written = {form: form_unit(form) for form in forms if form.startswith("unit:")}
    example_of = {split_unit(*unit, column.multipliers)[0]: examples[form] for form, unit in written.items()}
    for unit, cells in units_seen(profile, column.multipliers).most_common(8):
        if unit:
            converted = (
                "kept apart, as a gap here" if conversion(unit, column.unit) is None else f"converted to {column.unit}"
            )
            yield f"unit {unit}" if unit == column.unit else f"{unit} {converted}", cells, example_of[unit], as_labels
    lettered = [form for form, (_, suffix) in written.items() if suffix in column.multipliers]
    yield (
        "multiplied out",
        forms["multiplier"] + sum(forms[form] for form in lettered),
        examples["multiplier" if forms["multiplier"] else next(iter(lettered), "")],
        as_labels,
    )
    yield "ranges, as their midpoint", forms["range"], examples["range"], as_labels
    for code in column.codes:
        yield "gap code", forms[f"code:{code:.12g}"], f"{code:.12g}", "--keep-codes"
    if not is_target:
        yield "unreadable, so a gap", forms["unreadable"], examples["unreadable"], as_labels
        if column.flagged:
            yield (
                f"gaps filled with {'the average date' if column.date_order else short(column.fill)} and flagged",
                column.gaps,
                examples["gap"],
                "--exclude",
            )


def _level_entries(column: Category, profile: Profile) -> Iterator[Entry]:
    if not column.varies:
        return
    written = spellings(column, profile)
    reference = next(level.label for level in column.levels if level.key == column.reference)
    coded = all(level.key.isdigit() for level in column.levels if level.key)
    kind = "yes or no" if column.yes_no else f"{count(len(column.levels), 'code' if coded else 'level')}"
    yield (
        f"{kind}, against {clipped(reference, 30)}",
        profile.rows,
        "",
        "--numeric" if reference[:1].isdigit() else "--exclude",
    )
    varied = [ways.most_common() for key, ways in written.items() if len(ways) > 1]
    if varied:
        example = f"{varied[0][1][0]!r} as {varied[0][0][0]!r}"
        yield "spellings merged", sum(cells for ways in varied for _, cells in ways[1:]), example, ""
    rare = next(
        (next(iter(written[key])) for key in sorted(written.keys() - {level.key for level in column.levels})), ""
    )
    yield (
        f"{count(column.other_levels, 'rare level')} pooled as (other)",
        column.other_rows,
        rare,
        "--min-level-rows, --max-levels",
    )


def _left_out(review: Review) -> Iterator[str]:
    model, why = review.assessment.model, defaultdict[str, list[str]](list)
    for name, reason in model.plan.ignored.items():
        why[reason].append(name)
    used = {column.source for column in model.inputs.values()}
    for column in model.plan.features:
        if column.source != column.name or column.name in used or column.varies:
            continue
        if isinstance(column, Category):
            why["free text with no common level" if column.other_rows else "constant"].append(column.name)
        else:
            why[
                "an ambiguous date"
                if column.date_order == "ambiguous"
                else "empty"
                if column.gaps == column.rows
                else "constant"
            ].append(column.name)
    for reason, names in why.items():
        override = (
            f" To use it, list it with the others in --features {typed(names[0])} ..."
            if reason == IDENTIFIER or "text" in reason
            else ""
        )
        yield (
            f"Left out, as {reason}: {listed(names, 20)}.{override}"
            if "held out" not in reason
            else f"Left out: {names[0]}, as {reason}."
        )
    if redundant := review.assessment.fit.redundant:
        told = [
            f"{name} ({f'repeats {listed(others, 3)}' if others else 'constant'})" for name, others in redundant.items()
        ]
        yield f"Terms left out as redundant: {listed(told, 10)}."

"""The report's account of what happened to the data: each rule with its count, and each guess with its override."""

from collections import defaultdict
from collections.abc import Iterator

import pyarrow.compute as pc

from downslope.cleaning import rows as reasons
from downslope.cleaning.account import cleaning_log
from downslope.cleaning.columns import Category
from downslope.cleaning.counts import LINE
from downslope.cleaning.identifiers import IDENTIFIER
from downslope.config import limits
from downslope.evaluation.findings.finding import typed
from downslope.reporting.markdown import bullets, paragraphs, prose, table, text
from downslope.runs.review import Review
from downslope.wording import clipped, count, listed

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
            first = f"line {own[0][LINE]:,}" if own else ""
            yield [reason.removeprefix("the "), f"{number:,}", text(first), prose(_ROW_OPTIONS.get(reason, ""))]


def cell_entries(review: Review) -> Iterator[tuple[str, Entry]]:
    scanned, model = review.assessment.fit.problem.scanned, review.assessment.model
    log = cleaning_log(scanned.source, review.settings, model.plan, scanned.tally)
    used = {model.plan.target.name, *(column.source for column in model.inputs.values())}
    for each in log.forwardable(used).entries:
        yield each.column, (each.action, each.cells, each.example, each.override.worded() if each.override else "")


def _cell_rows(review: Review) -> list[list[str]]:
    return [
        [text(clipped(name, 40)), text(rule), f"{cells:,}", text(clipped(example, 40)), prose(option)]
        for name, (rule, cells, example, option) in cell_entries(review)
    ]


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
        yield (f"Left out, as {reason}: {listed(names, 20)}.{override}")
    if redundant := review.assessment.fit.redundant:
        told = [
            f"{name} ({f'repeats {listed(others, 3)}' if others else 'constant'})" for name, others in redundant.items()
        ]
        yield f"Terms left out as redundant: {listed(told, 10)}."

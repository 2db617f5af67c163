"""The sample proposes, and the scan confirms or corrects. A wrong guess costs another pass, never a wrong answer."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from downslope.arrays import Floats
from downslope.cleaning.batches import Cleaning
from downslope.cleaning.columns import Number, Values, numbers
from downslope.cleaning.counts import RowCounts
from downslope.cleaning.inference import infer_schema, revise_schema, sample_values
from downslope.cleaning.refusals import check_usable
from downslope.cleaning.schema import Schema
from downslope.config.settings import Settings
from downslope.errors import InputError
from downslope.features.form import Form, all_terms, applies, asked_form
from downslope.features.search import Choice, choose_form
from downslope.scanning.cache import Cache
from downslope.scanning.folds import Splitter, make_splitter
from downslope.scanning.moments import Moments
from downslope.scanning.passes import Pass, Progress, scan_pieces
from downslope.scanning.scan import Scan
from downslope.scanning.workers import Workers
from downslope.sources.header import name_key
from downslope.sources.partition import SplitRow
from downslope.sources.source import Source

_MOST_PASSES = 8


@dataclass(frozen=True)
class Draft:
    """The clean stage's proposal."""

    source: Source
    settings: Settings
    plan: Schema
    choice: Choice | None  # None where the sample had no usable row
    splitter: Splitter
    previous: Form | None
    trusted: bool  # whether the form was chosen on this source's sample


@dataclass(frozen=True)
class Scanned:
    """A plan that holds, and what the scan found under it."""

    source: Source
    scan: Scan
    form: Form
    tally: RowCounts
    folds: list[Moments]
    values: Values  # of the tally's sample
    predictions: Floats | None  # see Choice
    kept_form: bool  # whether an earlier run's form stayed, though the search would now choose another
    passes: int
    cached_files: int

    @property
    def plan(self) -> Schema:
        return self.scan.plan

    @property
    def rows(self) -> int:
        """In the sample."""
        return len(self.tally.sample)

    @property
    def complete(self) -> bool:
        return self.rows == self.tally.used

    def place_of(self, row: int) -> str:
        """Where a row of the sample stands in the source."""
        return self.tally.place_of(row, self.source)


def draft_plan(source: Source, settings: Settings, earlier: tuple[Schema, Form] | None) -> Draft:
    """`earlier` is the job's last plan and form, which are kept while they hold."""
    old, previous = earlier or (None, None)
    proposal = infer_schema(source, settings, old)
    plan = proposal.schema
    if old and previous and not source.whole and not plan.group and old.read.keys() == plan.read.keys():
        # Starting as the last run ended lets the scan use that run's cached files.
        return Draft(source, settings, old, Choice(previous), Splitter(), previous, trusted=False)
    if not proposal.counts.used:
        return Draft(source, settings, plan, None, Splitter(), previous, trusted=False)
    choice, splitter = _choose(source, settings, plan, sample_values(plan, proposal.counts), source.whole, previous)
    return Draft(source, settings, plan, choice, splitter, previous, trusted=True)


def confirm_plan(draft: Draft, workers: Workers | None, cache_folder: Path | None, progress: Progress) -> Scanned:
    plan, choice, splitter, trusted = draft.plan, draft.choice, draft.splitter, draft.trusted
    source, settings = draft.source, draft.settings
    for attempt in range(_MOST_PASSES):
        scan = _fitting(source, settings, plan, choice, splitter)
        source, done = _scan_source(source, settings, scan, workers, cache_folder, progress)
        tally = done.tally.counts
        proposed, plan = plan, revise_schema(source, settings, plan, tally, attempt)
        if Cleaning.of(source, settings, plan).key(hashes=False) != scan.cleaning.key(hashes=False):
            trusted = False  # some cells were misread, so the form is chosen again after the next pass
            continue
        check_usable(source, settings, plan, tally)
        values = sample_values(plan, tally)
        complete = tally.complete
        stands = trusted and choice and applies(choice.form, plan) and _alike(proposed, plan, values, attempt)
        if not stands or (complete and not source.whole and not attempt):
            choice, splitter = _choose(source, settings, plan, values, complete, draft.previous)
            trusted = True
        assert choice
        final = _fitting(source, settings, plan, choice, splitter)
        if final.key() == scan.key():
            source.check_unchanged()
            return Scanned(
                source,
                final,
                choice.form,
                tally,
                done.tally.folds,
                values,
                choice.predictions,
                choice.kept,
                attempt + 1,
                done.cached_files,
            )
    raise InputError(
        f"The reading of {source.label} did not settle. Name its columns' kinds with --numeric and --categorical."
    )


def _counting(source: Source, settings: Settings, plan: Schema) -> Scan:
    return Scan(Cleaning.of(source, settings, plan))


def _fitting(source: Source, settings: Settings, plan: Schema, choice: Choice | None, splitter: Splitter) -> Scan:
    scan = _counting(source, settings, plan)
    if choice is None:
        return scan
    return replace(
        scan, terms=tuple(all_terms(plan, choice.form)), log_target=choice.form.log_target, splitter=splitter
    )


def _scan_source(
    source: Source, settings: Settings, scan: Scan, workers: Workers | None, folder: Path | None, progress: Progress
) -> tuple[Source, Pass]:
    cache = None
    if folder and not (source.whole or settings.drop_duplicates):
        reading = settings.model_dump(include={"sheet", "encoding", "separator", "header_line"})
        cache = Cache(
            folder,
            json.dumps(
                [scan.key(), source.names, reading, any(partition.swaps_marks for partition in source.partitions)]
            ),
        )
    try:
        return source, scan_pieces(source, source.partitions, scan, workers, cache, progress)
    except SplitRow:
        return _scan_source(source.unsplit(), settings, scan, workers, folder, progress)
    finally:
        if cache:
            cache.trim()


def _alike(proposed: Schema, plan: Schema, values: Values, attempt: int) -> bool:
    """Whether the sample that the form was chosen on was like the whole source."""
    if attempt:
        return True
    for name, column in plan.columns.items():
        if isinstance(column, Number) and isinstance(before := proposed.columns[name], Number):
            cells = numbers(values, name)
            present = cells[~np.isnan(cells)]
            if len(present) > 100 and abs(column.fill - before.fill) > 0.25 * present.std() + 1e-9 * abs(column.fill):
                return False
    return len(plan.telling) == len(proposed.telling)


def _same_bends(previous: Form, asked: Form, plan: Schema) -> bool:
    """Whether an earlier run's bends are still near where they would be put now."""
    if not applies(previous, plan) or [t[0].replace(at=None) for t in previous.extras] != [
        t[0].replace(at=None) for t in asked.extras
    ]:
        return False
    spans = {column.name: column.high - column.low for column in plan.features if isinstance(column, Number)}
    return all(
        abs(old[0].origin - new[0].origin) <= 0.1 * (1 if old[0].log is not None else spans[old[0].column])
        for old, new in zip(previous.extras, asked.extras, strict=True)
    )


def _choose(
    source: Source, settings: Settings, plan: Schema, values: Values, complete: bool, previous: Form | None
) -> tuple[Choice, Splitter]:
    splitter = make_splitter(plan, values, complete)
    asked = asked_form(plan, settings, values, source.column)
    if not settings.searches:
        return Choice(
            asked.replace(extras=previous.extras) if previous and _same_bends(previous, asked, plan) else asked
        ), splitter
    entries = (entry.partition(":") for entry in settings.forbid)
    forbidden = {(kind, name and name_key(source.column(name))) for kind, _, name in entries}
    forbidden |= {("ridge", "")} if settings.penalty else set()

    def allowed(kind: str, column: str) -> bool:
        own = plan.columns[column].source if column else ""
        return forbidden.isdisjoint({(kind, ""), (kind, name_key(own))})

    return choose_form(plan, asked, values, splitter, complete, allowed, previous), splitter

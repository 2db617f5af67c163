"""The sample proposes a schema, and the scan confirms or corrects it. A wrong guess costs a pass, not the answer."""

import itertools
from collections import defaultdict
from dataclasses import dataclass, replace

from downslope.cleaning.batches import Cleaning, cleaned_batches
from downslope.cleaning.columns import Number, Values, read_columns
from downslope.cleaning.counts import RowCounts
from downslope.cleaning.profile import Profile
from downslope.cleaning.proposal import find_roles
from downslope.cleaning.refusals import check_usable
from downslope.cleaning.revision import Planner
from downslope.cleaning.schema import Schema
from downslope.config.settings import Settings
from downslope.sources.source import Source

MOST_PASSES = 8
_PASSES_THAT_SET_KINDS = 2  # a column on the edge between two kinds must not swing for ever


@dataclass(frozen=True)
class SchemaProposal:
    """A schema that holds on the source's sample, and what was counted there.

    The counts' digest and duplicates are provisional; a scan gives the true ones.
    """

    schema: Schema
    counts: RowCounts


def infer_schema(source: Source, settings: Settings, earlier: Schema | None = None) -> SchemaProposal:
    """Learns how to read each column from the sample. What `earlier`, the job's last schema, settled is kept."""
    planner = Planner.of(source, settings, find_roles(source, settings), earlier)
    schema = planner.with_kinds(earlier and _carried_over(earlier, source.whole), source.sample_table(), {})
    for attempt in range(MOST_PASSES):
        cleaning = replace(Cleaning.of(source, settings, schema), rate=1.0)
        counts = _count_sample(source, cleaning)
        schema = _corrected(planner, schema, counts, not source.whole, attempt)
        if Cleaning.of(source, settings, schema).key(hashes=False) == cleaning.key(hashes=False):
            break
    if source.whole:
        check_usable(source, settings, schema, counts)
    return SchemaProposal(schema, counts)


def revise_schema(source: Source, settings: Settings, schema: Schema, counts: RowCounts, attempt: int) -> Schema:
    """The schema that a scan's counts call for. `attempt` counts the scans before this one.

    If its `Cleaning` has the key of the one that was scanned, the scan stands.
    """
    planner = Planner.of(source, settings, find_roles(source, settings), None)
    return _corrected(planner, schema, counts, False, attempt)


def sample_values(schema: Schema, counts: RowCounts) -> Values:
    """The cleaned values of the counts' sample, which must hold a row."""
    return read_columns(counts.sample, schema.columns, defaultdict(Profile))


def _count_sample(source: Source, cleaning: Cleaning) -> RowCounts:
    total, seen = cleaning.new_counts(), cleaning.new_seen()
    for file, partitions in itertools.groupby(source.sample, lambda partition: partition.file):
        of_file = cleaning.new_counts()
        for place, partition in enumerate(partitions):
            counts = cleaning.new_counts()
            for _ in cleaned_batches(partition, place, cleaning, counts, seen):
                pass
            of_file.extend(counts)
        of_file.close_file()
        total.add_file(of_file, file)
    total.finish()
    return total


def _carried_over(schema: Schema, whole: bool) -> Schema:
    """An earlier schema, less what was true only of the earlier rows."""
    if not whole:
        return schema
    fresh = [column.replace(anchor=None) if isinstance(column, Number) else column for column in schema.features]
    return schema.replace(features=tuple(fresh), totals=())


def _corrected(planner: Planner, schema: Schema, counts: RowCounts, partial: bool, attempt: int) -> Schema:
    schema = planner.revised(schema, counts.profiles, partial).replace(totals=schema.totals + tuple(counts.totals))
    if counts.used and attempt < _PASSES_THAT_SET_KINDS:
        return planner.with_kinds(schema, counts.sample, counts.profiles)
    return schema

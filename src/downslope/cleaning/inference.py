"""The sample proposes a schema, and the scan confirms or corrects it. A wrong guess costs a pass, not the answer."""

import itertools
from dataclasses import dataclass, replace

from downslope.arrays import sorted_distinct
from downslope.cleaning.batches import Cleaning, cleaned_batches
from downslope.cleaning.columns import Values
from downslope.cleaning.counts import FILE, RowCounts
from downslope.cleaning.hashes import row_hashes
from downslope.cleaning.learning import context_of, learned
from downslope.cleaning.proposal import carried_over, propose, reconsidered
from downslope.cleaning.reading import read_columns
from downslope.cleaning.refusals import check_usable
from downslope.cleaning.roles import find_roles
from downslope.cleaning.schema import Schema
from downslope.config.settings import Settings
from downslope.sources.source import Source

MOST_PASSES = 8
_PASSES_THAT_SET_KINDS = 2  # a column on the edge between two kinds must not swing for ever
_MOST_COPIES = 3  # of the average row; with more, a sample that takes all copies of a row is a poor one
_FEWEST_TWINS = 10


@dataclass(frozen=True)
class SchemaProposal:
    """A schema that holds on the source's sample, and what was counted there.

    The counts' digest is provisional, and they know of no duplicates; a scan gives the true ones.
    """

    schema: Schema
    counts: RowCounts


def infer_schema(source: Source, settings: Settings, earlier: Schema | None = None) -> SchemaProposal:
    """Learns how to read each column from the sample. What `earlier`, the job's last schema, settled is kept."""
    schema = propose(source, find_roles(source, settings))
    if earlier:
        schema = carried_over(schema, earlier, source.whole)
    for _ in range(MOST_PASSES):
        cleaning = replace(Cleaning.of(source, settings, schema), rate=1.0, finds_repeats=False)
        counts = _count_sample(source, cleaning)
        schema = _learned(source, settings, schema, counts, partial=not source.whole)
        if Cleaning.of(source, settings, schema).key(hashes=False) == cleaning.key(hashes=False):
            break
    if source.whole:
        check_usable(source, settings, schema, counts)
    elif _suggests_repetition(source, schema, counts):
        schema = schema.replace(repetitive=True)
    return SchemaProposal(schema, counts)


def revise_schema(source: Source, settings: Settings, schema: Schema, counts: RowCounts, attempt: int) -> Schema:
    """The schema that a scan's counts call for. `attempt` counts the scans before this one.

    If its `Cleaning` has the key of the one that was scanned, the scan stands.
    """
    revised = _learned(source, settings, schema, counts, partial=False)
    if source.whole or not counts.used:
        return revised
    if not counts.complete and not schema.repetitive and _is_a_poor_sample(counts):
        return revised.replace(repetitive=True)
    if attempt >= _PASSES_THAT_SET_KINDS:
        return revised
    changed = reconsidered(source, find_roles(source, settings), schema, counts)
    return revised.with_columns(changed, [part for part in revised.parts if part.source not in changed])


def sample_values(schema: Schema, counts: RowCounts) -> Values:
    """The cleaned values of the counts' sample, which must hold a row."""
    table = counts.sample
    return read_columns(table, schema.columns, files=table[FILE].to_numpy())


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


def _learned(source: Source, settings: Settings, schema: Schema, counts: RowCounts, partial: bool) -> Schema:
    context = context_of(source, settings, schema, counts.profiles, partial)
    schema = learned(schema, counts.profiles, context, frozenset(source.names))
    return schema.replace(totals=tuple(sorted({*schema.totals, *counts.totals})))


def _suggests_repetition(source: Source, schema: Schema, counts: RowCounts) -> bool:
    """Among n of N rows that each have m copies, about n²(m - 1)/2N repeat an earlier one."""
    if not counts.used:
        return False
    twins = counts.used - len(sorted_distinct(row_hashes(schema, sample_values(schema, counts))))
    expected = counts.used**2 * (_MOST_COPIES - 1) / (2 * max(source.rows, counts.used))
    return twins >= max(_FEWEST_TWINS, min(expected, counts.used / 2))


def _is_a_poor_sample(counts: RowCounts) -> bool:
    too_small = sum(map(len, counts.drawn)) <= counts.rate * counts.used / 2
    return too_small or counts.twins() > counts.used * (1 - 1 / _MOST_COPIES)

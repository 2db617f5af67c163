"""What the scan stage gives: moments under a schema that holds, or the proof that it does not."""

from dataclasses import dataclass

from downslope.cleaning.counts import RowCounts
from downslope.cleaning.log import CleaningLog
from downslope.cleaning.schema import Schema
from downslope.effects.spec import ModelSpec
from downslope.evaluation.findings.finding import Finding
from downslope.scanning.folds import Split
from downslope.scanning.moments import Moments
from downslope.scanning.sample import Sample


@dataclass(frozen=True)
class Effort:
    """The reading that a run has done so far."""

    passes: int = 0
    files: int = 0
    cached_files: int = 0  # in the last pass
    unsplit: bool = False  # whether quoted line breaks made it read each file from its start


@dataclass(frozen=True)
class Scanned:
    """The moments of each fold. The schema and the spec have the whole source's counts and means filled in."""

    schema: Schema
    spec: ModelSpec
    folds: list[Moments]
    splits: list[Split]
    counts: RowCounts
    sample: Sample
    log: CleaningLog
    findings: list[Finding]  # about the reading
    effort: Effort


@dataclass(frozen=True)
class Disproof:
    """The source proved unlike its sample. This is the schema that the scan's counts call for."""

    schema: Schema
    counts: RowCounts
    effort: Effort
    misread: bool = False  # whether cells were misread, so that the columns' ranges and means are not to be trusted

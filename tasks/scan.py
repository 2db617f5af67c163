"""The scan task: reads every row into moments."""

from prefect import get_run_logger

from downslope import stages
from downslope.cleaning.inference import SchemaProposal
from downslope.job import Job
from downslope.scanning.outcome import Disproof, Scanned
from downslope.selection.choice import Choice
from downslope.sources.source import Source
from downslope.tasks.stage import perform, stage
from downslope.wording import count


@stage()
def scan(
    job: Job, source: Source, proposal: SchemaProposal, choice: Choice | None, disproof: Disproof | None
) -> Scanned | Disproof:
    """Reads every row into moments, or finds that the source is unlike its sample."""
    outcome = perform(stages.scan, job, source, proposal, choice, disproof)
    if isinstance(outcome, Disproof):
        get_run_logger().info("The source is unlike its sample, so the run goes back to clean")
    else:
        counts, cached = outcome.counts, count(outcome.effort.cached_files, "file")
        get_run_logger().info(
            "%s used and %d dropped; %s from the cache", count(counts.used, "row"), counts.unused, cached
        )
    return outcome

"""The clean task: proposes how each column is read."""

from prefect import get_run_logger

from downslope import stages
from downslope.cleaning.inference import SchemaProposal
from downslope.job import Job
from downslope.scanning.outcome import Disproof
from downslope.sources.source import Source
from downslope.tasks.stage import perform, stage
from downslope.wording import count


@stage()
def clean(job: Job, source: Source, disproof: Disproof | None) -> SchemaProposal:
    """Proposes how each column is read: from the sample, or from what a scan found instead."""
    proposal = perform(stages.clean, job, source, disproof)
    schema = proposal.schema
    get_run_logger().info("Reads %s, and leaves out %d", count(len(schema.informative), "feature"), len(schema.ignored))
    return proposal

"""The select task: chooses the model's effects."""

from prefect import get_run_logger

from downslope import stages
from downslope.cleaning.inference import SchemaProposal
from downslope.job import Job
from downslope.scanning.outcome import Disproof
from downslope.selection.choice import Choice
from downslope.sources.source import Source
from downslope.tasks.stage import perform, stage
from downslope.wording import count


@stage()
def select(job: Job, source: Source, proposal: SchemaProposal, disproof: Disproof | None) -> Choice | None:
    """Chooses the model's effects, their penalties and the target's scale."""
    choice = perform(stages.select, job, source, proposal, disproof)
    if choice is None:
        get_run_logger().info("The sample cannot settle the model, so the choice waits for the scan")
    else:
        kind = "A sum of effects" if choice.spec.is_additive else "The plain model"
        scale = "the target's logarithm" if choice.spec.log_target else "the target"
        get_run_logger().info("%s for %s, with up to %s", kind, scale, count(choice.spec.size, "term"))
    return choice

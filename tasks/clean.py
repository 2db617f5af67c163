"""The clean task."""

from prefect import get_run_logger

from downslope import stages
from downslope.scanning.planning import Draft
from downslope.sources.source import Source
from downslope.tasks.stage import perform, stage


@stage()
def clean(job: stages.Job, source: Source) -> Draft:
    """Proposes how each column is read, and the form of the model."""
    draft = perform(stages.clean, job, source)
    get_run_logger().info("%d feature column(s); %d left out", len(draft.plan.features), len(draft.plan.ignored))
    return draft

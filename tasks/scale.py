"""The scale task."""

from prefect import get_run_logger

from downslope import stages
from downslope.scanning.planning import Draft, Scanned
from downslope.tasks.stage import perform, stage


@stage()
def scale(job: stages.Job, draft: Draft) -> Scanned:
    """Scans every row for the moments, from which the scaling follows."""
    scanned = perform(stages.scale, job, draft)
    get_run_logger().info(
        "%d rows used and %d dropped, in %d pass(es)", scanned.tally.used, scanned.tally.unused, scanned.passes
    )
    return scanned

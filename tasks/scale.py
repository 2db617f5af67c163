"""The scale task."""

from prefect import get_run_logger

from downslope import stages
from downslope.scanning.planning import Draft, Scanned
from downslope.tasks.stage import Opaque, stage


@stage()
def scale(job: Opaque[stages.Job], draft: Opaque[Draft]) -> Opaque[Scanned]:
    """Scans every row for the moments, from which the scaling follows."""
    scanned = stages.scale(job.content, draft.content)
    get_run_logger().info(
        "%d rows used and %d dropped, in %d pass(es)", scanned.tally.used, scanned.tally.unused, scanned.passes
    )
    return Opaque(scanned)

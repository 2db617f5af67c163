"""The load task."""

from prefect import get_run_logger

from downslope import stages
from downslope.sources.source import Source
from downslope.tasks.stage import perform, stage


@stage(retries=1)
def load(job: stages.Job) -> Source:
    """Finds the source's files, their layout and a sample."""
    source = perform(stages.load, job)
    get_run_logger().info(
        "%s: %d file(s), %d columns, about %d rows", source.label, len(source.files), len(source.names), source.rows
    )
    return source

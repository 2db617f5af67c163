"""The report task."""

import re

import httpx
from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact

from downslope import stages
from downslope.reporting.page import with_pictures_inline
from downslope.runs.folder import Record
from downslope.runs.review import Review
from downslope.tasks.stage import Opaque, RunContext, stage, watcher


@stage()
def report(job: Opaque[stages.Job], review: Opaque[Review], pictures: Opaque[dict[str, bytes]]) -> Opaque[Record]:
    """Publishes the run's folder, and attaches the report to the run."""
    published = stages.report(job.content, review.content, pictures.content)
    watcher.get(RunContext()).results.append(published.result)
    get_run_logger().info("Wrote %s", published.result["report"])
    key = "-".join(["report", *re.findall("[a-z0-9]+", review.content.name.lower())])
    try:
        # Image artifacts take only URLs, so the pictures travel inside the Markdown.
        create_markdown_artifact(with_pictures_inline(published.markdown, pictures.content), key)
    except httpx.HTTPError as error:
        get_run_logger().warning("The report is on disk, but could not be attached (%s)", type(error).__name__)
    return Opaque(published.result)

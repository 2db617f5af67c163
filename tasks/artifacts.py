"""The copy of a run's report that Prefect's UI shows, which lasts as long as the run's folder."""

import re
from pathlib import Path

from prefect import get_client
from prefect.artifacts import create_markdown_artifact
from prefect.client.schemas.filters import ArtifactFilter, ArtifactFilterKey
from prefect.client.schemas.sorting import ArtifactSort

_PAGE = 20  # artifacts come with their content, of about 400 KB each


def attach_report(markdown: str, run_folder: Path) -> None:
    """Attaches a report to the task run in hand. Its description is the folder that it is a copy of."""
    create_markdown_artifact(markdown, _key(run_folder.parent), description=str(run_folder.resolve()))


def prune_reports(job_folder: Path, keep: int) -> None:
    """Deletes the job's artifacts, beyond the latest `keep`, whose folders are gone."""
    of_this_job = ArtifactFilter(key=ArtifactFilterKey(any_=[_key(job_folder)]))
    offset = keep
    with get_client(sync_client=True) as client:
        while page := client.read_artifacts(
            artifact_filter=of_this_job, sort=ArtifactSort.CREATED_DESC, offset=offset, limit=_PAGE
        ):
            for artifact in page:
                folder = Path(artifact.description or "")
                # Another project's job may have the same name, and so the same key.
                if folder.parent == job_folder.resolve() and not folder.exists():
                    client.delete_artifact(artifact.id)
                else:
                    offset += 1


def _key(job_folder: Path) -> str:
    return "-".join(["report", *re.findall("[a-z0-9]+", job_folder.name.lower())])

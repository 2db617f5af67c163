"""Jobs as Prefect deployments."""

import hashlib
import time
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import cast
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectNotFound
from prefect.types.entrypoint import EntrypointType

from downslope.config.settings import Settings
from downslope.flows.pipeline import regression
from downslope.flows.scheduling.timetable import schedules_of
from downslope.flows.server.parameters import stored_settings
from downslope.runs.identity import job_name

_SHOWN_TIMES = 3


@dataclass(frozen=True)
class Deployment:
    """A job as the server knows it."""

    id: UUID
    name: str
    job: Settings


def deploy(client: SyncPrefectClient, job: Settings) -> Deployment:
    """Creates or updates the deployment of `job`, whose paths must be absolute."""
    name = _deployment_name(client, job)
    deployment = RunnerDeployment.from_flow(
        regression,
        name,
        schedules=list(schedules_of(job)),
        parameters={"settings": stored_settings(job)},
        entrypoint_type=EntrypointType.MODULE_PATH,
        paused=False,
    )
    return Deployment(cast(UUID, deployment.apply()), name, job)


def _deployment_name(client: SyncPrefectClient, job: Settings) -> str:
    """The job's name, with a suffix if another project's job has a deployment of that name."""
    name = job_name(job)
    try:
        existing = client.read_deployment_by_name(f"{regression.name}/{name}")
    except ObjectNotFound:
        return name
    theirs = (existing.parameters or {}).get("settings", {})
    if theirs.get("reports") == job.reports and (job.name or theirs.get("source") == job.source):
        return name
    suffix = hashlib.sha256(f"{job.reports} {job.name or job.source}".encode()).hexdigest()[:6]
    return f"{name}-{suffix}"


def next_times(client: SyncPrefectClient, deployment: Deployment, deadline: float) -> list[datetime]:
    """The next runs as the server has planned them, which takes it a few seconds. Empty if `deadline` comes first."""
    while True:
        now = datetime.now().astimezone()
        runs = client.get_scheduled_flow_runs_for_deployments([deployment.id], now + timedelta(days=400))
        planned = sorted(run.expected_start_time.astimezone() for run in runs if run.expected_start_time)
        times: list[datetime] = [moment for moment in planned if moment > now]
        if times or time.monotonic() > deadline:
            return times[:_SHOWN_TIMES]
        time.sleep(0.3)

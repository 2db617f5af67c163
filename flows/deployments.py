"""Jobs as Prefect deployments."""

import hashlib
import time
from datetime import datetime, timedelta
from uuid import UUID
from zoneinfo import ZoneInfo

from prefect.client.orchestration import SyncPrefectClient
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectNotFound
from prefect.schedules import Cron, Interval, Schedule
from prefect.types.entrypoint import EntrypointType
from tzlocal import get_localzone_name

from downslope.config.settings import Settings
from downslope.errors import InputError
from downslope.flows.pipeline import regression
from downslope.runs.identity import default_name


def schedule_of(job: Settings) -> Schedule | None:
    """Prefect would take a cron line as UTC, whatever the machine's zone."""
    try:
        zone = ZoneInfo(job.timezone or get_localzone_name() or "UTC")
    except (LookupError, ValueError, OSError):
        raise InputError(
            f'"{job.timezone or "The local zone"}" is not a time zone. Give --timezone a name such as Europe/Paris.'
        ) from None
    if job.interval_seconds:  # counted from a fixed midnight, so that a restart does not put the next run off
        return Interval(
            timedelta(seconds=job.interval_seconds), anchor_date=datetime(2024, 1, 1, tzinfo=zone), timezone=zone.key
        )
    try:
        return Cron(job.cron, timezone=zone.key) if job.cron else None
    except ValueError:
        raise InputError(
            f'"{job.cron}" is not a cron line. It has five fields: minute, hour, day, month and weekday, '
            'as in "0 6 * * *".'
        ) from None


def deploy(client: SyncPrefectClient, job: Settings) -> tuple[UUID, str]:
    """`job` has absolute paths. Another project's job of the same name keeps its deployment."""
    name = job.name or default_name(job.source)
    try:
        theirs = (client.read_deployment_by_name(f"{regression.name}/{name}").parameters or {}).get("settings", {})
        if theirs.get("reports") != job.reports or (not job.name and theirs.get("source") != job.source):
            name += "-" + hashlib.sha256(f"{job.reports} {job.name or job.source}".encode()).hexdigest()[:6]
    except ObjectNotFound:
        pass
    schedule = schedule_of(job)
    deployment = RunnerDeployment.from_flow(
        regression,
        name,
        schedules=[schedule] if schedule else [],
        parameters={"settings": job.model_dump(mode="json", exclude={"cron", "every", "timezone"})},
        entrypoint_type=EntrypointType.MODULE_PATH,
        paused=False,
    )
    return deployment.apply(), name  # type: ignore[return-value]


def next_times(client: SyncPrefectClient, deployment: UUID, deadline: float) -> list[datetime]:
    """As the server has planned them, which takes it a few seconds."""
    while True:
        now = datetime.now().astimezone()
        runs = client.get_scheduled_flow_runs_for_deployments([deployment], now + timedelta(days=400))
        times: list[datetime] = sorted(
            run.expected_start_time.astimezone()
            for run in runs
            if run.expected_start_time and run.expected_start_time > now
        )
        if times or time.monotonic() > deadline:
            return times[:3]
        time.sleep(0.3)

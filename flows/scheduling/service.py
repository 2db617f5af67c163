"""Serves jobs until it is stopped."""

import contextlib
import sys
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import NoReturn

import httpx
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.exceptions import ObjectNotFound, PrefectException
from prefect.settings import get_current_settings

from downslope.config.settings import Settings
from downslope.errors import InputError
from downslope.flows.scheduling.deployments import Deployment, deploy, next_times
from downslope.flows.scheduling.dispatch import Dispatcher
from downslope.flows.server.connection import connected
from downslope.flows.server.embedded import EmbeddedServer
from downslope.flows.server.home import secret_file

Say = Callable[[str], None]

_SERVER_FAULTS = (httpx.HTTPError, PrefectException)
_OWN_POLL_SECONDS = 0.5
_SHARED_POLL_SECONDS = 3  # gentler on a server that others use
_PLANNING_SECONDS = 15  # how long the server may take to plan the first runs


def serve(jobs: list[Settings], server: EmbeddedServer | None, say: Say) -> NoReturn:
    """Deploys `jobs` on `server`, or with none on the user's, and starts their runs as they fall due."""

    def log(message: str) -> None:
        say(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {message}")

    dispatchers: list[Dispatcher] = []
    server_settings = server.client_settings if server else {}
    with connected(server), get_client(sync_client=True) as client, contextlib.ExitStack() as stack:
        if server:
            stack.enter_context(server.advertised())
        stack.callback(_stop, dispatchers)
        try:
            for job in jobs:
                dispatchers.append(Dispatcher(client, deploy(client, job), server_settings, log))
                dispatchers[-1].recover()
            _announce(client, [dispatcher.deployment for dispatcher in dispatchers], server, say)
        except _SERVER_FAULTS as error:
            raise InputError(
                f"The Prefect server refused the deployments ({type(error).__name__}). Check it and its credentials."
            ) from None
        _poll(client, dispatchers, _OWN_POLL_SECONDS if server else _SHARED_POLL_SECONDS, log)


def _poll(client: SyncPrefectClient, dispatchers: list[Dispatcher], seconds: float, log: Say) -> NoReturn:
    """An outage of the server is logged once, and the schedule carries on."""
    in_outage = False
    while True:
        try:
            _step(client, dispatchers)
            in_outage = False
        except _SERVER_FAULTS as error:
            if not in_outage:
                log(f"The Prefect server is not answering ({type(error).__name__}); trying again.")
            in_outage = True
        time.sleep(seconds)


def _step(client: SyncPrefectClient, dispatchers: list[Dispatcher]) -> None:
    now = datetime.now(UTC)
    due = client.get_scheduled_flow_runs_for_deployments([each.deployment.id for each in dispatchers], now)
    due.sort(key=lambda run: run.expected_start_time or now)
    for dispatcher in dispatchers:
        with contextlib.suppress(ObjectNotFound):  # a due run was deleted in the UI just now
            dispatcher.step([run for run in due if run.deployment_id == dispatcher.deployment.id])


def _announce(
    client: SyncPrefectClient, deployments: list[Deployment], server: EmbeddedServer | None, say: Say
) -> None:
    if server is None:
        say(f"The UI is at {get_current_settings().ui_url}")
    elif sys.stdout.isatty():
        say(f"The UI is at {server.origin}. Sign in with the password {server.secret}, kept in {secret_file()}")
    else:  # a log file is no place for the password
        say(f"The UI is at {server.origin}. Sign in with the password in {secret_file()}")
    deadline = time.monotonic() + _PLANNING_SECONDS
    for deployment in deployments:
        say(f"{deployment.name}: {_outlook(client, deployment, deadline)}")
    say(f"Reports go to {deployments[0].job.reports}. Press Ctrl-C to stop.")


def _outlook(client: SyncPrefectClient, deployment: Deployment, deadline: float) -> str:
    if not (deployment.job.cron or deployment.job.every):
        return "no schedule (give --cron or --every), so it runs only when started from the UI"
    times = next_times(client, deployment, deadline)
    if not times:
        return "no run is planned in the next 100 days; check its schedule"
    return "next runs " + ", ".join(f"{moment:%a %Y-%m-%d %H:%M:%S %Z}" for moment in times)


def _stop(dispatchers: list[Dispatcher]) -> None:
    for dispatcher in dispatchers:
        dispatcher.halt()
    with contextlib.suppress(*_SERVER_FAULTS):
        for dispatcher in dispatchers:
            dispatcher.pause()

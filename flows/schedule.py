"""Serves jobs until it is stopped."""

import contextlib
import sys
import time
from collections.abc import Callable
from typing import NoReturn

import httpx
from prefect import get_client
from prefect.exceptions import ObjectNotFound, PrefectException
from prefect.settings import get_current_settings

from downslope.config.settings import Settings
from downslope.errors import InputError
from downslope.flows.deployments import deploy, next_times
from downslope.flows.dispatch import Dispatcher
from downslope.flows.server import Server, connected, secret_file

Say = Callable[[str], None]
_FAULTS = (httpx.HTTPError, PrefectException)


def serve(jobs: list[Settings], server: Server | None, say: Say) -> NoReturn:
    """With no `server` of ours, the user's is used."""

    def log(message: str) -> None:
        say(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {message}")

    with connected(server), get_client(sync_client=True) as client, contextlib.ExitStack() as stack:
        if server:
            stack.enter_context(server.advertised())
        dispatchers: list[Dispatcher] = []
        stack.callback(_stop, dispatchers)
        try:
            for job in jobs:
                dispatchers.append(
                    Dispatcher(client, job, *deploy(client, job), server.client_settings if server else {}, log)
                )
                dispatchers[-1].clear_stale()
            _announce(dispatchers, server, say)
        except _FAULTS as error:
            raise InputError(
                f"The Prefect server refused the deployments ({type(error).__name__}). Check it and its credentials."
            ) from None
        troubled = False
        while True:
            troubled = _step(dispatchers, troubled, log)
            time.sleep(0.5 if server else 3)


def _step(dispatchers: list[Dispatcher], troubled: bool, log: Say) -> bool:
    """Whether the server failed to answer. That is said once, and the schedule carries on."""
    failed = False
    for dispatcher in dispatchers:
        try:
            dispatcher.step()
        except ObjectNotFound:  # the run was deleted in the UI
            dispatcher.halt()
            dispatcher.running = None
        except _FAULTS as error:
            if not (troubled or failed):
                log(f"The Prefect server is not answering ({type(error).__name__}); trying again.")
            failed = True
    return failed


def _announce(dispatchers: list[Dispatcher], server: Server | None, say: Say) -> None:
    if server:
        # A log file is no place for the secret.
        password = f"the password {server.secret}, which is kept in" if sys.stdout.isatty() else "the password in"
        say(f"The UI is at {server.origin}. Sign in with {password} {secret_file()}")
    else:
        say(f"The UI is at {get_current_settings().ui_url}")
    deadline = time.monotonic() + 12
    for each in dispatchers:
        if each.job.cron or each.job.every:
            times = [
                f"{moment:%a %Y-%m-%d %H:%M:%S %Z}" for moment in next_times(each.client, each.deployment, deadline)
            ]
            say(
                f"{each.name}: next runs {', '.join(times)}"
                if times
                else f"{each.name}: no run falls in the next 100 days; check its schedule"
            )
        else:
            say(f"{each.name}: no schedule (give --cron or --every), so it runs only when started from the UI")
    say(f"Reports go to {dispatchers[0].job.reports}. Press Ctrl-C to stop.")


def _stop(dispatchers: list[Dispatcher]) -> None:
    for dispatcher in dispatchers:
        dispatcher.halt()
    with contextlib.suppress(*_FAULTS):
        for dispatcher in dispatchers:
            dispatcher.pause()

"""Runs jobs for the command line as tracked flow runs."""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator

from downslope.config.settings import Settings
from downslope.errors import DownslopeError, InputError, ServerError
from downslope.flows.server.connection import quieten_prefect, users_server
from downslope.flows.server.embedded import EmbeddedServer, Server, own_server
from downslope.progress import Progress
from downslope.runs.result import RunResult


@contextlib.contextmanager
def tracking() -> Iterator[Callable[..., RunResult]]:
    """Launches a server if one is needed, and gives the function that runs a job."""
    quieten_prefect()
    yield functools.partial(_run, None if users_server() else own_server())


def _run(server: Server | None, settings: Settings, progress: Progress) -> RunResult:
    # Imported only now that the server is launched.
    from downslope.tasks.context import RunContext, run_context

    with run_context(RunContext(progress)) as context, context.head_start:
        if isinstance(server, EmbeddedServer):
            context.head_start.run(settings, progress, server.is_starting)
        progress("Starting Prefect", None)
        error = _call_flow(settings)
    server_fault = _server_fault(error)
    if context.result and server_fault:
        warning = f"the report is written, but the Prefect server {server_fault}, so its history is incomplete."
        print(f"Warning: {warning}", file=sys.stderr)
        return context.result
    if context.result and (error is None or isinstance(error, DownslopeError)):  # the result tells of a failure too
        return context.result
    if server_fault:
        error = ServerError(f"The Prefect server {server_fault}. Check it and its credentials.")
    if isinstance(error, ServerError):
        raise ServerError(f"{error} To run without Prefect, give --no-track.")
    raise error or InputError("Prefect cancelled the run.")


def _call_flow(settings: Settings) -> BaseException | None:
    """What the flow failed with, if anything."""
    import prefect.flow_engine
    import prefect.task_engine  # noqa: F401 - Prefect would load these only after the wait for the server

    from downslope.flows.pipeline import regression

    try:
        outcome = regression(settings, return_state=True).result(raise_on_failure=False)
    except Exception as error:
        return error
    return outcome if isinstance(outcome, BaseException) else None


def _server_fault(error: BaseException | None) -> str | None:
    """What the server did, if it is the cause of `error`. A failed download is an InputError, and not its doing."""
    import httpx

    if error is None or isinstance(error, DownslopeError):
        return None
    for cause in (error, error.__cause__):
        if isinstance(cause, httpx.HTTPStatusError):
            return f"answered {cause.response.status_code}"
        if isinstance(cause, httpx.HTTPError):
            return "stopped answering"
    return None

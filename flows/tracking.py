"""Runs jobs for the command line as tracked flow runs."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

from downslope.config.settings import Settings
from downslope.errors import InputError
from downslope.flows.server import own_server, users_server

_NEEDED_LATER = (
    "downslope.reporting.pictures",
    "downslope.reporting.publishing",
    "downslope.sources.parquet",
    "pandas",
    "prefect.flow_engine",
    "prefect.task_engine",
    "scipy.linalg",
    "scipy.sparse",
    "scipy.special",
)


def quieten_prefect() -> None:
    """A failure gets one line of ours. Its full log is still stored with the run."""
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    os.environ.setdefault("PREFECT_LOGGING_INTERNAL_LEVEL", "CRITICAL")


@contextlib.contextmanager
def tracking() -> Iterator[Callable[..., dict[str, Any]]]:
    quieten_prefect()
    if not users_server():
        own_server()
        for module in _NEEDED_LATER:  # there is nothing else to do while the server boots
            import_module(module)
    yield _run


def _run(settings: Settings, progress: Callable[[str, float | None], None]) -> dict[str, Any]:
    import httpx

    from downslope.flows.pipeline import regression
    from downslope.tasks.stage import RunContext, watcher

    progress("Starting Prefect", None)
    watcher.set(watching := RunContext(progress))
    try:
        outcome = regression(settings, return_state=True).result(raise_on_failure=False)
    except Exception as error:
        outcome = error
    lost = next(
        (error for error in (outcome, getattr(outcome, "__cause__", None)) if isinstance(error, httpx.HTTPError)), None
    )
    if watching.results:
        if lost:
            print(
                "Warning: the report is written, but the Prefect server stopped answering, "
                "so its history is incomplete.",
                file=sys.stderr,
            )
        return watching.results[0]
    if lost:
        status = (
            f"answered {lost.response.status_code}" if isinstance(lost, httpx.HTTPStatusError) else "stopped answering"
        )
        raise InputError(f"The Prefect server {status}. Check it and its credentials, or give --no-track.")
    raise outcome if isinstance(outcome, BaseException) else InputError("Prefect cancelled the run.")

"""A flow that, called with no server configured, uses our embedded one and not Prefect's open temporary one."""

import contextlib
import time
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar
from uuid import UUID

import httpx
from prefect import Flow, get_client
from prefect.client.schemas.filters import FlowRunFilter, FlowRunFilterId
from prefect.logging.handlers import APILogHandler
from prefect.runtime import flow_run

from downslope.flows.server import connected
from downslope.runs.identity import default_name
from downslope.tasks.stage import RunContext, watcher

P = ParamSpec("P")
T = TypeVar("T")
_PATIENCE = 15  # seconds


class _ServedFlow(Flow[P, T]):
    def __call__(self, *args: Any, return_state: bool = False, **kwargs: Any) -> Any:  # type: ignore[override]
        watching = watcher.get(RunContext())
        token = watcher.set(watching)
        try:
            with connected() as server:
                state = super().__call__(*args, return_state=True, **kwargs)
                if server and state.state_details.flow_run_id:
                    _await_records(state.state_details.flow_run_id, len(watching.tasks))
        finally:
            watcher.reset(token)
        return state if return_state else state.result()


def served_flow(function: Callable[P, T]) -> Flow[P, T]:
    return _ServedFlow(function, name="downslope", flow_run_name=_run_name, persist_result=False)


def _run_name() -> str:
    settings = dict(flow_run.parameters["settings"])
    return (
        f"{settings.get('name') or default_name(settings.get('source') or 'job')} {time.strftime('%Y-%m-%d %H.%M.%S')}"
    )


def _await_records(run: UUID, tasks: int) -> None:
    """Task states reach the database a moment after the run ends, and the server is about to be stopped."""
    APILogHandler().flush()
    deadline = time.monotonic() + _PATIENCE
    with contextlib.suppress(httpx.HTTPError), get_client(sync_client=True) as client:
        while time.monotonic() < deadline:
            stored = client.read_task_runs(flow_run_filter=FlowRunFilter(id=FlowRunFilterId(any_=[run])))
            if sum(bool(task.state and task.state.is_final()) for task in stored) >= tasks:
                return
            time.sleep(0.03)

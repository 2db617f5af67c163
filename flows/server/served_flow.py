"""How our flows are declared: each takes a job's settings, and never starts Prefect's open temporary server."""

import contextlib
import time
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar
from uuid import UUID

import httpx
from prefect import Flow, get_client
from prefect.client.schemas.filters import FlowRunFilter, FlowRunFilterId
from prefect.context import FlowRunContext, TaskRunContext
from prefect.logging.handlers import APILogHandler

from downslope.config.settings import Settings, make_settings
from downslope.flows.server.connection import connected
from downslope.flows.server.embedded import EmbeddedServer
from downslope.flows.server.parameters import stored_settings
from downslope.keywords import worded_for_python
from downslope.runs.identity import job_name
from downslope.tasks.context import run_context

P = ParamSpec("P")
T = TypeVar("T")

_RECORDING_SECONDS = 60  # the longest wait for the server to store a run's tasks


class ServedFlow(Flow[P, T]):
    """A flow that, with no server configured, runs on ours. It stores no secret among its parameters."""

    def __call__(self, *arguments: Any, return_state: bool = False, **keywords: Any) -> Any:  # type: ignore[override]
        """Runs the flow. An error that is raised to the caller names keywords, and no options."""
        if return_state:
            return self._run(*arguments, **keywords)
        with worded_for_python():
            return self._run(*arguments, **keywords).result()

    def _run(self, *arguments: Any, **keywords: Any) -> Any:
        """The run's final state."""
        is_subflow = FlowRunContext.get() or TaskRunContext.get()
        with run_context() as context, contextlib.nullcontext() if is_subflow else connected() as server:
            state = super().__call__(*arguments, return_state=True, **keywords)
            if isinstance(server, EmbeddedServer) and state.state_details.flow_run_id:
                _await_records(state.state_details.flow_run_id, len(context.task_runs))
        return state

    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """What the server stores. The run itself is handed the parameters as they were given."""
        if "settings" not in parameters:
            return super().serialize_parameters(parameters)
        given = parameters["settings"]
        return {"settings": stored_settings(given if isinstance(given, Settings) else make_settings(given))}

    def with_options(self, **options: Any) -> "ServedFlow[P, T]":
        """Prefect's own method gives a plain Flow, which would lose the safeguards above."""
        changed: Any = super().with_options(**options)
        changed.__class__ = ServedFlow
        return changed  # type: ignore[no-any-return]


def served_flow(name: str) -> Callable[[Callable[P, T]], Flow[P, T]]:
    """Declares a flow whose one parameter is `settings`."""

    def declare(function: Callable[P, T]) -> Flow[P, T]:
        return ServedFlow(function, name=name, flow_run_name=_run_name, persist_result=False)

    return declare


def _run_name() -> str:
    """The job and the time; but a run that someone started from a deployment keeps the name it was given."""
    context = FlowRunContext.get()
    assert context and context.flow_run and context.parameters
    if context.flow_run.deployment_id and not context.flow_run.auto_scheduled:
        return context.flow_run.name
    settings: Settings = context.parameters["settings"]
    return f"{job_name(settings)} {time.strftime('%Y-%m-%d %H.%M.%S')}"


def _await_records(run: UUID, task_count: int) -> None:
    """Task states reach the database a moment after the run ends, and the server may be stopped next."""
    APILogHandler().flush()
    deadline = time.monotonic() + _RECORDING_SECONDS
    of_this_run = FlowRunFilter(id=FlowRunFilterId(any_=[run]))
    with contextlib.suppress(httpx.HTTPError), get_client(sync_client=True) as client:
        while time.monotonic() < deadline:
            stored = client.read_task_runs(flow_run_filter=of_this_run)
            if len([task for task in stored if task.state and task.state.is_final()]) >= task_count:
                return
            time.sleep(0.03)

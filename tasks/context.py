"""What a flow run shares with its caller and its tasks, without adding to the parameters that Prefect stores."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from uuid import UUID

from downslope.progress import Progress, silent
from downslope.runs.result import RunResult
from downslope.tasks.head_start import HeadStart


@dataclass
class RunContext:
    """Lets the caller of a flow follow it."""

    progress: Progress = silent
    head_start: HeadStart = field(default_factory=HeadStart)
    task_runs: set[UUID] = field(default_factory=set)  # those that have started
    result: RunResult | None = None  # result.json, once the report is written


_current: ContextVar[RunContext] = ContextVar("run_context")


def current_context() -> RunContext:
    """The context in force, or a blank one for a run that a worker started."""
    return _current.get(RunContext())


@contextlib.contextmanager
def run_context(context: RunContext | None = None) -> Iterator[RunContext]:
    """Puts `context` in force; by default the caller's, or a blank one."""
    token = _current.set(context or current_context())
    try:
        yield _current.get()
    finally:
        _current.reset(token)

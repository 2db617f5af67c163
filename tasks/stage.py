"""What every task shares: how it is declared, and how its result travels."""

import functools
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Generic, ParamSpec, TypeVar

from prefect import Task
from prefect.cache_policies import NO_CACHE

from downslope.errors import TransientError
from downslope.stages import Progress, silent

P = ParamSpec("P")
T = TypeVar("T")


class Opaque(Generic[T]):
    """Prefect walks through dataclasses and lists in a task's arguments. It cannot see into a parcel, and unlike
    `quote` a parcel still draws the edge in the task graph."""

    def __init__(self, content: T) -> None:
        self.content = content


@dataclass
class RunContext:
    """Lets the caller of the flow follow it, without adding to its parameters."""

    progress: Progress = silent
    tasks: set[str] = field(default_factory=set)  # those that have started
    results: list[dict[str, Any]] = field(default_factory=list)


watcher: ContextVar[RunContext] = ContextVar("watcher")


def _may_pass(task: Any, task_run: Any, state: Any) -> bool:
    return isinstance(state.data, TransientError)


def stage(retries: int = 0) -> Callable[[Callable[P, T]], Task[P, T]]:
    """Prefect's cache would hash every input and store pickles, so it is off. Only a passing fault is retried."""

    def declare(function: Callable[P, T]) -> Task[P, T]:
        @functools.wraps(function)
        def noted(*arguments: P.args, **keywords: P.kwargs) -> T:
            watcher.get(RunContext()).tasks.add(function.__name__)
            return function(*arguments, **keywords)

        return Task(
            noted,
            cache_policy=NO_CACHE,
            persist_result=False,
            retries=retries,
            retry_delay_seconds=2,
            retry_condition_fn=_may_pass,
        )

    return declare

"""What every task shares: how it is declared, and how its failure is logged."""

import functools
import logging
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.runtime import task_run

from downslope.errors import DownslopeError, TransientError
from downslope.tasks.context import current_context

P = ParamSpec("P")
T = TypeVar("T")


class Opaque(Generic[T]):
    """Prefect walks through dataclasses and lists in a task's arguments. It cannot see into this."""

    def __init__(self, content: T) -> None:
        self.content = content


def stage(retries: int = 0) -> Callable[[Callable[P, T]], Task[P, T]]:
    """Declares a task. Prefect's cache would hash every input and store pickles, so it is off."""

    def declare(function: Callable[P, T]) -> Task[P, T]:
        @functools.wraps(function)
        def counted(*arguments: P.args, **keywords: P.kwargs) -> T:
            current_context().task_runs.add(task_run.id)
            return function(*arguments, **keywords)

        return Task(
            counted,
            cache_policy=NO_CACHE,
            persist_result=False,
            retries=retries,
            retry_delay_seconds=2,
            retry_condition_fn=_is_transient,
        )

    return declare


def _is_transient(task: Any, task_run: Any, state: Any) -> bool:
    return isinstance(state.data, TransientError)


def _without_traceback(record: logging.LogRecord) -> bool:
    """Cuts the log of an explained failure down to its message. A fault in Downslope keeps its traceback."""
    error = record.exc_info[1] if record.exc_info else None
    if isinstance(error, DownslopeError):
        record.msg, record.args, record.exc_info = str(error), None, None
    return True


for _logger in ("prefect.flow_runs", "prefect.task_runs"):
    logging.getLogger(_logger).addFilter(_without_traceback)

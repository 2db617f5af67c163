"""The Prefect flows: `regression` in pipeline.py, and `score_rows` in scoring.py.

server/ finds or starts the server that records them, and scheduling/ runs them on a timetable.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import downslope.tasks  # noqa: F401 - turns Prefect's usage data off before anything imports it

if TYPE_CHECKING:
    from downslope.flows.pipeline import regression
    from downslope.flows.scoring import score_rows

__all__ = ["regression", "score_rows"]

_HOMES = {"regression": "pipeline", "score_rows": "scoring"}


def __getattr__(name: str) -> Any:
    """Prefect is imported on first use, so that the embedded server can boot meanwhile."""
    if name not in _HOMES:
        raise AttributeError(f"module 'downslope.flows' has no attribute {name!r}")
    return getattr(import_module(f"downslope.flows.{_HOMES[name]}"), name)

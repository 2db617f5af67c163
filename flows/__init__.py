"""The Prefect flow, its embedded server and its schedules."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import downslope.tasks  # noqa: F401 - turns Prefect's usage data off before anything imports it

if TYPE_CHECKING:
    from downslope.flows.pipeline import regression

__all__ = ["regression"]


def __getattr__(name: str) -> Any:
    """Prefect is imported on first use, so that the embedded server can boot meanwhile."""
    if name != "regression":
        raise AttributeError(f"module 'downslope.flows' has no attribute {name!r}")
    return import_module("downslope.flows.pipeline").regression

"""From a raw table to a linear model and a report, by gradient descent."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from downslope.errors import DownslopeError, InputError, TrainingError
from downslope.version import VERSION as __version__

if TYPE_CHECKING:
    from downslope.api import fit, run
    from downslope.config.settings import Settings
    from downslope.model.file import load_model
    from downslope.model.model import Model
    from downslope.regressor import Regressor as Regressor

__all__ = [
    "DownslopeError",
    "InputError",
    "Model",
    "Settings",
    "TrainingError",
    "__version__",
    "fit",
    "load_model",
    "run",
]

# Imported on first use, so that `downslope --help` does not wait for the numerical libraries.
_HOMES = {
    "fit": "api",
    "run": "api",
    "load_model": "model.file",
    "Model": "model.model",
    "Regressor": "regressor",  # not in __all__, as it needs the extra `sklearn`
    "Settings": "config.settings",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'downslope' has no attribute {name!r}")
    return getattr(import_module(f"downslope.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*__all__, *_HOMES})

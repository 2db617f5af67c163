"""Settings as Python's keywords: those that a function would ignore are refused, and messages name no --options."""

import contextlib
import os
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from downslope.config.commands import for_python
from downslope.config.settings import SETTINGS_OF_THE_FIT, ReadingSettings, ScheduleSettings, Settings
from downslope.errors import DownslopeError, InputError

_GATES_WITHOUT_HISTORY = ("min_r2", "max_error", "min_rows")
_ONLY_FOR_FILES = ("query", "sheet", "encoding", "separator", "header_line")

OF_PREDICT = frozenset({"query", *ReadingSettings.model_fields})
OF_FIT = frozenset({*SETTINGS_OF_THE_FIT, *_GATES_WITHOUT_HISTORY, "dask"})
OF_RUN = frozenset(Settings.model_fields.keys() - ScheduleSettings.model_fields.keys() - {"source"})


def is_address(data: Any) -> bool:
    """Whether `data` says where a table is, instead of being one."""
    return isinstance(data, str | os.PathLike)


def refuse_ignored(function: str, data: Any, keywords: Mapping[str, Any], allowed: Collection[str]) -> None:
    """Raises InputError unless `function` would act on each of the keywords, for this `data`."""
    for name, value in keywords.items():
        if name in Settings.model_fields and name not in allowed:
            elsewhere = " It is a setting of downslope.run()." if name in OF_RUN and function == "fit" else ""
            raise InputError(f"{name} has no effect on {function}().{elsewhere}")
        if name in _ONLY_FOR_FILES and value is not None and not is_address(data):
            raise InputError(f"{name} has no effect on a table that is already in memory.")


@contextlib.contextmanager
def worded_for_python() -> Iterator[None]:
    """Rewords the options in an error's message as keywords."""
    try:
        yield
    except DownslopeError as error:
        error.args = (for_python(str(error)),)
        raise

"""Spares a command the import of pandas, which only Python callers need."""

import sys


class _NoPandas:
    """An import hook."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def start_arrow_without_pandas() -> None:
    """Arrow looks for pandas on making its first array, and after that only when it is asked for a frame."""
    import pyarrow as pa

    sys.meta_path.insert(0, hook := _NoPandas())
    try:
        pa.array([])
    finally:
        sys.meta_path.remove(hook)

"""Shows what a long run is doing, on standard error."""

import contextlib
import sys
import time
from collections.abc import Iterator

from downslope.progress import Progress

_QUIET_SECONDS = 15  # between lines in a log


@contextlib.contextmanager
def showing_progress() -> Iterator[Progress]:
    """Gives a function to call with each activity and its share done: a spinner on a terminal, rare lines in a log."""
    if not sys.stderr.isatty():
        last = time.monotonic()

        def log(activity: str, share: float | None) -> None:
            nonlocal last
            if time.monotonic() - last > _QUIET_SECONDS or activity.startswith("Waiting"):
                last = time.monotonic()
                print(activity + ("..." if share is None else f": {share:.0%}"), file=sys.stderr)

        yield log
        return
    from rich.console import Console

    with Console(stderr=True).status("Starting") as status:
        yield lambda activity, share: status.update(activity + ("" if share is None else f" {share:.0%}"))

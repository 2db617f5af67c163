"""The `downslope` command. Each command's module is imported only when it runs, so that `--help` is quick."""

import atexit
import gc
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from importlib import import_module

from downslope.cli.arguments import make_parser
from downslope.errors import DownslopeError
from downslope.wording import printable


def main(words: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # θ must not crash a terminal that lacks it
            stream.reconfigure(errors="replace")
    parser = make_parser()
    options = vars(parser.parse_args(words))
    del options["completion"]
    if (command := options.pop("command")) is None:
        parser.print_help()
        return 0
    gc.set_threshold(100_000)  # importing makes many objects and no garbage
    atexit.register(gc.freeze)  # nor is any worth collecting on the way out
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        status: int = import_module(f"downslope.cli.{command}").main(options)
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # the reader has gone, as `| head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        return tell_failure(error)
    return status


def tell_failure(error: BaseException, job: str = "") -> int:
    """Prints one message, and returns the exit status."""
    if os.environ.get("DOWNSLOPE_DEBUG"):
        traceback.print_exception(error)
    message = str(error)
    if not isinstance(error, DownslopeError):
        message = (
            f"This is a fault in Downslope ({type(error).__name__}: {message[:200]}). "
            "Set DOWNSLOPE_DEBUG=1 for the details to report."
        )
    print(f"Error{f' in {job}' if job else ''}: {printable(message)}", file=sys.stderr)
    return error.status if isinstance(error, DownslopeError) else 1

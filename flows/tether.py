"""Child processes that cannot outlive their parent, even if it is killed: they end when their input closes."""

import contextlib
import os
import runpy
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from typing import IO


def spawn(
    module: str, *arguments: str, environment: Mapping[str, str], log: IO[bytes] | int
) -> subprocess.Popen[bytes]:
    """Runs `python -m module` in a process group of its own. -P keeps the user's files from shadowing a library."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, module, *arguments],
        stdin=subprocess.PIPE,
        stdout=log,
        stderr=log,
        env={**os.environ, **environment},
        start_new_session=True,
    )


def release(child: subprocess.Popen[bytes]) -> None:
    """Ends the child, and waits for it."""
    if child.stdin:
        child.stdin.close()
    try:
        child.wait(30)
    except subprocess.TimeoutExpired:
        child.kill()
        child.wait()


def _watch(undisturbed: threading.Lock) -> None:
    os.read(0, 1)
    undisturbed.acquire(timeout=25)
    with contextlib.suppress(AttributeError):  # Windows has no process groups
        os.killpg(0, signal.SIGKILL)
    os._exit(1)


if __name__ == "__main__":
    # The module holds this lock, which it finds in its globals, during any work that must not be cut short.
    lock = threading.Lock()
    threading.Thread(target=_watch, args=(lock,), daemon=True).start()
    del sys.argv[0]
    runpy.run_module(sys.argv[0], {"undisturbed": lock}, "__main__")

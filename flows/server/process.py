"""The embedded server's own process, which `embedded.py` starts and supervises."""

import gc
import socket
import sys

from filelock import FileLock

from downslope.flows.server.supervised import exit_with_parent, uninterruptible


def serve(port: int, start_lock: str, full: bool) -> None:
    """Serves Prefect's API on loopback. A `full` server also has the UI, the scheduler and automations."""
    gc.disable()  # importing the server makes a million objects and no garbage
    import uvicorn
    from prefect.server.api.server import create_app

    from downslope.flows.server.retries import retrying_when_busy

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            # Two servers that migrate one database at once both fail, and a migration cut short may spoil it.
            with FileLock(start_lock), uninterruptible:
                await super().startup(sockets)
            gc.freeze()
            gc.set_threshold(100_000)
            gc.enable()

    app = retrying_when_busy(create_app(ephemeral=not full))
    Server(uvicorn.Config(app, host="127.0.0.1", port=port, log_level="error", lifespan="on")).run()


if __name__ == "__main__":
    exit_with_parent()
    serve(int(sys.argv[1]), sys.argv[2], sys.argv[3] == "full")

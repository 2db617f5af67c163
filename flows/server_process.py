"""The embedded server's own process. `server.py` starts it, on a tether."""

import gc
import socket
import sys
import threading

undisturbed: threading.Lock  # set by the tether


def serve(port: int, lock_file: str, full: bool) -> None:
    """A `full` server also has the UI and the scheduler."""
    gc.disable()  # importing the server makes a million objects and no garbage
    import uvicorn
    from filelock import FileLock
    from prefect.server.api.server import create_app

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            # Two servers that migrate one database at once both fail, and a migration cut short may spoil it.
            with FileLock(lock_file), undisturbed:  # noqa: F821
                await super().startup(sockets)
            gc.freeze()
            gc.enable()

    app = create_app(ephemeral=not full, final=True)
    Server(uvicorn.Config(app, host="127.0.0.1", port=port, log_level="error", lifespan="on")).run()


if __name__ == "__main__":
    serve(int(sys.argv[1]), sys.argv[2], sys.argv[3] == "full")

"""All that is known of the Prefect server: whose to use, and how ours is started safely.

Prefect is imported late, so that the server boots while it loads.
"""

import atexit
import contextlib
import os
import re
import secrets
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from downslope.errors import InputError
from downslope.flows import tether
from downslope.sources.files import write_whole, writing

DEFAULT_PORT = 4200
_START_SECONDS = 120


def prefect_home() -> Path:
    return Path(os.environ.get("PREFECT_HOME", "~/.prefect")).expanduser()


def private_folder() -> Path:
    folder = prefect_home() / "downslope"
    with writing(folder):
        prefect_home().mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def secret_file() -> Path:
    """The UI's password. It lasts, so that a browser stays signed in."""
    path = private_folder() / "secret"
    with writing(path), FileLock(path.with_suffix(".lock")):
        if not (path.exists() and path.stat().st_size):
            path.touch(mode=0o600)
            write_whole(path, f"downslope:{secrets.token_urlsafe(24)}".encode())
    return path


def free_port(wanted: int) -> int | None:
    """`wanted`, or any port for 0; None if it is taken."""
    try:
        with socket.create_server(("127.0.0.1", wanted)) as probe:
            return int(probe.getsockname()[1])
    except (OSError, OverflowError):
        return None


class Server:
    """A server of ours, on loopback and behind the secret. With no process, another command is running it."""

    def __init__(self, port: int, full: bool = False) -> None:
        self.port, self.full, self.origin = port, full, f"http://127.0.0.1:{port}"
        self.secret = secret_file().read_text().strip()
        self.process: subprocess.Popen[bytes] | None = None
        self.log = private_folder() / "server.log"
        self._stopped = False
        self._changing = threading.Lock()
        self._keeper = threading.Thread(target=self._keep_alive, daemon=True)

    @property
    def client_settings(self) -> dict[str, str]:
        return {
            "PREFECT_API_URL": f"{self.origin}/api",
            "PREFECT_API_AUTH_STRING": self.secret,
            "PREFECT_CLIENT_MAX_RETRIES": "3",
        }

    def launch(self) -> "Server":
        settings = self.client_settings | {
            "PREFECT_SERVER_API_AUTH_STRING": self.secret,
            "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": self.origin,
            "PREFECT_SERVER_UI_API_URL": "/api",
            "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(private_folder() / "ui"),  # or it writes into site-packages
            "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": str(self.full),
            "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": str(self.full),  # a brief server is gone before one could act
            "PREFECT_SERVER_DATABASE_TIMEOUT": "60",  # several servers may share the file
            "PREFECT_SERVER_SERVICES_SCHEDULER_RECENT_DEPLOYMENTS_LOOP_SECONDS": "2",
            "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "ERROR",
        }
        arguments = str(self.port), str(private_folder() / "start.lock"), "full" if self.full else "brief"
        with writing(self.log), self.log.open("wb") as log:
            self.process = tether.spawn("downslope.flows.server_process", *arguments, environment=settings, log=log)
        return self

    def await_ready(self) -> None:
        """From here on the server is started again if it dies, and clients' own retries bridge the gap."""
        deadline = time.monotonic() + _START_SECONDS
        while self.process and (self.process.poll() is None or self._keeper.is_alive()) and time.monotonic() < deadline:
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port), 1):
                if self._keeper.ident is None:
                    self._keeper.start()
                return
            time.sleep(0.02)
        raise InputError(
            f"The embedded Prefect server did not start; {self.log} says why. To run without it, give --no-track."
        )

    def _keep_alive(self) -> None:
        while self.process and not self._stopped:
            self.process.wait()
            time.sleep(0.5)
            with self._changing, contextlib.suppress(InputError):
                if not self._stopped:
                    tether.release(self.process)
                    self.launch()

    def stop(self) -> None:
        with self._changing:
            self._stopped = True
        if self.process:
            tether.release(self.process)

    @contextlib.contextmanager
    def advertised(self) -> Iterator[None]:
        """Lets `downslope run` find this server. The lock shows that the note is not a dead server's."""
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(Timeout):  # another schedule got there first
                stack.enter_context(FileLock(private_folder() / "schedule.lock", timeout=1))
                write_whole(private_folder() / "port", str(self.port).encode())
                stack.callback((private_folder() / "port").unlink, missing_ok=True)
            yield


def _of_a_schedule() -> Server | None:
    try:
        with FileLock(private_folder() / "schedule.lock", blocking=False):
            return None
    except Timeout:
        with contextlib.suppress(OSError, ValueError):
            port = int((private_folder() / "port").read_text())
            return Server(port) if free_port(port) is None else None
    return None


def users_server() -> str | None:
    """The address that the user has configured. Prefect is asked only if some file of settings could hold one."""
    profiles = Path(os.environ.get("PREFECT_PROFILES_PATH", prefect_home() / "profiles.toml"))
    texts = [
        path.read_bytes()
        for path in (profiles, *map(Path, (".env", "prefect.toml", "pyproject.toml")))
        if os.access(path, os.R_OK) and path.is_file()
    ]
    if not (
        os.environ.get("PREFECT_API_URL") or any(re.search(rb"(?i)prefect_api_url|\burl\s*=", text) for text in texts)
    ):
        return None
    from prefect.settings import get_current_settings

    return get_current_settings().api.url


_embedded: list[Server] = []


def own_server() -> Server:
    """That of a running schedule; or one that starts now, and lasts as long as this process."""
    if _embedded:
        return _embedded[-1]
    if server := _of_a_schedule():
        return server
    _embedded.append(Server(free_port(0) or DEFAULT_PORT).launch())
    atexit.register(_embedded[-1].stop)
    return _embedded[-1]


@contextlib.contextmanager
def connected(server: Server | None = None) -> Iterator[Server | None]:
    """Points Prefect at `server`, or the user's, or ours. Yields the server if this process runs it."""
    from prefect import get_client
    from prefect import settings as prefect_settings

    if server is None and (address := prefect_settings.get_current_settings().api.url):
        with get_client(sync_client=True) as client:
            if client.api_healthcheck() is not None:
                shown = re.sub(r"//[^/]*@", "//", address)
                raise InputError(
                    f"The Prefect server at {shown} does not answer. Start it, unset PREFECT_API_URL, "
                    "or give --no-track."
                )
        yield None
        return
    server = server or own_server()
    if server.process:
        server.await_ready()
    # A proxy must not be sent the secret, and could not reach our loopback anyway.
    bypassed = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
    if "127.0.0.1" not in bypassed:
        os.environ["no_proxy"] = f"{bypassed},127.0.0.1".lstrip(",")
    with prefect_settings.temporary_settings(
        {getattr(prefect_settings, name): value for name, value in server.client_settings.items()}
    ):
        yield server if server.process else None

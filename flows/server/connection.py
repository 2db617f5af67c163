"""Points Prefect at a server: the user's if one is configured, and otherwise ours.

Prefect is imported late, so that our server boots while it loads.
"""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from downslope.errors import ServerError
from downslope.flows.server.embedded import EmbeddedServer, Server, own_server
from downslope.flows.server.home import prefect_home

_NAMES_A_SERVER = re.compile(rb"(?i)prefect_api_url|\burl\s*=")


def quieten_prefect() -> None:
    """Keeps Prefect off the terminal, where a failure gets one line of ours. Logs are still stored with the run."""
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    os.environ.setdefault("PREFECT_LOGGING_INTERNAL_LEVEL", "CRITICAL")


def users_server() -> str | None:
    """The address that the user has configured. Prefect is asked only if some file of settings could hold one."""
    profiles = Path(os.environ.get("PREFECT_PROFILES_PATH", prefect_home() / "profiles.toml"))
    files = [profiles, Path(".env"), Path("prefect.toml"), Path("pyproject.toml")]
    if not os.environ.get("PREFECT_API_URL") and not any(map(_may_name_a_server, files)):
        return None
    from prefect.settings import get_current_settings

    return get_current_settings().api.url


def _may_name_a_server(path: Path) -> bool:
    try:
        return path.is_file() and _NAMES_A_SERVER.search(path.read_bytes()) is not None
    except OSError:
        return False


@contextlib.contextmanager
def connected(server: Server | None = None) -> Iterator[Server | None]:
    """Points Prefect at `server`, or the user's, or ours. Yields the server unless it is the user's."""
    from prefect import settings as prefect_settings

    from downslope.flows.server.proxies import bypass_proxy

    if server is None and (address := prefect_settings.get_current_settings().api.url):
        _check_users_server(address)
        yield None
        return
    server = server or own_server()
    bypass_proxy(server.origin)
    settings = {getattr(prefect_settings, name): value for name, value in server.client_settings.items()}
    with prefect_settings.temporary_settings(settings):
        if isinstance(server, EmbeddedServer):
            server.await_ready()
        yield server


def _check_users_server(address: str) -> None:
    from prefect import get_client

    from downslope.flows.server.proxies import honour_no_proxy

    shown = re.sub(r"//[^/]*@", "//", address)
    honour_no_proxy()
    try:
        client = get_client(sync_client=True)
    except (ImportError, ValueError):  # how httpx refuses a kind of proxy
        raise ServerError(
            f"The Prefect server at {shown} cannot be reached through this proxy. Add its host to NO_PROXY."
        ) from None
    with client:
        if client.api_healthcheck() is not None:
            raise ServerError(f"The Prefect server at {shown} does not answer. Start it, or unset PREFECT_API_URL.")

"""Keeps Prefect's traffic with our server away from the user's proxy, which downloads still go through."""

import functools
import os
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass


def bypass_proxy(address: str) -> None:
    """Has Prefect reach `address` directly: a proxy could not reach our loopback, and must not see the password."""
    if not _has_proxy():
        return
    host = urlsplit(address).netloc
    if not proxy_bypass(host):
        others = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        os.environ["no_proxy"] = f"{others},{host}" if others else host
    honour_no_proxy()


def honour_no_proxy() -> None:
    """Has Prefect's HTTP clients ignore the proxy settings for a server that NO_PROXY names.

    httpx prepares every proxy in the environment, needed or not, and fails on a SOCKS one. Prefect makes its clients
    in many places and has no setting for this, so their constructors are wrapped.
    """
    if _has_proxy():
        _wrap_clients()


def _has_proxy() -> bool:
    return bool(getproxies().keys() - {"no"})


@functools.cache
def _wrap_clients() -> None:
    from prefect.client.base import PrefectHttpxAsyncClient, PrefectHttpxSyncClient

    _wrap_constructor(PrefectHttpxAsyncClient)
    _wrap_constructor(PrefectHttpxSyncClient)


def _wrap_constructor(client_class: Any) -> None:
    construct = client_class.__init__

    @functools.wraps(construct)
    def construct_direct(self: Any, *arguments: Any, **options: Any) -> None:
        host = urlsplit(str(options.get("base_url", ""))).netloc
        if host and proxy_bypass(host):
            options.setdefault("trust_env", False)
        construct(self, *arguments, **options)

    client_class.__init__ = construct_direct

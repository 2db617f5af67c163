import os
import sys
from urllib.request import getproxies, proxy_bypass

import pytest
from prefect.client.base import PrefectHttpxSyncClient
from processes import webhook

from downslope.flows.server.proxies import bypass_proxy


@pytest.mark.parametrize("proxy", ["socks5://127.0.0.1:1", "socks://127.0.0.1:1", "http://127.0.0.1:1"])
@pytest.mark.parametrize(("no_proxy", "bypassed"), [("", False), ("*", True), ("files.example", True)])
def test_our_server_is_reached_directly_and_other_hosts_as_before(monkeypatch, proxy, no_proxy, bypassed):
    others = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    monkeypatch.setattr(os, "environ", others | {"ALL_PROXY": proxy, "NO_PROXY": no_proxy})
    monkeypatch.setitem(sys.modules, "socksio", None)
    with webhook() as (host, posts):
        bypass_proxy(f"http://{host}")
        with PrefectHttpxSyncClient(base_url=f"http://{host}") as client:
            client.post("/api", json={})
    assert posts == [{"path": "/api"}]
    assert getproxies()["all"] == proxy
    assert bool(proxy_bypass("files.example")) == bypassed

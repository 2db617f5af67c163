import asyncio

import httpx
import pytest
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Mount, Route

from downslope.flows.server.retries import retrying_when_busy


@pytest.mark.parametrize(("busy_times", "status", "attempts"), [(0, 200, 1), (2, 200, 3), (9, 503, 3)])
def test_a_busy_request_is_repeated_with_its_body(monkeypatch, busy_times, status, attempts):
    monkeypatch.setattr("downslope.flows.server.retries._PAUSES", (0, 0))
    bodies = []

    async def endpoint(request):
        bodies.append(await request.body())
        if len(bodies) <= busy_times:
            raise RuntimeError("database is locked")
        return Response("done")

    async def post():
        handlers = {Exception: lambda request, error: Response(status_code=503)}
        api = Starlette(routes=[Route("/runs", endpoint, methods=["POST"])], exception_handlers=handlers)
        app = retrying_when_busy(Starlette(routes=[Mount("/api", api)]))
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app, raise_app_exceptions=False)) as client:
            return await client.post("http://server/api/runs", content=b"job")

    assert asyncio.run(post()).status_code == status
    assert bodies == [b"job"] * attempts

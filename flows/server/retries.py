"""Repeats a request that found the database busy.

SQLite refuses a transaction that reads and then writes if another has written in between, and Prefect answers 503.
Its Python client tries again, but its UI shows the error, so the server tries again on everyone's behalf.
"""

import asyncio
from http import HTTPStatus

from starlette.types import ASGIApp, Message, Receive, Scope, Send

_PAUSES = (0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.5, 1, 1, 2, 2)  # seconds between attempts


def retrying_when_busy(app: ASGIApp) -> ASGIApp:
    """Wraps `app`, so that a client sees a 503 only if every attempt gave one."""

    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await app(scope, receive, send)
            return
        received: list[Message] = []
        for pause in _PAUSES:
            if await _answered(app, scope, _replaying(received, receive), send):
                return
            await asyncio.sleep(pause)
        await app(scope, _replaying(received, receive), send)

    return wrapped


def _replaying(received: list[Message], receive: Receive) -> Receive:
    """Gives the messages that earlier attempts have read, and then new ones."""
    pending = list(received)

    async def replay() -> Message:
        if pending:
            return pending.pop(0)
        received.append(await receive())
        return received[-1]

    return replay


async def _answered(app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> bool:
    """Makes one attempt, and passes its response on unless that is a 503."""
    busy = False

    async def send_unless_busy(message: Message) -> None:
        nonlocal busy
        busy = busy or message.get("status") == HTTPStatus.SERVICE_UNAVAILABLE
        if not busy:
            await send(message)

    try:
        await app(dict(scope), receive, send_unless_busy)  # routing writes to the scope
    except Exception:
        if not busy:  # Starlette raises again the error that it has just answered
            raise
    return not busy

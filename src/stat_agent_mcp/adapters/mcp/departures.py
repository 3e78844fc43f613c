"""Cancelling a call whose HTTP client has gone.

On protocol 2025-11-25 the SDK lets such a call run on, so that the client may resume its stream.
We store no events to resume from, so its reply could never be delivered.
"""

import anyio
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

_ENDED = "stat_agent_mcp.response_ended"


class NoteDepartures:
    """A response ends with its call's reply, or earlier if the connection closes."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope[_ENDED] = ended = anyio.Event()
        try:
            await self._app(scope, receive, send)
        finally:
            ended.set()


async def cancel_if_client_leaves(request: object, call: anyio.CancelScope) -> None:
    if isinstance(request, Request) and (ended := request.scope.get(_ENDED)):
        await ended.wait()
        call.cancel()

"""Refuses requests from web pages to a server that is meant for programs."""

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose


class RefuseWebPages:
    """Any page that the user has open could reach a local port. Only a browser sends `Origin`.

    The server's own pages are let through on loopback, where no other site can take its name.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] != "lifespan" and not _is_allowed(Headers(scope=scope)):
            is_socket = scope["type"] == "websocket"
            app = WebSocketClose(1008) if is_socket else PlainTextResponse("Foreign origin.", 403)
        await app(scope, receive, send)


def _is_allowed(headers: Headers) -> bool:
    origin, host = headers.get("origin"), headers.get("host", "")
    is_loopback = host.rpartition(":")[0] in ("127.0.0.1", "localhost", "[::1]")
    return origin is None or (is_loopback and origin == f"http://{host}")

"""Serving the review page, on loopback only."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import uvicorn

from rxneval.authoring.review.app import make_app
from rxneval.authoring.review.desk import Desk
from rxneval.errors import InputError

LOOPBACK = "127.0.0.1"


def serve(draft: Path, port: int, reviewer: str, announce: Callable[[str], None]) -> None:
    """Run until interrupted. `announce` gets the address once connections are taken."""
    desk = Desk(draft)
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        message = f"Cannot listen on port {port}: {error.strerror}. Choose another with --port."
        raise InputError(message) from error
    with listener, suppress(KeyboardInterrupt):
        port = listener.getsockname()[1]
        config = uvicorn.Config(make_app(desk, port, reviewer), log_level="warning", ws="none")
        # Opening a browser may not return until the browser is closed.
        threading.Thread(target=announce, args=[f"http://{LOOPBACK}:{port}/"], daemon=True).start()
        uvicorn.Server(config).run([listener])

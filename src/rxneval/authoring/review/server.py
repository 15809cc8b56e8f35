"""Serving the review page, on loopback only."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import uvicorn

from rxneval.authoring.review.app import make_app
from rxneval.authoring.review.store import ReviewStore
from rxneval.errors import InputError

LOOPBACK = "127.0.0.1"


def serve(draft: Path, port: int, reviewer: str, announce: Callable[[str], None]) -> None:
    """Serve until interrupted. `announce` is called with the URL once the port is open."""
    store = ReviewStore(draft)
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        message = f"Cannot listen on port {port}: {error.strerror}. Choose another with --port."
        raise InputError(message) from error
    with listener, suppress(KeyboardInterrupt):
        port = listener.getsockname()[1]
        config = uvicorn.Config(make_app(store, port, reviewer), log_level="warning", ws="none")
        # Opening a browser may not return until the browser is closed.
        threading.Thread(target=announce, args=[f"http://{LOOPBACK}:{port}/"], daemon=True).start()
        uvicorn.Server(config).run([listener])

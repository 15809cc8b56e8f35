"""The review page's HTTP routes, and the check that only that page can call them."""

import threading
from collections.abc import Awaitable, Callable
from pathlib import Path
from random import Random
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel

from rxneval.authoring.content import Text
from rxneval.authoring.review.store import Change, NotFoundError, ReviewStore, StaleError
from rxneval.authoring.structures import wrong_structures
from rxneval.errors import InputError
from rxneval.qa.sets.pages import open_pdf, page_png
from rxneval.qa.structures import draw_svg, structures_in

MAX_REQUEST_BYTES = 500_000
_STATIC = Path(__file__).with_name("static")
_PAGE_PIXELS = 2200  # the longer side
_MAX_DRAWINGS = 4  # for one field
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


class DrawingRequest(BaseModel, extra="forbid"):
    structure: Text = ""
    text: Text = ""  # any structures in it are drawn too


def make_app(store: ReviewStore, port: int, reviewer: str) -> FastAPI:
    """Return the web application, which answers only requests to loopback at `port`."""
    app = FastAPI(openapi_url=None)
    _reject_foreign_requests(app, port)
    _add_error_handlers(app)
    pdfium_lock = threading.Lock()

    @app.get("/")
    def page() -> FileResponse:
        return FileResponse(_STATIC / "index.html")

    @app.get("/api/draft")
    def overview() -> JSONResponse:
        return JSONResponse({**store.overview({}), "reviewer": reviewer})

    @app.post("/api/draft")
    def changed_articles(known_versions: dict[str, str]) -> JSONResponse:
        return JSONResponse(store.overview(known_versions))

    @app.post("/api/articles/{name}/questions/{question}")
    def change(name: str, question: str, change: Change) -> JSONResponse:
        return JSONResponse(store.change(name, question, change))

    @app.get("/api/articles/{name}/figures/{image}")
    def figure(name: str, image: str) -> FileResponse:
        article = store.article(name)
        if all(figure.image != image for figure in article.info.figures):
            raise NotFoundError("The article has no such figure.")
        return _file(article.picture(image), "image/png")

    @app.get("/api/articles/{name}/pdf")
    def pdf(name: str) -> FileResponse:
        return _file(store.article(name).pdf, "application/pdf")

    @app.get("/api/articles/{name}/pages/{number}")
    def article_page(name: str, number: int) -> Response:
        with pdfium_lock, open_pdf(store.article(name).pdf) as document:
            if not 0 < number <= len(document):
                raise NotFoundError("The article has no such page.")
            scale = _PAGE_PIXELS / max(document.get_page_size(number - 1))
            return Response(page_png(document, number - 1, scale), media_type="image/png")

    @app.post("/api/drawings")
    def drawings(request: DrawingRequest) -> list[dict[str, str]]:
        structures = [request.structure.strip(), *structures_in(request.text)]
        return [_drawing(structure) for structure in dict.fromkeys(filter(None, structures))][
            :_MAX_DRAWINGS
        ]

    @app.post("/api/near-misses")
    def near_misses(request: DrawingRequest) -> dict[str, Any]:
        structure, wrong = wrong_structures(request.structure, 3, Random())
        if len(wrong) < 3:
            raise InputError("This molecule has fewer than three near misses.")
        return {"structure": structure, "wrong": wrong}

    app.mount("/static", StaticFiles(directory=_STATIC))
    return app


def _file(path: Path, media_type: str) -> FileResponse:
    if not path.is_file():
        raise NotFoundError(f"{path.name} is missing.")
    return FileResponse(path, media_type=media_type)


def _drawing(structure: str) -> dict[str, str]:
    try:
        return {"svg": draw_svg(structure)}
    except InputError as error:
        return {"fault": str(error)}


def _error_response(status: int, message: str) -> JSONResponse:
    return JSONResponse({"message": message.encode(errors="replace").decode()}, status)


def _reject_foreign_requests(app: FastAPI, port: int) -> None:
    """Refuse other web sites, which can make a browser call loopback, or rebind a name to it."""
    hosts = f"127.0.0.1:{port}", f"localhost:{port}"

    @app.middleware("http")
    async def guard(
        request: Request, forward: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        headers, host = request.headers, request.headers.get("host")
        is_link = request.url.path == "/" and headers.get("sec-fetch-dest") == "document"
        is_own = headers.get("sec-fetch-site", "none") in ("none", "same-origin") or is_link
        length = headers.get("content-length", "")
        response: Response
        if host not in hosts or headers.get("origin") not in (None, f"http://{host}") or not is_own:
            response = _error_response(403, "Only the review page itself may use this server.")
        elif request.method == "POST" and headers.get("content-type") != "application/json":
            response = _error_response(415, "Send JSON.")
        elif request.method == "POST" and not (
            length.isdigit() and int(length) <= MAX_REQUEST_BYTES
        ):
            response = _error_response(
                413, f"State a length of at most {MAX_REQUEST_BYTES:,} bytes."
            )
        else:
            response = await forward(request)
        response.headers.update(_HEADERS)
        return response


def _add_error_handlers(app: FastAPI) -> None:
    @app.exception_handler(InputError)
    def bad_input(_: Request, error: InputError) -> JSONResponse:
        return _error_response(
            {NotFoundError: 404, StaleError: 409}.get(type(error), 400), str(error)
        )

    @app.exception_handler(RequestValidationError)
    def bad_request(_: Request, error: RequestValidationError) -> JSONResponse:
        fault = error.errors()[0]
        return _error_response(400, f"{'.'.join(map(str, fault['loc'][1:]))}: {fault['msg']}.")

    @app.exception_handler(OSError)
    def not_written(_: Request, error: OSError) -> JSONResponse:
        return _error_response(503, f"The draft cannot be read or written: {error}")

"""The review page's routes, and the guard in front of them."""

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
from rxneval.authoring.review.desk import Change, Desk, NotFoundError, StaleError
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


class Typed(BaseModel, extra="forbid"):
    structure: Text = ""
    text: Text = ""  # any structures in it are drawn too


def make_app(desk: Desk, port: int, reviewer: str) -> FastAPI:
    app = FastAPI(openapi_url=None)
    _guard(app, port)
    _explain_errors(app)
    pdfium_turn = threading.Lock()

    @app.get("/")
    def page() -> FileResponse:
        return FileResponse(_STATIC / "index.html")

    @app.get("/api/draft")
    def overview() -> JSONResponse:
        return JSONResponse({**desk.overview({}), "reviewer": reviewer})

    @app.post("/api/draft")
    def news(known_versions: dict[str, str]) -> JSONResponse:
        return JSONResponse(desk.overview(known_versions))

    @app.post("/api/articles/{name}/questions/{question}")
    def change(name: str, question: str, change: Change) -> JSONResponse:
        return JSONResponse(desk.change(name, question, change))

    @app.get("/api/articles/{name}/figures/{image}")
    def figure(name: str, image: str) -> FileResponse:
        article = desk.article(name)
        if all(figure.image != image for figure in article.info.figures):
            raise NotFoundError("The article has no such figure.")
        return _file(article.picture(image), "image/png")

    @app.get("/api/articles/{name}/pdf")
    def pdf(name: str) -> FileResponse:
        return _file(desk.article(name).pdf, "application/pdf")

    @app.get("/api/articles/{name}/pages/{number}")
    def article_page(name: str, number: int) -> Response:
        with pdfium_turn, open_pdf(desk.article(name).pdf) as document:
            if not 0 < number <= len(document):
                raise NotFoundError("The article has no such page.")
            scale = _PAGE_PIXELS / max(document.get_page_size(number - 1))
            return Response(page_png(document, number - 1, scale), media_type="image/png")

    @app.post("/api/drawings")
    def drawings(typed: Typed) -> list[dict[str, str]]:
        structures = [typed.structure.strip(), *structures_in(typed.text)]
        return [_drawing(each) for each in dict.fromkeys(filter(None, structures))][:_MAX_DRAWINGS]

    @app.post("/api/near-misses")
    def near_misses(typed: Typed) -> dict[str, Any]:
        structure, wrong = wrong_structures(typed.structure, 3, Random())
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


def _refusal(status: int, message: str) -> JSONResponse:
    return JSONResponse({"message": message.encode(errors="replace").decode()}, status)


def _guard(app: FastAPI, port: int) -> None:
    """Any web site can make a browser call loopback, or point a name of its own at it."""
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
            response = _refusal(403, "Only the review page itself may use this server.")
        elif request.method == "POST" and headers.get("content-type") != "application/json":
            response = _refusal(415, "Send JSON.")
        elif request.method == "POST" and not (
            length.isdigit() and int(length) <= MAX_REQUEST_BYTES
        ):
            response = _refusal(413, f"State a length of at most {MAX_REQUEST_BYTES:,} bytes.")
        else:
            response = await forward(request)
        response.headers.update(_HEADERS)
        return response


def _explain_errors(app: FastAPI) -> None:
    @app.exception_handler(InputError)
    def bad_input(_: Request, error: InputError) -> JSONResponse:
        return _refusal({NotFoundError: 404, StaleError: 409}.get(type(error), 400), str(error))

    @app.exception_handler(RequestValidationError)
    def bad_request(_: Request, error: RequestValidationError) -> JSONResponse:
        fault = error.errors()[0]
        return _refusal(400, f"{'.'.join(map(str, fault['loc'][1:]))}: {fault['msg']}.")

    @app.exception_handler(OSError)
    def not_written(_: Request, error: OSError) -> JSONResponse:
        return _refusal(503, f"The draft cannot be read or written: {error}")

"""Opening an article and rendering its pages. PDFium allows one thread at a time."""

import io
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import pypdfium2
from pypdfium2.raw import FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY

from rxneval.errors import InputError

MAX_PDF_BYTES = 300_000_000
MAX_PAGES = 500
MAX_PAGE_PIXELS = 40_000_000
MAX_RENDERED_BYTES = 200_000_000  # far more than a provider takes in one request
POINTS_PER_INCH = 72


@contextmanager
def open_pdf(path: Path) -> Iterator[pypdfium2.PdfDocument]:
    """Open a PDF. Any failure of PDFium becomes an `InputError` that names the file."""
    try:
        if path.stat().st_size > MAX_PDF_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_PDF_BYTES / 1e6:g} MB.")
        document = pypdfium2.PdfDocument(path)
    except FileNotFoundError as error:
        raise InputError(f"{path}: there is no such file.") from error
    except (pypdfium2.PdfiumError, OSError) as error:
        if getattr(error, "err_code", None) in (FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY):
            raise InputError(f"{path}: is encrypted. Save a copy without a password.") from error
        raise InputError(f"{path}: not a readable PDF: {error}") from error
    with closing(document):
        if not 0 < len(document) <= MAX_PAGES:
            raise InputError(f"{path}: has {len(document)} pages, not 1 to {MAX_PAGES}.")
        try:
            yield document
        except pypdfium2.PdfiumError as error:
            raise InputError(f"{path}: not a readable PDF: {error}") from error


def first_page_text(path: Path) -> str:
    with open_pdf(path) as document:
        return document[0].get_textpage().get_text_bounded()


def page_png(document: pypdfium2.PdfDocument, index: int, scale: float, **options: Any) -> bytes:
    """Return one page as a PNG file's content. `scale` is in pixels per point."""
    file = io.BytesIO()
    with closing(document[index]) as page, closing(page.render(scale=scale, **options)) as bitmap:
        bitmap.to_pil().save(file, "PNG", compress_level=3)
    return file.getvalue()


def render_pages(path: Path, dpi: int, max_pages: int | None = None) -> list[bytes]:
    """Return each page as a PNG file's content, in order."""
    scale = dpi / POINTS_PER_INCH
    pages: list[bytes] = []
    with open_pdf(path) as document:
        numbers = range(len(document))[:max_pages]
        for number in numbers:
            width, height = document.get_page_size(number)
            if width * height * scale**2 > MAX_PAGE_PIXELS:
                limit = f"{MAX_PAGE_PIXELS / 1e6:g} million pixels"
                raise InputError(f"{path}: page {number + 1} at {dpi} dpi has over {limit}.")
        for number in numbers:
            pages.append(page_png(document, number, scale))
            if sum(map(len, pages)) > MAX_RENDERED_BYTES:
                raise InputError(
                    f"{path}: its pages exceed {MAX_RENDERED_BYTES / 1e6:g} MB as PNG."
                )
    return pages

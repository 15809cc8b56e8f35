"""Boxes to PNG files, by way of PDF, so that a figure looks the same alone as in an article."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pypdfium2
from reportlab import rl_config
from reportlab.pdfgen.canvas import Canvas

from rxneval.qa.generated.drawing.boxes import Box
from rxneval.qa.generated.drawing.fonts import font
from rxneval.qa.sets.pages import page_png

_MARGIN = 12
_PIXELS_PER_POINT = 2.5  # 180 dpi


@contextmanager
def binary_streams() -> Iterator[None]:
    """Make ReportLab write binary streams, which are smaller and quicker than ASCII85.

    The setting is global, and would break the inline images of other code, so it is restored.
    """
    before = rl_config.useA85
    rl_config.useA85 = 0
    try:
        yield
    finally:
        rl_config.useA85 = before


@binary_streams()
def pictures(boxes: Sequence[Box], *, grey: bool = False) -> list[bytes]:
    """Return the content of a PNG file for each box."""
    pdf = io.BytesIO()
    canvas = Canvas(pdf, invariant=True, pageCompression=0, initialFontName=font("sans"))
    for box in boxes:
        canvas.setPageSize((box.width + 2 * _MARGIN, box.height + 2 * _MARGIN))
        canvas.translate(_MARGIN, box.height + _MARGIN)
        box.paint(canvas)
        canvas.showPage()
    canvas.save()
    with pypdfium2.PdfDocument(pdf.getvalue()) as document:
        return [page_png(document, n, _PIXELS_PER_POINT, grayscale=grey) for n in range(len(boxes))]

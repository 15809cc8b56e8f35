"""Reading what a page really shows, by rendering it with and without its text.

The difference between the two is the visible text, whatever hides the rest: white ink, a clip, a
picture on top. The rendering without text is the artwork, be it vector or raster.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pypdfium2
import pypdfium2.raw as pdfium
from numpy.typing import NDArray
from scipy import ndimage

from rxneval.authoring.figures.elements import Page, PageElement, Rect, TextLine
from rxneval.authoring.figures.text import Glyph, lines_of, text_objects, upright_glyphs

_SCALE = 1.5  # pixels per point
_VISIBLE_GREY_STEP = 14
_MIN_VISIBLE_SHARE = 0.6  # of a text object's glyphs
_MAX_OVERPRINTS_TESTED = 300
_SCAN_MAX_GLYPHS = 300  # a library's stamp on a scan is real text

Grey = NDArray[np.int16]


def read_page(pdf_page: pypdfium2.PdfPage, index: int) -> Page:
    """Return the visible text and artwork of a PDF page. `index` counts from 0."""
    objects = text_objects(pdf_page)
    glyphs = upright_glyphs(pdf_page, objects)
    whole = Rect(0, 0, *pdf_page.get_size())
    printed = _grey(pdf_page, whole)
    with hidden(objects):
        artwork = _grey(pdf_page, whole)
    glyphs = _visible_glyphs(glyphs, abs(printed - artwork) > _VISIBLE_GREY_STEP)
    lines = lines_of(glyphs, pdf_page.get_rotation())
    unseen = [line for line in _overprinted(lines) if not _is_visible(pdf_page, line, objects)]
    lines = [line for line in lines if line not in unseen]
    is_scan = len(glyphs) < _SCAN_MAX_GLYPHS and _is_one_picture(pdf_page, whole)
    return Page(index, whole, pdf_page.get_rotation(), lines, _artwork_elements(artwork), is_scan)


@contextmanager
def hidden(objects: Iterable[Any]) -> Iterator[None]:
    """Leave objects out of the page's renderings. The file is not changed."""
    objects = list(objects)
    for page_object in objects:
        pdfium.FPDFPageObj_SetIsActive(page_object, False)
    try:
        yield
    finally:
        for page_object in objects:
            pdfium.FPDFPageObj_SetIsActive(page_object, True)


def render(pdf_page: pypdfium2.PdfPage, box: Rect, scale: float, **options: Any) -> Any:
    """Return the bitmap of a part of the page, without readers' notes and highlights."""
    width, height = pdf_page.get_size()
    margins = box.left, height - box.bottom, width - box.right, box.top
    crop = tuple(max(0, margin) for margin in margins)
    return pdf_page.render(scale=scale, crop=crop, draw_annots=False, **options)


def _grey(pdf_page: pypdfium2.PdfPage, box: Rect) -> Grey:
    bitmap = render(pdf_page, box, _SCALE, grayscale=True)
    return np.array(bitmap.to_pil().convert("L"), dtype=np.int16)


def _visible_glyphs(glyphs: Sequence[Glyph], ink: NDArray[np.bool_]) -> list[Glyph]:
    """Keep the glyphs of the text objects that leave ink where they stand."""
    if not glyphs:
        return []
    sums = np.pad(ink.cumsum(0, dtype=np.int32).cumsum(1, dtype=np.int32), ((1, 0), (1, 0)))
    pixels = np.array([glyph.box for glyph in glyphs]) * _SCALE + [0, 0, 1, 1]
    left, top, right, bottom = np.nan_to_num(pixels).clip(0, ink.shape[::-1] * 2).astype(int).T
    is_seen = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left] > 0
    places = np.array([glyph.style.place for glyph in glyphs])
    is_kept = np.bincount(places, is_seen) >= _MIN_VISIBLE_SHARE * np.bincount(places)
    return [glyph for glyph in glyphs if is_kept[glyph.style.place]]


def _overprinted(lines: Sequence[TextLine]) -> list[TextLine]:
    """Return the lines that lie on other lines, and so may owe their ink to those."""
    left, top, right, bottom = np.array([line.box for line in lines]).reshape(-1, 4).T
    overprinted = []
    for line in (line for line in lines if len(line.text) > 5):
        box = line.box
        widths = (np.minimum(right, box.right) - np.maximum(left, box.left)).clip(0)
        heights = (np.minimum(bottom, box.bottom) - np.maximum(top, box.top)).clip(0)
        if widths @ heights > 1.1 * box.width * box.height:  # it covers itself once
            overprinted.append(line)
    return overprinted[:_MAX_OVERPRINTS_TESTED]


def _is_visible(pdf_page: pypdfium2.PdfPage, line: TextLine, objects: Sequence[Any]) -> bool:
    """Whether the line darkens or lightens anything when it is the only text on the page."""
    box = line.box
    whole = Rect(0, 0, *pdf_page.get_size())
    if min(box.overlap_x(whole), box.overlap_y(whole)) < 2:
        return False
    with hidden(objects):
        bare = _grey(pdf_page, box)
        for place in line.objects:
            pdfium.FPDFPageObj_SetIsActive(objects[place], True)
        return bool((abs(_grey(pdf_page, box) - bare) > _VISIBLE_GREY_STEP).any())


def _artwork_elements(artwork: Grey) -> list[PageElement]:
    """Find artwork by its edges, so that a tinted panel is an outline, and tinted paper blank."""
    edges = np.zeros(artwork.shape, dtype=bool)
    edges[1:] = abs(np.diff(artwork, axis=0)) > _VISIBLE_GREY_STEP / 2
    edges[:, 1:] |= abs(np.diff(artwork, axis=1)) > _VISIBLE_GREY_STEP / 2
    edges[:2] = edges[-2:] = edges[:, :2] = edges[:, -2:] = False
    labels, _ = ndimage.label(ndimage.maximum_filter(edges, 3))
    return [
        PageElement(
            Rect(
                *(
                    pixels / _SCALE
                    for pixels in (xs.start + 1, ys.start + 1, xs.stop - 1, ys.stop - 1)
                )
            )
        )
        for ys, xs in ndimage.find_objects(labels)
    ]


def _is_one_picture(pdf_page: pypdfium2.PdfPage, whole: Rect) -> bool:
    area = 0.0
    for image in pdf_page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE], max_depth=2):
        left, bottom, right, top = image.get_bounds()
        area += (right - left) * (top - bottom)
    return area > 0.8 * whole.width * whole.height

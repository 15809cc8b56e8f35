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

from rxneval.authoring.figures.elements import PageElement, Rect, Sheet, TextLine
from rxneval.authoring.figures.text import Glyph, lines_of, text_objects, upright_glyphs

_SCALE = 1.5  # pixels a point
_VISIBLE_GREY_STEP = 14
_SEEN_SHARE = 0.6  # of a text object's glyphs
_MAX_OVERPRINTS_TESTED = 300
_SCAN_MAX_GLYPHS = 300  # a library's stamp on a scan is real text

Grey = NDArray[np.int16]


def read_sheet(page: pypdfium2.PdfPage, index: int) -> Sheet:
    objects = text_objects(page)
    glyphs = upright_glyphs(page, objects)
    whole = Rect(0, 0, *page.get_size())
    printed = _grey(page, whole)
    with hidden(objects):
        artwork = _grey(page, whole)
    glyphs = _inked(glyphs, abs(printed - artwork) > _VISIBLE_GREY_STEP)
    lines = lines_of(glyphs, page.get_rotation())
    unseen = [line for line in _overprinted(lines) if not _shows(page, line, objects)]
    lines = [line for line in lines if line not in unseen]
    is_scan = len(glyphs) < _SCAN_MAX_GLYPHS and _is_one_picture(page, whole)
    return Sheet(index, whole, page.get_rotation(), lines, _pieces(artwork), is_scan)


@contextmanager
def hidden(objects: Iterable[Any]) -> Iterator[None]:
    """Leave objects out of the page's renderings. The file is not changed."""
    objects = list(objects)
    for each in objects:
        pdfium.FPDFPageObj_SetIsActive(each, False)
    try:
        yield
    finally:
        for each in objects:
            pdfium.FPDFPageObj_SetIsActive(each, True)


def render(page: pypdfium2.PdfPage, box: Rect, scale: float, **options: Any) -> Any:
    """Return the bitmap of a part of the page, without readers' notes and highlights."""
    width, height = page.get_size()
    margins = box.left, height - box.bottom, width - box.right, box.top
    crop = tuple(max(0, margin) for margin in margins)
    return page.render(scale=scale, crop=crop, draw_annots=False, **options)


def _grey(page: pypdfium2.PdfPage, box: Rect) -> Grey:
    bitmap = render(page, box, _SCALE, grayscale=True)
    return np.array(bitmap.to_pil().convert("L"), dtype=np.int16)


def _inked(glyphs: Sequence[Glyph], ink: NDArray[np.bool_]) -> list[Glyph]:
    """Keep the glyphs of the text objects that leave ink where they stand."""
    if not glyphs:
        return []
    sums = np.pad(ink.cumsum(0, dtype=np.int32).cumsum(1, dtype=np.int32), ((1, 0), (1, 0)))
    pixels = np.array([glyph.box for glyph in glyphs]) * _SCALE + [0, 0, 1, 1]
    left, top, right, bottom = np.nan_to_num(pixels).clip(0, ink.shape[::-1] * 2).astype(int).T
    is_seen = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left] > 0
    places = np.array([glyph.style.place for glyph in glyphs])
    is_kept = np.bincount(places, is_seen) >= _SEEN_SHARE * np.bincount(places)
    return [glyph for glyph in glyphs if is_kept[glyph.style.place]]


def _overprinted(lines: Sequence[TextLine]) -> list[TextLine]:
    """Return the lines that lie on other lines, and so may owe their ink to those."""
    left, top, right, bottom = np.array([line.box for line in lines]).reshape(-1, 4).T
    found = []
    for line in (line for line in lines if len(line.text) > 5):
        box = line.box
        widths = (np.minimum(right, box.right) - np.maximum(left, box.left)).clip(0)
        heights = (np.minimum(bottom, box.bottom) - np.maximum(top, box.top)).clip(0)
        if widths @ heights > 1.1 * box.width * box.height:  # it covers itself once
            found.append(line)
    return found[:_MAX_OVERPRINTS_TESTED]


def _shows(page: pypdfium2.PdfPage, line: TextLine, objects: Sequence[Any]) -> bool:
    """Whether the line darkens or lightens anything when it is the only text on the page."""
    box = line.box
    whole = Rect(0, 0, *page.get_size())
    if min(box.overlap_x(whole), box.overlap_y(whole)) < 2:
        return False
    with hidden(objects):
        bare = _grey(page, box)
        for place in line.objects:
            pdfium.FPDFPageObj_SetIsActive(objects[place], True)
        return bool((abs(_grey(page, box) - bare) > _VISIBLE_GREY_STEP).any())


def _pieces(artwork: Grey) -> list[PageElement]:
    """Go by edges, so that a tinted panel is only its outline and tinted paper is nothing."""
    edges = np.zeros(artwork.shape, dtype=bool)
    edges[1:] = abs(np.diff(artwork, axis=0)) > _VISIBLE_GREY_STEP / 2
    edges[:, 1:] |= abs(np.diff(artwork, axis=1)) > _VISIBLE_GREY_STEP / 2
    edges[:2] = edges[-2:] = edges[:, :2] = edges[:, -2:] = False
    labels, _ = ndimage.label(ndimage.maximum_filter(edges, 3))
    return [
        PageElement(
            Rect(*(n / _SCALE for n in (xs.start + 1, ys.start + 1, xs.stop - 1, ys.stop - 1)))
        )
        for ys, xs in ndimage.find_objects(labels)
    ]


def _is_one_picture(page: pypdfium2.PdfPage, whole: Rect) -> bool:
    area = 0.0
    for image in page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE], max_depth=2):
        left, bottom, right, top = image.get_bounds()
        area += (right - left) * (top - bottom)
    return area > 0.8 * whole.width * whole.height

"""A page's characters as PDFium reports them, and the lines that they form."""

import ctypes
import math
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median
from typing import Any, NamedTuple

import pypdfium2
import pypdfium2.raw as pdfium

from rxneval.authoring.figures.elements import Rect, TextLine, bounding_box

_HYPHENS_AT_LINE_END = {0x2, 0xAD, 0xFFFE}
_ASCENT_EM = 0.75
_DESCENT_EM = 0.2
_WORD_GAP_EM = 0.15
_CELL_GAP_EM = 0.9
_WIDEST_SPACE_EM = 3.0


class _Style(NamedTuple):
    place: int  # among the page's text objects
    font: str
    size: float
    angle_degrees: int  # anticlockwise, in the file's own space


class Glyph(NamedTuple):
    text: str
    box: Rect
    baseline: float
    style: _Style
    follows_space: bool


def text_objects(pdf_page: pypdfium2.PdfPage) -> list[Any]:
    """Return PDFium's handles of a page's text objects, in file order."""
    return [text_object.raw for text_object in pdf_page.get_objects([pdfium.FPDF_PAGEOBJ_TEXT])]


def _address(pointer: Any) -> int:
    return ctypes.addressof(pointer.contents) if pointer else 0


def upright_glyphs(pdf_page: pypdfium2.PdfPage, objects: Sequence[Any]) -> list[Glyph]:
    """Turn the page so that most of its text is upright, and return its glyphs in file order."""
    characters = list(_characters(pdf_page, objects))
    angles = Counter(
        style.angle_degrees for *_, style, _ in characters if not style.angle_degrees % 90
    )
    if angles and angles.most_common(1)[0][1] > 2 * angles[pdf_page.get_rotation()]:
        pdf_page.set_rotation(angles.most_common(1)[0][0])
    rotation = pdf_page.get_rotation()
    left, bottom, right, top = pdf_page.get_bbox()

    def to_upright(x: float, y: float) -> tuple[float, float]:
        if rotation % 180:
            return (y - bottom, x - left) if rotation == 90 else (top - y, right - x)
        return (right - x, y - bottom) if rotation else (x - left, top - y)

    glyphs = []
    for text, origin, corners, style, follows_space in characters:
        (x0, y0), (x1, y1) = to_upright(*corners[:2]), to_upright(*corners[2:])
        baseline = to_upright(*origin)[1]
        if style.angle_degrees == rotation:  # fonts misstate their heights, so go by the size
            y0, y1 = baseline - _ASCENT_EM * style.size, baseline + _DESCENT_EM * style.size
        box = Rect(min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1))
        glyphs.append(Glyph(text, box, baseline, style, follows_space))
    return glyphs


def _characters(
    pdf_page: pypdfium2.PdfPage, objects: Sequence[Any]
) -> Iterator[tuple[str, tuple[float, float], tuple[float, ...], _Style, bool]]:
    places = {_address(pointer): place for place, pointer in enumerate(objects)}
    styles: dict[int, _Style] = {}
    text_page = pdf_page.get_textpage()
    raw, rect, x, y = text_page.raw, pdfium.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
    follows_space = False
    for index in range(text_page.count_chars()):
        code = pdfium.FPDFText_GetUnicode(raw, index)
        text = "-" if code in _HYPHENS_AT_LINE_END else chr(min(code, 0x10FFFF))
        if text.isspace():
            follows_space |= text not in "\r\n"
            continue
        place = places.get(_address(pdfium.FPDFText_GetTextObject(raw, index)))
        if place is None:
            continue
        if place not in styles:
            styles[place] = _style(raw, index, place)
        pdfium.FPDFText_GetLooseCharBox(raw, index, rect)
        pdfium.FPDFText_GetCharOrigin(raw, index, x, y)
        corners = rect.left, rect.bottom, rect.right, rect.top
        text = text if text.isprintable() else "\ufffd"
        yield text, (x.value, y.value), corners, styles[place], follows_space
        follows_space = False
    text_page.close()


def _style(text_page: Any, index: int, place: int) -> _Style:
    matrix, name = pdfium.FS_MATRIX(), ctypes.create_string_buffer(128)
    pdfium.FPDFText_GetMatrix(text_page, index, matrix)
    pdfium.FPDFText_GetFontInfo(text_page, index, name, len(name), None)
    stretch = math.hypot(matrix.a, matrix.b) or 1
    height = abs(matrix.a * matrix.d - matrix.b * matrix.c) / stretch
    size = abs(pdfium.FPDFText_GetFontSize(text_page, index)) * height
    angle = round(math.degrees(math.atan2(matrix.b, matrix.a))) % 360
    font = name.value.decode(errors="replace").split("+")[-1]
    return _Style(place, font, max(round(size, 1), 0.1), angle)


def lines_of(glyphs: Sequence[Glyph], rotation: int) -> list[TextLine]:
    """Join glyphs into lines. Each cell of a table, and a line's number, is a line of its own."""
    runs: list[list[Glyph]] = []
    for glyph in glyphs:
        if not runs or not _continues(runs[-1][-1], glyph, rotation):
            runs.append([])
        runs[-1].append(glyph)
    return [line for run in runs for line in _cells(run, rotation)]


def _continues(last: Glyph, glyph: Glyph, rotation: int) -> bool:
    em = max(last.style.size, glyph.style.size)
    if last.style.angle_degrees != glyph.style.angle_degrees:
        return False
    if glyph.style.angle_degrees != rotation:
        return min(last.box.overlap_x(glyph.box), last.box.overlap_y(glyph.box)) > -em
    is_level = abs(glyph.baseline - last.baseline) < 0.7 * em
    return is_level and -1.5 * em < glyph.box.left - last.box.right < _WIDEST_SPACE_EM * em


def _cells(run: list[Glyph], rotation: int) -> Iterator[TextLine]:
    if run[0].style.angle_degrees != rotation:
        yield _line([run], is_upright=False, is_spread=False)
        return
    em = median(glyph.style.size for glyph in run)
    words = [[run[0]]]
    for last, glyph in pairwise(run):
        if glyph.follows_space or glyph.box.left - last.box.right > _WORD_GAP_EM * em:
            words.append([])
        words[-1].append(glyph)
    gaps = [after[0].box.left - before[-1].box.right for before, after in pairwise(words)]
    # Justified text can have wide spaces, but then all of them are wide.
    usual = median(gaps) if len(gaps) > 2 else 0
    cuts = [index for index, gap in enumerate(gaps, 1) if gap > max(_CELL_GAP_EM * em, 1.5 * usual)]
    is_small_number = all(
        glyph.text.isdigit() and glyph.style.size < 0.85 * em for glyph in words[0]
    )
    if gaps and is_small_number and abs(run[0].baseline - words[1][0].baseline) < 0.15 * em:
        cuts.append(1)
    for start, end in pairwise(sorted({0, *cuts, len(words)})):
        yield _line(words[start:end], is_upright=True, is_spread=usual > _CELL_GAP_EM * em)


def _line(words: list[list[Glyph]], *, is_upright: bool, is_spread: bool) -> TextLine:
    glyphs = [glyph for word in words for glyph in word]
    size = Counter(glyph.style.size for glyph in glyphs).most_common(1)[0][0]
    baseline = median(glyph.baseline for glyph in glyphs if glyph.style.size == size)
    text = " ".join("".join(glyph.text for glyph in word) for word in words)
    ligatures = {c: unicodedata.normalize("NFKC", chr(c)) for c in range(0xFB00, 0xFB07)}
    return TextLine(
        bounding_box(glyph.box for glyph in glyphs),
        text=text.translate(ligatures),
        size=size,
        baseline=baseline,
        font=Counter(glyph.style.font for glyph in glyphs).most_common(1)[0][0],
        first_font=glyphs[0].style.font,
        is_upright=is_upright,
        starts_raised=glyphs[0].baseline < baseline - 0.15 * size,
        is_spread=is_spread,
        objects=frozenset(glyph.style.place for glyph in glyphs),
    )

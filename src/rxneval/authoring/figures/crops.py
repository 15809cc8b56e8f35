"""From an article to one picture for each of its schemes, figures and tables."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import pypdfium2
from PIL import Image

from rxneval.authoring.content import Figure
from rxneval.authoring.figures.captions import KIND_PATTERN, find_captions, kind_of
from rxneval.authoring.figures.continuation import join_continuations
from rxneval.authoring.figures.elements import Rect, Sheet, box_of
from rxneval.authoring.figures.headers_and_footers import mark_furniture
from rxneval.authoring.figures.prose import mark_prose
from rxneval.authoring.figures.reach import column_span
from rxneval.authoring.figures.reading import hidden, read_sheet, render
from rxneval.authoring.figures.regions import Region, RegionPart, find_regions
from rxneval.authoring.figures.text import text_objects
from rxneval.authoring.figures.typography import blocks_of, read_typography
from rxneval.errors import InputError
from rxneval.qa.sets.pages import POINTS_PER_INCH, open_pdf
from rxneval.support.progress import notify

DPI = 300
MAX_PAGE_POINTS = 2400  # about A1
MAX_SIDE_PIXELS = 7800  # providers refuse pictures over 8,000 pixels on a side
_BLEED_POINTS, _BORDER_PIXELS = 1.5, 20
_NUMBER = r"(?:\d{1,2}(?:\.\d{1,2})?(?!\d)|[IVX]{1,4}\b)"
_CITATION = re.compile(
    rf"(?<![A-Za-z])(?P<series>(?i:supplementary|supporting|extended data|SI) )?{KIND_PATTERN}"
    rf"(?P<plural>s\.?)? ?(?P<numbers>{_NUMBER}"
    rf"(?(plural)(?:[a-z]?(?:, and |, ?| and | & | ?[–-] ?){_NUMBER})*))"
)
_LOOSEST_LEADING_EM = 2


def crop_figures(pdf: Path, out: Path) -> list[Figure]:
    """Write a PNG file into `out` for each figure, and return them in reading order."""
    figures: list[Figure] = []
    with open_pdf(pdf) as document:
        regions = _locate(_read(document, pdf), pdf)
        out.mkdir(parents=True, exist_ok=True)
        for region in regions:
            caption = region.caption
            stem = re.sub(r"\W+", "-", caption.label.lower())
            earlier = sum(figure.label == caption.label for figure in figures)
            name = f"{stem}_{earlier + 1}.png" if earlier else f"{stem}.png"
            _picture(document, region.parts).save(out / name, compress_level=3, dpi=(DPI, DPI))
            pages = tuple(sorted({part.sheet.index + 1 for part in region.parts}))
            page, label, text = caption.sheet.index + 1, caption.label, caption.text
            figures.append(Figure(page=page, label=label, caption=text, image=name, pages=pages))
    return figures


def _read(document: pypdfium2.PdfDocument, pdf: Path) -> list[Sheet]:
    for index in range(len(document)):
        if max(document.get_page_size(index)) > MAX_PAGE_POINTS:
            raise InputError(f"{pdf}: page {index + 1} is over the limit of 84 cm on a side.")
    sheets: list[Sheet] = []
    for index in range(len(document)):
        with closing(document[index]) as page:
            sheets.append(read_sheet(page, index))
        # Three scanned pages at the start, where an article has its text, settle the matter.
        if sum(sheet.is_scan for sheet in sheets[:5]) >= min(3, len(document) // 2 + 1):
            break
    else:
        if any(sheet.lines for sheet in sheets):
            if scans := [str(s.index + 1) for s in sheets if s.is_scan and not s.lines]:
                notify(f"{pdf}: no captions can be read on the scanned pages {', '.join(scans)}.")
            return sheets
    raise InputError(
        f"{pdf}: its pages are scanned or show no text, so captions cannot be found. "
        "Use the publisher's own PDF; a hidden layer of OCR text is not enough."
    )


def _locate(sheets: Sequence[Sheet], pdf: Path) -> list[Region]:
    body = read_typography(sheets)
    captions = [caption for sheet in sheets for caption in find_captions(sheet, body)]
    captions.sort(key=lambda c: (c.sheet.index, column_span(c.sheet, c.box).left, c.box.top))
    for line in (line for caption in captions for line in caption.lines):
        line.role = "caption"
    mark_prose(sheets, body)
    mark_furniture(sheets, body)
    regions = join_continuations(find_regions(captions), sheets)
    pages = cited_labels(sheets) | {each.label: each.sheet.index + 1 for each in captions}
    cropped = {region.caption.label for region in regions}
    if missing := [f"{label} (page {n})" for label, n in pages.items() if label not in cropped]:
        notify(f"{pdf}: the text names these, but they have no crop: {', '.join(missing)}.")
    return regions


def _picture(document: pypdfium2.PdfDocument, parts: Sequence[RegionPart]) -> Image.Image:
    """Stack the parts. Only a table of several pages is too tall for the full resolution."""
    boxes = [box_of(part.elements) for part in parts]
    longest = max(sum(box.height + 10 for box in boxes), *(box.width for box in boxes))
    scale = min(DPI / POINTS_PER_INCH, MAX_SIDE_PIXELS / longest)
    pieces = [_piece(document, part, scale) for part in parts]
    width = max(piece.width for piece in pieces) + 2 * _BORDER_PIXELS
    height = sum(piece.height + _BORDER_PIXELS for piece in pieces) + _BORDER_PIXELS
    picture, top = Image.new("RGB", (width, height), "white"), _BORDER_PIXELS
    for piece in pieces:
        picture.paste(piece, (math.ceil((width - piece.width) / 2), top))
        top += piece.height + _BORDER_PIXELS
    return picture


def _piece(document: pypdfium2.PdfDocument, part: RegionPart, scale: float) -> Image.Image:
    """Render a part without the text that reaches in from outside. What lies inside stays."""
    left, top, right, bottom = box_of(part.elements)
    bleed = _BLEED_POINTS
    box = Rect(left - bleed, top - bleed, right + bleed, bottom + bleed)
    own = {*part.elements, *(line for line in part.sheet.lines if box.holds(line.box))}
    foreign = [x for x in part.sheet.lines if x not in own and x.role not in ("loose", "note")]
    kept = {place for x in part.sheet.lines if x in own for place in x.objects}
    with closing(document[part.sheet.index]) as page:
        page.set_rotation(part.sheet.rotation)
        objects = text_objects(page)
        with hidden(objects[place] for x in foreign for place in x.objects - kept):
            return render(page, box, scale).to_pil().convert("RGB")


def cited_labels(sheets: Sequence[Sheet]) -> dict[str, int]:
    """Return each label with the first page that has it. Those of a supplement are left out."""
    pages: dict[str, int] = {}
    for sheet in sheets:
        lines = [line for line in sheet.lines if line.role != "furniture"]
        for block in blocks_of(lines, _LOOSEST_LEADING_EM):
            for match in _CITATION.finditer(" ".join(line.text for line in block)):
                for number in () if match["series"] else _numbers(match["numbers"]):
                    pages.setdefault(f"{kind_of(match)} {number}", sheet.index + 1)
    return pages


def _numbers(text: str) -> Iterator[str]:
    yield from re.findall(_NUMBER, text)
    for first, last in re.findall(r"(?<![.\d])(\d+) ?[–-] ?(\d+)", text):
        yield from map(str, range(int(first), int(last)))

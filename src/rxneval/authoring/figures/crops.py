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
from rxneval.authoring.figures.elements import Page, Rect, box_of
from rxneval.authoring.figures.headers_and_footers import mark_page_decoration
from rxneval.authoring.figures.prose import mark_prose
from rxneval.authoring.figures.reading import hidden, read_page, render
from rxneval.authoring.figures.regions import Region, RegionPart, find_regions
from rxneval.authoring.figures.sides import column_span
from rxneval.authoring.figures.text import text_objects
from rxneval.authoring.figures.typography import blocks_of, read_typography
from rxneval.errors import InputError
from rxneval.qa.sets.pages import POINTS_PER_INCH, open_pdf
from rxneval.support.progress import notify

DPI = 300
MAX_PAGE_POINTS = 2400  # about A1
MAX_SIDE_PIXELS = 7800  # providers refuse pictures over 8,000 pixels on a side
_BLEED_POINTS = 1.5
_BORDER_PIXELS = 20
_NUMBER = r"(?:\d{1,2}(?:\.\d{1,2})?(?!\d)|[IVX]{1,4}\b)"
_CITATION = re.compile(
    rf"(?<![A-Za-z])(?P<series>(?i:supplementary|supporting|extended data|SI) )?{KIND_PATTERN}"
    rf"(?P<plural>s\.?)? ?(?P<numbers>{_NUMBER}"
    rf"(?(plural)(?:[a-z]?(?:, and |, ?| and | & | ?[–-] ?){_NUMBER})*))"
)
_LOOSEST_LEADING_EM = 2


def crop_figures(pdf: Path, out: Path) -> list[Figure]:
    """Write a PNG file into `out` for each figure, and return the figures in reading order.

    Raises:
        InputError: If the PDF is unreadable, is scanned, or has a page that is too large.
    """
    figures: list[Figure] = []
    with open_pdf(pdf) as document:
        regions = _locate_figures(_read_pages(document, pdf), pdf)
        out.mkdir(parents=True, exist_ok=True)
        for region in regions:
            caption = region.caption
            stem = re.sub(r"\W+", "-", caption.label.lower())
            earlier = sum(figure.label == caption.label for figure in figures)
            name = f"{stem}_{earlier + 1}.png" if earlier else f"{stem}.png"
            _render_figure(document, region.parts).save(
                out / name, compress_level=3, dpi=(DPI, DPI)
            )
            figures.append(
                Figure(
                    page=caption.page.index + 1,
                    label=caption.label,
                    caption=caption.text,
                    image=name,
                    pages=tuple(sorted({part.page.index + 1 for part in region.parts})),
                )
            )
    return figures


def _read_pages(document: pypdfium2.PdfDocument, pdf: Path) -> list[Page]:
    for index in range(len(document)):
        if max(document.get_page_size(index)) > MAX_PAGE_POINTS:
            raise InputError(f"{pdf}: page {index + 1} is over the limit of 84 cm on a side.")
    pages: list[Page] = []
    for index in range(len(document)):
        with closing(document[index]) as pdf_page:
            pages.append(read_page(pdf_page, index))
        # Stop early if three of the first five pages are scans.
        if sum(page.is_scan for page in pages[:5]) >= min(3, len(document) // 2 + 1):
            break
    else:
        if any(page.lines for page in pages):
            if scans := [str(page.index + 1) for page in pages if page.is_scan and not page.lines]:
                notify(f"{pdf}: no captions can be read on the scanned pages {', '.join(scans)}.")
            return pages
    raise InputError(
        f"{pdf}: its pages are scanned or show no text, so captions cannot be found. "
        "Use the publisher's own PDF; a hidden layer of OCR text is not enough."
    )


def _locate_figures(pages: Sequence[Page], pdf: Path) -> list[Region]:
    body = read_typography(pages)
    captions = [caption for page in pages for caption in find_captions(page, body)]
    captions.sort(
        key=lambda caption: (
            caption.page.index,
            column_span(caption.page, caption.box).left,
            caption.box.top,
        )
    )
    for caption in captions:
        for line in caption.lines:
            line.role = "caption"
    mark_prose(pages, body)
    mark_page_decoration(pages, body)
    regions = join_continuations(find_regions(captions), pages)
    page_numbers = cited_labels(pages) | {
        caption.label: caption.page.index + 1 for caption in captions
    }
    cropped = {region.caption.label for region in regions}
    if missing := [
        f"{label} (page {number})" for label, number in page_numbers.items() if label not in cropped
    ]:
        notify(f"{pdf}: the text names these, but they have no crop: {', '.join(missing)}.")
    return regions


def _render_figure(document: pypdfium2.PdfDocument, parts: Sequence[RegionPart]) -> Image.Image:
    """Stack the parts. Only a table of several pages is too tall for the full resolution."""
    boxes = [box_of(part.elements) for part in parts]
    longest = max(sum(box.height + 10 for box in boxes), *(box.width for box in boxes))
    scale = min(DPI / POINTS_PER_INCH, MAX_SIDE_PIXELS / longest)
    pieces = [_render_part(document, part, scale) for part in parts]
    width = max(piece.width for piece in pieces) + 2 * _BORDER_PIXELS
    height = sum(piece.height + _BORDER_PIXELS for piece in pieces) + _BORDER_PIXELS
    picture, top = Image.new("RGB", (width, height), "white"), _BORDER_PIXELS
    for piece in pieces:
        picture.paste(piece, (math.ceil((width - piece.width) / 2), top))
        top += piece.height + _BORDER_PIXELS
    return picture


def _render_part(document: pypdfium2.PdfDocument, part: RegionPart, scale: float) -> Image.Image:
    """Render a part without the text that reaches in from outside. What lies inside stays."""
    left, top, right, bottom = box_of(part.elements)
    bleed = _BLEED_POINTS
    box = Rect(left - bleed, top - bleed, right + bleed, bottom + bleed)
    inside = {*part.elements, *(line for line in part.page.lines if box.contains(line.box))}
    intruding = [
        line
        for line in part.page.lines
        if line not in inside and line.role not in ("unassigned", "note")
    ]
    needed_objects = {place for line in part.page.lines if line in inside for place in line.objects}
    with closing(document[part.page.index]) as pdf_page:
        pdf_page.set_rotation(part.page.rotation)
        objects = text_objects(pdf_page)
        with hidden(
            objects[place] for line in intruding for place in line.objects - needed_objects
        ):
            return render(pdf_page, box, scale).to_pil().convert("RGB")


def cited_labels(pages: Sequence[Page]) -> dict[str, int]:
    """Return each label with the first page that has it. Those of a supplement are left out."""
    page_numbers: dict[str, int] = {}
    for page in pages:
        lines = [line for line in page.lines if line.role != "page_decoration"]
        for block in blocks_of(lines, _LOOSEST_LEADING_EM):
            for match in _CITATION.finditer(" ".join(line.text for line in block)):
                if match["series"]:
                    continue
                for number in _numbers(match["numbers"]):
                    page_numbers.setdefault(f"{kind_of(match)} {number}", page.index + 1)
    return page_numbers


def _numbers(text: str) -> Iterator[str]:
    yield from re.findall(_NUMBER, text)
    for first, last in re.findall(r"(?<![.\d])(\d+) ?[–-] ?(\d+)", text):
        yield from map(str, range(int(first), int(last)))

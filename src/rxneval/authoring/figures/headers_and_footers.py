"""Marking a page's decoration: headers, footers, stamps, watermarks and line numbers."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import pairwise

import numpy as np

from rxneval.authoring.figures.elements import (
    Page,
    PageElement,
    Rect,
    TextLine,
    bands_of,
    box_of,
    lines_in,
)
from rxneval.authoring.figures.sides import may_be_in_figure
from rxneval.authoring.figures.typography import Typography, blocks_of

_MARGIN_SHARE = 0.13  # of the page's height: running heads and feet lie within it
_OUTER_MARGIN_SHARE = 0.075  # here a lone line is a header or footer even if it is not repeated
_SAME_PLACE_POINTS = 2.5


def mark_page_decoration(pages: Sequence[Page], body: Typography) -> None:
    """Run this once the prose and the captions are marked: they show where the margins are."""
    # A running head may look like a heading or a short paragraph, but never like part of one.
    paragraph_lines = {line for page in pages for line in _running_text(page, body)}
    repeated = _repeated(pages)
    areas = {box: _text_area(pages, box, paragraph_lines) for box in {page.box for page in pages}}
    for page in pages:
        area = areas[page.box]
        for element in filter(may_be_in_figure, page.elements):
            box = element.box
            is_decoration = False
            is_turned = isinstance(element, TextLine) and not element.is_upright
            if box.overlap_x(area) < 0:
                is_decoration = element in repeated or (is_turned and box.height > 100)
            elif is_turned and isinstance(element, TextLine):
                is_decoration = element.size > 2.5 * body.size or _is_in_side_margin(box, page)
            if is_decoration:
                element.role = "page_decoration"
        _mark_line_numbers(page)
        _mark_backgrounds(page)
        _mark_headers_and_footers(page, area, repeated)


def _running_text(page: Page, body: Typography) -> list[TextLine]:
    prose = [line for line in page.lines if line.role == "prose"]
    return [line for block in blocks_of(prose, body.leading_em) if len(block) > 1 for line in block]


def _repeated(pages: Sequence[Page]) -> set[PageElement]:
    """Return what another page has in the same place."""
    groups: dict[Hashable, list[tuple[int, PageElement]]] = defaultdict(list)
    for page in pages:
        for element in page.elements:
            groups[_signature(element, page)].append((page.index, element))
    repeated: set[PageElement] = set()
    for signature, group in groups.items():
        page_indices = np.array([page_index for page_index, _ in group])
        tops = np.array([element.box.top for _, element in group])
        for page_index, element in group:
            is_level = abs(tops - element.box.top) < _SAME_PLACE_POINTS
            # A table's head is repeated too, but it first stood somewhere else.
            is_table_head = "\t" in str(signature) and not is_level[page_indices > 0].all()
            if (page_indices[is_level] != page_index).any() and not is_table_head:
                repeated.add(element)
    return repeated


def _signature(element: PageElement, page: Page) -> Hashable:
    """Return what a header repeats on each page: a shape's size, or a text without its numbers."""
    if not isinstance(element, TextLine):
        return round(element.box.left / 2), round(element.box.width / 2), round(element.box.height)
    row = [element]
    if element.is_upright:
        row = [
            line
            for line in page.lines
            if abs(line.baseline - element.baseline) < 1 and line.is_upright
        ]
    return re.sub(r"\d+", "0", "\t".join(sorted(line.text for line in row)))


def _text_area(pages: Sequence[Page], size: Rect, running: set[TextLine]) -> Rect:
    same_size = [page for page in pages if page.box == size]
    lines_by_page = [
        [line for line in page.lines if line in running or line.role == "caption"]
        for page in same_size
    ]
    if not any(line.role == "prose" for lines in lines_by_page for line in lines):
        return Rect(0, _MARGIN_SHARE * size.height, size.width, (1 - _MARGIN_SHARE) * size.height)
    area = box_of(line for lines in lines_by_page for line in lines)
    left = min(area.left, size.width - area.right)  # a short article may leave a column empty
    return area._replace(left=left, right=size.width - left)


def _is_in_margin(box: Rect, page: Page, share: float) -> bool:
    return box.bottom < share * page.box.height or box.top > (1 - share) * page.box.height


def _is_in_side_margin(box: Rect, page: Page) -> bool:
    """Return whether a box is where the header lies on a page that holds a sideways table."""
    margin = _OUTER_MARGIN_SHARE * page.box.width
    is_landscape = page.box.width > page.box.height
    return is_landscape and (box.right < margin or box.left > page.box.width - margin)


def _mark_headers_and_footers(page: Page, area: Rect, repeated: set[PageElement]) -> None:
    """Mark the bands at the top and bottom of the page that look like headers and footers."""
    bands = bands_of([element for element in page.elements if element.role != "page_decoration"])
    for ordered in (bands, bands[::-1]):
        for depth, band in enumerate(ordered):
            box, lines = box_of(band), lines_in(band)
            is_outer = _is_in_margin(box, page, _OUTER_MARGIN_SHARE)
            is_clear = is_outer or box.overlap_y(area) < 1
            if not (is_clear and _is_in_margin(box, page, _MARGIN_SHARE)):
                break
            inner = [
                later
                for later in ordered[depth + 1 :]
                if not all(element.is_rule for element in later)
            ]
            is_apart = not inner or box.overlap_y(box_of(inner[0])) < -6
            drawings = sum(not element.is_rule for element in band) - len(lines)
            is_repeated = not repeated.isdisjoint(lines or band) and (is_outer or drawings < 2)
            is_lone = is_outer and is_apart and box.overlap_y(area) < 1
            if any(element.role == "caption" for element in band) or not (is_repeated or is_lone):
                break
            if is_apart:  # else it may be the top of a figure that another page has too
                for element in (element for outer in ordered[: depth + 1] for element in outer):
                    element.role = "page_decoration"


def _mark_line_numbers(page: Page) -> None:
    numbers = [line for line in page.lines if line.role == "unassigned" and line.text.isdecimal()]
    prose = [line for line in page.lines if line.role == "prose"]
    beside_prose = [
        number
        for number in numbers
        if any(
            number.shares_row(line) and -60 < number.box.overlap_x(line.box) < 1 for line in prose
        )
    ]
    for number in numbers:
        alike = [
            other
            for other in beside_prose
            if (other.font, other.size) == (number.font, number.size)
            and other.box.overlap_x(number.box) > 0
        ]
        is_in_gutter = any(abs(number.box.centre_x - gutter) < 12 for gutter in page.gutters)
        is_in_text = any(number.box.overlap_x(line.box) > 1 for line in prose)
        if len(alike) > 1 and (is_in_gutter or not is_in_text):
            column = [
                other
                for other in numbers
                if (other.font, other.size) == (number.font, number.size)
                and other.box.overlap_x(number.box) > 0
            ]
            if _are_line_numbers(sorted(column, key=lambda line: line.baseline), page):
                number.role = "page_decoration"


def _are_line_numbers(column: list[TextLine], page: Page) -> bool:
    """Return whether a column of numbers counts lines. A table's has a heading, or no order."""
    values = [int(number.text) for number in column]
    steps = [after - before for before, after in pairwise(values)]
    is_regular = any(2 * steps.count(step) > len(steps) for step in (1, 2, 5, 10))
    first = column[0]
    has_heading = any(
        line.role == "unassigned"
        and line.is_upright
        and not line.text.isdigit()
        and line.box.overlap_x(first.box) > 0
        and line.box.width < 12 * first.size
        and 0 < first.baseline - line.baseline < 8 * first.size
        and not _is_in_margin(line.box, page, _OUTER_MARGIN_SHARE)
        for line in page.lines
    )
    return is_regular and not has_heading


def _mark_backgrounds(page: Page) -> None:
    """Mark artwork under the body text as decoration: a panel, border, watermark or symbol."""
    prose = [line.box for line in page.lines if line.role == "prose"]
    for art in page.art:
        box = art.box
        is_column_rule = box.width < 4 and any(
            abs(box.left - gutter) < 8 for gutter in page.gutters
        )
        covered = sum(
            box.overlap_y(line_box) > min(3, box.height - 1)
            for line_box in prose
            if box.touches(line_box)
        )
        is_symbol = covered and box.height < 15
        if covered > 1 or is_symbol or (is_column_rule and box.height > page.box.height / 3):
            art.role = "page_decoration"

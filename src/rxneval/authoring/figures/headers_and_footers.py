"""Marking what belongs to the page and not to the article: heads, feet, stamps, line numbers."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import pairwise

import numpy as np

from rxneval.authoring.figures.elements import (
    PageElement,
    Rect,
    Sheet,
    TextLine,
    box_of,
    lines_in,
    strips,
)
from rxneval.authoring.figures.reach import is_free
from rxneval.authoring.figures.typography import Typography, blocks_of

_MARGIN_SHARE = 0.13  # of the page's height: running heads and feet lie within it
_OUTER_MARGIN_SHARE = 0.075  # here a lone line is one, though no other page repeats it
_SAME_PLACE_POINTS = 2.5


def mark_furniture(sheets: Sequence[Sheet], body: Typography) -> None:
    """Run this once the prose and the captions are marked: they show where the margins are."""
    # A running head may look like a heading or a short paragraph, but never like part of one.
    running = {line for sheet in sheets for line in _running_text(sheet, body)}
    repeated = _repeated(sheets)
    areas = {box: _type_area(sheets, box, running) for box in {sheet.box for sheet in sheets}}
    for sheet in sheets:
        area = areas[sheet.box]
        for element in filter(is_free, sheet.elements):
            box, is_furniture = element.box, False
            is_turned = isinstance(element, TextLine) and not element.is_upright
            if box.overlap_x(area) < 0:
                is_furniture = element in repeated or (is_turned and box.height > 100)
            elif is_turned and isinstance(element, TextLine):
                is_furniture = element.size > 2.5 * body.size or _is_in_side_margin(box, sheet)
            if is_furniture:
                element.role = "furniture"
        _mark_line_numbers(sheet)
        _mark_backgrounds(sheet)
        _mark_heads_and_feet(sheet, area, repeated)


def _running_text(sheet: Sheet, body: Typography) -> list[TextLine]:
    prose = [line for line in sheet.lines if line.role == "prose"]
    return [x for block in blocks_of(prose, body.leading_em) if len(block) > 1 for x in block]


def _repeated(sheets: Sequence[Sheet]) -> set[PageElement]:
    """Return what another page has in the same place."""
    groups: dict[Hashable, list[tuple[int, PageElement]]] = defaultdict(list)
    for sheet in sheets:
        for element in sheet.elements:
            groups[_mark(element, sheet)].append((sheet.index, element))
    found: set[PageElement] = set()
    for mark, group in groups.items():
        pages = np.array([page for page, _ in group])
        tops = np.array([element.box.top for _, element in group])
        for page, element in group:
            is_level = abs(tops - element.box.top) < _SAME_PLACE_POINTS
            # A table's head is repeated too, but it first stood somewhere else.
            is_table_head = "\t" in str(mark) and not is_level[pages > 0].all()
            if (pages[is_level] != page).any() and not is_table_head:
                found.add(element)
    return found


def _mark(element: PageElement, sheet: Sheet) -> Hashable:
    """What stays the same from page to page: a shape's size, or a row's text without numbers."""
    if not isinstance(element, TextLine):
        return round(element.box.left / 2), round(element.box.width / 2), round(element.box.height)
    row = [element]
    if element.is_upright:
        row = [x for x in sheet.lines if abs(x.baseline - element.baseline) < 1 and x.is_upright]
    return re.sub(r"\d+", "0", "\t".join(sorted(line.text for line in row)))


def _type_area(sheets: Sequence[Sheet], size: Rect, running: set[TextLine]) -> Rect:
    alike = [sheet for sheet in sheets if sheet.box == size]
    pages = [[x for x in sheet.lines if x in running or x.role == "caption"] for sheet in alike]
    if not any(line.role == "prose" for lines in pages for line in lines):
        return Rect(0, _MARGIN_SHARE * size.height, size.width, (1 - _MARGIN_SHARE) * size.height)
    area = box_of(line for lines in pages for line in lines)
    left = min(area.left, size.width - area.right)  # a short article may leave a column empty
    return area._replace(left=left, right=size.width - left)


def _is_in_margin(box: Rect, sheet: Sheet, share: float) -> bool:
    return box.bottom < share * sheet.box.height or box.top > (1 - share) * sheet.box.height


def _is_in_side_margin(box: Rect, sheet: Sheet) -> bool:
    """On a page that holds a sideways table, that is where the running head ends up."""
    reach = _OUTER_MARGIN_SHARE * sheet.box.width
    is_landscape = sheet.box.width > sheet.box.height
    return is_landscape and (box.right < reach or box.left > sheet.box.width - reach)


def _mark_heads_and_feet(sheet: Sheet, area: Rect, repeated: set[PageElement]) -> None:
    """Peel bands off the top and the bottom of the page for as long as they look like that."""
    bands = strips([each for each in sheet.elements if each.role != "furniture"])
    for ordered in (bands, bands[::-1]):
        for depth, band in enumerate(ordered):
            box, lines = box_of(band), lines_in(band)
            is_outer = _is_in_margin(box, sheet, _OUTER_MARGIN_SHARE)
            is_clear = is_outer or box.overlap_y(area) < 1
            if not (is_clear and _is_in_margin(box, sheet, _MARGIN_SHARE)):
                break
            inner = [b for b in ordered[depth + 1 :] if not all(each.is_rule for each in b)]
            is_apart = not inner or box.overlap_y(box_of(inner[0])) < -6
            drawings = sum(not each.is_rule for each in band) - len(lines)
            is_repeated = not repeated.isdisjoint(lines or band) and (is_outer or drawings < 2)
            is_lone = is_outer and is_apart and box.overlap_y(area) < 1
            if any(each.role == "caption" for each in band) or not (is_repeated or is_lone):
                break
            if is_apart:  # else it may be the top of a figure that another page has too
                for element in (each for outer in ordered[: depth + 1] for each in outer):
                    element.role = "furniture"


def _mark_line_numbers(sheet: Sheet) -> None:
    numbers = [line for line in sheet.lines if line.role == "loose" and line.text.isdecimal()]
    prose = [line for line in sheet.lines if line.role == "prose"]
    sure = [
        number
        for number in numbers
        if any(number.shares_row(x) and -60 < number.box.overlap_x(x.box) < 1 for x in prose)
    ]
    for number in numbers:
        alike = [
            other
            for other in sure
            if (other.font, other.size) == (number.font, number.size)
            and other.box.overlap_x(number.box) > 0
        ]
        is_in_gutter = any(abs(number.box.centre_x - gutter) < 12 for gutter in sheet.gutters)
        is_in_text = any(number.box.overlap_x(line.box) > 1 for line in prose)
        if len(alike) > 1 and (is_in_gutter or not is_in_text):
            column = [
                other
                for other in numbers
                if (other.font, other.size) == (number.font, number.size)
                and other.box.overlap_x(number.box) > 0
            ]
            if _counts_lines(sorted(column, key=lambda each: each.baseline), sheet):
                number.role = "furniture"


def _counts_lines(column: list[TextLine], sheet: Sheet) -> bool:
    """A table's numbers may stand beside body text too, but they have a heading or no order."""
    values = [int(number.text) for number in column]
    steps = [after - before for before, after in pairwise(values)]
    is_regular = any(2 * steps.count(step) > len(steps) for step in (1, 2, 5, 10))
    first = column[0]
    has_heading = any(
        line.role == "loose"
        and line.is_upright
        and not line.text.isdigit()
        and line.box.overlap_x(first.box) > 0
        and line.box.width < 12 * first.size
        and 0 < first.baseline - line.baseline < 8 * first.size
        and not _is_in_margin(line.box, sheet, _OUTER_MARGIN_SHARE)
        for line in sheet.lines
    )
    return is_regular and not has_heading


def _mark_backgrounds(sheet: Sheet) -> None:
    """Artwork that body text runs over is a panel, a border, a watermark or a symbol in it."""
    prose = [line.box for line in sheet.lines if line.role == "prose"]
    for art in sheet.art:
        box = art.box
        is_column_rule = box.width < 4 and any(abs(box.left - g) < 8 for g in sheet.gutters)
        covered = sum(box.overlap_y(x) > min(3, box.height - 1) for x in prose if box.touches(x))
        is_symbol = covered and box.height < 15
        if covered > 1 or is_symbol or (is_column_rule and box.height > sheet.box.height / 3):
            art.role = "furniture"

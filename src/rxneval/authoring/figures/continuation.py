"""Figures that do not end in the column where their caption is."""

from collections.abc import Sequence

from rxneval.authoring.figures.elements import (
    Page,
    PageElement,
    Rect,
    TextLine,
    bands_of,
    box_of,
    lines_in,
)
from rxneval.authoring.figures.regions import Region, RegionPart
from rxneval.authoring.figures.sides import (
    DOWN,
    UP,
    CaptionSide,
    find_side,
    is_notes,
    is_text,
    side_within,
)

_ALIGNED_POINTS = 2
_FOOT_SHARE = 0.78  # a table that is broken off ends below this share of the page's height
_ROWS_COMPARED = 8


def join_continuations(regions: Sequence[Region], pages: Sequence[Page]) -> list[Region]:
    """Return the regions that have content, with each one's later parts attached."""
    for region in regions:
        if region.is_empty:
            _find_artwork_across_break(region, regions, pages)
        if region.caption.kind == "Table" and not region.is_empty:
            _follow_table(region, regions, pages)
    joined: list[Region] = []
    for region in (region for region in regions if not region.is_empty):
        caption = region.caption
        earlier = next(
            (other for other in joined[::-1] if other.caption.label == caption.label), None
        )
        if earlier is None:
            joined.append(region)
        elif caption.is_continued or (
            caption.text == earlier.caption.text
            and caption.page.index - earlier.parts[-1].page.index <= 1
        ):
            earlier.after += region.parts
        elif caption.is_set_apart and not earlier.caption.is_set_apart:
            joined.remove(earlier)  # that one was a mention at the top of a column
            joined.append(region)
        elif caption.is_set_apart:
            joined.append(region)  # supporting information may count from 1 again
    return joined


def _next_column(
    pages: Sequence[Page], page: Page, box: Rect, direction: int
) -> tuple[Page, CaptionSide] | None:
    """Return what is at the top of the next column (DOWN), or the foot of the last one (UP)."""
    ahead = [
        gutter
        for gutter in page.gutters
        if (gutter > box.right - 6 if direction == DOWN else gutter < box.left)
    ]
    if ahead:
        x = ahead[0] + 20 if direction == DOWN else ahead[-1] - 20
    elif 0 <= page.index + direction < len(pages):
        page = pages[page.index + direction]
        x = page.box.width * (0.25 if direction == DOWN else 0.75)
    else:
        return None
    shown = [element for element in page.elements if element.role != "page_decoration"]
    if not shown:
        return None
    y = box_of(shown).top - 1 if direction == DOWN else box_of(shown).bottom + 1
    return page, find_side(page, Rect(x, y, x, y), direction)


def _find_artwork_across_break(
    region: Region, regions: Sequence[Region], pages: Sequence[Page]
) -> None:
    """Give a caption without artwork the artwork of the next or the previous column.

    A caption may be left at the foot of a page, or follow a figure that fills the page before.
    """
    page, box = region.caption.page, region.caption.box
    taken = {element for other in regions for part in other.parts for element in part.elements}
    for direction, parts in ((DOWN, region.after), (UP, region.before)):
        is_at_edge = side_within(page, box, direction, box).is_open
        if is_at_edge and (neighbour := _next_column(pages, page, box, direction)):
            other, side = neighbour
            if side.has_figure_content and taken.isdisjoint(side.elements):
                parts.append(RegionPart(other, side.elements))
                return


def _follow_table(region: Region, regions: Sequence[Region], pages: Sequence[Page]) -> None:
    """Take the rows that open the next column for as long as they line up with the table's."""
    while True:
        last = region.parts[-1]
        box = box_of(last.elements)
        rest = side_within(last.page, box, DOWN, box)
        is_last = rest.is_open or (not rest.bands and box.bottom > 0.85 * last.page.box.height)
        has_ended = any(
            element.role == "note" and element.box.bottom > box.bottom - 15
            for element in last.elements
        )
        if has_ended or not is_last or box.bottom < _FOOT_SHARE * last.page.box.height:
            return
        neighbour = _next_column(pages, last.page, box, DOWN)
        if neighbour is None:
            return
        page, side = neighbour
        # Not the equation above the table, which the next scheme may resemble.
        bands = bands_of([element for element in last.elements if element.role == "unassigned"])
        cells = [element for band in bands[-_ROWS_COMPARED:] for element in band]
        rows = _matching_rows(cells, side.bands) if cells else []
        if not rows:
            return
        owners = [
            other
            for other in regions
            if other.side and not set(rows).isdisjoint(other.side.elements)
        ]
        for owner in owners:
            if owner.side is None or {
                element for element in owner.side.elements if not element.is_rule
            } <= set(rows):
                return  # another figure, with its caption below it
            owner.side.bands = [band for band in owner.side.bands if band[0] not in rows]
        region.after.append(RegionPart(page, rows))


def _matching_rows(
    table: Sequence[PageElement], bands: Sequence[list[PageElement]]
) -> list[PageElement]:
    """Return the leading bands that line up with the table's columns, after any sideways shift."""
    cells = lines_in(table)
    first = next((lines_in(band) for band in bands if lines_in(band)), [])
    if not first:
        return []
    start = min(first, key=lambda line: line.box.left).box
    shifts = {0.0, *(round(start.left - cell.box.left, 1) for cell in cells)}
    shifts |= {round(start.centre_x - cell.box.centre_x, 1) for cell in cells}
    sample = [line for band in bands[:_ROWS_COMPARED] for line in lines_in(band)][:40]
    shift = max(
        sorted(shifts), key=lambda offset: sum(_is_aligned(line, cells, offset) for line in sample)
    )
    rows: list[PageElement] = []
    is_in_notes = False
    for band in bands:
        lines = lines_in(band)
        is_close = not rows or box_of(band).top - box_of(rows).bottom < (8 if is_in_notes else 30)
        is_row = lines and sum(_is_aligned(line, cells, shift) for line in lines) >= 0.6 * len(
            lines
        )
        is_row = (
            is_row and (is_text(band) or _has_table_like_artwork(band, table)) and not is_in_notes
        )
        if not is_close or not (
            is_row or is_notes(band) or all(element.is_rule for element in band)
        ):
            break
        is_in_notes |= is_notes(band)
        rows += band
    return rows if is_in_notes or len(lines_in(rows)) > 1 else []


def _has_table_like_artwork(band: Sequence[PageElement], table: Sequence[PageElement]) -> bool:
    """Whether the band's artwork is ruling and shading, or the table has drawings too."""
    width = box_of(table).width
    drawn = [
        [element for element in group if not isinstance(element, TextLine)]
        for group in (band, table)
    ]
    is_ruling = all(
        element.is_rule or element.box.width < 4 or element.box.width > 0.5 * width
        for element in drawn[0]
    )
    return is_ruling or any(
        not element.is_rule and element.box.width < 0.5 * width for element in drawn[1]
    )


def _is_aligned(line: TextLine, cells: Sequence[TextLine], shift: float) -> bool:
    box = line.box
    return any(
        line.has_size(cell.size)
        and min(
            abs(box.left - shift - cell.box.left),
            abs(box.right - shift - cell.box.right),
            abs(box.centre_x - shift - cell.box.centre_x),
        )
        < _ALIGNED_POINTS
        for cell in cells
    )

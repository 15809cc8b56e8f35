"""Figures that do not end in the column where their caption is."""

from collections.abc import Sequence

from rxneval.authoring.figures.elements import (
    PageElement,
    Rect,
    Sheet,
    TextLine,
    box_of,
    lines_in,
    strips,
)
from rxneval.authoring.figures.reach import (
    DOWN,
    UP,
    Reach,
    is_notes,
    is_text,
    reach_from,
    within,
)
from rxneval.authoring.figures.regions import Region, RegionPart

_ALIGNED_POINTS = 2
_FOOT_SHARE = 0.78  # a table that is broken off ends below this share of the page's height
_ROWS_COMPARED = 8


def join_continuations(regions: Sequence[Region], sheets: Sequence[Sheet]) -> list[Region]:
    """Return the regions that have content, with each one's later parts attached."""
    for region in regions:
        if region.is_empty:
            _adopt_across_break(region, regions, sheets)
        if region.caption.kind == "Table" and not region.is_empty:
            _follow_table(region, regions, sheets)
    joined: list[Region] = []
    for region in (region for region in regions if not region.is_empty):
        caption = region.caption
        earlier = next((r for r in joined[::-1] if r.caption.label == caption.label), None)
        if earlier is None:
            joined.append(region)
        elif caption.is_continued or (
            caption.text == earlier.caption.text
            and caption.sheet.index - earlier.parts[-1].sheet.index <= 1
        ):
            earlier.after += region.parts
        elif caption.is_set_apart and not earlier.caption.is_set_apart:
            joined.remove(earlier)  # that one was a mention at the top of a column
            joined.append(region)
        elif caption.is_set_apart:
            joined.append(region)  # supporting information may count from 1 again
    return joined


def _next_column(
    sheets: Sequence[Sheet], sheet: Sheet, box: Rect, direction: int
) -> tuple[Sheet, Reach] | None:
    """What opens the next column, or what closes the one before."""
    ahead = [g for g in sheet.gutters if (g > box.right - 6 if direction == DOWN else g < box.left)]
    if ahead:
        x = ahead[0] + 20 if direction == DOWN else ahead[-1] - 20
    elif 0 <= sheet.index + direction < len(sheets):
        sheet = sheets[sheet.index + direction]
        x = sheet.box.width * (0.25 if direction == DOWN else 0.75)
    else:
        return None
    if not (shown := [each for each in sheet.elements if each.role != "furniture"]):
        return None
    y = box_of(shown).top - 1 if direction == DOWN else box_of(shown).bottom + 1
    return sheet, reach_from(sheet, Rect(x, y, x, y), direction)


def _adopt_across_break(region: Region, regions: Sequence[Region], sheets: Sequence[Sheet]) -> None:
    """A caption may be left at the foot of a page, or follow a figure that fills the one before."""
    sheet, box = region.caption.sheet, region.caption.box
    taken = {x for other in regions for part in other.parts for x in part.elements}
    for direction, parts in ((DOWN, region.after), (UP, region.before)):
        is_at_edge = within(sheet, box, direction, box).is_open
        if is_at_edge and (found := _next_column(sheets, sheet, box, direction)):
            other, reach = found
            if reach.has_substance and taken.isdisjoint(reach.elements):
                parts.append(RegionPart(other, reach.elements))
                return


def _follow_table(region: Region, regions: Sequence[Region], sheets: Sequence[Sheet]) -> None:
    """Take the rows that open the next column for as long as they line up with the table's."""
    while True:
        last = region.parts[-1]
        box = box_of(last.elements)
        rest = within(last.sheet, box, DOWN, box)
        is_last = rest.is_open or (not rest.bands and box.bottom > 0.85 * last.sheet.box.height)
        has_ended = any(x.role == "note" and x.box.bottom > box.bottom - 15 for x in last.elements)
        if has_ended or not is_last or box.bottom < _FOOT_SHARE * last.sheet.box.height:
            return
        if not (found := _next_column(sheets, last.sheet, box, DOWN)):
            return
        sheet, reach = found
        # Not the equation above the table, which the next scheme may resemble.
        bands = strips([x for x in last.elements if x.role == "loose"])
        cells = [x for band in bands[-_ROWS_COMPARED:] for x in band]
        if not cells or not (rows := _rows_like(cells, reach.bands)):
            return
        owners = [r for r in regions if r.reach and not set(rows).isdisjoint(r.reach.elements)]
        for owner in owners:
            if owner.reach is None or {x for x in owner.reach.elements if not x.is_rule} <= set(
                rows
            ):
                return  # another figure, with its caption below it
            owner.reach.bands = [band for band in owner.reach.bands if band[0] not in rows]
        region.after.append(RegionPart(sheet, rows))


def _rows_like(
    table: Sequence[PageElement], bands: Sequence[list[PageElement]]
) -> list[PageElement]:
    """The columns may have moved sideways, to another column or a facing page."""
    cells = lines_in(table)
    first = next((lines_in(band) for band in bands if lines_in(band)), [])
    if not first:
        return []
    start = min(first, key=lambda line: line.box.left).box
    shifts = {0.0, *(round(start.left - cell.box.left, 1) for cell in cells)}
    shifts |= {round(start.centre_x - cell.box.centre_x, 1) for cell in cells}
    sample = [line for band in bands[:_ROWS_COMPARED] for line in lines_in(band)][:40]
    shift = max(sorted(shifts), key=lambda s: sum(_is_aligned(x, cells, s) for x in sample))
    rows: list[PageElement] = []
    is_in_notes = False
    for band in bands:
        lines = lines_in(band)
        is_close = not rows or box_of(band).top - box_of(rows).bottom < (8 if is_in_notes else 30)
        is_row = lines and sum(_is_aligned(x, cells, shift) for x in lines) >= 0.6 * len(lines)
        is_row = is_row and (is_text(band) or _is_like_art(band, table)) and not is_in_notes
        if not is_close or not (is_row or is_notes(band) or all(x.is_rule for x in band)):
            break
        is_in_notes |= is_notes(band)
        rows += band
    return rows if is_in_notes or len(lines_in(rows)) > 1 else []


def _is_like_art(band: Sequence[PageElement], table: Sequence[PageElement]) -> bool:
    """Whether the band's artwork is ruling and shading, or the table has drawings too."""
    width = box_of(table).width
    drawn = [[x for x in group if not isinstance(x, TextLine)] for group in (band, table)]
    is_ruling = all(x.is_rule or x.box.width < 4 or x.box.width > 0.5 * width for x in drawn[0])
    return is_ruling or any(not x.is_rule and x.box.width < 0.5 * width for x in drawn[1])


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

"""Giving each caption its artwork."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import permutations

from rxneval.authoring.figures.captions import Caption
from rxneval.authoring.figures.elements import PageElement, Rect, Sheet, box_of, lines_in, strips
from rxneval.authoring.figures.reach import (
    DOWN,
    UP,
    Reach,
    is_barrier,
    is_free,
    is_notes,
    is_text,
    notes_after,
    reach_from,
    room_beside,
    within,
)

_USUAL_SIDE = {"Table": 2.0 * DOWN, "Figure": 0.5 * UP}


@dataclass(eq=False)
class RegionPart:
    """The piece of a figure that lies in one column of one page."""

    sheet: Sheet
    elements: list[PageElement]


@dataclass(eq=False)
class Region:
    caption: Caption
    reach: Reach | None = None
    extras: list[PageElement] = field(default_factory=list)  # a frame, footnotes, artwork beside it
    before: list[RegionPart] = field(default_factory=list)
    after: list[RegionPart] = field(default_factory=list)

    @property
    def content(self) -> list[PageElement]:
        return [*(self.reach.elements if self.reach else []), *self.extras]

    @property
    def parts(self) -> list[RegionPart]:
        own = RegionPart(self.caption.sheet, [*self.caption.lines, *self.content])
        return [*self.before, own, *self.after]

    @property
    def is_empty(self) -> bool:
        return not (self.content or self.before or self.after)


def find_regions(captions: Sequence[Caption]) -> list[Region]:
    regions = [Region(caption) for caption in captions]
    sides = {region: _sides(region) for region in regions}
    # Captions with artwork on one side only show the article's custom, and settle their neighbours.
    custom: Counter[str] = Counter()
    for region, reaches in sides.items():
        if len(reaches) == 1:
            region.reach = reaches[0]
            custom[region.caption.kind] += reaches[0].direction
    undecided = [region for region, reaches in sides.items() if len(reaches) == 2]
    while undecided:
        taken = {element for region in regions for element in region.content}
        leanings = {r: _leaning(r.caption.kind, sides[r], custom, taken) for r in undecided}
        surest = max(undecided, key=lambda region: abs(leanings[region]))
        surest.reach = sides[surest][leanings[surest] < 0]
        undecided.remove(surest)
    for region in regions:
        _claim_notes(region, regions)
    for upper, lower in permutations(regions, 2):
        if upper.caption.sheet is lower.caption.sheet:
            _share_out(upper, lower)
    for region in regions:
        taken = {x for other in regions if other is not region for x in other.content}
        _complete(region, taken)
    return regions


def _sides(region: Region) -> list[Reach]:
    """Return the sides that hold something, below first. A frame round the caption decides."""
    sheet, anchor = region.caption.sheet, region.caption.box
    frames = [art for art in sheet.art if is_free(art) and art.box.holds(anchor)]
    if frame := min(frames, key=lambda art: art.box.height, default=None):
        inside = [x for x in sheet.elements if frame.box.holds(x.box)]
        if all(x in region.caption.lines for x in inside if is_barrier(x)):
            region.extras = list(filter(is_free, inside))
            if frame.box.height > anchor.height + 30:
                region.extras += notes_after(sheet, frame.box, frame.box)
                return []
            anchor = frame.box  # only a band behind the caption
        else:
            frame.role = "furniture"
    reaches = (reach_from(sheet, anchor, direction) for direction in (DOWN, UP))
    return [reach for reach in reaches if reach.has_substance]


def _leaning(kind: str, sides: list[Reach], custom: Counter[str], taken: set[PageElement]) -> float:
    """Positive if the artwork is more likely below the caption."""
    below, above = sides
    claimed = [any(x in taken for x in side.bands[0]) for side in sides]
    nearness = (above.gap - below.gap) / (abs(above.gap) + abs(below.gap) + 10)
    habit = max(-1.5, min(1.5, custom[kind])) + _USUAL_SIDE.get(kind, 0)
    return habit + 1.5 * nearness + 2 * (claimed[1] - claimed[0])


def _claim_notes(region: Region, regions: Sequence[Region]) -> None:
    """Footnotes below a caption are its own, and not the top of the next figure."""
    if (reach := region.reach) and reach.direction == UP:
        notes = notes_after(region.caption.sheet, reach.anchor, reach.span)
        region.extras += notes
        for other in (each.reach for each in regions if each.reach):
            other.bands = [band for band in other.bands if band[0] not in notes]


def _share_out(upper: Region, lower: Region) -> None:
    """Part two figures that stand back to back between their captions."""
    down, up = upper.reach, lower.reach
    if not down or not up or (down.direction, up.direction) != (DOWN, UP):
        return
    if not set(down.elements) & set(up.elements):
        return
    bands = strips(list(dict.fromkeys([*down.elements, *up.elements])))

    def merit(cut: int) -> float:
        last, first = bands[cut - 1], bands[cut]
        ends_table = upper.caption.kind == "Table" and all(x.is_rule for x in last)
        bonus = 40 * (is_notes(last) - 2 * is_notes(first)) + 12 * ends_table
        return bonus - box_of(last).overlap_y(box_of(first))

    cut = max(range(1, len(bands)), key=merit, default=int(down.gap < up.gap))
    above = {element for band in bands[:cut] for element in band}
    down.bands = strips([x for x in down.elements if x in above])
    up.bands = strips([x for x in up.elements if x not in above])[::-1]


def _complete(region: Region, taken: set[PageElement]) -> None:
    caption, reach = region.caption, region.reach
    sheet = caption.sheet
    if reach is None or not reach.bands:
        region.reach = None
        if len(region.extras) < 2:
            region.extras = _beside(sheet, caption.box, taken)
        return
    _trim(reach, is_table=caption.kind == "Table", is_title_page=sheet.index == 0)
    region.extras += _in_other_columns(sheet, reach, taken)


def _trim(reach: Reach, *, is_table: bool, is_title_page: bool) -> None:
    """Drop what follows a table's footnotes, and sentences and rules that stand apart."""
    bands = reach.bands
    drawn = max((n for n, band in enumerate(bands) if not is_text(band)), default=len(bands))
    for count in range(1, len(bands)):
        last, band = bands[count - 1 : count + 1]
        gap = -box_of(last).overlap_y(box_of(band))
        if reach.direction == DOWN:
            is_end = is_table and count > 2 and gap > 12 and is_notes(last) and not is_notes(band)
        else:
            is_words = sum(line.words for line in lines_in(band)) > 1
            is_apart = gap > (6 if is_title_page and reach.is_open else 18)  # authors' addresses
            is_end = not is_table and count > drawn and is_apart and is_words
        if is_end:
            del bands[count:]
            break
    while len(bands) > 1 and all(x.is_rule for x in bands[-1]):
        if -box_of(bands[-1]).overlap_y(box_of(bands[-2])) < (14 if is_table else 3):
            break
        bands.pop()


def _in_other_columns(sheet: Sheet, reach: Reach, taken: set[PageElement]) -> list[PageElement]:
    """A wide figure may have a short caption, and a blank stripe just where the gutter is."""
    own = box_of(reach.elements)
    room = room_beside(sheet, reach.anchor, sheet.box)
    wide = within(sheet, reach.anchor, reach.direction, room)
    if not set(reach.elements) <= set(wide.elements):
        return []
    others = [x for x in wide.elements if x.box.overlap_x(reach.span) <= 4]
    others = [x for x in others if x.box.overlap_y(own) > -12]
    level = (x for x in sheet.elements if is_free(x) and x.box.overlap_y(reach.anchor) > 2)
    is_own_figure = any(x.box.overlap_x(reach.span) < 0 and x.box.width > 12 for x in level)
    return [] if is_own_figure or taken.intersection(others) else others


def _beside(sheet: Sheet, anchor: Rect, taken: set[PageElement]) -> list[PageElement]:
    """Artwork to the left or the right of a caption that has none above or below."""
    for left, right in ((anchor.right, sheet.box.width), (0, anchor.left)):
        span = anchor._replace(left=left + 1, right=right - 1)
        level = [x for x in sheet.elements if x.box.touches(span) and x.role != "furniture"]
        if level and not any(is_barrier(x) or x in taken for x in level):
            middle = anchor._replace(top=anchor.centre_y, bottom=anchor.centre_y)
            reaches = [within(sheet, middle, direction, span) for direction in (DOWN, UP)]
            if any(reach.has_substance for reach in reaches):
                return [x for reach in reaches for x in reach.elements if x not in taken]
    return []

"""Assigning the artwork of each page to its captions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import permutations

from rxneval.authoring.figures.captions import Caption
from rxneval.authoring.figures.elements import Page, PageElement, Rect, bands_of, box_of, lines_in
from rxneval.authoring.figures.sides import (
    DOWN,
    UP,
    CaptionSide,
    find_side,
    is_barrier,
    is_notes,
    is_text,
    may_be_in_figure,
    notes_after,
    room_beside,
    side_within,
)

_USUAL_SIDE = {"Table": 2.0 * DOWN, "Figure": 0.5 * UP}


@dataclass(eq=False)
class RegionPart:
    """The piece of a figure that lies in one column of one page."""

    page: Page
    elements: list[PageElement]


@dataclass(eq=False)
class Region:
    """A caption and everything that belongs to its figure."""

    caption: Caption
    side: CaptionSide | None = None
    extras: list[PageElement] = field(default_factory=list)  # a frame, footnotes, artwork beside it
    before: list[RegionPart] = field(default_factory=list)
    after: list[RegionPart] = field(default_factory=list)

    @property
    def content(self) -> list[PageElement]:
        return [*(self.side.elements if self.side else []), *self.extras]

    @property
    def parts(self) -> list[RegionPart]:
        own = RegionPart(self.caption.page, [*self.caption.lines, *self.content])
        return [*self.before, own, *self.after]

    @property
    def is_empty(self) -> bool:
        return not (self.content or self.before or self.after)


def find_regions(captions: Sequence[Caption]) -> list[Region]:
    """Return a region for each caption, with the artwork that belongs to it."""
    regions = [Region(caption) for caption in captions]
    sides = {region: _sides_with_content(region) for region in regions}
    # Captions with artwork on only one side show the convention that the others follow.
    convention: Counter[str] = Counter()
    for region, candidates in sides.items():
        if len(candidates) == 1:
            region.side = candidates[0]
            convention[region.caption.kind] += candidates[0].direction
    undecided = [region for region, candidates in sides.items() if len(candidates) == 2]
    while undecided:
        taken = {element for region in regions for element in region.content}
        preferences = {
            region: _preference_for_below(region.caption.kind, sides[region], convention, taken)
            for region in undecided
        }
        surest = max(undecided, key=lambda region: abs(preferences[region]))
        below, above = sides[surest]
        surest.side = above if preferences[surest] < 0 else below
        undecided.remove(surest)
    for region in regions:
        _claim_notes(region, regions)
    for upper, lower in permutations(regions, 2):
        if upper.caption.page is lower.caption.page:
            _split_between(upper, lower)
    for region in regions:
        taken = {element for other in regions if other is not region for element in other.content}
        _complete(region, taken)
    return regions


def _sides_with_content(region: Region) -> list[CaptionSide]:
    """Return the sides that hold something, below first. A frame round the caption decides."""
    page, anchor = region.caption.page, region.caption.box
    frames = [art for art in page.art if may_be_in_figure(art) and art.box.contains(anchor)]
    if frame := min(frames, key=lambda art: art.box.height, default=None):
        inside = [element for element in page.elements if frame.box.contains(element.box)]
        if all(element in region.caption.lines for element in inside if is_barrier(element)):
            region.extras = list(filter(may_be_in_figure, inside))
            if frame.box.height > anchor.height + 30:
                region.extras += notes_after(page, frame.box, frame.box)
                return []
            anchor = frame.box  # only a band behind the caption
        else:
            frame.role = "page_decoration"
    candidates = (find_side(page, anchor, direction) for direction in (DOWN, UP))
    return [side for side in candidates if side.has_figure_content]


def _preference_for_below(
    kind: str, sides: list[CaptionSide], convention: Counter[str], taken: set[PageElement]
) -> float:
    """Positive if the artwork is more likely below the caption."""
    below, above = sides
    is_below_taken = any(element in taken for element in below.bands[0])
    is_above_taken = any(element in taken for element in above.bands[0])
    nearness = (above.gap - below.gap) / (abs(above.gap) + abs(below.gap) + 10)
    prior = max(-1.5, min(1.5, convention[kind])) + _USUAL_SIDE.get(kind, 0)
    return prior + 1.5 * nearness + 2 * (int(is_above_taken) - int(is_below_taken))


def _claim_notes(region: Region, regions: Sequence[Region]) -> None:
    """Footnotes below a caption are its own, and not the top of the next figure."""
    if (side := region.side) and side.direction == UP:
        notes = notes_after(region.caption.page, side.anchor, side.span)
        region.extras += notes
        for other in (candidate.side for candidate in regions if candidate.side):
            other.bands = [band for band in other.bands if band[0] not in notes]


def _split_between(upper: Region, lower: Region) -> None:
    """Separate two figures that lie back to back between their captions."""
    down, up = upper.side, lower.side
    if not down or not up or (down.direction, up.direction) != (DOWN, UP):
        return
    if not set(down.elements) & set(up.elements):
        return
    bands = bands_of(list(dict.fromkeys([*down.elements, *up.elements])))

    def cut_score(cut: int) -> float:
        last, first = bands[cut - 1], bands[cut]
        ends_table = upper.caption.kind == "Table" and all(element.is_rule for element in last)
        bonus = 0
        if is_notes(last):
            bonus += 40
        if is_notes(first):
            bonus -= 80
        if ends_table:
            bonus += 12
        return bonus - box_of(last).overlap_y(box_of(first))

    cut = max(range(1, len(bands)), key=cut_score, default=int(down.gap < up.gap))
    above = {element for band in bands[:cut] for element in band}
    down.bands = bands_of([element for element in down.elements if element in above])
    up.bands = bands_of([element for element in up.elements if element not in above])[::-1]


def _complete(region: Region, taken: set[PageElement]) -> None:
    caption, side = region.caption, region.side
    page = caption.page
    if side is None or not side.bands:
        region.side = None
        if len(region.extras) < 2:
            region.extras = _beside(page, caption.box, taken)
        return
    _trim(side, is_table=caption.kind == "Table", is_title_page=page.index == 0)
    region.extras += _in_other_columns(page, side, taken)


def _trim(side: CaptionSide, *, is_table: bool, is_title_page: bool) -> None:
    """Drop what follows a table's footnotes, and sentences and rules that stand apart."""
    bands = side.bands
    last_drawn = max(
        (index for index, band in enumerate(bands) if not is_text(band)), default=len(bands)
    )
    for count in range(1, len(bands)):
        last, band = bands[count - 1 : count + 1]
        gap = -box_of(last).overlap_y(box_of(band))
        if side.direction == DOWN:
            is_end = is_table and count > 2 and gap > 12 and is_notes(last) and not is_notes(band)
        else:
            is_words = sum(line.words for line in lines_in(band)) > 1
            is_apart = gap > (6 if is_title_page and side.is_open else 18)  # authors' addresses
            is_end = not is_table and count > last_drawn and is_apart and is_words
        if is_end:
            del bands[count:]
            break
    while len(bands) > 1 and all(element.is_rule for element in bands[-1]):
        if -box_of(bands[-1]).overlap_y(box_of(bands[-2])) < (14 if is_table else 3):
            break
        bands.pop()


def _in_other_columns(page: Page, side: CaptionSide, taken: set[PageElement]) -> list[PageElement]:
    """Return the parts of a wide figure that lie outside the column of its short caption."""
    own = box_of(side.elements)
    room = room_beside(page, side.anchor, page.box)
    wide = side_within(page, side.anchor, side.direction, room)
    if not set(side.elements) <= set(wide.elements):
        return []
    others = [element for element in wide.elements if element.box.overlap_x(side.span) <= 4]
    others = [element for element in others if element.box.overlap_y(own) > -12]
    level = (
        element
        for element in page.elements
        if may_be_in_figure(element) and element.box.overlap_y(side.anchor) > 2
    )
    is_own_figure = any(
        element.box.overlap_x(side.span) < 0 and element.box.width > 12 for element in level
    )
    return [] if is_own_figure or taken.intersection(others) else others


def _beside(page: Page, anchor: Rect, taken: set[PageElement]) -> list[PageElement]:
    """Return the artwork left or right of a caption that has none above or below it."""
    for left, right in ((anchor.right, page.box.width), (0, anchor.left)):
        span = anchor._replace(left=left + 1, right=right - 1)
        level = [
            element
            for element in page.elements
            if element.box.touches(span) and element.role != "page_decoration"
        ]
        if level and not any(is_barrier(element) or element in taken for element in level):
            middle = anchor._replace(top=anchor.centre_y, bottom=anchor.centre_y)
            candidates = [side_within(page, middle, direction, span) for direction in (DOWN, UP)]
            if any(side.has_figure_content for side in candidates):
                return [
                    element
                    for side in candidates
                    for element in side.elements
                    if element not in taken
                ]
    return []

"""What lies on one side of a caption, up to the next body text or caption."""

from collections.abc import Sequence
from dataclasses import dataclass

from rxneval.authoring.figures.elements import PageElement, Rect, Sheet, TextLine, box_of, strips

DOWN, UP = 1, -1
_MAX_FIRST_GAP_POINTS = 130  # a picture may have wide blank margins
_MAX_GAP_POINTS = 75
_MAX_NOTE_GAP_POINTS = 16


@dataclass
class Reach:
    """The bands of artwork and text on one side of an anchor, the nearest first."""

    anchor: Rect
    direction: int
    span: Rect  # only its left and right edges matter
    bands: list[list[PageElement]]
    is_open: bool  # nothing but the end of the page stopped it

    @property
    def elements(self) -> list[PageElement]:
        return [element for band in self.bands for element in band]

    @property
    def gap(self) -> float:
        return -self.anchor.overlap_y(box_of(self.bands[0]))

    @property
    def has_substance(self) -> bool:
        """Rules, footnotes and a stray word make no figure."""
        solid = [x for x in self.elements if not x.is_rule and x.role == "loose"]
        return (
            any(not isinstance(x, TextLine) and x.box.width > 12 for x in solid) or len(solid) > 2
        )


def is_barrier(element: PageElement) -> bool:
    return element.role in ("prose", "caption")


def is_free(element: PageElement) -> bool:
    return element.role in ("loose", "note")


def column_span(sheet: Sheet, box: Rect) -> Rect:
    """The columns that a box lies in."""
    left = max((g for g in sheet.gutters if g < box.left + 6), default=0)
    right = min((g for g in sheet.gutters if g > box.right - 6), default=sheet.box.width)
    return Rect(left, box.top, right, box.bottom)


def room_beside(sheet: Sheet, anchor: Rect, span: Rect) -> Rect:
    """Narrow a span to what the text and the captions beside the anchor leave free."""
    left, right = span.left, span.right
    barriers = filter(is_barrier, sheet.elements)
    beside = [x for x in barriers if x.box.overlap_x(anchor) < 0 < x.box.overlap_x(span) - 4]
    near = [x.box for x in sheet.art if is_free(x) and x.box.overlap_y(anchor) > -40]
    # Text that flows round a figure may end before the caption, so the artwork's rows count too.
    rows = [box for box in near if box.overlap_x(anchor) > 0]
    level = [
        x
        for x in beside
        if x.box.overlap_y(anchor) > -3
        or (x.role == "prose" and any(x.box.overlap_y(row) > 3 for row in rows))
    ]
    for other in level:
        box, is_caption = other.box, other.role == "caption"
        if box.right < anchor.left:
            left = max(left, _border(sheet, box, anchor) if is_caption else box.right + 1)
        else:
            right = min(right, _border(sheet, anchor, box) if is_caption else box.left - 1)
    return Rect(left, span.top, right, span.bottom)


def _border(sheet: Sheet, first: Rect, second: Rect) -> float:
    """Where one figure ends and the next begins, from their captions on the same row."""
    near = [x.box for x in sheet.elements if is_free(x) and x.box.overlap_y(first) > -60]
    is_centred = any(-150 < box.left - first.left < -12 for box in near)
    return (first.right + second.left) / 2 if is_centred else max(first.right, second.left - 6)


def reach_from(sheet: Sheet, anchor: Rect, direction: int) -> Reach:
    """Stay in the anchor's column, unless what is found there runs on into the next."""
    span = room_beside(sheet, anchor, column_span(sheet, anchor))
    while True:
        reach = within(sheet, anchor, direction, span)
        if not reach.bands:
            return reach
        found = box_of(reach.elements)
        crossed = column_span(sheet, found._replace(left=found.left + 4, right=found.right - 4))
        left = crossed.left if found.left < span.left - 10 else span.left
        right = crossed.right if found.right > span.right + 10 else span.right
        wider = span._replace(left=min(left, span.left), right=max(right, span.right))
        if wider == span or not within(sheet, anchor, direction, wider).has_substance:
            return reach
        span = wider


def within(sheet: Sheet, anchor: Rect, direction: int, span: Rect) -> Reach:
    edge = anchor.bottom if direction == DOWN else anchor.top

    def distance(element: PageElement) -> float:
        return direction * (element.box.centre_y - edge)

    ahead = [
        element
        for element in sheet.elements
        if distance(element) > 0 and element.box.overlap_x(span) > min(4, element.box.width / 2)
    ]
    limit = min(map(distance, filter(is_barrier, ahead)), default=float("inf"))
    bands = strips([x for x in ahead if is_free(x) and distance(x) < limit])[::direction]
    last, allowed = anchor, _MAX_FIRST_GAP_POINTS
    for count, band in enumerate(bands):
        if -last.overlap_y(box_of(band)) > allowed:
            return Reach(anchor, direction, span, bands[:count], is_open=False)
        last, allowed = box_of(band), _MAX_GAP_POINTS
    return Reach(anchor, direction, span, bands, is_open=limit == float("inf"))


def is_text(band: Sequence[PageElement]) -> bool:
    return all(isinstance(element, TextLine) for element in band)


def is_notes(band: Sequence[PageElement]) -> bool:
    return any(x.role == "note" for x in band) and all(x.box.height < 20 for x in band)


def notes_after(sheet: Sheet, box: Rect, span: Rect) -> list[PageElement]:
    """The footnotes below a caption or a frame: marked as such, or sentences that hang on it."""
    found: list[PageElement] = []
    for band in within(sheet, box, DOWN, span).bands:
        is_sentence = len(band) == 1 and isinstance(band[0], TextLine) and band[0].words > 3
        gap = -box.overlap_y(box_of(band))
        if gap > _MAX_NOTE_GAP_POINTS or not (is_notes(band) or (is_sentence and gap < 7)):
            break
        found += band
        box = box_of(band)
    return found

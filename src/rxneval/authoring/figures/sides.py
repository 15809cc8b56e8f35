"""Finding what lies above or below a caption, as far as the next body text or caption."""

from collections.abc import Sequence
from dataclasses import dataclass

from rxneval.authoring.figures.elements import Page, PageElement, Rect, TextLine, bands_of, box_of

DOWN, UP = 1, -1
_MAX_FIRST_GAP_POINTS = 130  # a picture may have wide blank margins
_MAX_GAP_POINTS = 75
_MAX_NOTE_GAP_POINTS = 16


@dataclass
class CaptionSide:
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
    def has_figure_content(self) -> bool:
        """Rules, footnotes and a stray word make no figure."""
        solid = [
            element
            for element in self.elements
            if not element.is_rule and element.role == "unassigned"
        ]
        return (
            any(not isinstance(element, TextLine) and element.box.width > 12 for element in solid)
            or len(solid) > 2
        )


def is_barrier(element: PageElement) -> bool:
    """Return whether an element ends a figure, as body text and captions do."""
    return element.role in ("prose", "caption")


def may_be_in_figure(element: PageElement) -> bool:
    return element.role in ("unassigned", "note")


def column_span(page: Page, box: Rect) -> Rect:
    """Return a box widened to the edges of the columns that it lies in."""
    left = max((gutter for gutter in page.gutters if gutter < box.left + 6), default=0)
    right = min(
        (gutter for gutter in page.gutters if gutter > box.right - 6), default=page.box.width
    )
    return Rect(left, box.top, right, box.bottom)


def room_beside(page: Page, anchor: Rect, span: Rect) -> Rect:
    """Narrow a span to what the text and the captions beside the anchor leave free."""
    left, right = span.left, span.right
    barriers = filter(is_barrier, page.elements)
    beside = [
        element
        for element in barriers
        if element.box.overlap_x(anchor) < 0 < element.box.overlap_x(span) - 4
    ]
    near = [
        element.box
        for element in page.art
        if may_be_in_figure(element) and element.box.overlap_y(anchor) > -40
    ]
    # Text that flows round a figure may end before the caption, so the artwork's rows count too.
    rows = [box for box in near if box.overlap_x(anchor) > 0]
    level = [
        element
        for element in beside
        if element.box.overlap_y(anchor) > -3
        or (element.role == "prose" and any(element.box.overlap_y(row) > 3 for row in rows))
    ]
    for other in level:
        box, is_caption = other.box, other.role == "caption"
        if box.right < anchor.left:
            left = max(left, _border(page, box, anchor) if is_caption else box.right + 1)
        else:
            right = min(right, _border(page, anchor, box) if is_caption else box.left - 1)
    return Rect(left, span.top, right, span.bottom)


def _border(page: Page, first: Rect, second: Rect) -> float:
    """Return the x between two figures whose captions are on the same row."""
    near = [
        element.box
        for element in page.elements
        if may_be_in_figure(element) and element.box.overlap_y(first) > -60
    ]
    is_centred = any(-150 < box.left - first.left < -12 for box in near)
    return (first.right + second.left) / 2 if is_centred else max(first.right, second.left - 6)


def find_side(page: Page, anchor: Rect, direction: int) -> CaptionSide:
    """Return what lies on one side of the anchor, in its column and any that it extends into."""
    span = room_beside(page, anchor, column_span(page, anchor))
    while True:
        side = side_within(page, anchor, direction, span)
        if not side.bands:
            return side
        extent = box_of(side.elements)
        crossed = column_span(page, extent._replace(left=extent.left + 4, right=extent.right - 4))
        left = crossed.left if extent.left < span.left - 10 else span.left
        right = crossed.right if extent.right > span.right + 10 else span.right
        wider = span._replace(left=min(left, span.left), right=max(right, span.right))
        if wider == span or not side_within(page, anchor, direction, wider).has_figure_content:
            return side
        span = wider


def side_within(page: Page, anchor: Rect, direction: int, span: Rect) -> CaptionSide:
    """Return what lies on one side of the anchor, between the left and right edges of `span`."""
    edge = anchor.bottom if direction == DOWN else anchor.top

    def distance(element: PageElement) -> float:
        return direction * (element.box.centre_y - edge)

    ahead = [
        element
        for element in page.elements
        if distance(element) > 0 and element.box.overlap_x(span) > min(4, element.box.width / 2)
    ]
    limit = min(map(distance, filter(is_barrier, ahead)), default=float("inf"))
    bands = bands_of(
        [element for element in ahead if may_be_in_figure(element) and distance(element) < limit]
    )[::direction]
    last, max_gap = anchor, _MAX_FIRST_GAP_POINTS
    for count, band in enumerate(bands):
        if -last.overlap_y(box_of(band)) > max_gap:
            return CaptionSide(anchor, direction, span, bands[:count], is_open=False)
        last, max_gap = box_of(band), _MAX_GAP_POINTS
    return CaptionSide(anchor, direction, span, bands, is_open=limit == float("inf"))


def is_text(band: Sequence[PageElement]) -> bool:
    """Return whether a band has only text."""
    return all(isinstance(element, TextLine) for element in band)


def is_notes(band: Sequence[PageElement]) -> bool:
    """Return whether a band consists of footnotes."""
    return any(element.role == "note" for element in band) and all(
        element.box.height < 20 for element in band
    )


def notes_after(page: Page, box: Rect, span: Rect) -> list[PageElement]:
    """Return the footnotes below a caption or frame: marked ones, and sentences close below."""
    notes: list[PageElement] = []
    for band in side_within(page, box, DOWN, span).bands:
        is_sentence = len(band) == 1 and isinstance(band[0], TextLine) and band[0].words > 3
        gap = -box.overlap_y(box_of(band))
        if gap > _MAX_NOTE_GAP_POINTS or not (is_notes(band) or (is_sentence and gap < 7)):
            break
        notes += band
        box = box_of(band)
    return notes

"""What a page shows. Lengths are in points from the top left corner of the upright page."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

_WORD = re.compile(r"(?<!\S)\(?[^\W\d_][a-zà-ÿ]+[-,.;:)]*(?!\S)|[\u4e00-\u9fff]{2}")
_RULE_POINTS = 5


class Rect(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def centre_x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def centre_y(self) -> float:
        return (self.top + self.bottom) / 2

    def overlap_x(self, other: "Rect") -> float:
        """The shared width. A gap is negative."""
        return min(self.right, other.right) - max(self.left, other.left)

    def overlap_y(self, other: "Rect") -> float:
        return min(self.bottom, other.bottom) - max(self.top, other.top)

    def touches(self, other: "Rect") -> bool:
        return self.overlap_x(other) > 0 and self.overlap_y(other) > 0

    def contains(self, other: "Rect") -> bool:
        return self.overlap_x(other) > other.width - 2 and self.overlap_y(other) > other.height - 2


def bounding_box(boxes: Iterable[Rect]) -> Rect:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return Rect(min(lefts), min(tops), max(rights), max(bottoms))


# "unassigned" may be part of a figure. "page_decoration" is headers, footers and line numbers.
Role = Literal["unassigned", "note", "caption", "prose", "page_decoration"]


@dataclass(eq=False)
class PageElement:
    """A connected piece of vector or raster artwork, and the base class of a line of text."""

    box: Rect
    role: Role = "unassigned"

    @property
    def is_rule(self) -> bool:
        return (
            not isinstance(self, TextLine) and self.box.height < _RULE_POINTS < self.box.width / 10
        )


@dataclass(eq=False, kw_only=True)
class TextLine(PageElement):
    text: str
    size: float
    baseline: float
    font: str  # of most of its characters
    first_font: str
    is_upright: bool = True
    starts_raised: bool = False  # with a superscript, as a footnote does
    is_spread: bool = False  # its words are as far apart as the cells of a table
    objects: frozenset[int] = frozenset()  # its places among the page's text objects

    @cached_property
    def words(self) -> int:
        """How many ordinary words it has. Formulas, numbers and labels do not count."""
        return 0 if self.is_spread else len(_WORD.findall(self.text))

    def has_size(self, size: float) -> bool:
        return abs(self.size - size) <= 0.035 * size

    def shares_row(self, other: PageElement) -> bool:
        return self.box.overlap_y(other.box) > min(self.box.height, other.box.height) / 2


@dataclass
class Page:
    """One page, turned so that most of its text is upright."""

    index: int
    box: Rect
    rotation: int
    lines: list[TextLine]
    art: list[PageElement]
    is_scan: bool = False
    gutters: list[float] = field(default_factory=list)  # between its columns

    @property
    def elements(self) -> list[PageElement]:
        return [*self.lines, *self.art]


def bands_of(elements: Sequence[PageElement]) -> list[list[PageElement]]:
    """Group elements into the bands that blank rows separate, from the top down."""
    bands: list[list[PageElement]] = []
    bottom = float("-inf")
    for element in sorted(elements, key=lambda element: element.box.top):
        if element.box.top > bottom:
            bands.append([])
        bands[-1].append(element)
        bottom = max(bottom, element.box.bottom)
    return bands


def box_of(elements: Iterable[PageElement]) -> Rect:
    """Return the bounding box of the elements."""
    return bounding_box(element.box for element in elements)


def lines_in(elements: Iterable[PageElement]) -> list[TextLine]:
    """Return those elements that are lines of text."""
    return [element for element in elements if isinstance(element, TextLine)]

"""A small box layout engine for figures. Units are points, and y runs down the page."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import hypot
from typing import NamedTuple

from reportlab.pdfbase.pdfmetrics import stringWidth
from reportlab.pdfgen.canvas import Canvas

from rxneval.qa.generated.drawing.fonts import font, runs

PagePoint = tuple[float, float]
Colour = tuple[float, float, float]
BLACK, BLUE, RED = (0.0, 0.0, 0.0), (0.05, 0.25, 0.85), (0.82, 0.08, 0.1)
TEXT_SIZE = 8.5


class Ink(NamedTuple):
    """One piece of text, molecule or line. `paint` draws it from its top left corner."""

    x: float
    y: float
    width: float
    height: float
    paint: Callable[[Canvas], None]
    text: str | None = None  # "" for a molecule, None for a line


@dataclass(frozen=True)
class Box:
    """A rectangle and what is drawn in it. Boxes are combined into larger boxes."""

    width: float
    height: float
    axis: float  # the height at which an arrow would meet it
    marks: tuple[Ink, ...] = ()

    def paint(self, canvas: Canvas) -> None:
        """Draw with the top left corner at the origin."""
        for mark in self.marks:
            canvas.saveState()
            canvas.translate(mark.x, -mark.y)
            mark.paint(canvas)
            canvas.restoreState()


def ink(width: float, height: float, paint: Callable[[Canvas], None], text: str | None) -> Box:
    """Return a box with one element, which `paint` draws."""
    return Box(width, height, height / 2, (Ink(0, 0, width, height, paint, text),))


def space(width: float = 0, height: float = 0) -> Box:
    """Return an empty box."""
    return Box(width, height, height / 2)


def overlay(placed: Iterable[tuple[Box, float, float]], axis: float | None = None) -> Box:
    """Join boxes, each given with its top left corner, into the smallest box that holds them."""
    items = list(placed)
    left, top = min(x for _, x, _ in items), min(y for _, _, y in items)
    width = max(x + box.width for box, x, _ in items) - left
    height = max(y + box.height for box, _, y in items) - top
    marks = tuple(
        Ink(mark.x + x - left, mark.y + y - top, *mark[2:])
        for box, x, y in items
        for mark in box.marks
    )
    return Box(width, height, height / 2 if axis is None else axis - top, marks)


def row(boxes: Sequence[Box], gap: float = 0) -> Box:
    """Put boxes side by side, with their axes level."""
    placed, x = [], 0.0
    for box in boxes:
        placed.append((box, x, -box.axis))
        x += box.width + gap
    return overlay(placed, axis=0)


def column(
    boxes: Sequence[Box], gap: float = 0, align: float = 0.5, axis_of: int | None = None
) -> Box:
    """Stack boxes. `align` runs from 0, flush left, to 1."""
    placed, y = [], 0.0
    for box in boxes:
        placed.append((box, -align * box.width, y))
        y += box.height + gap
    return overlay(placed, None if axis_of is None else placed[axis_of][2] + boxes[axis_of].axis)


def padded(box: Box, width: float) -> Box:
    """Centre a box in a wider one."""
    return row([space((width - box.width) / 2), box, space((width - box.width) / 2)])


def text(markup: str, size: float = TEXT_SIZE, colour: Colour = BLACK, family: str = "sans") -> Box:
    """Return a box with one line of text, which may have <b> and <i> tags."""
    pieces = [
        (run.text, font(family, run.style), size * (0.72 if run.level else 1), run.level)
        for run in runs(markup)
    ]

    def paint(canvas: Canvas) -> None:
        line = canvas.beginText(0, -0.95 * size)
        line.setFillColorRGB(*colour)
        for characters, name, points, level in pieces:
            line.setFont(name, points)
            line.setRise(size * {0: 0, 1: 0.36, -1: -0.18}[level])
            line.textOut(characters)
        canvas.drawText(line)

    return ink(sum(stringWidth(*piece[:3]) for piece in pieces), 1.25 * size, paint, markup)


def wrapped(markup: str, width: float, size: float, family: str, align: float = 0) -> Box:
    """Break text into lines. No tag may span a space."""
    lines: list[list[str]] = [[]]
    used, gap = 0.0, text(" ", size, family=family).width
    for word in markup.split(" "):
        needed = text(word, size, family=family).width + gap
        if used + needed > width + gap and lines[-1]:
            lines.append([])
            used = 0
        lines[-1].append(word)
        used += needed
    return column([text(" ".join(words), size, family=family) for words in lines], align=align)


def line(points: Sequence[PagePoint], thickness: float = 0.7, *, head: bool = False) -> Box:
    """A line through points. Its top left corner is that of their bounding box."""
    left, top = min(x for x, _ in points), min(y for _, y in points)
    path = [(x - left, top - y) for x, y in points]
    shapes = [(path, "S")]
    if head:
        tip_x, tip_y = path[-1]
        shaft = [path[0], *((x, y) for x, y in path if hypot(x - tip_x, y - tip_y) > 5)]
        dx, dy = tip_x - shaft[-1][0], tip_y - shaft[-1][1]
        dx, dy = dx / hypot(dx, dy), dy / hypot(dx, dy)
        barbs = [(0.0, 0.0), (6.5, 2.2), (5.0, 0.0), (6.5, -2.2)]
        outline = [
            (tip_x - back * dx + side * dy, tip_y - back * dy - side * dx) for back, side in barbs
        ]
        shapes = [([*shaft, outline[2]], "S"), (outline, "f")]
    operators = f"{thickness} w " + " ".join(
        " ".join(f"{x:.2f} {y:.2f} {'l' if i else 'm'}" for i, (x, y) in enumerate(shape))
        + f" {end}"
        for shape, end in shapes
    )
    width, height = max(x for x, _ in path), -min(y for _, y in path)
    return ink(width, height, lambda canvas: canvas.addLiteral(operators), None)


def rule(width: float, thickness: float = 0.5) -> Box:
    """Return a horizontal line."""
    return line([(0, 0), (width, 0)], thickness)


def overlap(first: Ink, second: Ink, margin: float = 0) -> bool:
    return (
        first.x - margin < second.x + second.width
        and second.x - margin < first.x + first.width
        and first.y - margin < second.y + second.height
        and second.y - margin < first.y + first.height
    )

"""The article's own idea of body text: its type, its line spacing and its columns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from rxneval.authoring.figures.elements import Sheet, TextLine, box_of

EDGE_POINTS = 2.5  # how far two edges may differ and be the same edge
WORDY = 4  # ordinary words in a line of running text
_LONG_BLOCK_LINES = 8

TextBlock = list[TextLine]


@dataclass(frozen=True)
class Typography:
    size: float
    font: str
    leading_em: float
    sizes: frozenset[float]  # an experimental section or the references may be set smaller
    columns: tuple[tuple[float, float], ...]  # left and right edges, over all pages

    def is_body_size(self, line: TextLine) -> bool:
        return any(map(line.has_size, self.sizes))

    def column_at(self, left: float, indent: float = 0) -> tuple[float, float] | None:
        """The narrowest column that starts at `left`, or up to `indent` before it."""
        fitting = (c for c in self.columns if -EDGE_POINTS < left - c[0] < indent + EDGE_POINTS)
        return min(fitting, key=lambda column: column[1] - column[0], default=None)


def next_line(line: TextLine, lines: Sequence[TextLine]) -> TextLine | None:
    """The nearest line below that shares some of this one's width."""
    below = (
        other
        for other in lines
        if 0.5 < (other.baseline - line.baseline) / line.size < 3
        and other.is_upright
        and other.box.overlap_x(line.box) > 0
    )
    return min(below, key=lambda other: (round(other.baseline / 3), other.box.left), default=None)


def blocks_of(lines: Sequence[TextLine], leading_em: float) -> list[TextBlock]:
    """Chain lines of one size that follow each other as the lines of a paragraph do."""
    lines = sorted((line for line in lines if line.is_upright), key=lambda line: line.baseline)
    blocks: dict[TextLine, TextBlock] = {}
    for place, line in enumerate(lines):
        block = blocks.setdefault(line, [line])
        after = next_line(line, lines[place : place + 80])
        if after is None or after in blocks or not after.has_size(line.size):
            continue
        is_close = after.baseline - line.baseline < 1.2 * leading_em * line.size
        is_flush = abs(after.box.left - line.box.left) < 4 * line.size
        # Only the last line of a paragraph is short.
        if is_close and is_flush and line.box.width > 0.6 * after.box.width:
            block.append(after)
            blocks[after] = block
    return [block for line, block in blocks.items() if block[0] is line]


def is_running_text(block: TextBlock) -> bool:
    return sum(line.words >= WORDY for line in block) >= max(2, len(block) / 3)


def read_typography(sheets: Sequence[Sheet]) -> Typography:
    """Also sets each sheet's gutters."""
    wordy = [[line for line in sheet.lines if line.words >= WORDY] for sheet in sheets]
    steps = [
        (after.baseline - line.baseline) / line.size
        for lines in wordy
        for line in lines
        if not line.text.endswith((".", "。"))
        and (after := next_line(line, lines))
        and after.has_size(line.size)
    ]
    leading_em = median(steps) if steps else 1.2
    blocks = [[b for b in blocks_of(s.lines, leading_em) if is_running_text(b)] for s in sheets]
    if not any(blocks):  # every paragraph is a single line
        blocks = [[[line] for line in lines] for lines in wordy]
    running = [block for page in blocks for block in page]
    sample = [line for block in running for line in block] or [x for s in sheets for x in s.lines]
    styles: Counter[tuple[float, str]] = Counter()
    for line in sample:
        styles[line.size, line.font] += line.words + 1
    size, font = styles.most_common(1)[0][0]
    sizes = {size, *(block[0].size for block in running if len(block) >= _LONG_BLOCK_LINES)}
    body = [[b for b in page if any(map(b[0].has_size, sizes))] for page in blocks]
    for sheet in sheets:
        # Facing pages may have mirrored margins.
        alike = [s.index for s in sheets if s.box == sheet.box]
        facing = [b for n in alike if n % 2 == sheet.index % 2 for b in body[n]]
        enough = sum(map(len, facing)) > 60
        columns = _columns(facing if enough else [b for n in alike for b in body[n]])
        sheet.gutters = _gutters(columns, sheet.box.width)
    columns = _columns([block for page in body for block in page])
    return Typography(size, font, leading_em, frozenset(sizes), tuple(columns))


def _columns(blocks: Sequence[TextBlock]) -> list[tuple[float, float]]:
    """Return the spans that much of the text fills, the most used first."""
    support: Counter[tuple[float, float]] = Counter()
    for block in sorted(blocks, key=len, reverse=True):
        box = box_of(block)
        same = (
            (left, right)
            for left, right in support
            if abs(left - box.left) < EDGE_POINTS and abs(right - box.right) < 0.15 * box.width
        )
        support[next(same, (box.left, box.right))] += len(block)
    least = min(20, support.total() / 15)
    return [
        (left, right)
        for (left, right), count in support.most_common()
        if count >= least
        # One that lies well inside another is a quotation, or the wordy cells of a table.
        and not any(
            a < left - 8 and right + 8 < b and 3 * n > count for (a, b), n in support.items()
        )
    ]


def _gutters(columns: Sequence[tuple[float, float]], page_width: float) -> list[float]:
    apart: list[tuple[float, float]] = []
    for left, right in columns:
        if all(right < other[0] or left > other[1] for other in apart):
            apart.append((left, right))
    apart.sort()
    gutters = [(apart[n][1] + apart[n + 1][0]) / 2 for n in range(len(apart) - 1)]
    if len(apart) == 1 and not apart[0][0] < page_width / 2 < apart[0][1]:
        return [page_width / 2]  # the other column holds no text
    return gutters

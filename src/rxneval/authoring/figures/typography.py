"""Measuring an article's body text: its font, its line spacing and its columns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from rxneval.authoring.figures.elements import Page, TextLine, box_of

EDGE_POINTS = 2.5  # how far two edges may differ and be the same edge
MIN_PROSE_WORDS = 4  # a line of running text has at least this many ordinary words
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
        fitting = (
            column
            for column in self.columns
            if -EDGE_POINTS < left - column[0] < indent + EDGE_POINTS
        )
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
    """Return whether enough of a block's lines have the many ordinary words of a paragraph."""
    return sum(line.words >= MIN_PROSE_WORDS for line in block) >= max(2, len(block) / 3)


def read_typography(pages: Sequence[Page]) -> Typography:
    """Measure the body text, and set each page's gutters."""
    prose_lines = [[line for line in page.lines if line.words >= MIN_PROSE_WORDS] for page in pages]
    steps = [
        (after.baseline - line.baseline) / line.size
        for lines in prose_lines
        for line in lines
        if not line.text.endswith((".", "。"))
        and (after := next_line(line, lines))
        and after.has_size(line.size)
    ]
    leading_em = median(steps) if steps else 1.2
    blocks = [
        [block for block in blocks_of(page.lines, leading_em) if is_running_text(block)]
        for page in pages
    ]
    if not any(blocks):  # every paragraph is a single line
        blocks = [[[line] for line in lines] for lines in prose_lines]
    running = [block for page_blocks in blocks for block in page_blocks]
    sample = [line for block in running for line in block] or [
        line for page in pages for line in page.lines
    ]
    styles: Counter[tuple[float, str]] = Counter()
    for line in sample:
        styles[line.size, line.font] += line.words + 1
    size, font = styles.most_common(1)[0][0]
    sizes = {size, *(block[0].size for block in running if len(block) >= _LONG_BLOCK_LINES)}
    body = [
        [block for block in page_blocks if any(map(block[0].has_size, sizes))]
        for page_blocks in blocks
    ]
    for page in pages:
        # Facing pages may have mirrored margins.
        same_size = [other.index for other in pages if other.box == page.box]
        facing = [
            block for index in same_size if index % 2 == page.index % 2 for block in body[index]
        ]
        enough = sum(map(len, facing)) > 60
        columns = _columns(
            facing if enough else [block for index in same_size for block in body[index]]
        )
        page.gutters = _gutters(columns, page.box.width)
    columns = _columns([block for page_blocks in body for block in page_blocks])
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
    min_count = min(20, support.total() / 15)
    return [
        (left, right)
        for (left, right), count in support.most_common()
        if count >= min_count
        # One that lies well inside another is a quotation, or the wordy cells of a table.
        and not any(
            other_left < left - 8 and right + 8 < other_right and 3 * other_count > count
            for (other_left, other_right), other_count in support.items()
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

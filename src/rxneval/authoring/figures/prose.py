"""Marking the body text, its headings, and the footnotes of tables and schemes."""

import re
from collections.abc import Sequence

from rxneval.authoring.figures.elements import Page, PageElement, TextLine, box_of, lines_in
from rxneval.authoring.figures.typography import (
    MIN_PROSE_WORDS,
    TextBlock,
    Typography,
    blocks_of,
    is_running_text,
)

_NOTE_START = re.compile(
    r"[*†‡§ᵃᵇ]|\[[a-z]\]|a\)? ?[A-Z][a-z]|注[:：]|反应条件"
    r"|(?i:notes?|abbreviations|(reagents and |reaction |general )?conditions)\b[^:]{0,30}:"
)
_SECTION = re.compile(
    r"\d(\.\d+)*\.? [A-Z][a-z]{3}|(?i:\W*(introduction|results|discussion|conclusions?|references"
    r"|experimental|methods|acknowledge?ments?)\b)"
)
_SPECTRUM = re.compile(r"NMR \(.{0,20}MHz|HRMS \(")
_SENTENCE_END = re.compile(r"[.:。][\d,–\[\]]*$")


def mark_prose(pages: Sequence[Page], body: Typography) -> None:
    """Run this once the captions are marked."""
    for page in pages:
        unassigned = [line for line in page.lines if line.role == "unassigned"]
        for block in blocks_of(unassigned, body.leading_em):
            if _is_note(block, page, body):
                for line in block:
                    line.role = "note"
            elif _is_prose(block, page, body):
                for line in block:
                    line.role = "prose"
        _absorb_fragments(page)
    headings = [line for page in pages for line in _mark_headings(page, body)]
    styles = {(line.font, line.size) for line in headings} - {(body.font, body.size)}
    for page in pages:
        for line in page.lines:
            if line.role != "unassigned" or not line.words:
                continue
            is_section = _SECTION.match(line.text) and line.size > 0.97 * body.size
            has_heading_style = (line.font, line.size) in styles and body.column_at(line.box.left)
            is_title = (
                page.index == 0 and line.size > 1.3 * body.size and line.words >= MIN_PROSE_WORDS
            )
            if (is_section or has_heading_style or is_title) and not _neighbours(line, page):
                line.role = "prose"


def _is_note(block: TextBlock, page: Page, body: Typography) -> bool:
    first = block[0]
    is_small = first.size < 0.97 * body.size
    has_raised_letter = first.starts_raised and not first.text[0].isdigit()
    is_marked = has_raised_letter or _NOTE_START.match(first.text)
    if not is_marked or sum(line.words for line in block) < 2:
        return False
    return (is_small or first.starts_raised or len(block) < 4) and not _neighbours(first, page)


def _is_prose(block: TextBlock, page: Page, body: Typography) -> bool:
    first, box = block[0], box_of(block)
    if (
        len(block) > 1
        and body.column_at(box.left)
        and any(_SPECTRUM.search(line.text) for line in block)
    ):
        return True  # characterisation data has few words, and often a size of its own
    if not body.is_body_size(first):
        return False
    column = body.column_at(box.left, indent=4 * first.size if len(block) == 1 else 0)
    words = sum(line.words for line in block)
    if column is None:  # a list, a quotation, or text that flows round a figure
        return is_running_text(block) and len(block) > 3 and not _is_in_table(block, page)
    is_full = box.right > column[1] - 0.15 * (column[1] - column[0])
    if is_full and (words >= MIN_PROSE_WORDS or (len(block) > 2 and not first.is_spread)):
        return len(block) > 1 or first.font == body.font or first.words > 2 * MIN_PROSE_WORDS
    if is_running_text(block) and not _is_in_table(block, page):
        return True
    # The end of a paragraph at the top of a column, or a paragraph of one line.
    is_sentence = words and _SENTENCE_END.search(block[-1].text) and first.font == body.font
    return bool(is_sentence) and not _neighbours(first, page)


def _neighbours(line: TextLine, page: Page) -> list[PageElement]:
    """Return what is beside a line in its column: other cells, or the rest of a drawing."""
    left = max((gutter for gutter in page.gutters if gutter < line.box.left), default=0)
    right = min(
        (gutter for gutter in page.gutters if gutter > line.box.right), default=page.box.width
    )
    return [
        other
        for other in page.elements
        if other is not line
        and line.shares_row(other)
        and left < other.box.centre_x < right
        and other.box.height < page.box.height / 2
        and not line.box.contains(other.box)
        and (not isinstance(other, TextLine) or other.is_upright)
        and not (other.box.right < line.box.left + 1 and _is_bullet_or_number(other, line))
    ]


def _is_bullet_or_number(other: PageElement, line: TextLine) -> bool:
    if isinstance(other, TextLine):
        return bool(re.fullmatch(r"[\d.]+|\W", other.text))
    return max(other.box.width, other.box.height) < 1.2 * line.size


def _is_in_table(block: TextBlock, page: Page) -> bool:
    box = box_of(block)
    cells = lines_in(_neighbours(block[0], page))
    rows = sum(
        any(
            abs(cell.baseline - line.baseline) < 1 and cell.words < MIN_PROSE_WORDS
            for cell in lines_in(_neighbours(line, page))
        )
        for line in block
    )
    if rows > 0.6 * len(block):
        return True
    rules = [
        art.box.centre_y
        for art in page.art
        if art.box.overlap_x(box) > box.width - 2 and art.box.width > box.width + 20
    ]
    return any(cell.has_size(block[0].size) for cell in cells) and bool(rules) and len(block) < 9


def _absorb_fragments(page: Page) -> None:
    """Mark the pieces of body text and notes that a wide space or a drawn symbol split off."""
    for role in ("prose", "note"):
        marked = [line for line in page.lines if line.role == role]
        for line in (line for line in page.lines if line.role == "unassigned" and line.is_upright):
            near = [
                other
                for other in marked
                if abs(other.baseline - line.baseline) < 1.7 * other.size
                and other.box.overlap_x(line.box) > line.box.width - 2
            ]
            is_between = {other.baseline > line.baseline for other in near} == {True, False}
            is_beside = any(
                line.shares_row(other)
                for other in marked
                if near and _overlaps_any_in_x(other, near)
            )
            if is_between or (is_beside and line.size <= near[0].size):
                line.role = role


def _overlaps_any_in_x(line: TextLine, others: Sequence[TextLine]) -> bool:
    return any(line.box.overlap_x(other.box) > 0 for other in others)


def _mark_headings(page: Page, body: Typography) -> list[TextLine]:
    """Mark and return the headings: lone lines closer to the body text below than to that above."""
    headings = []
    for line in sorted(page.lines, key=lambda line: -line.baseline):
        if line.role != "unassigned" or not line.is_upright or line.size < 0.88 * body.size:
            continue
        column = [
            other
            for other in page.elements
            if other is not line and other.box.overlap_x(line.box) > 0
        ]
        below = [other for other in column if other.box.top > line.box.centre_y]
        after = min(below, key=lambda element: element.box.top, default=None)
        if after is not None and after.is_rule and after.box.top - line.box.bottom < 5:
            after = min(
                (other for other in below if other is not after),
                key=lambda other: other.box.top,
                default=None,
            )
        if after is None or after.role != "prose" or _neighbours(line, page):
            continue
        gap_below = after.box.top - line.box.bottom
        above = (other.box.bottom for other in column if other.box.bottom < line.box.centre_y)
        gap_above = line.box.top - max(above, default=0)
        is_flush = body.column_at(line.box.left, indent=2.5 * line.size) is not None
        is_centred = any(abs(line.box.centre_x - sum(span) / 2) < 3 for span in body.columns)
        is_text = re.search(r"[A-Za-z]{4}|[\u4e00-\u9fff]", line.text) and "=" not in line.text
        is_placed = is_flush or (is_centred and line.size > 0.97 * body.size)
        is_nearer = gap_below < min(2.5 * body.size, gap_above + (3 if is_flush else -3))
        if is_text and is_placed and is_nearer:
            headings.append(line)
            for element in (line, *(other for other in page.elements if _is_prefix(other, line))):
                element.role = "prose"
    return headings


def _is_prefix(other: PageElement, line: TextLine) -> bool:
    is_before = -3 * line.size < other.box.right - line.box.left < 1
    return is_before and line.shares_row(other) and _is_bullet_or_number(other, line)

"""Marking the body text, its headings, and the footnotes of tables and schemes."""

import re
from collections.abc import Sequence

from rxneval.authoring.figures.elements import PageElement, Sheet, TextLine, box_of, lines_in
from rxneval.authoring.figures.typography import (
    WORDY,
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


def mark_prose(sheets: Sequence[Sheet], body: Typography) -> None:
    """Run this once the captions are marked."""
    for sheet in sheets:
        loose = [line for line in sheet.lines if line.role == "loose"]
        for block in blocks_of(loose, body.leading_em):
            if _is_note(block, sheet, body):
                for line in block:
                    line.role = "note"
            elif _is_prose(block, sheet, body):
                for line in block:
                    line.role = "prose"
        _absorb_fragments(sheet)
    headings = [line for sheet in sheets for line in _mark_headings(sheet, body)]
    styles = {(line.font, line.size) for line in headings} - {(body.font, body.size)}
    for sheet in sheets:
        for line in (line for line in sheet.lines if line.role == "loose" and line.words):
            is_section = _SECTION.match(line.text) and line.size > 0.97 * body.size
            is_like_one = (line.font, line.size) in styles and body.column_at(line.box.left)
            is_title = sheet.index == 0 and line.size > 1.3 * body.size and line.words >= WORDY
            if (is_section or is_like_one or is_title) and not _neighbours(line, sheet):
                line.role = "prose"


def _is_note(block: TextBlock, sheet: Sheet, body: Typography) -> bool:
    first = block[0]
    is_small = first.size < 0.97 * body.size
    is_marked = (first.starts_raised and not first.text[0].isdigit()) or _NOTE_START.match(
        first.text
    )
    if not is_marked or sum(line.words for line in block) < 2:
        return False
    return (is_small or first.starts_raised or len(block) < 4) and not _neighbours(first, sheet)


def _is_prose(block: TextBlock, sheet: Sheet, body: Typography) -> bool:
    first, box = block[0], box_of(block)
    if len(block) > 1 and body.column_at(box.left) and any(_SPECTRUM.search(x.text) for x in block):
        return True  # characterisation data has few words, and often a size of its own
    if not body.is_body_size(first):
        return False
    column = body.column_at(box.left, indent=4 * first.size if len(block) == 1 else 0)
    words = sum(line.words for line in block)
    if column is None:  # a list, a quotation, or text that flows round a figure
        return is_running_text(block) and len(block) > 3 and not _is_in_table(block, sheet)
    is_full = box.right > column[1] - 0.15 * (column[1] - column[0])
    if is_full and (words >= WORDY or (len(block) > 2 and not first.is_spread)):
        return len(block) > 1 or first.font == body.font or first.words > 2 * WORDY
    if is_running_text(block) and not _is_in_table(block, sheet):
        return True
    # The end of a paragraph at the top of a column, or a paragraph of one line.
    is_sentence = words and _SENTENCE_END.search(block[-1].text) and first.font == body.font
    return bool(is_sentence) and not _neighbours(first, sheet)


def _neighbours(line: TextLine, sheet: Sheet) -> list[PageElement]:
    """What stands beside a line in its column: other cells, or the rest of a drawing."""
    left = max((g for g in sheet.gutters if g < line.box.left), default=0)
    right = min((g for g in sheet.gutters if g > line.box.right), default=sheet.box.width)
    return [
        other
        for other in sheet.elements
        if other is not line
        and line.shares_row(other)
        and left < other.box.centre_x < right
        and other.box.height < sheet.box.height / 2
        and not line.box.holds(other.box)
        and (not isinstance(other, TextLine) or other.is_upright)
        and not (other.box.right < line.box.left + 1 and _is_bullet_or_number(other, line))
    ]


def _is_bullet_or_number(other: PageElement, line: TextLine) -> bool:
    if isinstance(other, TextLine):
        return bool(re.fullmatch(r"[\d.]+|\W", other.text))
    return max(other.box.width, other.box.height) < 1.2 * line.size


def _is_in_table(block: TextBlock, sheet: Sheet) -> bool:
    box = box_of(block)
    cells = lines_in(_neighbours(block[0], sheet))
    rows = sum(
        any(
            abs(cell.baseline - line.baseline) < 1 and cell.words < WORDY
            for cell in lines_in(_neighbours(line, sheet))
        )
        for line in block
    )
    if rows > 0.6 * len(block):
        return True
    rules = [
        art.box.centre_y
        for art in sheet.art
        if art.box.overlap_x(box) > box.width - 2 and art.box.width > box.width + 20
    ]
    return any(cell.has_size(block[0].size) for cell in cells) and bool(rules) and len(block) < 9


def _absorb_fragments(sheet: Sheet) -> None:
    """A line with a wide space or a drawn symbol in it comes in pieces."""
    for role in ("prose", "note"):
        marked = [line for line in sheet.lines if line.role == role]
        for line in (line for line in sheet.lines if line.role == "loose" and line.is_upright):
            near = [
                other
                for other in marked
                if abs(other.baseline - line.baseline) < 1.7 * other.size
                and other.box.overlap_x(line.box) > line.box.width - 2
            ]
            is_between = {other.baseline > line.baseline for other in near} == {True, False}
            is_beside = any(line.shares_row(other) for other in marked if near and _by(other, near))
            if is_between or (is_beside and line.size <= near[0].size):
                line.role = role


def _by(line: TextLine, others: Sequence[TextLine]) -> bool:
    return any(line.box.overlap_x(other.box) > 0 for other in others)


def _mark_headings(sheet: Sheet, body: Typography) -> list[TextLine]:
    """A heading stands alone, right above body text, and further from what precedes it."""
    headings = []
    for line in sorted(sheet.lines, key=lambda each: -each.baseline):
        if line.role != "loose" or not line.is_upright or line.size < 0.88 * body.size:
            continue
        column = [x for x in sheet.elements if x is not line and x.box.overlap_x(line.box) > 0]
        below = [x for x in column if x.box.top > line.box.centre_y]
        after = min(below, key=lambda each: each.box.top, default=None)
        if after is not None and after.is_rule and after.box.top - line.box.bottom < 5:
            after = min((x for x in below if x is not after), key=lambda x: x.box.top, default=None)
        if after is None or after.role != "prose" or _neighbours(line, sheet):
            continue
        gap_below = after.box.top - line.box.bottom
        above = (x.box.bottom for x in column if x.box.bottom < line.box.centre_y)
        gap_above = line.box.top - max(above, default=0)
        is_flush = body.column_at(line.box.left, indent=2.5 * line.size) is not None
        is_centred = any(abs(line.box.centre_x - sum(span) / 2) < 3 for span in body.columns)
        is_text = re.search(r"[A-Za-z]{4}|[\u4e00-\u9fff]", line.text) and "=" not in line.text
        is_placed = is_flush or (is_centred and line.size > 0.97 * body.size)
        is_nearer = gap_below < min(2.5 * body.size, gap_above + (3 if is_flush else -3))
        if is_text and is_placed and is_nearer:
            headings.append(line)
            for each in (line, *(x for x in sheet.elements if _is_prefix(x, line))):
                each.role = "prose"
    return headings


def _is_prefix(other: PageElement, line: TextLine) -> bool:
    is_before = -3 * line.size < other.box.right - line.box.left < 1
    return is_before and line.shares_row(other) and _is_bullet_or_number(other, line)

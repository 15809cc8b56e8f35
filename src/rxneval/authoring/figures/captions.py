"""Finding captions, telling them from mentions in the text, and finding where each ends."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rxneval.authoring.figures.elements import Page, Rect, TextLine, box_of
from rxneval.authoring.figures.sides import column_span
from rxneval.authoring.figures.typography import MIN_PROSE_WORDS, Typography, next_line

_KINDS = {
    "Scheme": "scheme|schema|图式",
    "Figure": r"figure|fig\.?|图",
    "Table": r"table|tab\.|续?表",
    "Chart": "chart",
}
KIND_PATTERN = f"(?i:{'|'.join(f'(?P<{kind}>{names})' for kind, names in _KINDS.items())})"
_LABEL = re.compile(
    r"(?P<series>(?i:supplementary|extended data) )?(?![a-z])"
    f"{KIND_PATTERN}"
    r" ?(?P<number>[A-Z]?\.?\d{1,3}(?:\.\d{1,2}(?=[ .:]|$))?|[IVX]{1,5}\b)(?![0-9a-z])"
    r" ?(?P<mark>[.:|：．—–-]?) ?(?P<title>.*)"
)
_CONTINUED = re.compile(r"(?i)^\W*cont(inued|d|'d)?\b|\(cont(inued|d|'d)?\.?\)|^续|[(（]续")
_SENTENCE_GOES_ON = re.compile(r"[),;，、\]]|[a-z]{2,}(?![-\w])|[中所显给列为是和]")


@dataclass(eq=False)
class Caption:
    page: Page
    lines: list[TextLine]
    kind: str
    label: str  # spelled out: "Figure 1" for "Fig. 1"
    is_continued: bool
    is_set_apart: bool  # whether its font or size differs from the body text's

    @property
    def box(self) -> Rect:
        return box_of(self.lines)

    @property
    def text(self) -> str:
        joined = "\n".join(line.text for line in self.lines)
        return joined.replace("-\n", "-").replace("\n", " ")


def kind_of(match: re.Match[str]) -> str:
    """Return "Scheme", "Figure", "Table" or "Chart" for a match of `KIND_PATTERN`."""
    return next(kind for kind in _KINDS if match[kind])


def starts_with_label(line: TextLine) -> bool:
    return _LABEL.match(line.text) is not None


def find_captions(page: Page, body: Typography) -> Iterator[Caption]:
    """Yield the captions of a page. `body` describes the article's body text."""
    lines = [line for line in page.lines if line.is_upright]
    for line in lines:
        match = _LABEL.match(line.text)
        if match is None:
            continue
        row = _whole_row(line, lines, page, max_gap_em=2 if match["title"] else 6)
        title = " ".join([match["title"], *(piece.text for piece in row[1:])]).strip()
        is_other_size = not body.is_body_size(line)
        is_set_apart = is_other_size or line.first_font != body.font
        is_continued = bool(_CONTINUED.search(title) or line.text.startswith("续"))
        if not is_continued and _is_mention(match["mark"], title, is_set_apart, is_other_size):
            continue
        if _is_inside_a_sentence(line, lines, body):
            continue
        kind = kind_of(match)
        label = f"{(match['series'] or '').title()}{kind} {match['number']}"
        caption_lines = _with_later_lines(row, lines, page, body, has_title=bool(title))
        caption_lines += _second_column(caption_lines, lines, page, body)
        yield Caption(page, caption_lines, kind, label, is_continued, is_set_apart)


def _is_mention(mark: str, title: str, is_set_apart: bool, is_other_size: bool) -> bool:
    if mark in ("–", "-") and title[:1].isdigit():
        return True
    if mark or not title:
        return title.startswith(")")
    if _SENTENCE_GOES_ON.match(title):
        return not (is_other_size and re.match(r"(in|de|ex) (situ|vitro|vivo|novo)", title))
    return not is_set_apart and bool(re.match(r"\([^)]{2,}\)[,.]?( [a-z]|$)", title))


def _is_inside_a_sentence(line: TextLine, lines: Sequence[TextLine], body: Typography) -> bool:
    """Return whether a line only continues a sentence, as in "... is shown in / Scheme 2. The"."""
    return any(
        before.has_size(line.size)
        and 0.5 < (line.baseline - before.baseline) / line.size < 1.12 * body.leading_em
        and -1 < (before.box.left - line.box.left) / line.size < 4
        and before.box.width > 0.8 * line.box.width
        and (before.words >= MIN_PROSE_WORDS or before.text.endswith(" in"))
        and not re.search(r"[.!?。][\d,–\[\]]*$", before.text)
        and not starts_with_label(before)
        for before in lines
    )


def _whole_row(
    first: TextLine, lines: Sequence[TextLine], page: Page, max_gap_em: float
) -> list[TextLine]:
    """Return the pieces of a caption's line, which a tab or a drawn symbol can split."""
    row = [first]
    for line in sorted(filter(first.shares_row, lines), key=lambda piece: piece.box.left):
        end = row[-1].box.right
        is_near = -2 < line.box.left - end < max_gap_em * first.size and line is not first
        is_across_gutter = any(end - 8 < gutter < line.box.left for gutter in page.gutters)
        if is_near and not is_across_gutter and not starts_with_label(line):
            label = _LABEL.match(first.text)
            awaits_title = len(row) == 1 and label and not label["title"]
            if awaits_title or not _is_in_own_paragraph(line, lines):
                row.append(line)
    return row


def _is_in_own_paragraph(line: TextLine, lines: Sequence[TextLine]) -> bool:
    """Return whether a line is body text, which can be very close when it flows round a figure."""
    return any(
        other.has_size(line.size)
        and other.words >= 2
        and 0.5 < abs(other.baseline - line.baseline) / line.size < 2.2
        and -2 * line.size < other.box.left - line.box.left < 2 * line.size
        and other.font == line.font
        for other in lines
    )


def _with_later_lines(
    row: list[TextLine],
    lines: Sequence[TextLine],
    page: Page,
    body: Typography,
    *,
    has_title: bool,
) -> list[TextLine]:
    """Return a caption's first row together with the rows that continue it."""
    caption = list(row)
    max_step_em = max(1.45, 1.15 * body.leading_em)
    while True:
        last, box = max(row, key=lambda line: line.box.width), box_of(row)
        after = next_line(last, lines)
        if after is None or starts_with_label(after):
            return caption
        following = _whole_row(after, lines, page, max_gap_em=2)
        below = box_of(following)
        gap_em = (after.baseline - last.baseline) / max(last.size, after.size)
        is_aligned = (
            abs(below.centre_x - box.centre_x) < last.size
            or -2 < (below.left - caption[0].box.left) / last.size < 6
        )
        # A legend may be set smaller than its title, but body text is not part of a caption.
        is_same_type = after.has_size(last.size) or (
            not body.is_body_size(after) and (after.words >= MIN_PROSE_WORDS or not has_title)
        )
        if body.is_body_size(after) and has_title:  # only a caption's last line is short
            is_same_type &= box.width > (0.85 if last.text.endswith(".") else 0.6) * below.width
        between = Rect(below.left, last.baseline + 1, below.right, below.top + 1)
        is_ruled_off = any(
            art.box.touches(between) and art.box.width > 40 and not art.box.contains(box)
            for art in page.art
        )
        column = column_span(page, box)
        is_table_row = len(following) > 2 or any(
            other not in following
            and abs(other.baseline - after.baseline) < 1
            and other.box.overlap_x(column if after.words < 2 else box) > 0
            and other.words < MIN_PROSE_WORDS
            and not other.text.isdigit()
            for other in lines
        )
        if (
            gap_em > max_step_em
            or not (is_aligned and is_same_type)
            or is_ruled_off
            or is_table_row
        ):
            return caption
        caption += following
        row = following
        has_title = True
        max_step_em = min(max_step_em, 1.2 * gap_em + 0.05)


def _second_column(
    caption: list[TextLine], lines: Sequence[TextLine], page: Page, body: Typography
) -> list[TextLine]:
    """Return the second column of a long legend that is set in two, or an empty list."""
    first, box = caption[0], box_of(caption)
    if len(caption) < 2 or first.has_size(body.size):
        return []
    for line in lines:
        is_level = abs(line.baseline - first.baseline) < 2 and 0 < line.box.left - box.right < 60
        if is_level and line.has_size(first.size) and line.words and not starts_with_label(line):
            row = _whole_row(line, lines, page, max_gap_em=2)
            second = _with_later_lines(row, lines, page, body, has_title=True)
            is_start = not any(
                next_line(other, [line]) and other.words >= MIN_PROSE_WORDS for other in lines
            )
            return second if is_start and box_of(second).bottom < box.bottom + 15 else []
    return []

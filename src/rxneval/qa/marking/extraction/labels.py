"""Finding letters that stand on a line of their own, with no words to announce them."""

import re
from collections.abc import Iterator, Sequence

from rxneval.qa.marking.extraction import words
from rxneval.qa.marking.extraction.context import (
    LABEL,
    MAX_STATEMENTS,
    Statement,
    asserts,
    ends_well,
    read_block,
)
from rxneval.qa.marking.extraction.letters import (
    ITEM,
    LIST,
    OPTION_WORD,
    Listed,
    mentions,
)
from rxneval.qa.marking.extraction.text import sentence_after, sentences
from rxneval.qa.sets.questions import NONE_LETTER, OPTION_LETTERS


def standing_alone(text: str, choices: Sequence[str], several: bool) -> Iterator[Statement]:
    """Find `B` or `B. Toluene` that opens or closes the reply, and is not one of many headings."""
    blocks, position = [], 0
    for label in LABEL.finditer(text):
        if label.start() >= position and (got := read_block(text, label.start(), choices, several)):
            blocks.append((label.start(), got))
            position = got.end
    if len(blocks) > MAX_STATEMENTS:
        return
    labelled = [start for start, _ in blocks if _is_label(text, start)]
    for start, listed in blocks:
        rest = text[listed.end : listed.end + 400].partition("\n")[0]
        is_bare = re.fullmatch(LIST, text[start : listed.end].partition("\n")[0]) is not None
        is_last = listed.end + len(rest) == len(text)
        is_whole_line = not rest.strip(".。! ")
        is_only = all(other == start for other in labelled)
        is_only_bare = not any(_is_bare_line(text, other) for other in labelled if other != start)
        is_echo = not is_bare and len(listed.letters) >= len(OPTION_LETTERS)
        if is_echo or not ends_well(text, listed, choices):
            continue
        if (
            is_whole_line
            and (is_last or start == 0)
            and (is_only or (is_bare and is_last and is_only_bare))
        ):
            above = text[max(0, start - 200) : start].rstrip("\n").rpartition("\n")[2]
            is_listed = above.endswith(":") and not asserts(above, len(above))
            is_geometry = above.endswith(":") and listed.letters == {NONE_LETTER}
            is_next_heading = re.match(OPTION_WORD, text[start:]) and mentions(text[:start])
            is_first_heading = not is_last and _opens_a_review(text, listed, is_bare)
            is_answer = not (is_listed or is_geometry or is_next_heading or is_first_heading)
            yield Statement(start, listed.end, listed.letters, is_answer)
        elif is_whole_line and is_bare and start == 0 and is_only_bare:
            if not text.startswith("O"):  # "Option A" over more text is a heading
                yield Statement(start, listed.end, listed.letters)
        elif start == 0 and is_only and _opens_with_its_choice(text, listed, is_bare, choices):
            yield Statement(start, listed.end, listed.letters)


def _opens_a_review(text: str, listed: Listed, is_bare: bool) -> bool:
    """Say whether a first line, `A. THF`, may head a review of the options that broke off."""
    if re.match(OPTION_WORD, text):
        return True
    below = text[listed.end :]
    is_doubted = words.CONTRAST.search(below) or words.DENIAL.search(below)
    is_broken_off = not below.endswith((".", "。"))
    return not is_bare and listed.letters == {"A"} and bool(is_doubted or is_broken_off)


def _is_label(text: str, position: int) -> bool:
    return (
        re.compile(rf"{ITEM}(?:(?<=\))| ?[-–—.:、(✓✔✅✗✘❌\n]|$)").match(text, position) is not None
    )


def _is_bare_line(text: str, position: int) -> bool:
    return re.compile(rf"{LIST}[.:。]?(?:\n|$)").match(text, position) is not None


def _opens_with_its_choice(
    text: str, listed: Listed, is_bare: bool, choices: Sequence[str]
) -> bool:
    """Tell `B. Toluene. It dissolves ...` from the first step of a review, `A. THF: wrong`."""
    rest = text[listed.end :]
    first = sentence_after(rest.lstrip(".。:、 "), 0)
    if words.DENIAL.search(first) or mentions(rest) - listed.letters:
        return False
    if is_bare:  # its own words, which the rules can take only for a label
        is_label = re.match(r"[.。、]|(?<=\)) |, ?(?:because|since|因为)", rest) or ")" in text[:3]
        is_complete = rest.endswith((".", "。")) or not re.search(r"[,:\n]| \w+ \w+ \w+ ", rest)
        may_open_review = listed.letters == {"A"} and len(sentences(rest)) > 1
        return bool(is_label) and is_complete and not may_open_review and len(listed.letters) == 1
    return rest.startswith((".", "。", ","))

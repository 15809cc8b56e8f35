"""What surrounds a list of letters, and whether that makes it an answer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rxneval.qa.marking.extraction import words
from rxneval.qa.marking.extraction.letters import (
    CLOSE,
    ITEM,
    Listed,
    option_named_at,
    read_list,
)
from rxneval.qa.marking.extraction.text import sentence_before
from rxneval.qa.sets.questions import OPTION_LETTERS

# What may follow the letters. Any other word could make them a subject, or an article.
_GOOD_ENDING = re.compile(
    rf"{CLOSE} ?(?:$|[\n.。,;:!(}}|✓✔✅]|[-–—] |(?:because|since|as(?! well)|which|only)\b|因为|即)"
)
_NEW_CLAUSE = re.compile(r"[,;:] ?(?:so|therefore|thus|hence)\b|因此|所以|(?<!缘)故|综上", re.I)
CONDITION = re.compile(r"\b(?:if|unless|assuming|suppose)\b|如果|假如|假设|若(?!干)", re.I)
LABEL = re.compile(rf"^(?:{ITEM})", re.MULTILINE)
MAX_STATEMENTS = 200


@dataclass(frozen=True)
class Statement:
    """`letters` is None where an answer is announced but cannot be read with certainty."""

    start: int
    end: int
    letters: frozenset[str] | None
    is_asserted: bool = True  # not supposed, denied, quoted or withdrawn


def read_block(text: str, position: int, choices: Sequence[str], several: bool) -> Listed | None:
    """Read a list that may go on over the next lines, one option on each."""
    listed = read_list(text, position, choices)
    for _ in OPTION_LETTERS:
        if listed is None or not (gap := re.compile(r"[.,;。]?\n").match(text, listed.end)):
            break
        below = read_list(text, gap.end(), choices)
        if below is None or not re.compile(r"[.,;。]?(?:$|\n)").match(text, below.end):
            break
        if below.letters <= listed.letters and not several:
            break
        listed = Listed(listed.letters | below.letters, below.end)
    return listed


def ends_well(text: str, listed: Listed, choices: Sequence[str]) -> bool:
    named = option_named_at(text, listed.end, choices)
    if named and named[0] not in listed.letters and not text.startswith("\n", listed.end):
        return False  # one option's letter with another's text
    return bool(_GOOD_ENDING.match(text, listed.end))


def asserts(text: str, position: int) -> bool:
    before = sentence_before(text, position)
    clause = _NEW_CLAUSE.split(before)[-1]
    clause = re.split(r",? but (?=the|my|$)", clause)[-1]
    if words.CORRECTION.search(clause) and re.search(r"[,:]", clause):
        clause = re.split(r"[,:]", clause)[-1]
    # A denial in an earlier clause gives a reason: "since there is no tin, the answer is B".
    is_denied = words.DENIAL.search(clause.rpartition(",")[2])
    own_doubt = re.sub(r"^(?i:since|because|as|given) .*,", "", clause)
    is_doubted = words.HEDGE.search(own_doubt) or words.REPORTED.search(clause)
    is_doubted = is_doubted or words.UNDECIDED.search(before) or CONDITION.search(before)
    is_quoted = clause.endswith(("“", ' "', " '")) and not text.startswith('"', position)
    is_quoted &= not re.match(r"\w+[\"'] ?:", text[position : position + 30])
    return not (is_denied or is_doubted or is_quoted)

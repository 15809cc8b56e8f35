"""Finding where a reply states its answer: in words, or as letters on their own line.

Throughout, `multi_select` means that an answer may have several letters, as in FD-QA.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rxneval.qa.marking.extraction import words
from rxneval.qa.marking.extraction.letters import (
    CLOSE,
    ITEM,
    LIST,
    OPEN,
    OPTION_WORD,
    LetterList,
    letters_in,
    mentions,
    option_named_at,
    read_list,
)
from rxneval.qa.marking.extraction.text import MARK, sentence_after, sentence_before, sentences
from rxneval.qa.sets.questions import NONE_LETTER, OPTION_LETTERS

# What may follow the letters. Any other word could make them a subject, or an article.
_VALID_ENDING = re.compile(
    rf"{CLOSE} ?(?:$|[\n.。,;:!(}}|✓✔✅]|[-–—] |(?:because|since|as(?! well)|which|only)\b|因为|即)"
)
_NEW_CLAUSE = re.compile(r"[,;:] ?(?:so|therefore|thus|hence)\b|因此|所以|(?<!缘)故|综上", re.I)
CONDITION = re.compile(r"\b(?:if|unless|assuming|suppose)\b|如果|假如|假设|若(?!干)", re.I)
LABEL = re.compile(rf"^(?:{ITEM})", re.MULTILINE)
MAX_STATEMENTS = 200


@dataclass(frozen=True)
class Statement:
    """A span that states an answer. `letters` is None if they cannot be read with certainty."""

    start: int
    end: int
    letters: frozenset[str] | None
    is_asserted: bool = True  # not hypothetical, denied, quoted or withdrawn


def read_block(
    text: str, position: int, choices: Sequence[str], multi_select: bool
) -> LetterList | None:
    """Read a list that may go on over the next lines, one option on each."""
    listed = read_list(text, position, choices)
    for _ in OPTION_LETTERS:
        if listed is None:
            break
        gap = re.compile(r"[.,;。]?\n").match(text, listed.end)
        if gap is None:
            break
        below = read_list(text, gap.end(), choices)
        if below is None or not re.compile(r"[.,;。]?(?:$|\n)").match(text, below.end):
            break
        if below.letters <= listed.letters and not multi_select:
            break
        listed = LetterList(listed.letters | below.letters, below.end)
    return listed


def has_valid_ending(text: str, listed: LetterList, choices: Sequence[str]) -> bool:
    """Return whether the text after a list of letters allows it to be an answer."""
    named = option_named_at(text, listed.end, choices)
    if named and named[0] not in listed.letters and not text.startswith("\n", listed.end):
        return False  # one option's letter with another's text
    return bool(_VALID_ENDING.match(text, listed.end))


def _is_asserted(text: str, position: int) -> bool:
    """Return whether the words before `position` neither deny, doubt nor quote what follows."""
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


def _standalone_statements(
    text: str, choices: Sequence[str], multi_select: bool
) -> Iterator[Statement]:
    """Find `B` or `B. Toluene` that opens or closes the reply, and is not one of many headings."""
    blocks, position = [], 0
    for label in LABEL.finditer(text):
        if label.start() < position:
            continue
        block = read_block(text, label.start(), choices, multi_select)
        if block is not None:
            blocks.append((label.start(), block))
            position = block.end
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
        if is_echo or not has_valid_ending(text, listed, choices):
            continue
        if (
            is_whole_line
            and (is_last or start == 0)
            and (is_only or (is_bare and is_last and is_only_bare))
        ):
            above = text[max(0, start - 200) : start].rstrip("\n").rpartition("\n")[2]
            is_listed = above.endswith(":") and not _is_asserted(above, len(above))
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


def _opens_a_review(text: str, listed: LetterList, is_bare: bool) -> bool:
    """Return whether a first line such as `A. THF` may start an unfinished list of the options."""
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
    text: str, listed: LetterList, is_bare: bool, choices: Sequence[str]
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


_FITTING = (
    r"(?:likely|probable|appropriate|accurate|plausible|reasonable|suitable|sensible|consistent|"
    r"logical|fitting|precise|complete|correct)"
)
_BEST = (
    rf"(?:correct|right|best(?:-\w+| matching)?|matching|final|most {_FITTING}|closest|"
    r"only correct)"
)
# Any other word may make it somebody else's answer, or a part: "the obvious answer", "your answer".
_OWN_OPENING = re.compile(
    r"(?:^|[^a-z -]|\b(?:(?<!one of )the|my|our|so|therefore|thus|hence|and|to|I|we|will)| -) ?"
    rf"(?:(?:{_BEST}|{_FITTING}|only|single|definitive|short|full|overall|selected|chosen|"
    r"corrected|revised|updated|intended)[ _])*$",
    re.IGNORECASE,
)
_OWN_OPENING_ZH = re.compile(
    r"(?:^|[^一-鿿]|正确|最[终佳后]|参考|标准|合[适理]|准确|恰当|可能|题[意目]?|更正后|"
    r"[我故则即此以上述出知得])的?$"
)
_PLAIN_OPENING = re.compile(
    rf"(?:(?:so|thus|therefore|hence),? )?(?:the|my) (?:{_BEST} )?", re.IGNORECASE
)
_HYPOTHETICAL = re.compile(r"\bwould be\b", re.IGNORECASE)
_CUE = re.compile(
    rf"(?:(?:\banswers?|\b{_BEST} (?:option|choice|statement|one|letter|selection)s?|"
    r"\b(?:my|selected) (?:choice|option)s?|\bmy best guess|\"(?:final_?answer|choice|option)s?)"
    r"(?:\(s\)| \([^()\n]{1,40}\)| to (?:the|this) question| here)?"
    r"(?:[\"']? ?[:=]| [-–—] | (?:is(?:/are)?|are|(?:would|should|must) be|remains)\b"
    r"(?: therefore| thus| clearly| still| most likely)?:?|(?=\n))|"
    r"\b(?:I(?:'d|'ll| would| will)?|we|so|therefore,?) (?:choose|select|pick|go with)\b:?|"
    r"(?:^|(?<=\n))(?:choice|final|答|correction):|(?<=\. )correction:|最(?:合适|符合题意)的是|"
    r"(?:答案|(?:正确|最佳|最终|符合题意|最合适)的?(?:选项|选择|说法)|正确的)"
    r"(?:\"? ?:|(?:应该?|就)?[是为有选]:?|[】\]]:?|(?=\n| ?[A-E]))|"
    r"(?:(?<![一-鿿])|故|应|该|当|此|以|题|我|终)选择?(?![项择]):?|"
    rf"{MARK})(?:[ \n]?{MARK})?[ \n]?(?:\[\s?)?",
    re.IGNORECASE,
)
# Words that announce an answer only if its letters end the reply.
_CLOSING = re.compile(
    r"(?:(?:^|(?<=[.。,;] )|(?<=[。,;]))"
    r"(?i:(?:therefore|thus|hence|so),? (?:it(?: is|'s| must be| should be) )?|"
    r"it (?:must|should) be |(?:所以|因此)(?:应该?)?[是为] ?|(?:只能|应该)是 ?|应只选 ?))"
    rf"({LIST})[.。]?\Z",
    re.MULTILINE,
)
_IS_THE_ANSWER = re.compile(
    rf"({LIST})(?: \([^()\n]{{1,80}}\))?(?: (?:is|are) (?:the|my) (?:{_BEST} )?answers?|"
    r" is the best (?:option|choice)| ?[是为](?:正确|最佳|最终)答案| ?最符合题意)"
    r"(?: here)?(?=[.。,\n]|$)"
)
_ALL = r"(?:the )?(?:four |given |listed )?(?:above|options|statements|choices)(?: above)?"
_ALL_OR_NONE = {
    NONE_LETTER: rf"none of {_ALL}(?: (?:is|are) (?:correct|true|right))?|"
    r"(?:以上|上述)(?:四个|所有)?(?:选项|说法)?[都均皆全](?:不对|不正确|不是|错误?)|没有正确(?:选项|答案)",
    OPTION_LETTERS: rf"all of the above(?: are (?:correct|true))?|"
    rf"all (?:of )?{_ALL} are (?:correct|true)|"
    r"(?:以上|上述)(?:四个|所有)?(?:选项|说法)?(?:[都均皆]|全部?)(?:正确|对)",
}


def find_statements(
    text: str, choices: Sequence[str], multi_select: bool, is_cut_off: bool = False
) -> list[Statement]:
    """Return the statements in order. `multi_select` says that an answer may have many letters."""
    candidates = [
        *_announced_statements(text, choices, multi_select),
        *_is_the_answer_statements(text),
    ]
    # The end of a reply that was cut off is no conclusion: a last "B" may head the next option.
    if not is_cut_off:
        candidates += _closing_statements(text, choices, multi_select)
    for statement in _standalone_statements(text, choices, multi_select):
        if not is_cut_off or statement.start == 0:
            candidates.append(statement)
    if multi_select:
        candidates += _all_or_none_statements(text)
    if len(candidates) > MAX_STATEMENTS:  # the model is repeating itself
        return [Statement(0, 0, None)]
    statements: list[Statement] = []
    for candidate in candidates:  # where two overlap, the kind that was found first is more exact
        if not any(
            candidate.start < other.end and other.start < candidate.end for other in statements
        ):
            statements.append(candidate)
    return sorted(statements, key=lambda statement: statement.start)


def _announced_statements(
    text: str, choices: Sequence[str], multi_select: bool
) -> Iterator[Statement]:
    for cue in _CUE.finditer(text):
        listed = read_block(text, cue.end(), choices, multi_select)
        if listed is None:
            listed = _described_answer(text, cue.end(), choices, multi_select)
        elif not has_valid_ending(text, listed, choices) and "\n" not in cue[0]:
            # "The answer is B. Toluene gives ...": the option's text opens the next sentence.
            bare = read_list(text, cue.end(), ())
            listed = bare if bare and text.startswith((". ", "。"), bare.end) else listed
        if listed is not None:
            letters = listed.letters if has_valid_ending(text, listed, choices) else None
            is_asserted = _is_asserted(text, cue.start()) and _is_own_answer(text, cue, listed)
            yield Statement(cue.start(), listed.end, letters, is_asserted)
        elif re.search(f"(?i:answer)|答案|{MARK}", cue[0]) and not cue[0].endswith("\n"):
            # An answer in other words. One that ends its line is only a heading.
            yield Statement(cue.start(), cue.end(), None, _is_asserted(text, cue.start()))


def _is_own_answer(text: str, cue: re.Match[str], listed: LetterList) -> bool:
    """Return whether a cue announces the model's own, whole answer to the question as asked."""
    before = sentence_before(text, cue.start())[-60:]
    if _HYPOTHETICAL.search(cue[0]) and text[listed.end :].strip(".。 "):
        # "Without the footnote, the answer would be A. With it, ..."
        return _PLAIN_OPENING.fullmatch(before) is not None
    if re.match(rf"(?i)answer|{_BEST} ", cue[0]):
        return _OWN_OPENING.search(before) is not None
    return not cue[0].startswith("答案") or _OWN_OPENING_ZH.search(before) is not None


def _described_answer(
    text: str, position: int, choices: Sequence[str], multi_select: bool
) -> LetterList | None:
    """Read `the answer is toluene`, `... is a racemate (option B)`, or `... is none of them`."""
    if multi_select:
        for letters, pattern in _ALL_OR_NONE.items():
            if match := re.compile(rf"{OPEN}(?:{pattern})", re.I).match(text, position):
                return LetterList(frozenset(letters), match.end())
    rest = sentence_after(text, position)
    named = option_named_at(text, position, choices)
    label = re.search(r"[(,] ?(?:(?i:option|choice) |选项 ?)([A-D])\)?$|\(([A-D])\)$", rest)
    if label and not multi_select and not words.HEDGE.search(rest):
        letter = label[1] or label[2]
        is_other = (named is None and words.DENIAL.search(rest)) or (named and named[0] != letter)
        if mentions(rest) == {letter} and not is_other:
            return LetterList(frozenset(letter), position + len(rest))
    if named and not multi_select and named[1] >= position + len(rest):
        return LetterList(frozenset(named[0]), named[1])
    return None


def _is_the_answer_statements(text: str) -> Iterator[Statement]:
    for match in _IS_THE_ANSWER.finditer(text):
        if mentions(text[max(0, match.start() - 15) : match.end()]) >= letters_in(match[1]):
            is_asserted = _is_asserted(text, match.start())
            yield Statement(match.start(), match.end(), letters_in(match[1]), is_asserted)


def _closing_statements(
    text: str, choices: Sequence[str], multi_select: bool
) -> Iterator[Statement]:
    # Among options such as "Intermediate B", the B of "so it is B" may be the intermediate.
    if any(re.search(r"(?<![A-Za-z°])[A-E]$", choice) for choice in choices):
        return
    if match := _CLOSING.search(text):
        letters = letters_in(match[1])
        # Where several may be right, one letter can close the last of many parts, or be a geometry.
        if not multi_select or len(letters) > 1:
            yield Statement(match.start(), match.end(), letters, _is_asserted(text, match.start(1)))


def _all_or_none_statements(text: str) -> Iterator[Statement]:
    for letters, pattern in _ALL_OR_NONE.items():
        for match in re.finditer(rf"(?:{pattern})(?=[.。!]|$)", text, re.IGNORECASE | re.M):
            before = sentence_before(text, match.start())
            if re.search(r"(?:^|[,;]|\b(?:so|thus|therefore|hence)|因此|所以|故) ?$", before, re.I):
                line = text[text.rfind("\n", 0, match.start()) + 1 : match.start()]
                is_asserted = not CONDITION.search(before) and not LABEL.match(line)
                is_asserted &= "except" not in before.lower() and "除" not in before
                yield Statement(match.start(), match.end(), frozenset(letters), is_asserted)

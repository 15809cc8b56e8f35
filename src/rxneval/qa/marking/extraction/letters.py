"""Reading lists of option letters, and telling them apart from capitals in chemical text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rxneval.qa.sets.questions import NONE_LETTER, OPTION_LETTERS

OPTION_WORD = r"(?:(?i:options?|choices?|statements?|letters?) ?|选项 ?)"
OPEN, CLOSE = r"[(\[{\"'“「【]{0,2}", r"[)\]}\"'”」】]{0,2}"
# Not part of a word, a unit, a bond, a formula or SMILES, and not a ring's or an isomer's name.
_ALONE_BEFORE = r"(?<![A-Za-z0-9°=#@])(?<!° )"
_ALONE_AFTER = (
    r"(?![A-Za-z0-9=#@\[′≡]|'[a-z ]|\)?[-–−—][A-Za-z0-9(]|\([^()\s]{1,12}\)[A-Za-z0-9(]|\([=#]|"
    r"\((?:pin|cat|sp)|[,、] ?[HNOPS]\b|: ?[\d.]+ ?%, [HN]\b|"
    r"\.[A-Z]\b|\. coli|/Z| ?(?:环|键|位|型|式|构型|原子))"
)
# Several letters in one word count only in order, which leaves out DCE, DA and BAD.
_LETTER_RUN = r"(?:A?B?C?D?(?<=[A-D]{2})(?![A-Z])|[A-E])"
_RANGE = r"[A-C] ?(?:[-–~]|to|through|到|至) ?[B-D]"
ITEM = (
    rf"{OPTION_WORD}?{OPEN}{_ALONE_BEFORE}(?=[A-E]){_LETTER_RUN}{_ALONE_AFTER}{CLOSE}(?: ?选?项)?"
)
_RANGE_ITEM = rf"{OPTION_WORD}?{_ALONE_BEFORE}{_RANGE}{_ALONE_AFTER}"
_JOIN = (
    r"(?:,? ?(?:and|as well as|&|\+|和|与|及|以及|跟) ?| ?[,、] ?| (?=[A-E]\b)|"
    r"; ?(?=[A-E](?:;|[.。]?\Z)))"
)
LIST = rf"(?>(?:{_RANGE_ITEM}|{ITEM})(?:{_JOIN}{ITEM}){{0,4}})"
_LIST = re.compile(rf"(?:(?i:only|both) |只有 ?|仅 ?)?({LIST})")
_PARENTHESIS = re.compile(r" ?\([^()\n]{1,120}\)")
_NONE_TEXT = re.compile(r"[.:、]? ?(?i:none of the above|以上(?:选项)?[都均](?:不对|不正确|不是))")
_LIST_CONTINUES = re.compile(rf"{_JOIN}(?={LIST})")
_MENTION = re.compile(rf"{_ALONE_BEFORE}(?<![A-Za-z][-–−])(?=[A-E]){_LETTER_RUN}{_ALONE_AFTER}")
_NOUN_BEFORE_LABEL = re.compile(
    r"(?:ring|intermediate|vitamin|procedure|method|conditions?|path(?:way)?|panel|complex|"
    r"figure|scheme|中间体|方法|条件|路径|图|构型为) ?\(?$",
    re.IGNORECASE,
)
_INDEFINITE_ARTICLE = re.compile(
    r"A (?!(?:is|are|and|or|also|too|as|was|has|does|\w+ould|may|might)\b)[a-z]"
)


@dataclass(frozen=True)
class LetterList:
    """The option letters of a list in a reply, and the position at which the list ends."""

    letters: frozenset[str]
    end: int


def letters_in(list_text: str) -> frozenset[str]:
    """Return the letters of a text that `LIST` matched."""
    letters = re.sub(OPTION_WORD, " ", list_text)
    if span := re.search(_RANGE, letters):
        letters += "".join(
            letter for letter in OPTION_LETTERS if span[0][0] <= letter <= span[0][-1]
        )
    return frozenset(re.findall("[A-E]", letters))


def read_list(text: str, position: int, choices: Sequence[str]) -> LetterList | None:
    """Read a list such as `A (3a) and C. Toluene`, whose letters may carry their options' texts."""
    letters: frozenset[str] = frozenset()
    for _ in range(len(OPTION_LETTERS)):
        match = _LIST.match(text, position)
        if match is None:
            return None
        letters |= letters_in(match[1])
        end = _after_description(text, match.end(), max(letters_in(match[1])), choices)
        separator = _LIST_CONTINUES.match(text, end)
        if separator is None:
            return LetterList(letters, end)
        position = separator.end()
    return None


def _after_description(text: str, position: int, letter: str, choices: Sequence[str]) -> int:
    """Return the position after the option text or parenthesis that follows a letter, if any."""
    if letter == NONE_LETTER and (none := _NONE_TEXT.match(text, position)):
        return none.end()
    named = option_named_at(text, position, choices)
    if named is None:
        return _after_parenthesis(text, position)
    if named[0] != letter:
        return position
    return max(_after_parenthesis(text, position), _after_parenthesis(text, named[1]))


def _after_parenthesis(text: str, position: int) -> int:
    parenthesis = _PARENTHESIS.match(text, position)
    return parenthesis.end() if parenthesis and not mentions(parenthesis[0]) else position


def option_named_at(text: str, position: int, choices: Sequence[str]) -> tuple[str, int] | None:
    """Return the letter and end position of the longest option text that starts at `position`."""
    ahead = text[position : position + 4]
    starts = range(position + len(ahead) - len(ahead.lstrip(".:、,()-–— ")), position - 1, -1)
    by_length = sorted(zip(OPTION_LETTERS, choices, strict=False), key=lambda c: -len(c[1]))
    for letter, choice in by_length:
        for start in starts:
            end = start + len(choice)
            if equals_option_text(text[start:end], choice) and not _word_continues(
                text[end - 1 : end + 2]
            ):
                if "(" in text[position:start] and text.startswith(")", end):
                    end += 1
                return letter, end
    return None


def equals_option_text(text: str, choice: str) -> bool:
    """Compare a text with an option. Case is ignored in words, but not in formulas (CO, Co)."""
    if not choice:
        return False
    is_words = re.search(r"[a-z]{4}", choice) and not re.search(r"[a-z]\d|[=(\[]", choice)
    return text.lower() == choice.lower() if is_words else text == choice


def _word_continues(edge: str) -> bool:
    return re.match(r"[!-~][A-Za-z0-9]|\d\.\d", edge) is not None


def mentions(text: str) -> frozenset[str]:
    """Return the letters in running text that may mean options."""
    return frozenset(
        letter
        for match in _MENTION.finditer(text)
        if not _NOUN_BEFORE_LABEL.search(text, max(0, match.start() - 15), match.start())
        and not (
            _INDEFINITE_ARTICLE.match(text, match.start()) and _starts_sentence(text, match.start())
        )
        for letter in match[0]
    )


def _starts_sentence(text: str, position: int) -> bool:
    return text[max(0, position - 3) : position].rstrip(" ")[-1:] in ".!?:\n"

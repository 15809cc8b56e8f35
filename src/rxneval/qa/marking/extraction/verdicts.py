"""Finding the options that a reply calls right or wrong."""

import re
from collections.abc import Iterator, Sequence

from rxneval.qa.marking.extraction import words
from rxneval.qa.marking.extraction.letters import ITEM, LIST, letters_in, mentions, read_list
from rxneval.qa.marking.extraction.text import sentence_after, sentence_before
from rxneval.qa.sets.questions import NONE_LETTER, OPTION_LETTERS

_YES = r"(?:[✓✔✅] ?)?(?:(?i:correct|true|right)|正确)|对(?=的?(?:[,;。]|$))|符合题意|[✓✔✅√]"
_NO = (
    r"(?:[✗✘❌] ?)?(?:(?i:incorrect|wrong|false|not (?:correct|true))|错误|不正确)|"
    r"不对|错(?=[,;。]|$)|不符合题意|[✗✘❌]"
)
_SURELY = r"(?:(?:both|all|also|therefore|thus|indeed|the(?: only)?) )?"
_NOUN = r"(?: (?:option|choice|statement|one)s?)?"
_CLAUSE_END = r"的?(?= ?(?:$|[.,;:。!(|\n]|[-–—]|because\b|since\b|as\b|and\b|while\b))"
_CLAIM = re.compile(
    rf"({LIST})(?: ?\([^()\n]{{1,80}}\))?(?: (?:is|are) {_SURELY}| ?[均都也]?是?)"
    rf"(?:({_YES})|{_NO}){_NOUN}{_CLAUSE_END}"
)
# A letter after any other word is that word's label, as in "ring A".
_BEFORE_SUBJECT = re.compile(
    r"(?:^|[,;:]|\b(?:only|so|thus|therefore|hence|both|and|but|while|that)|"
    r"只有|仅|因此|所以|故|而|但|剩下的|可知) ?$",
    re.IGNORECASE,
)
_ONLY = re.compile(r"(?:only|只有|仅|剩下的) ?$", re.IGNORECASE)
_LINE_LABEL = re.compile(
    rf"^\|? ?({ITEM})(?:(?<=\))| ?[.:、|(]| [-–—]|(?= ?[✓✔✅✗✘❌]))", re.MULTILINE
)
_LINE_VERDICT = re.compile(
    rf"(?:^|[.:。,(|→)–—-]|\b(?:this|it|statement|option) is|说法|该选项|故|(?=[✓✔✅✗✘❌])) ?"
    rf"(?:({_YES})|{_NO})"
    r"(?:(?<=[✓✔✅✗✘❌])|(?= ?(?:$|[.,;:。!()|\n–—-]|because\b|[✓✔✅✗✘❌])))",
    re.IGNORECASE,
)
_ROW = re.compile(rf"^(?:({_YES})|{_NO}): ?({LIST})[.。]?$", re.MULTILINE)


def verdicts_in(text: str, choices: Sequence[str]) -> Iterator[tuple[str, bool | None]]:
    """Yield each letter that is called right or wrong. None is a verdict with a doubt."""
    for claim in _CLAIM.finditer(text):
        before = sentence_before(text, claim.start())
        if _BEFORE_SUBJECT.search(before) or claim[1].lower().startswith(("option", "选项")):
            clause = re.split(r"[,;]", before)[-1] if _ONLY.search(before) else before
            in_doubt = words.HEDGE.search(before + sentence_after(text, claim.end()))
            is_denied = words.DENIAL.search(re.split(r"[,;]", clause)[-1])
            is_plain = not (in_doubt or is_denied or words.REPORTED.search(before))
            yield from ((e, bool(claim[2]) if is_plain else None) for e in letters_in(claim[1]))
    for row in _ROW.finditer(text):
        yield from ((letter, bool(row[1])) for letter in letters_in(row[2]))
    labels = list(_LINE_LABEL.finditer(text))
    ends = [label.start() for label in labels[1:]] + [len(text)]
    for label, end in zip(labels, ends, strict=False):
        own = read_list(text, label.start(1), choices)
        section = text[own.end if own else label.end() : end]
        said = {bool(found[1]) for found in _LINE_VERDICT.finditer(section)}
        if said:
            is_plain = len(said) == 1 and not words.HEDGE.search(section)
            is_plain &= not re.search(r"\b(?:but|however)\b|但", section, re.IGNORECASE)
            yield from ((e, min(said) if is_plain else None) for e in letters_in(label[1]))


def answer_from_verdicts(text: str, choices: Sequence[str], several: bool) -> frozenset[str] | None:
    verdicts: dict[str, bool] = {}
    for letter, verdict in verdicts_in(text, choices):
        if verdict is None or verdicts.setdefault(letter, verdict) != verdict:
            return None
    right = frozenset(letter for letter, verdict in verdicts.items() if verdict)
    if set(OPTION_LETTERS) <= set(verdicts):
        return right or (frozenset(NONE_LETTER) if several and not verdicts.get("E") else None)
    # Other options may yet be to come, unless one claim closes the matter.
    for claim in _CLAIM.finditer(text):
        is_alone = mentions(text[: claim.start()] + text[claim.end() :]) <= right
        is_only = _ONLY.search(sentence_before(text, claim.start()))
        is_last = not text[claim.end() :].strip(".。") and "also" not in claim[0]
        is_whole = not several or is_only or (is_last and (len(right) > 1 or claim.start() == 0))
        if letters_in(claim[1]) == right and ((is_only and is_last) or (is_alone and is_whole)):
            return right
    return None

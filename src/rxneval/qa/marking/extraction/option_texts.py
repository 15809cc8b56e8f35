"""Reading a short reply that names one option, with no words that announce an answer."""

import re
from collections.abc import Sequence

from rxneval.qa.marking.extraction import words
from rxneval.qa.marking.extraction.letters import is_same_text, mentions, read_list
from rxneval.qa.marking.extraction.text import sentences
from rxneval.qa.sets.questions import OPTION_LETTERS

_COPULA = re.compile(r"\b(?:is|was):? |[是为]:? ?")
_INTRODUCTION = re.compile(r"\A(?:(?:Based on|According to|In|From) the \w+|根据图\w{0,2}), ?")
# The option must be a whole subject or complement: "acetate" is not asserted in "ethyl acetate".
_BEFORE_LABEL = r"(?:\b(?:is|was|are|were):? |[是为]:? ?)"
_BEFORE_NAME = rf"(?:{_BEFORE_LABEL}|\b(?:at|of|in|with|by|for|using|uses):? |用 ?)(?:the )?"
_AFTER_SUBJECT = re.compile(r" (?:is|was|has|gives|serves|acts) | ?[是为]")
_LABEL = re.compile(r"\d+[a-z]?|[IVX]+|[A-Za-z]")  # "the yield of 2" does not choose the option "2"
# Words that a sentence may add to those of the question.
_PLAIN_WORDS = """
    a an the this that it its is was are were has gives serves acts as at of in with by for using
    uses used run made formed done performed conducted carried out obtained shown reported given
    reaction product step figure scheme temperature time yield solvent answer correct option
"""
_PLAIN_CHARACTERS = "是为的了该这个此使用所反应答案正确中图"
_WORD = re.compile(r"[a-z0-9]+|[^\W_]", re.IGNORECASE)


def answer_from_texts(text: str, choices: Sequence[str], several: bool) -> frozenset[str] | None:
    """Read `Toluene`, or the one sentence `The solvent is (B) Toluene.`"""
    text = text.rstrip(".。")
    pairs = list(zip(OPTION_LETTERS, choices, strict=False))
    if same := [letter for letter, choice in pairs if is_same_text(text, choice)]:
        return frozenset(same) if len(same) == 1 else None
    if several or len(sentences(text)) > 1:
        return None
    for copula in _COPULA.finditer(text):
        before, listed = text[: copula.start()], read_list(text, copula.end(), choices)
        if listed is None or listed.end < len(text) or mentions(before):
            continue
        doubts = words.HEDGE, words.DENIAL, words.REPORTED, words.CONTRAST
        named = {letter for letter, choice in pairs if choice and choice.lower() in text.lower()}
        # With its option's text beside it, the letter cannot be a compound's label.
        if named == listed.letters and not any(doubt.search(before) for doubt in doubts):
            return None if words.HEDGE.search(text) else listed.letters
    return None


def answer_from_sentence(text: str, choices: Sequence[str], question: str) -> frozenset[str] | None:
    """Read `Product 24 is made at 25 °C.`, which only puts one option's text into the question.

    Any word of its own, but for a few plain ones, could deny, hedge or contrast that option.
    """
    text, question = _INTRODUCTION.sub("", text.rstrip(".。")), question.lower()
    pairs = zip(OPTION_LETTERS, choices, strict=False)
    found = [(letter, each, _without(text, each)) for letter, each in pairs if each]
    asserted = [(letter, each, rest) for letter, each, rest in found if rest is not None]
    if len(asserted) != 1:
        return None
    [(letter, choice, rest)] = asserted
    if _contains(question, choice) or any(_contains(rest, each) for _, each, _ in found):
        return None
    doubts = words.HEDGE, words.DENIAL, words.REPORTED, words.CONTRAST
    if mentions(rest) or re.search(r"[,;!\n。]|\. ", rest) or any(d.search(rest) for d in doubts):
        return None
    known = {*_PLAIN_WORDS.split(), *_PLAIN_CHARACTERS, *_WORD.findall(question)}
    return frozenset(letter) if known.issuperset(_WORD.findall(rest.lower())) else None


def _without(text: str, choice: str) -> str | None:
    """Return the rest of a sentence that has this option as its subject, or at its end."""
    size, before = len(choice), _BEFORE_LABEL if _LABEL.fullmatch(choice) else _BEFORE_NAME
    if is_same_text(text[-size:], choice) and re.search(f"{before}$", text[:-size]):
        return text[:-size]
    if is_same_text(text[:size], choice) and _AFTER_SUBJECT.match(text, size):
        return text[size:]
    return None


def _contains(text: str, choice: str) -> bool:
    whole = rf"(?<![a-z0-9]){re.escape(choice)}(?![a-z0-9])"
    return re.search(whole, text, re.IGNORECASE) is not None

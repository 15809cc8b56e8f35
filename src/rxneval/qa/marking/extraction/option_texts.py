"""Reading a short reply that names one option, with no words that announce an answer."""

import re
from collections.abc import Sequence

from rxneval.qa.marking.extraction import words
from rxneval.qa.marking.extraction.letters import is_same_text, mentions, read_list
from rxneval.qa.marking.extraction.text import sentences
from rxneval.qa.sets.questions import OPTION_LETTERS

_COPULA = re.compile(r"\b(?:is|was):? |[是为]:? ?")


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

"""A draft's question as the official layout holds it."""

import re
import unicodedata
from collections.abc import Iterable

from rxneval.authoring.content import Content, Option
from rxneval.qa.sets.questions import (
    PLACEHOLDER,
    Language,
    Question,
    with_options,
)
from rxneval.qa.structures import draw_png

_LETTER = r"(?<![A-Za-z0-9°])(?:[A-D]|\([A-Da-d]\))(?![A-Za-z0-9])"
_LETTERS = rf"{_LETTER}(?:\s*(?:,? ?(?:and|or|nor|but not)|[,&+/、和与及或])\s*{_LETTER})+"
_ABOUT_OTHER_OPTIONS = re.compile(
    r"(?i:\b(all|none|both|neither|either|any|two|three) (of )?(the )?(above|these|them)\b"
    r"|\b(option|choice|answer|statement)s? \(?[A-D1-4]\b"
    r"|^(only )?the (first|second|last|other|former|latter)( two| three)?\W*$"
    r"|^(both|neither|either) [a-d1-4] (and|n?or) [a-d1-4]\b"
    r"|\b(first|second|third|fourth|last|previous|other|above) (two |three )?"
    r"(option|choice|answer|statement)s?\b)"
    rf"|^(?i:both |neither |either |only |仅|只有)?\s*{_LETTERS}"
    rf"|(?i:both|neither|only|same as) {_LETTER}(?![-–=≡])|^[A-D] only"
    r"|(以上|上述)(都|均|皆|选项|全|答案|说法|[两三])"
    r"|选项 ?[A-D1-4]|[A-D] ?选?项|[前后][两三二][项者个]"
)


def depends_on_order(options: Iterable[str]) -> bool:
    """Return whether an option refers to others, as "both A and B" does."""
    texts = (unicodedata.normalize("NFKC", option).strip() for option in options)
    return any(map(_ABOUT_OTHER_OPTIONS.search, texts))


def as_question(content: Content, language: Language) -> Question:
    """Return a draft's question in one language. The caller adds its figure and its source."""
    text = content.text.of(language)
    choices: tuple[str, ...] = ()
    images: tuple[bytes, ...] = ()
    if content.task == "sfqa":
        choices = tuple(_option(option, language, option.structure) for option in content.options)
    else:
        text = with_options(
            text, [_option(option, language, PLACEHOLDER) for option in content.options], language
        )
        drawn = (option.structure.strip() for option in content.options)
        images = tuple(draw_png(structure) for structure in drawn if structure)
    return Question(
        task=content.task,
        language=language,
        text=text,
        key=content.key,
        question_type=content.question_type,
        choices=choices,
        images=images,
        reasoning=content.reasoning,
    )


def _option(option: Option, language: Language, shown_structure: str) -> str:
    structure = shown_structure if option.structure.strip() else ""
    return " ".join(f"{structure} {option.of(language)}".split())

"""A draft's question as the official layout holds it."""

import re
from collections.abc import Iterable

from rxneval.qa.authoring.content import Content, Option
from rxneval.qa.authoring.structures import draw_png
from rxneval.qa.sets.questions import (
    PLACEHOLDER,
    Language,
    Question,
    with_options,
)

_ABOUT_OTHER_OPTIONS = re.compile(
    r"(?i:(all|none|both|neither) of (the above|these)|\boptions? [A-D]\b)"
    r"|^(?i:both |neither )?[A-D] (and|or|nor) [A-D]\.?$|以上(都|均|皆|选项|全)|选项 ?[A-D]"
)


def depends_on_order(options: Iterable[str]) -> bool:
    return any(_ABOUT_OTHER_OPTIONS.search(option) for option in options)


def as_question(content: Content, language: Language) -> Question:
    """Its figure and its source are left for the caller to add."""
    text = content.text.of(language)
    choices: tuple[str, ...] = ()
    images: tuple[bytes, ...] = ()
    if content.task == "sfqa":
        choices = tuple(_option(each, language, each.structure) for each in content.options)
    else:
        text = with_options(
            text, [_option(o, language, PLACEHOLDER) for o in content.options], language
        )
        drawn = (each.structure.strip() for each in content.options)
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

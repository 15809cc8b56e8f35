"""What a draft says about an article and its questions. See `docs/building-questions.md`."""

import re
from typing import Annotated, Self

from pydantic import BaseModel, Field, PositiveInt, model_validator

from rxneval.qa.sets.questions import (
    FDQA_TYPES,
    NONE_LETTER,
    OPTION_LETTERS,
    SFQA_TYPES,
    Capability,
    Language,
    QaTask,
    Source,
)

DRAFT_FORMAT_VERSION = 1
TYPES: dict[QaTask, tuple[str, ...]] = {"sfqa": tuple(SFQA_TYPES), "fdqa": FDQA_TYPES}

Text = Annotated[str, Field(max_length=5000)]
FileName = Annotated[str, Field(pattern=r"^\w[\w.-]*$", max_length=100)]

_WORDS = re.compile(r"(?<![A-Za-z])[A-Za-z][a-z]{3,}|[\u4e00-\u9fff]")
# "air" or "Toluene", but no formula, unit or prefix. The review page uses it too, in JavaScript.
ENGLISH_WORD = re.compile(
    r"(?<![A-Za-z0-9()\[\]])(?!(?:[cnμm]m|[mk]g|[mμ]?mol|min|eq|equiv|atm|bar|ppm|wt|rt|ee|er|dr|de"
    r"|kcal|tert|sec)(?![a-z]))(?:[A-Z]?[a-z]{2,}|No|In|On)(?![A-Za-z0-9(\[])"
)


class Figure(BaseModel, frozen=True):
    page: int  # of the caption, from 1
    label: str
    caption: str
    image: FileName
    pages: tuple[int, ...]  # all that it covers


class ArticleInfo(BaseModel, frozen=True):
    format_version: int = DRAFT_FORMAT_VERSION
    source: Source
    file_name: str
    sha256: str
    page_count: int
    figures: tuple[Figure, ...]


class Words(BaseModel, frozen=True):
    en: Text = ""
    zh: Text = ""

    def of(self, language: Language) -> str:
        """Return the text in a language. A number or a formula may come from the other one."""
        own, other = (self.en, self.zh) if language == "en" else (self.zh, self.en)
        if own.strip():
            return own.strip()
        return "" if _WORDS.search(other) else other.strip()


class Option(Words, frozen=True):
    structure: Text = ""  # SF-QA prints it, and FD-QA draws it
    is_right: bool = False
    origin: Text = ""  # for the reviewer: where in the article it is from, or how code made it


class Content(BaseModel, frozen=True):
    """A question in both languages. It may be unfinished; the audit says what it lacks."""

    task: QaTask
    figure: FileName | None = None  # SF-QA's
    question_type: str
    capability: Capability | None = None  # FD-QA's
    text: Words = Words()
    options: tuple[Option, Option, Option, Option] = (Option(),) * 4
    pages: Annotated[tuple[PositiveInt, ...], Field(max_length=500)] = ()  # that prove the answer
    unread_pages: Text = ""  # anything typed in the pages field that is not a page number
    reasoning: Text = ""

    @model_validator(mode="after")
    def _fits_its_task(self) -> Self:
        if self.question_type not in TYPES[self.task]:
            raise ValueError(f"the type must be one of {', '.join(TYPES[self.task])}")
        if (self.figure is None) != (self.task == "fdqa"):
            raise ValueError("an SF-QA question has a figure, and an FD-QA question has none")
        return self

    @property
    def key(self) -> str:
        pairs = zip(OPTION_LETTERS, self.options, strict=True)
        letters = "".join(letter for letter, option in pairs if option.is_right)
        return letters or (NONE_LETTER if self.task == "fdqa" else "")

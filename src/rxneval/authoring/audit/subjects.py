"""The `Subject` of the audit's checks: one question from a draft or from a finished set."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from rxneval.authoring.content import Content
from rxneval.authoring.draft import Article
from rxneval.authoring.history import QuestionHistory
from rxneval.authoring.wording import as_question
from rxneval.errors import InputError, NotScoredError
from rxneval.qa.sets.loader import QuestionSet
from rxneval.qa.sets.pictures import read_picture
from rxneval.qa.sets.questions import (
    LANGUAGES,
    OPTION_LETTERS,
    PLACEHOLDER,
    Language,
    QaTask,
    Question,
    split_options,
)
from rxneval.qa.structures import drawing_faults, identity, is_formula, structures_in

Check = Literal[
    "incomplete", "invalid_structure", "same_options", "length", "position", "order",
    "duplicate", "languages", "blind",
]  # fmt: skip
BLIND_FILE = "blind.jsonl"
_NOT_SMILES = re.compile(
    r"^[^\[]*(?![BCFINOPSbclnoprs])[A-Za-z]"
)  # a letter that SMILES would bracket


class Finding(BaseModel, frozen=True):
    """An error means that a question cannot be used. A warning is for a person to judge."""

    check: Check
    severity: Literal["error", "warning"]
    message: str
    question: str | None = None  # None for the whole set
    options: str = ""  # the letters of the options concerned


def plain(text: str) -> str:
    """Normalise a text for comparison, keeping signs, decimal points and case in formulas."""
    text = re.sub(r"[‐-―−]", "-", unicodedata.normalize("NFKC", text))
    text = re.sub(r"\b[A-Z][a-z]{2,}\b|\b[A-Z]{3,}\b", lambda word: word[0].lower(), text)
    return "".join(text.split()).rstrip(".。?")


@dataclass(frozen=True)
class Choice:
    text: str  # without its structures
    structures: tuple[str, ...] = ()
    picture: str = ""  # a hash
    length: int | None = None  # in characters; None if it is shown as a picture

    @cached_property
    def meaning(self) -> str:
        """A text that is equal for two options with the same words, molecules and picture."""
        keys = [identity(structure)[0] or structure for structure in self.structures]
        return "\t".join([plain(self.text), *keys, self.picture]).strip()


@dataclass(frozen=True)
class LanguageVersion:
    """One language of a question."""

    stem: str
    choices: tuple[Choice, ...]  # none, if they cannot be found in an FD-QA question's text
    key: str
    question_type: str
    cluster: str  # its figure or its article
    question: Callable[[], Question] = field(compare=False)

    @property
    def right(self) -> list[Choice]:
        pairs = zip(OPTION_LETTERS, self.choices, strict=False)
        return [choice for letter, choice in pairs if letter in self.key]


@dataclass(frozen=True)
class Subject:
    """One question in all its languages, with the faults that were found on loading it."""

    name: str
    task: QaTask
    versions: dict[Language, LanguageVersion]
    blind_file: Path | None = None  # a draft keeps such results with the article
    faults: tuple[str, ...] = ()  # files that are missing, and the like
    doubts: tuple[str, ...] = ()
    history: QuestionHistory | None = None  # a draft's

    def overruled_by(self, finding: Finding) -> str | None:
        """Return the name of the reviewer who overruled a finding, or None."""
        if self.history is None or not self.may_overrule(finding):
            return None
        rulings = self.history.latest.overruled
        return next(
            (ruling.reviewer for ruling in rulings if ruling.message == finding.message), None
        )

    def may_overrule(self, finding: Finding) -> bool:
        """Return False for a missing part or an undrawable option, which nobody can overrule."""
        if finding.check == "invalid_structure" and finding.options and self.history:
            content = self.history.latest.content
            drawn = content.options[OPTION_LETTERS.index(finding.options)].structure.strip()
            return not (content.task == "fdqa" and drawn and identity(drawn)[1])
        return (finding.check, finding.severity) != ("incomplete", "error")


def draft_versions(content: Content, cluster: str = "") -> dict[Language, LanguageVersion]:
    """Return a draft's question in each language that has its text."""
    versions = {}
    for language in LANGUAGES:
        stem = content.text.of(language)
        if not stem:
            continue
        choices = _choices(stem, [option.of(language) for option in content.options])
        for place, option in enumerate(content.options):
            if structure := option.structure.strip():
                old = choices[place]
                length = len(structure) + (old.length or 0) if content.task == "sfqa" else None
                choices[place] = Choice(old.text, (structure, *old.structures), length=length)
        ask = partial(as_question, content, language)
        kind = content.question_type
        versions[language] = LanguageVersion(stem, tuple(choices), content.key, kind, cluster, ask)
    return versions


def from_draft(article: Article, name: str, history: QuestionHistory) -> Subject:
    """Prepare a draft's question for the checks."""
    content = history.latest.content
    versions = draft_versions(content, f"{article.info.sha256}/{content.figure or ''}")
    faults, doubts = [], []
    if content.figure and not article.picture(content.figure).is_file():
        faults.append(f"The figure {content.figure} is missing.")
    if content.task == "fdqa":
        if any(PLACEHOLDER in words.en + words.zh for words in (content.text, *content.options)):
            faults.append(f"{PLACEHOLDER} is reserved. Give a structure to show a picture.")
        for letter, option in zip(OPTION_LETTERS, content.options, strict=True):
            shown = option.structure.strip()
            try:
                if identity(shown)[0] and (unclear := drawing_faults(shown)):
                    doubts.append(f"The picture of option {letter} is unclear: {unclear[0]}.")
            except InputError as error:
                faults.append(f"Option {letter} has no picture. {error}")
        if not content.pages:
            doubts.append("No page is named that proves the answer.")
    if max(content.pages, default=0) > article.info.page_count:
        doubts.append(f"The article has only {article.info.page_count} pages.")
    if content.unread_pages:
        doubts.append(f"“{content.unread_pages}” is not read as pages. Write them as 2, 5-6.")
    blind_file = article.file(BLIND_FILE)
    name = f"{article.name}/{name}"
    return Subject(name, content.task, versions, blind_file, tuple(faults), tuple(doubts), history)


def from_set(questions: QuestionSet) -> Iterator[Subject]:
    """Prepare each row of a question set for the checks, with its languages together."""
    rows: dict[int, list[Question]] = defaultdict(list)
    for question in questions.questions:
        rows[question.row].append(question)
    for row, translations in rows.items():
        faults = dict.fromkeys(fault for question in translations for fault in _faults(question))
        versions = {question.language: _version(question) for question in translations}
        yield Subject(f"{questions.task} row {row}", questions.task, versions, None, tuple(faults))


def _faults(question: Question) -> Iterator[str]:
    if question.fault:
        yield question.fault
    for picture in question.images:
        try:
            read_picture(picture)
        except NotScoredError as error:
            yield str(error)


def _version(question: Question) -> LanguageVersion:
    stem, options = split_options(PLACEHOLDER.join(question.pieces), question.choices)
    hashes = []
    images = question.images if question.task == "fdqa" else ()
    for place, picture in enumerate(images):
        hashes.append(f"unread {place}")
        with suppress(NotScoredError):
            hashes[-1] = hashlib.sha256(read_picture(picture)).hexdigest()
    pictures = iter(hashes)
    stem = re.sub(PLACEHOLDER, lambda _: f"<{next(pictures, '')}>", stem)
    choices = []
    for choice in _choices(stem, options):
        shown = " ".join(next(pictures, "?") for _ in range(choice.text.count(PLACEHOLDER)))
        text = choice.text.replace(PLACEHOLDER, "")
        choices.append(replace(choice, text=text, picture=shown, length=None) if shown else choice)
    kind, cluster = question.question_type, question.cluster
    return LanguageVersion(stem, tuple(choices), question.key, kind, cluster, lambda: question)


def _choices(stem: str, options: Sequence[str]) -> list[Choice]:
    """Split options into text and structures. Among structures, a single word is one too."""
    structures_by_option = [structures_in(option) for option in options]
    bare = [option.strip("` \n") for option in options]
    is_asked_for = "SMILES" in stem.upper()
    are_structures = (
        is_asked_for or len([structures for structures in structures_by_option if structures]) > 1
    )
    are_structures &= any(identity(word)[0] for word in bare) or any(structures_by_option)
    choices = []
    for option, word, structures in zip(options, bare, structures_by_option, strict=True):
        is_word = re.fullmatch(r"[!-~]+", word) and not re.fullmatch(r"[A-Z]?[a-z]{3,}\.?", word)
        # Reagents such as SOCl2, NaBH4 or Pd/C may stand beside structures.
        is_word = is_word and (is_asked_for or not (is_formula(word) or _NOT_SMILES.search(word)))
        if are_structures and is_word and not structures and PLACEHOLDER not in word:
            structures = [word]
        text = option
        for structure in structures:
            text = text.replace(structure, "").replace("`", "")
        choices.append(Choice(text, tuple(structures), length=len(option.strip())))
    return choices

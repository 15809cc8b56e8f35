"""The `Question` type, into which official, generated and authored questions all load."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources.abc import Traversable
from typing import Literal, get_args

from pydantic import BaseModel, JsonValue

QaTask = Literal["sfqa", "fdqa"]
Language = Literal["en", "zh"]
LANGUAGES: tuple[Language, ...] = ("en", "zh")
LANGUAGE_NAMES = {"en": "English", "zh": "Chinese"}
OPTION_LETTERS = "ABCD"
NONE_LETTER = "E"  # FD-QA's "none of the above"
# The official scripts add no instruction to an FD-QA question, so it must carry its own.
_LAST_OPTION = {
    "en": "None of the above\n"
    "Any number of the options A to D may be right. Reply with the letters of all the right "
    "options, or with E alone if none is right.",
    "zh": "以上都不对\n"
    "选项 A 至 D 中可能有零个、一个或多个正确。请回答全部正确选项的字母；若都不正确，只回答 E。",
}
PLACEHOLDER = "<image>"

# An image file's content, or the file itself: a `Path`, or a member of a zip archive.
Picture = bytes | Traversable

# The paper's short names, in the order of the dataset's numbers, and the dataset card's names.
SFQA_TYPES = {
    "Fact Extraction": "Fact Extraction",
    "Reagent Roles & Functions": "Reagent Roles and Functions Identification",
    "Mechanism & Process": "Reaction Mechanism and Process Understanding",
    "Comparative Analysis & Reasoning": "Comparative Analysis and Reasoning",
    "Global Understanding": "Multi-step Synthesis and Global Understanding",
    "Structure Recognition": "Chemical Structure Recognition",
}
FDQA_TYPES = ("Context Reasoning", "Structure Reasoning")
Capability = Literal[
    "multimodal information extraction",
    "contextual summarisation",
    "chemical logic and reasoning",
    "reference resolution",
]
CAPABILITIES: tuple[Capability, ...] = get_args(Capability)


class Source(BaseModel, frozen=True):
    """The article that a question is about. For FD-QA, the DOI also names its PDF."""

    title: str = ""
    journal: str = ""
    doi: str = ""
    url: str = ""


@dataclass(frozen=True, kw_only=True)
class Question:
    """One question in one language.

    SF-QA has four `choices` and one image. FD-QA has no `choices`: its options and instructions
    are part of `text`, with one `<image>` for each of `images`.
    """

    task: QaTask
    language: Language
    text: str
    key: str  # sorted letters, or a structure if `is_written`
    question_type: str
    choices: tuple[str, ...] = ()
    images: tuple[Picture, ...] = field(default=(), repr=False)
    source: Source = field(default_factory=Source)
    reasoning: str = ""  # why the key is right; never sent to a model
    extra: Mapping[str, JsonValue] = field(default_factory=dict)  # the author's own notes
    flaw: str = ""  # why its row could not be read; the row keeps its place, and is not scored
    is_written: bool = False  # asked without its options
    # The loader sets these two. Row i is the same question in each language.
    row: int = 0
    cluster: str = ""

    @property
    def id(self) -> str:
        return f"{self.language}-{self.row}"

    @property
    def pieces(self) -> list[str]:
        """The text between the placeholders. The paper writes them as `<answer>`."""
        uses_fallback = self.images and PLACEHOLDER not in self.text
        return self.text.split("<answer>" if uses_fallback else PLACEHOLDER)

    @property
    def fault(self) -> str | None:
        """Why the question cannot be asked, if so."""
        if self.flaw:
            return self.flaw
        places = 1 if self.task == "sfqa" else len(self.pieces) - 1
        if places != len(self.images):
            return f"The question has {places} placeholders and {len(self.images)} images."
        return None


def with_options(text: str, options: Iterable[str], language: Language) -> str:
    """Return an FD-QA question with its options and instructions, as the official rows hold it."""
    lines = zip(OPTION_LETTERS + NONE_LETTER, [*options, _LAST_OPTION[language]], strict=True)
    return "\n".join([text, *(f"{letter}. {option}" for letter, option in lines)])


def key_fault(task: QaTask, key: str) -> str | None:
    """Return what is wrong with the letters of an answer, or None if they are valid."""
    if task == "sfqa":
        return None if re.fullmatch("[A-D]", key) else "must be one letter from A to D"
    is_valid = re.fullmatch("(?=.)A?B?C?D?|E", key)
    return None if is_valid else "must be letters from A to D, or E alone"


def read_key(text: str) -> str | None:
    """Return the sorted letters of an answer key, if it is plainly a set of letters."""
    words = re.findall(r"[^\s,;/|、和。.&+()\[\]'\"]+", unicodedata.normalize("NFKC", text))
    words = [word for word in words if word.lower() != "and"]
    # "ac" is two options, but "bad" is a word, and "Ac" a group.
    if not words or not all(re.fullmatch("[A-E]+|a?b?c?d?e?", word) for word in words):
        return None
    letters = "".join(words).upper()
    return "".join(sorted(letters)) if len({*letters}) == len(letters) else None


def canonical_type(task: QaTask, value: str) -> str:
    """Return the paper's name for a question type's number or name. Other values are kept."""

    def normalise(name: str) -> str:
        return re.sub(r"\W|_|\band\b", "", name.lower().replace("_", " "))

    names = {normalise(name): name for name in FDQA_TYPES}
    if task == "sfqa":
        names = {
            normalise(alias): short
            for number, (short, long) in enumerate(SFQA_TYPES.items())
            for alias in (str(number), short, long, f"{number} {long}")
        }
    return names.get(normalise(value), value.strip())


def split_options(text: str, choices: Sequence[str] = ()) -> tuple[str, tuple[str, ...]]:
    """Return the wording before the options, and the four options if they can be found."""
    if choices:
        return text, tuple(choices)
    for opening in (r"^[ \t*]*", r"(?<![A-Za-z0-9°])"):  # one on each line, or run together
        labels = [_label(opening, letter) for letter in OPTION_LETTERS + NONE_LETTER]
        # Searched from the end, because the wording may name an intermediate A.
        matches: list[re.Match[str]] = []
        for label in reversed(labels[:-1]):
            search_end = matches[0].start() if matches else len(text)
            occurrences = list(label.finditer(text, 0, search_end))
            if occurrences:
                matches.insert(0, occurrences[-1])
        if len(matches) == len(OPTION_LETTERS):
            closing = labels[-1].search(text, matches[-1].end())
            ends = [match.start() for match in matches[1:]] + [closing.start() if closing else None]
            options = [
                text[match.end() : end].strip() for match, end in zip(matches, ends, strict=True)
            ]
            if not closing:  # an instruction may follow
                options[-1] = options[-1].partition("\n")[0].strip()
            return text[: matches[0].start()], tuple(options)
    return text, ()


def _label(opening: str, letter: str) -> re.Pattern[str]:
    return re.compile(rf"{opening}[(（]?{letter}[.:)）．：、]", re.MULTILINE)

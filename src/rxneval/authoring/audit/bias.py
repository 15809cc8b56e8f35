"""Biases of a whole set that let a model score without reading: option length and position."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import BaseModel
from scipy import stats

from rxneval.authoring.audit.subjects import Finding, LanguageVersion, Subject
from rxneval.qa.sets.questions import (
    LANGUAGE_NAMES,
    LANGUAGES,
    NONE_LETTER,
    OPTION_LETTERS,
    Language,
    QaTask,
)

_SIGNIFICANCE = 0.01


class LengthBias(BaseModel, frozen=True):
    """How often the longest or shortest option is right, where only one has that length."""

    rule: Literal["longest", "shortest"]
    questions: int
    right: int
    expected: float  # by chance
    p_value: float


class Balance(BaseModel, frozen=True):
    """The position and length statistics of one task in one language."""

    task: QaTask
    language: Language
    questions: int
    letters: dict[str, int]  # how often each is right
    letters_p_value: float
    habits: tuple[LengthBias, ...]


def balances(subjects: Sequence[Subject]) -> Iterator[Balance]:
    """Yield the position and length statistics of each task in each language."""
    for task in dict.fromkeys(subject.task for subject in subjects):
        for language in LANGUAGES:
            versions = [
                subject.versions[language]
                for subject in subjects
                if subject.task == task and language in subject.versions
            ]
            if versions:
                counts = Counter(letter for version in versions for letter in version.key)
                letters = OPTION_LETTERS + NONE_LETTER if task == "fdqa" else OPTION_LETTERS
                yield Balance(
                    task=task,
                    language=language,
                    questions=len(versions),
                    letters={letter: counts[letter] for letter in letters},
                    letters_p_value=_position_p_value(versions, counts),
                    habits=(_length_bias(versions, "longest"), _length_bias(versions, "shortest")),
                )


def _position_p_value(versions: Sequence[LanguageVersion], counts: Counter[str]) -> float:
    """Cochran's Q over the four places. With one right option each, it is Pearson's test."""
    places = len(OPTION_LETTERS)
    sizes = [len(set(version.key) - {NONE_LETTER}) for version in versions]
    spread = sum(size * (places - size) for size in sizes)
    if spread == 0:
        return 1.0
    deviation = sum((counts[letter] - sum(sizes) / places) ** 2 for letter in OPTION_LETTERS)
    return float(stats.chi2.sf(places * (places - 1) * deviation / spread, places - 1))


def _length_bias(
    versions: Sequence[LanguageVersion], rule: Literal["longest", "shortest"]
) -> LengthBias:
    chances = []
    right = 0
    for version in versions:
        lengths = [choice.length or 0 for choice in version.choices]
        extreme = max(lengths, default=0) if rule == "longest" else min(lengths, default=0)
        if all(lengths) and lengths.count(extreme) == 1:
            chances.append(len(version.right) / len(lengths))
            if OPTION_LETTERS[lengths.index(extreme)] in version.key:
                right += 1
    count, expected = len(chances), sum(chances)
    # Unequal chances make the true spread smaller than this binomial's, so the test is cautious.
    # It is two-sided, since an option that is never right can be ruled out.
    p_value = float(stats.binomtest(right, count, expected / count).pvalue) if count else 1.0
    return LengthBias(rule=rule, questions=count, right=right, expected=expected, p_value=p_value)


def bias_findings(balance: Balance) -> Iterator[Finding]:
    """Yield a warning for each significant bias."""
    where = f"{balance.task}, {LANGUAGE_NAMES[balance.language]}"
    if balance.letters_p_value < _SIGNIFICANCE:
        counts = ", ".join(f"{letter} {count}" for letter, count in balance.letters.items())
        message = f"{where}: right options are unevenly placed: {counts}."
        yield Finding(check="position", severity="warning", message=message)
    for bias in balance.habits:
        if bias.p_value >= _SIGNIFICANCE:
            continue
        message = (
            f"{where}: the {bias.rule} option is right in {bias.right} of {bias.questions} "
            f"questions, where chance gives {bias.expected:.0f}."
        )
        yield Finding(check="length", severity="warning", message=message)

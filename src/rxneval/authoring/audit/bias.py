"""Habits of a whole set that let a model score without reading: length and position."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import BaseModel
from scipy import stats

from rxneval.authoring.audit.subjects import Finding, Subject, Version
from rxneval.qa.sets.questions import (
    LANGUAGE_NAMES,
    LANGUAGES,
    NONE_LETTER,
    OPTION_LETTERS,
    Language,
    QaTask,
)

_SIGNIFICANCE = 0.01


class Habit(BaseModel, frozen=True):
    """How often a rule of thumb picks a right option, among the questions that it decides."""

    rule: Literal["longest", "shortest"]
    questions: int
    right: int
    expected: float  # by chance
    p_value: float


class Balance(BaseModel, frozen=True):
    task: QaTask
    language: Language
    questions: int
    letters: dict[str, int]  # how often each is right
    letters_p_value: float
    habits: tuple[Habit, ...]


def balances(subjects: Sequence[Subject]) -> Iterator[Balance]:
    for task in dict.fromkeys(subject.task for subject in subjects):
        for language in LANGUAGES:
            own = [
                s.versions[language] for s in subjects if s.task == task and language in s.versions
            ]
            if own:
                counts = Counter(letter for version in own for letter in version.key)
                letters = OPTION_LETTERS + NONE_LETTER * (task == "fdqa")
                yield Balance(
                    task=task,
                    language=language,
                    questions=len(own),
                    letters={letter: counts[letter] for letter in letters},
                    letters_p_value=_evenness(own, counts),
                    habits=(_habit(own, "longest"), _habit(own, "shortest")),
                )


def _evenness(versions: Sequence[Version], counts: Counter[str]) -> float:
    """Cochran's Q over the four places. With one right option each, it is Pearson's test."""
    places = len(OPTION_LETTERS)
    sizes = [len(set(version.key) - {NONE_LETTER}) for version in versions]
    if not (spread := sum(size * (places - size) for size in sizes)):
        return 1.0
    deviation = sum((counts[letter] - sum(sizes) / places) ** 2 for letter in OPTION_LETTERS)
    return float(stats.chi2.sf(places * (places - 1) * deviation / spread, places - 1))


def _habit(versions: Sequence[Version], rule: Literal["longest", "shortest"]) -> Habit:
    chances, right = [], 0
    for version in versions:
        lengths = [choice.length or 0 for choice in version.choices]
        extreme = (max if rule == "longest" else min)(lengths, default=0)
        if all(lengths) and lengths.count(extreme) == 1:
            chances.append(len(version.right) / len(lengths))
            right += OPTION_LETTERS[lengths.index(extreme)] in version.key
    count, expected = len(chances), sum(chances)
    # Unequal chances make the true spread smaller than this binomial's, so the test is cautious.
    # It is two-sided, since an option that is never right can be ruled out.
    p_value = float(stats.binomtest(right, count, expected / count).pvalue) if count else 1.0
    return Habit(rule=rule, questions=count, right=right, expected=expected, p_value=p_value)


def bias_findings(balance: Balance) -> Iterator[Finding]:
    where = f"{balance.task}, {LANGUAGE_NAMES[balance.language]}"
    if balance.letters_p_value < _SIGNIFICANCE:
        counts = ", ".join(f"{letter} {count}" for letter, count in balance.letters.items())
        message = f"{where}: right options are unevenly placed: {counts}."
        yield Finding(check="position", severity="warning", message=message)
    for habit in (each for each in balance.habits if each.p_value < _SIGNIFICANCE):
        message = (
            f"{where}: the {habit.rule} option is right in {habit.right} of {habit.questions} "
            f"questions, where chance gives {habit.expected:.0f}."
        )
        yield Finding(check="length", severity="warning", message=message)

"""Wording in two languages, and ways to choose four options.

Every template follows one rule: given the four options, each was equally likely to be the correct
one. Then no feature of the options, such as length, rank, similarity or familiarity, reveals it.
"""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from random import Random
from typing import NamedTuple, TypeVar

from rxneval.qa.generated.library import glossary

T = TypeVar("T")
U = TypeVar("U")

_HAN = "[\u4e00-\u9fff]"
_LATIN = r"[^\s\u3000-\u9fff\uff00-\uffef“”/–-]"
_SCRIPT_CHANGE = re.compile(f"(?<={_HAN})(?={_LATIN})|(?<={_LATIN})(?={_HAN})")


class Phrase(NamedTuple):
    en: str
    zh: str


class Draft(NamedTuple):
    """An SF-QA question before its options are shuffled. The first option is correct."""

    text: Phrase
    options: Sequence[Phrase]
    about: Hashable = None  # identifies the fact, so that no other figure asks for it again


def term(english: str) -> Phrase:
    """Translate a name with the glossary. Anything else, such as a formula, stays the same."""
    chinese = "/".join(glossary().get(part, part) for part in english.split("/"))
    return Phrase(english, chinese.replace("equiv", "当量"))


def bilingual(en: str, zh: str, *values: Phrase | str | int) -> Phrase:
    """Fill in both wordings. A space separates Chinese from Latin letters and digits."""
    terms = [value if isinstance(value, Phrase) else term(str(value)) for value in values]
    chinese = _SCRIPT_CHANGE.sub(" ", zh.format(*(t.zh for t in terms)))
    return Phrase(en.format(*(t.en for t in terms)), chinese)


def joined(values: Iterable[Phrase | str], en: str = ", ", zh: str = "、") -> Phrase:
    values = list(values)
    return bilingual(en.join(["{}"] * len(values)), zh.join(["{}"] * len(values)), *values)


def percent(value: int | None) -> Phrase:
    return term(f"{value}%")


def with_others(key: T, pool: Iterable[T], rng: Random) -> list[T]:
    """Return `key` and three other values. `key` must have been drawn uniformly from `pool`."""
    return [key, *rng.sample([other for other in pool if other != key], 3)]


def other(key: T, pool: Iterable[T], rng: Random) -> T:
    """Return a random value of `pool` other than `key`."""
    return rng.choice([value for value in pool if value != key])


def square(first: tuple[T, T], second: tuple[U, U]) -> list[tuple[T, U]]:
    """Return the four combinations of two features, each given as (right, wrong)."""
    return [(a, b) for a in first for b in second]


def neighbours(
    rows: Sequence[T], rng: Random, value: Callable[[T], Hashable] = id
) -> list[T] | None:
    """Return four adjacent rows with different values, shuffled, or None if there are none."""
    windows = [rows[start : start + 4] for start in range(len(rows) - 3)]
    usable = [window for window in windows if len(set(map(value, window))) == 4]
    return rng.sample(list(rng.choice(usable)), 4) if usable else None

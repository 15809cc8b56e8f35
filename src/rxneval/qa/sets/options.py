"""A question's options, which FD-QA keeps inside its text in no fixed layout."""

import re
from collections.abc import Sequence

from rxneval.qa.sets.questions import NONE_LETTER, OPTION_LETTERS


def split_options(text: str, choices: Sequence[str] = ()) -> tuple[str, tuple[str, ...]]:
    """Return the wording before the options, and the four options if they can be found."""
    if choices:
        return text, tuple(choices)
    for opening in (r"^[ \t*]*", r"(?<![A-Za-z0-9°])"):  # one on each line, or run together
        labels = [_label(opening, letter) for letter in OPTION_LETTERS + NONE_LETTER]
        # Searched from the end, because the wording may name an intermediate A.
        found: list[re.Match[str]] = []
        for label in reversed(labels[:-1]):
            found[:0] = list(label.finditer(text, 0, found[0].start() if found else len(text)))[-1:]
        if len(found) == len(OPTION_LETTERS):
            closing = labels[-1].search(text, found[-1].end())
            ends = [each.start() for each in found[1:]] + [closing.start() if closing else None]
            options = [text[a.end() : end].strip() for a, end in zip(found, ends, strict=True)]
            if not closing:  # an instruction may follow
                options[-1] = options[-1].partition("\n")[0].strip()
            return text[: found[0].start()], tuple(options)
    return text, ()


def _label(opening: str, letter: str) -> re.Pattern[str]:
    return re.compile(rf"{opening}[(（]?{letter}[.:)）．：、]", re.MULTILINE)

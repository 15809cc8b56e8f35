"""Small helpers for English text and Markdown."""

import re
from collections.abc import Iterable


def listed(words: Iterable[str]) -> str:
    """Return "a, b and c"."""
    items = list(words)
    if len(items) < 2:
        return "".join(items)
    return f"{', '.join(items[:-1])} and {items[-1]}"


def counted(number: int, noun: str) -> str:
    """Return "1 atom" or "2 atoms"."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def markdown_text(text: str) -> str:
    """Return the text on one line, with Markdown's special characters escaped."""
    return re.sub(r"([\\`*_\[\]<>|&~$!#])", r"\\\1", " ".join(text.split()))

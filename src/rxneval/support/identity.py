"""Hashes, file names, time stamps and a reproducible ordering."""

import hashlib
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import TypeVar

T = TypeVar("T")


def now() -> datetime:
    """Return the current time in UTC, to the second."""
    return datetime.now(UTC).replace(microsecond=0)


def digest(*texts: str) -> str:
    """Return the SHA-256 of some texts, in hexadecimal."""
    return hashlib.sha256("\0".join(texts).encode(errors="backslashreplace")).hexdigest()


def file_name(text: str) -> str:
    """Return a readable name that is safe on every file system, and differs when the text does."""
    readable = re.sub(r"[^A-Za-z0-9]+", "-", text)[:60].strip("-")
    return f"{readable}-{digest(text)[:10]}".lstrip("-")


def interleaved(groups: Iterable[Sequence[T]], tie_breaker: Callable[[T], bytes | str]) -> list[T]:
    """Merge groups so that the first n items, for any n, contain each group in proportion."""
    entries = [
        ((index + 0.5) / len(group), tie_breaker(item), item)
        for group in groups
        for index, item in enumerate(group)
    ]
    entries.sort(key=lambda entry: entry[:2])
    return [item for _, _, item in entries]

"""Hashes, file names and time stamps."""

import hashlib
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import TypeVar

T = TypeVar("T")


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def digest(*texts: str) -> str:
    """Return the SHA-256 of some texts, in hexadecimal."""
    return hashlib.sha256("\0".join(texts).encode(errors="backslashreplace")).hexdigest()


def file_name(text: str) -> str:
    """Return a readable name that is safe on every file system, and differs when the text does."""
    readable = re.sub(r"[^A-Za-z0-9]+", "-", text)[:60].strip("-")
    return f"{readable}-{digest(text)[:10]}".lstrip("-")


def interleaved(groups: Iterable[Sequence[T]], lot: Callable[[T], bytes | str]) -> list[T]:
    """Merge groups so that every start holds each in proportion. `lot` breaks ties."""
    places = [((i + 0.5) / len(g), lot(each), each) for g in groups for i, each in enumerate(g)]
    return [each for *_, each in sorted(places, key=lambda place: place[:2])]

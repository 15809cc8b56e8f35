"""Hashes, file names and time stamps."""

import hashlib
import re
from datetime import UTC, datetime


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def digest(*texts: str) -> str:
    """Return the SHA-256 of some texts, in hexadecimal."""
    return hashlib.sha256("\0".join(texts).encode(errors="backslashreplace")).hexdigest()


def file_name(text: str) -> str:
    """Return a readable name that is safe on every file system, and differs when the text does."""
    readable = re.sub(r"[^A-Za-z0-9]+", "-", text)[:60].strip("-")
    return f"{readable}-{digest(text)[:10]}".lstrip("-")

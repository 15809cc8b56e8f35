"""Reading users' text files, writing files atomically, and text in spreadsheet cells."""

import io
import os
import re
import unicodedata
from contextlib import suppress
from pathlib import Path

from rxneval.errors import InputError

_MAX_CELL_CHARACTERS = 32_000  # Excel's limit is 32,767
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")


def read_text(path: Path, max_bytes: int, *, lenient: bool = False) -> str:
    """Return a UTF-8 file's text, with \\n line ends. If `lenient`, other bytes become U+FFFD."""
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from error
    if len(content) > max_bytes:
        raise InputError(f"{path}: larger than the limit of {max_bytes / 1e6:g} MB.")
    if b"\0" in content:
        raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8.")
    try:
        errors = "replace" if lenient else "strict"
        return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", errors).read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text. Save it as UTF-8.") from error


def replace_text(path: Path, text: str) -> None:
    """Write a file so that a crash leaves either the old content or the new."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("w", encoding="utf-8", newline="\n") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def spreadsheet_text(text: str) -> str:
    """Return text for a CSV cell, which no spreadsheet will run as a formula."""
    text = text.replace("\0", "")
    if len(text) > _MAX_CELL_CHARACTERS:
        text = text[:_MAX_CELL_CHARACTERS] + " [cut]"
    return "'" + text if _FORMULA.match(text) else text


def whole_number(text: str, name: str) -> int:
    """Read a number as people and spreadsheets write it: "+1", "−1", "2-", "2.0" or "2,0"."""
    normalised = unicodedata.normalize("NFKC", text).replace("−", "-").replace(",", ".")
    with suppress(ValueError):
        value = float(re.sub(r"^(\d+)([+-])$", r"\2\1", normalised))
        if value.is_integer():
            return int(value)
    raise InputError(f"The {name} is {text[:20]!r}, not a whole number.")

"""A JSON Lines file that is only appended to, and survives a crash in the middle of a line."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from rxneval.support.parsing import parse

M = TypeVar("M", bound=BaseModel)


def read_entries(path: Path, entry_type: type[M]) -> Iterator[M]:
    """Yield every complete entry. This is safe while another process is appending."""
    if path.exists():
        with path.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                text = line.decode("utf-8-sig", errors="replace")
                if text.strip() and not _is_incomplete(line):
                    yield parse(entry_type, text, f"{path}, line {number}")


def append_entry(path: Path, entry: BaseModel) -> None:
    """Append an entry, and flush it to the disk. If that fails, the file is left as it was."""
    line = memoryview((entry.model_dump_json() + "\n").encode())
    with path.open("ab", buffering=0) as file:
        size = file.tell()
        try:
            while line:
                line = line[file.write(line) :]
            os.fsync(file.fileno())
        except BaseException:  # as on a full disk: a later entry must not join half a line
            file.truncate(size)
            raise


def repair_last_line(path: Path) -> None:
    """Prepare for appending: remove an incomplete last entry, or add a missing line end."""
    with path.open("a+b") as file:
        file.seek(0)
        for line in file:
            if _is_incomplete(line):
                file.truncate(file.tell() - len(line))
            elif not line.endswith(b"\n"):
                file.write(b"\n")


def _is_incomplete(line: bytes) -> bool:
    """Say whether a line is an entry whose writing was cut short."""
    if line.endswith(b"\n") or not line.startswith((b"{", b"\0")):
        return False
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return True
    return False

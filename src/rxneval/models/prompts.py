"""A researcher's own prompts, in place of ours. Both are templates with `$name` placeholders."""

from collections.abc import Mapping
from pathlib import Path
from string import Template

from rxneval.errors import InputError
from rxneval.support.files import read_text

_MAX_BYTES = 1_000_000


def fill(template: str, /, **values: object) -> str:
    return Template(template).safe_substitute(values)


def custom_prompts(
    given: str | Path | Mapping[str, str], ours: Mapping[str, str]
) -> dict[str, str]:
    """Return the prompts that differ from ours: from a file, a folder of them, or a mapping."""
    own = dict(given) if isinstance(given, Mapping) else _read(Path(given))
    for name, text in own.items():
        if name not in ours:
            raise InputError(f"There is no prompt {name!r}. Use {', '.join(ours)}.")
        known = Template(ours[name]).get_identifiers()
        for unknown in (each for each in Template(text).get_identifiers() if each not in known):
            offered = ", ".join(f"${each}" for each in known) or "no placeholder"
            raise InputError(
                f"The prompt {name!r} has ${unknown}, but takes {offered}. Write $$ for a dollar."
            )
    return {name: text.strip() for name, text in sorted(own.items()) if text.strip() != ours[name]}


def _read(path: Path) -> dict[str, str]:
    files = [*filter(Path.is_file, sorted(path.glob("[!.]*")))] if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path} holds no prompt.")
    for odd in (file for file in files if file.suffix.lower() != ".txt"):
        raise InputError(f"{odd} is not a prompt: those are named NAME.txt.")
    return {file.stem.lower(): read_text(file, _MAX_BYTES) for file in files}

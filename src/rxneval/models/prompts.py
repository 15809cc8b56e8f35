"""A user's replacements for the built-in prompts. Both are templates with `$name` placeholders."""

from collections.abc import Mapping
from pathlib import Path
from string import Template

from rxneval.errors import InputError
from rxneval.support.files import read_text

_MAX_BYTES = 1_000_000


def fill(template: str, /, **values: object) -> str:
    return Template(template).safe_substitute(values)


def custom_prompts(
    source: str | Path | Mapping[str, str], built_in: Mapping[str, str]
) -> dict[str, str]:
    """Return the user's prompts that differ from the built-in ones.

    `source` is a file, a folder of files, or a mapping from names to texts. Raises `InputError` for
    an unknown name or placeholder.
    """
    prompts = dict(source) if isinstance(source, Mapping) else _read(Path(source))
    for name, text in prompts.items():
        if name not in built_in:
            raise InputError(f"There is no prompt {name!r}. Use {', '.join(built_in)}.")
        allowed = Template(built_in[name]).get_identifiers()
        unknown = [word for word in Template(text).get_identifiers() if word not in allowed]
        if unknown:
            offered = ", ".join(f"${word}" for word in allowed) or "no placeholder"
            raise InputError(
                f"The prompt {name!r} has ${unknown[0]}, but takes {offered}. "
                "Write $$ for a dollar."
            )
    stripped = {name: text.strip() for name, text in sorted(prompts.items())}
    return {name: text for name, text in stripped.items() if text != built_in[name]}


def _read(path: Path) -> dict[str, str]:
    files = [*filter(Path.is_file, sorted(path.glob("[!.]*")))] if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path} holds no prompt.")
    for file in files:
        if file.suffix.lower() != ".txt":
            raise InputError(f"{file} is not a prompt: those are named NAME.txt.")
    return {file.stem.lower(): read_text(file, _MAX_BYTES) for file in files}

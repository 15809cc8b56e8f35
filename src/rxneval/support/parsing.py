"""Parsing JSON into Pydantic models, with errors that name the location and the cause."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from rxneval.errors import InputError
from rxneval.support.files import read_text

M = TypeVar("M", bound=BaseModel)


def parse(model: type[M], content: object, place: str | Path) -> M:
    """Return a model from JSON text, or from a value that is already parsed.

    Raises InputError with the first problem, after `place`, which names where the content is from.
    """
    try:
        if isinstance(content, str):
            return model.model_validate_json(content)
        return model.model_validate(content)
    except ValidationError as error:
        problem = error.errors()[0]
        cause = problem.get("ctx", {}).get("error")
        if isinstance(cause, InputError):
            raise cause from None
        field = ".".join(map(str, problem["loc"]))
        location = f"{place}: {field}" if field else place
        raise InputError(f"{location}: {problem['msg']}.") from error


def option_names(model: type[BaseModel]) -> set[str]:
    """Return the names under which the model's fields are given as options."""
    return {str(field.validation_alias or name) for name, field in model.model_fields.items()}


def check_names(options: Mapping[str, object], valid_names: set[str]) -> None:
    """Raise InputError if an option has an unknown name, and suggest the closest valid one."""
    unknown = sorted(options.keys() - valid_names)
    if not unknown:
        return
    message = f"There is no option {unknown[0]!r} here."
    suggestions = get_close_matches(unknown[0], valid_names, n=1)
    if suggestions:
        message += f" Did you mean {suggestions[0]!r}?"
    raise InputError(message)


def from_options(model: type[M], options: Mapping[str, object]) -> M:
    """Return a model from the options that are its fields. Other options are ignored."""
    names = option_names(model)
    return parse(model, {key: value for key, value in options.items() if key in names}, "Options")


class _Versioned(BaseModel):
    format_version: int


def parse_versioned(model: type[M], text: str, file: Path, newest: int) -> M:
    """Parse a stored file. Raises InputError if its `format_version` is above `newest`."""
    version = parse(_Versioned, text, file).format_version
    if version > newest:
        raise InputError(
            f"{file}: format {version} is newer than this rxneval reads ({newest}). "
            "Upgrade rxneval."
        )
    return parse(model, text, file)


def json_lines(model: type[M], file: Path, max_bytes: int) -> Iterator[tuple[str, M]]:
    """Yield the location (for error messages) and the record of each line that is not blank."""
    # Not `splitlines`, which would also cut at separators that JSON allows inside a string.
    for number, line in enumerate(read_text(file, max_bytes).split("\n"), 1):
        if line.strip():
            place = f"{file}, line {number}"
            yield place, parse(model, line, place)

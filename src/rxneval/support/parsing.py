"""Reading JSON into records, with errors that name the place and the cause."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from rxneval.errors import InputError
from rxneval.support.files import read_text

M = TypeVar("M", bound=BaseModel)


def parse(model: type[M], content: object, place: str | Path) -> M:
    """Return a record from JSON text, or from a value that was read already."""
    try:
        if isinstance(content, str):
            return model.model_validate_json(content)
        return model.model_validate(content)
    except ValidationError as error:
        fault = error.errors()[0]
        if isinstance(own := fault.get("ctx", {}).get("error"), InputError):
            raise own from None
        field = ".".join(map(str, fault["loc"]))
        raise InputError(f"{place}: {field}{': ' if field else ''}{fault['msg']}.") from error


def option_names(model: type[BaseModel]) -> set[str]:
    return {str(field.validation_alias or name) for name, field in model.model_fields.items()}


def check_names(options: Mapping[str, object], known: set[str]) -> None:
    for name in options.keys() - known:
        near = "".join(f" Did you mean {each!r}?" for each in get_close_matches(name, known, 1))
        raise InputError(f"There is no option {name!r} here.{near}")


def from_options(model: type[M], options: Mapping[str, object]) -> M:
    """Return a record from those of a command's options that are its own."""
    return parse(model, {key: options[key] for key in option_names(model) & {*options}}, "Options")


class _Versioned(BaseModel):
    format_version: int


def parse_versioned(model: type[M], text: str, file: Path, newest: int) -> M:
    found = parse(_Versioned, text, file).format_version
    if found > newest:
        raise InputError(
            f"{file}: format {found} is newer than this rxneval reads ({newest}). Upgrade rxneval."
        )
    return parse(model, text, file)


def json_lines(model: type[M], file: Path, max_bytes: int) -> Iterator[tuple[str, M]]:
    """Yield the record on each line that is not blank, with its place for later errors."""
    # Not `splitlines`, which would also cut at separators that JSON allows inside a string.
    for number, line in enumerate(read_text(file, max_bytes).split("\n"), 1):
        if line.strip():
            place = f"{file}, line {number}"
            yield place, parse(model, line, place)

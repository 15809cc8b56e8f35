"""Reading a list of questions from a model's reply. One bad entry does not spoil the others."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel, model_validator

from rxneval.authoring.proposing.prompts import repair_prompt
from rxneval.errors import InputError, NotScoredError
from rxneval.models.content import Part, user_message
from rxneval.models.usage import Usage
from rxneval.qa.marking.extraction import visible_text

if TYPE_CHECKING:
    from inspect_ai.model import ChatMessage

    from rxneval.models.client import ModelClient

MAX_REPLY_CHARACTERS = 200_000
_MAX_OPENINGS_TRIED = 200
_OPENING = re.compile(r'\{\s*"(?:shows_reaction|questions)"')
# Models often leave the backslashes of SMILES as they are. Escapes that JSON knows are kept.
_BACKSLASH = re.compile(r'(\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})|\\')

T = TypeVar("T")


class ReplyPart(BaseModel, frozen=True, coerce_numbers_to_str=True):
    """A part of a reply. A null is the same as leaving the field out."""

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, value: Any) -> Any:
        return _pruned(value)


def _pruned(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _pruned(item) for name, item in value.items() if item is not None}
    return [_pruned(item) for item in value] if isinstance(value, list) else value


def json_in(reply: str) -> dict[str, Any]:
    """Return the last JSON object of the kind asked for, whatever prose or fences surround it."""
    text = visible_text(reply)
    if len(text) > MAX_REPLY_CHARACTERS:
        raise InputError(f"It is longer than {MAX_REPLY_CHARACTERS:,} characters.")
    text = _BACKSLASH.sub(lambda match: match[1] or "\\\\", text)
    for opening in list(_OPENING.finditer(text))[::-1][:_MAX_OPENINGS_TRIED]:
        with suppress(ValueError, RecursionError):
            return json.JSONDecoder(strict=False).raw_decode(text, opening.start())[0]
    raise InputError("It holds no complete JSON object of the form asked for.")


def read_entries(reply: str, read: Callable[[Any], T], count: int) -> tuple[list[T], list[str]]:
    """Return the usable entries, and the faults. With neither, the figure shows no reaction."""
    try:
        content = json_in(reply)
    except InputError as error:
        return [], [str(error)]
    if content.get("shows_reaction") is False:
        return [], []
    entries = content.get("questions")
    if not isinstance(entries, list):
        entries = []
    usable, faults = [], []
    for number, entry in enumerate(entries[: 2 * count], 1):
        try:
            usable.append(read(entry))
        except InputError as error:
            faults.append(f"Entry {number}, {error}")
    if len(usable) >= count:
        return usable[:count], []
    return usable, faults or [f"It has {len(usable)} questions, not {count}."]


async def ask_for_entries(
    client: "ModelClient",
    parts: Sequence[Part],
    usage: Usage,
    read: Callable[[Any], T],
    count: int,
) -> list[T]:
    """Ask a model for `count` entries, and return those that `read` accepts.

    A reply with faults is sent back once with a list of them, and the better reply is kept.

    Raises:
        NotScoredError: If a request fails, or neither reply has a usable entry.
    """
    messages: list[ChatMessage] = [user_message(parts)]
    reply = await client.ask(messages, usage)
    entries, faults = read_entries(reply.message.text, read, count)
    if faults:
        if reply.message.text.strip():
            messages += [reply.message, user_message([repair_prompt(faults)])]
        reply = await client.ask(messages, usage)
        retried, faults = read_entries(reply.message.text, read, count)
        entries = max(retried, entries, key=len)
    if faults and not entries:
        cause = f"The reply was {reply.fault.replace('_', ' ')}. " if reply.fault else ""
        raise NotScoredError("bad_reply", f"No usable reply. {cause}{faults[0]}")
    return entries

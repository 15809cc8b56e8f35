"""Repairs a server's reply, so that the providers' clients can read it.

Otherwise an unusual reply raises an exception in a client, which does not show whether the model
or the server caused it.
"""

import json
import math
import re
from collections import defaultdict
from contextlib import suppress
from typing import Any

Json = dict[str, Any]

_MAX_DIGITS = 18  # no tool needs a longer integer, and many JSON readers fail on one
_LONG_NUMBER = re.compile(rf"\d{{{_MAX_DIGITS + 1}}}")
_TEXT_TYPES = ("text", "output_text")


def read_object(content: bytes | str) -> Json | None:
    """Return a JSON object, with each number that no client could hold left as text."""
    try:
        value = json.loads(content, parse_int=_integer, parse_float=_real)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _integer(text: str) -> int | str:
    return int(text) if len(text) <= _MAX_DIGITS else text


def _real(text: str) -> float | str:
    return float(text) if math.isfinite(float(text)) else text


def hidden_error_status(body: Json) -> int | None:
    """Return the HTTP status of an error that was sent as a success, or None for a real reply."""
    error = body.get("error")
    has_reply = any(isinstance(body.get(key), list) for key in ("choices", "content", "output"))
    if has_reply and not (error and body.get("choices") == []):
        return None
    code = str((error if isinstance(error, dict) else body).get("code"))
    return int(code) if code.isdecimal() and 400 <= int(code) < 600 else 400


def repair_reply(body: Json) -> dict[int, str]:
    """Repair a complete reply in place. Return the errors of its tool calls, by their index."""
    calls = [item for item in body.get("output") or () if item.get("type") == "function_call"]
    if message := chat_message(body):
        calls = [call.get("function") or {} for call in message.get("tool_calls") or ()]
    errors = {}
    for index, call in enumerate(calls):
        call["arguments"], problem = _readable_arguments(call.get("arguments"))
        if problem:
            errors[index] = problem
    return errors


def chat_message(body: Json) -> Json:
    """Return the message of a chat completion, or nothing for another kind of body."""
    return (body.get("choices") or [{}])[0].get("message") or {}


def repair_events(events: list[Json]) -> dict[int, str]:
    """Like `repair_reply`, for an Anthropic stream, whose arguments come in pieces."""
    pieces: dict[int, list[Json]] = defaultdict(list)
    for event in events:
        if event.get("content_block", {}).get("type") == "tool_use":
            pieces[event["index"]] = []
        elif event.get("delta", {}).get("type") == "input_json_delta":
            pieces[event["index"]].append(event["delta"])
    errors = {}
    for index, deltas in enumerate(pieces.values()):
        text, problem = _readable_arguments("".join(delta["partial_json"] for delta in deltas))
        if read_object(text) is None:
            text, problem = "{}", _not_an_object(text)
        for delta in deltas:
            delta["partial_json"] = ""
        if deltas:
            deltas[0]["partial_json"] = text
        if problem:
            errors[index] = problem
    return errors


def flatten_content(message: Json) -> None:
    """Join a list of content parts, as Mistral's servers send it, into the standard's one text."""
    parts = message.get("content")
    if isinstance(parts, list):
        message["content"] = _text_of(parts)
        thoughts = [part.get("thinking") for part in parts if isinstance(part, dict)]
        if thought := "".join(map(_text_of, thoughts)):
            message["reasoning_content"] = thought


def _text_of(content: object) -> str:
    if isinstance(content, list):
        return "".join(map(_text_of, content))
    if isinstance(content, dict):
        return _text_of(content.get("text")) if content.get("type", "text") in _TEXT_TYPES else ""
    return content if isinstance(content, str) else ""


def _readable_arguments(raw: object) -> tuple[str, str | None]:
    """Return the arguments as text, and the model's mistake if they had to be dropped."""
    text = (raw if isinstance(raw, str) else json.dumps(raw)).strip()
    if text.startswith('"'):  # quoted twice by a server's tool parser
        with suppress(ValueError):
            text = json.loads(text).strip()
    if text in ("", "null"):
        return "{}", None
    if not text.startswith("{"):  # which Inspect would read as YAML
        return "{}", _not_an_object(text)
    arguments = read_object(text)
    if arguments is not None:
        with suppress(ValueError):
            if json.dumps(json.loads(text)) == json.dumps(arguments):
                return text, None
        return "{}", "A number is too large."
    # Inspect reports broken JSON itself, unless it first meets a number that it cannot hold.
    return ("{}", _not_an_object(text)) if _LONG_NUMBER.search(text) else (text, None)


def _not_an_object(text: str) -> str:
    return f"Expected an object, and got {text[:80]!r}."

"""Putting a server's reply into the form that the providers' clients can read.

Otherwise an odd reply ends in an exception in a client, which does not say whose fault it is.
"""

import json
import math
import re
from collections import defaultdict
from contextlib import suppress
from typing import Any

Json = dict[str, Any]

_MAX_DIGITS = 18  # longer integers are no atom's number, and many JSON readers fail on them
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
    """Return the status that a body deserves, if it was sent as a success and holds no reply."""
    error = body.get("error")
    has_reply = any(isinstance(body.get(key), list) for key in ("choices", "content", "output"))
    if has_reply and not (error and body.get("choices") == []):
        return None
    code = str((error if isinstance(error, dict) else body).get("code"))
    return int(code) if code.isdecimal() and 400 <= int(code) < 600 else 400


def mend_reply(body: Json) -> dict[int, str]:
    """Mend a whole reply in place. Return what was wrong with its tool calls, by their place."""
    calls = [item for item in body.get("output") or () if item.get("type") == "function_call"]
    if message := chat_message(body):
        calls = [call.get("function") or {} for call in message.get("tool_calls") or ()]
    faults = {}
    for place, call in enumerate(calls):
        call["arguments"], fault = _readable_arguments(call.get("arguments"))
        if fault:
            faults[place] = fault
    return faults


def chat_message(body: Json) -> Json:
    """Return the message of a chat completion, or nothing for another kind of body."""
    return (body.get("choices") or [{}])[0].get("message") or {}


def mend_events(events: list[Json]) -> dict[int, str]:
    """Do the same for the events of a stream of Anthropic's, where arguments come in pieces."""
    pieces: dict[int, list[Json]] = defaultdict(list)
    for event in events:
        if event.get("content_block", {}).get("type") == "tool_use":
            pieces[event["index"]] = []
        elif event.get("delta", {}).get("type") == "input_json_delta":
            pieces[event["index"]].append(event["delta"])
    faults = {}
    for place, deltas in enumerate(pieces.values()):
        text, fault = _readable_arguments("".join(delta["partial_json"] for delta in deltas))
        if read_object(text) is None:
            text, fault = "{}", _not_an_object(text)
        for delta in deltas:
            delta["partial_json"], text = text, ""
        if fault:
            faults[place] = fault
    return faults


def flatten_content(message: Json) -> None:
    """Mistral's servers, among others, send a list of parts where the standard has a text."""
    if isinstance(parts := message.get("content"), list):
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


def _readable_arguments(given: object) -> tuple[str, str | None]:
    """Return the arguments as text, and the model's mistake if they had to be dropped."""
    text = (given if isinstance(given, str) else json.dumps(given)).strip()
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

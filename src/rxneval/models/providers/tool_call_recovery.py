"""Recovering the tool calls that a server's parser left in a reply's text, or garbled.

Only a well-formed call is recovered. Malformed text stays text, and is the model's own mistake.
"""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from uuid import uuid4

from rxneval.models.providers.reply_repair import Json, chat_message, read_object

# How the chat templates of Hermes and Qwen, Granite, Mistral and Llama open a call.
_OPENING = re.compile(
    r"(?:<tool_calls?>|<\|tool_call\|>|\[TOOL_CALLS\]|<\|python_tag\|>|(?=<function=))\s*"
    r"(?:<function=(?P<tag>[\w.-]+)>|(?P<prefix>[\w.-]+)\[ARGS\])?\s*"
)
_CLOSING = re.compile(r"\s*(?:</function>\s*)?(?:</tool_calls?>)?")
_PARAMETER = re.compile(r"<parameter=(\w+)>((?:(?!</?parameter).)*+)</parameter>\s*", re.DOTALL)
_WHOLE_REPLY = re.compile(r"\s*(?:```(?:json)?\s*)?(?=[{\[])")
_NAME = re.compile(
    r"[\s\"']*(?:functions?[.:_]|tools?[.:])?([\w-]+)(?::\d+)?[\s\"']*(?:<\|.*|(\{.*\}))?",
    re.DOTALL,
)
_MAX_OPENINGS = 200  # a model in a loop writes thousands


def recover_calls(body: Json, tools: Collection[str]) -> None:
    """Repair a chat completion in place. `tools` are the names that the request offered."""
    message = chat_message(body)
    if not tools or not message:
        return
    raw_calls = message.get("tool_calls") or [message.pop("function_call", None)]
    calls = list(_calls_in(list(raw_calls), tools))
    has_unnamed_call = len(calls) < len([raw for raw in raw_calls if raw])
    text = message.get("content")
    if not calls and isinstance(text, str):
        thinking, tag, reply_text = text.rpartition("</think>")
        if "<think>" not in reply_text:
            calls, rest = _calls_in_text(reply_text, tools)
            if calls:
                message["content"] = thinking + tag + rest
                has_unnamed_call = False
            elif (
                _OPENING.search(reply_text)
                and body["choices"][0].get("finish_reason") == "tool_calls"
            ):
                body["choices"][0]["finish_reason"] = "stop"
    if has_unnamed_call and body["choices"][0].get("finish_reason") != "length":
        # A call with no name cannot be blamed on the model, so the reply is not scored.
        calls = []
        body["choices"][0]["finish_reason"] = "tool_calls"
    message["tool_calls"] = calls or None


def _repair_call(call: object, tools: Collection[str]) -> Json | None:
    """Return a call with every field that the standard asks for, or None if it has no name."""
    if not isinstance(call, dict):
        return None
    function = call["function"] if isinstance(call.get("function"), dict) else call
    name, arguments = function.get("name"), function.get("arguments", function.get("parameters"))
    if name not in [*tools]:
        parts = _NAME.fullmatch(str(name or call.get("id")))  # Kimi's ids contain the name
        if parts and parts[1] in tools:
            name, arguments = parts[1], parts[2] or arguments
    if not name or not isinstance(name, str):
        return None
    extras = {key: value for key, value in call.items() if key == "extra_content"}
    return extras | {
        "id": str(call.get("id") or uuid4().hex[:9]),  # Mistral takes only nine characters
        "type": "function",
        "function": {"name": name, "arguments": arguments},
    }


def _calls_in_text(text: str, tools: Collection[str]) -> tuple[list[Json], str]:
    """Return the calls, and the text without them."""
    calls: list[Json] = []
    rest, end = [], 0
    for opening in list(_OPENING.finditer(text))[:_MAX_OPENINGS]:
        if opening.start() < end:
            continue
        name = opening["tag"] or opening["prefix"]
        if name:
            arguments, after = _arguments_at(text, opening.end())
            value: object = None if arguments is None else {"name": name, "arguments": arguments}
        else:
            value, after = _json_at(text, opening.end())
        if new_calls := list(_calls_in(value, tools)):
            calls += new_calls
            rest.append(text[end : opening.start()])
            closing = _CLOSING.match(text, after)
            end = closing.end() if closing else after
    start = _WHOLE_REPLY.match(text)
    if not calls and start:
        value, after = _json_at(text, start.end())
        # With no marker, it is a call only if it is the whole reply and names a tool.
        new_calls = [call for call in _calls_in(value, tools) if call["function"]["name"] in tools]
        if new_calls and text[after:].strip() in ("", "```"):
            return new_calls, ""
    return calls, "".join([*rest, text[end:]]).strip()


def _calls_in(value: object, tools: Collection[str]) -> Iterator[Json]:
    for candidate in value if isinstance(value, list) else [value]:
        if call := _repair_call(candidate, tools):
            yield call


def _arguments_at(text: str, position: int) -> tuple[object, int]:
    """Read a JSON object, or Qwen's `<parameter=NAME>VALUE</parameter>` tags."""
    if text.startswith("{", position):
        return _json_at(text, position)
    arguments = {}
    while parameter := _PARAMETER.match(text, position):
        arguments[parameter[1]] = parameter[2].strip()  # the tool converts text to its own type
        position = parameter.end()
    return (arguments if text.startswith("</function>", position) else None), position


def _json_at(text: str, position: int) -> tuple[object, int]:
    with suppress(ValueError, RecursionError):
        _, end = json.JSONDecoder().raw_decode(text, position)
        if wrapped := read_object(f'{{"value": {text[position:end]}}}'):
            return wrapped["value"], end
    return None, position

"""Hooks into the traffic between Inspect and a provider, of which Inspect keeps only a part."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from inspect_ai.model import ModelAPI, ModelCall

from rxneval.errors import StoppedError
from rxneval.models.providers.reply_repair import (
    Json,
    chat_message,
    flatten_content,
    hidden_error_status,
    read_object,
    repair_events,
    repair_reply,
)
from rxneval.models.providers.tool_call_recovery import recover_calls

# Where Gemini's OpenAI endpoint puts a tool call's thought signature, which it wants back.
EXTRA = "extra_content"
_COUNTING = re.compile("count.tokens")  # Inspect has Anthropic count thinking, which is free
_HOOKED_PROVIDERS = {"OpenAIAPI", "OpenAICompatibleAPI", "AnthropicAPI"}
_BODY_HEADERS = ("content-length", "content-encoding", "transfer-encoding")


@dataclass
class Exchange:
    """One request. The first three fields are given, and the rest are filled in as it goes."""

    extras_to_return: list[Any] = field(default_factory=list)  # one for each earlier tool call
    tool_names: list[str] = field(default_factory=list)
    emulates_tools: bool = False
    was_sent: bool = False
    status: int | None = None
    call: ModelCall | None = None
    extras: list[Any] = field(default_factory=list)
    call_faults: dict[int, str] = field(default_factory=dict)
    is_broken_off: bool = False

    @property
    def body(self) -> Json:
        """The reply or the error, in the provider's own form."""
        body: Json = {}
        if self.call and self.call.response:
            body = self.call.response
        last: Json = (body.get("responses") or [body])[-1]  # Gemini may take several requests
        return last

    @contextmanager
    def recording(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)


_current: ContextVar[Exchange] = ContextVar("exchange")


def install_hooks(api: ModelAPI) -> bool:
    """Make a provider fill in the current `Exchange`. Return whether its HTTP client is hooked.

    Inspect may replace that client, so call this before each request.
    """
    if "generate" not in vars(api):
        _hook_generate(api)
    if _HOOKED_PROVIDERS.isdisjoint(kind.__name__ for kind in type(api).__mro__):
        return False
    http = getattr(getattr(api, "client", None), "_client", None)
    if http is None or not hasattr(http, "send"):
        raise unhooked_error()
    if "send" not in vars(http):
        _hook_http(http)
    return True


def unhooked_error() -> StoppedError:
    """Return the error for a client library whose traffic the hooks cannot see."""
    return StoppedError(
        "check",
        "rxneval cannot see the replies of this version of the openai or anthropic package, and "
        "could score them wrongly. Install the versions in rxneval's requirements-dev.txt.",
    )


def _hook_generate(api: Any) -> None:
    generate = api.generate

    async def recorded(*args: Any, **kwargs: Any) -> Any:
        result = await generate(*args, **kwargs)
        if isinstance(result, tuple):
            _current.get(Exchange()).call = result[1]
        return result

    api.generate = recorded


def _hook_http(http: Any) -> None:
    send = http.send

    async def hooked_send(request: Any, **kwargs: Any) -> Any:
        is_for_a_reply = request.method == "POST" and not _COUNTING.search(request.url.path)
        exchange = _current.get(None)
        if exchange is None or not is_for_a_reply:
            return await send(request, **kwargs)
        exchange.was_sent = True
        if exchange.emulates_tools or any(exchange.extras_to_return):
            request = _adjust_request(request, exchange)
        response = await send(request, **kwargs)
        await response.aread()
        if response.status_code == 200:
            response = _repair_response(response, exchange)
        exchange.status = response.status_code
        return response

    http.send = hooked_send


def _adjust_request(request: Any, exchange: Exchange) -> Any:
    body = json.loads(request.content)
    if exchange.emulates_tools:
        body["messages"] = _join_same_role(body["messages"])
    else:
        calls = [call for message in body["messages"] for call in message.get("tool_calls") or ()]
        for call, extra in zip(calls, exchange.extras_to_return, strict=True):
            if extra:
                call[EXTRA] = extra
    kept = {"headers": _other_headers(request), "extensions": request.extensions}
    return type(request)(request.method, request.url, content=json.dumps(body), **kept)


def _join_same_role(messages: list[Json]) -> list[Json]:
    """Join consecutive messages of one role, which many chat templates refuse."""
    joined = []
    for role, group in groupby(messages, key=lambda message: message["role"]):
        contents = [message.get("content") or "" for message in group]
        if all(isinstance(content, str) for content in contents):
            joined.append({"role": role, "content": "\n\n".join(contents)})
        else:
            lists = [
                [{"type": "text", "text": content}] if isinstance(content, str) else content
                for content in contents
            ]
            joined.append({"role": role, "content": [part for parts in lists for part in parts]})
    return joined


def _repair_response(response: Any, exchange: Exchange) -> Any:
    body = read_object(response.content)
    if body is not None:
        status = hidden_error_status(body)
        if status is None:
            flatten_content(chat_message(body))
            if not exchange.emulates_tools:
                recover_calls(body, exchange.tool_names)
            exchange.call_faults = repair_reply(body)
            calls = chat_message(body).get("tool_calls") or ()
            exchange.extras = [call.get(EXTRA) for call in calls]
        return _new_response(response, status or 200, json.dumps(body))
    lines = response.text.replace("\r", "\n").split("\n")
    parsed = (read_object(line.removeprefix("data:")) for line in lines if line.startswith("data:"))
    events = [event for event in parsed if event and "type" in event]
    kinds = {event["type"] for event in events}
    if "message_start" not in kinds:  # not one of Anthropic's streams
        return response
    exchange.is_broken_off = "message_stop" not in kinds
    exchange.call_faults = repair_events(events)
    stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return _new_response(response, 200, stream)


def _new_response(response: Any, status: int, content: str) -> Any:
    headers = _other_headers(response)
    return type(response)(status, headers=headers, content=content, request=response.request)


def _other_headers(message: Any) -> list[tuple[bytes, bytes]]:
    return [pair for pair in message.headers.raw if pair[0].decode().lower() not in _BODY_HEADERS]

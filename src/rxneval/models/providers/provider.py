"""Sends one request to a model through Inspect, and checks what comes back."""

import json
import os
import re
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, quote_plus, urlsplit

from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ContentImage,
    GenerateConfig,
    Model,
    ModelOutput,
)
from inspect_ai.model._model import tool_result_media_as_user_message
from inspect_ai.tool import ToolInfo

from rxneval.models.errors import ApiError, ContextOverflowError
from rxneval.models.estimate import DEFAULT_OUTPUT_TOKENS, IMAGE_TOKENS, text_tokens
from rxneval.models.options import ModelOptions
from rxneval.models.prompt_sizes import PROMPT_TOKENS_KEY
from rxneval.models.provider_args import hidden_values
from rxneval.models.providers.client_setup import address_of, open_model, prepare_client
from rxneval.models.providers.finish_reasons import (
    EMPTY_TEXT,
    MODEL_FINISH_REASONS,
    TOOL_CALL_REASONS,
    classify_error,
    classify_error_text,
    describe_finish_reason,
    fault_of,
    finish_reason_of,
    is_content_block,
    reasoning_only_text,
    shortened,
)
from rxneval.models.providers.http_hooks import EXTRA, Exchange, unhooked_error
from rxneval.models.usage import ReplyFault, Usage

# A shorter key is a placeholder, such as "none", and hiding it would garble ordinary words.
_MIN_SECRET_CHARACTERS = 8
_MENTIONS_OUTPUT_LIMIT = re.compile(
    rf"max_(completion_|new_|output_)?tokens|{DEFAULT_OUTPUT_TOKENS} (output|(tokens )?(in|for) )"
)
_BRIEF_TOKENS = 16
# These refuse a request that is too long, and never truncate it silently.
_LARGE_PROVIDERS = "api.openai.com", "api.anthropic.com", ".googleapis.com", ".amazonaws.com"
_ACCEPT_ANY_LIMIT = "openai-api/", "openai/", "ollama/", "vllm/", "sglang/", "llama-cpp-python/"
_KEY_VARIABLES = "_API_KEY", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "_TOKEN_BEDROCK"
_BLOCKED = "The provider's content filter blocked the request."


@dataclass(frozen=True)
class Reply:
    message: ChatMessageAssistant
    fault: ReplyFault | None
    prompt_tokens: int = 0  # as the server counted them, if it did
    is_only_reasoning: bool = False  # the text of `message` is then that reasoning
    host: str | None = None  # to which a router, such as OpenRouter, passed the request


class Provider:
    """One model at its provider. The constructor checks the name, the options and the API key."""

    def __init__(self, name: str, options: ModelOptions, loaded: Model | None = None) -> None:
        self.model = open_model(name, options, loaded)
        self._can_be_brief = name.startswith(_ACCEPT_ANY_LIMIT)
        self._emulates_tools = bool(options.emulate_tools)
        # Such a server's default limit may be tiny, so we send ours unless the server refuses it.
        self._sends_default_limit = (
            name.startswith("openai-api/") and self.model.config.max_tokens is None
        )
        self._has_accepted_limit = False
        keys = [os.environ.get(name, "") for name in os.environ if name.endswith(_KEY_VARIABLES)]
        keys.append(self.model.api.api_key or "")
        self._keys = [key for key in keys if len(key) >= _MIN_SECRET_CHARACTERS]
        self._secrets = _pattern_for([*self._keys, *hidden_values(options.provider_args or {})])

    @property
    def address(self) -> str | None:
        return address_of(self.model)

    @property
    def may_truncate_prompts(self) -> bool:
        host = urlsplit(self.address or "").hostname
        return host is not None and not host.endswith(_LARGE_PROVIDERS)

    @property
    def output_limit(self) -> int | None:
        return DEFAULT_OUTPUT_TOKENS if self._sends_default_limit else self.model.config.max_tokens

    async def request(
        self,
        messages: Sequence[ChatMessage],
        tools: Sequence[ToolInfo],
        usage: Usage,
        is_brief: bool = False,
        role: str = "model",
    ) -> Reply:
        """Get one reply, and add the request to `usage` however it ends.

        Raises `ApiError` or `ContextOverflowError`, so an error's text never passes for a reply.
        `is_brief` says that only the count of tokens is wanted.
        """
        model = copy(self.model)
        model._set_role(role)  # a log shows the role beside the call
        if is_brief and self._can_be_brief:
            return await self._request(model, messages, tools, usage, _BRIEF_TOKENS)
        if self._sends_default_limit:
            try:
                reply = await self._request(model, messages, tools, usage, DEFAULT_OUTPUT_TOKENS)
            except (ApiError, ContextOverflowError) as error:
                is_final = not isinstance(error, ApiError) or error.kind == "permanent"
                if not (is_final and _MENTIONS_OUTPUT_LIMIT.search(str(error))):
                    raise
                self._sends_default_limit = self._has_accepted_limit
            else:
                self._has_accepted_limit = True
                return reply
        return await self._request(model, messages, tools, usage, None)

    async def _request(
        self,
        model: Model,
        messages: Sequence[ChatMessage],
        tools: Sequence[ToolInfo],
        usage: Usage,
        limit: int | None,
    ) -> Reply:
        try:
            is_hooked = await prepare_client(self.model, self._emulates_tools)
        except (OSError, RuntimeError, ValueError) as raised:  # from starting a vLLM server
            raise classify_error(raised, self.redact) from None
        messages = [_without_reasoning_only(message) for message in messages]
        if not model.api.tool_result_images():
            messages = _images_after_results(messages)
        emulates_tools = self._emulates_tools and bool(tools)
        exchange = Exchange(_extras_of(messages), [tool.name for tool in tools], emulates_tools)
        # Writing to a cache costs extra, and only a dialogue sends the same beginning again.
        config = GenerateConfig(max_tokens=limit, cache_prompt=bool(tools))
        try:
            with exchange.recording():
                output = await model.generate(list(messages), tools=tools, config=config)
        except Exception as raised:
            error = classify_error(raised, self.redact)
            is_billed = isinstance(error, ApiError) and error.timed_out
            usage.add(_guessed_usage(messages) if is_billed else Usage())
            usage.failed_calls += 1
            raise error from None
        except BaseException:  # cancelled in flight
            usage.add(_guessed_usage(messages))
            usage.failed_calls += 1
            raise
        used = _reported_usage(output)
        usage.add(used)
        if is_hooked and not exchange.was_sent:
            raise unhooked_error()
        try:
            reason = self._finish_reason(output, exchange, used)
        except (ApiError, ContextOverflowError):
            usage.failed_calls += 1
            raise
        if not used.total_tokens and not _is_rejection(output, exchange):
            usage.add(_guessed_usage(messages, output.message.text))  # or no cap would be reached
        reply = self._reply(output, exchange, reason)
        # An output that Inspect made from an error has the requested name, not the served one.
        served = [output.model] if output.model and not _is_rejection(output, exchange) else []
        faults = {reply.fault: 1} if reply.fault else {}
        usage.add(Usage(replies=1, faults=faults, served_models=served))
        return reply

    def _finish_reason(self, output: ModelOutput, exchange: Exchange, used: Usage) -> str:
        """Return the finish reason if the model ended the reply, and otherwise raise an error."""
        if _is_rejection(output, exchange):
            text = self.redact(output.error or output.completion)
            details = f"{text} {exchange.body}"
            is_filtered = not output.empty and output.stop_reason == "content_filter"
            if is_filtered and is_content_block(details):
                return "content_filter"
            status = exchange.status if exchange.status not in (None, 200) else 400
            is_overflow = not output.empty and output.stop_reason == "model_length"
            raise classify_error_text(status, text, details, is_overflow=is_overflow)
        if exchange.is_broken_off:
            raise ApiError("The provider's stream broke off before its end.", None, "transient")
        reason = finish_reason_of(exchange.body, output)
        if reason not in MODEL_FINISH_REASONS:
            raise ApiError(
                shortened(self.redact(describe_finish_reason(reason, exchange.body))), None
            )
        if reason in TOOL_CALL_REASONS and not output.message.tool_calls:
            raise ApiError("The server says that the model called a tool, but sent no call.", None)
        if output.stop_reason == "model_length" and not used.output_tokens:
            raise ContextOverflowError(shortened(self.redact(output.completion or reason)))
        return reason

    def _reply(self, output: ModelOutput, exchange: Exchange, reason: str) -> Reply:
        message = output.message
        if _is_rejection(output, exchange):  # a server's error must not be stored as a reply
            message.content = _BLOCKED
        for index, call in enumerate(message.tool_calls or ()):
            call.parse_error = exchange.call_faults.get(index, call.parse_error)
        if any(exchange.extras):
            message.metadata = {**(message.metadata or {}), EXTRA: exchange.extras}
        reasoning = None
        if fault_of(reason, output) == "empty":
            reasoning = reasoning_only_text(exchange.body)
        if reasoning:
            message.content = reasoning
        tokens = output.input_context_tokens or 0
        if tokens:
            message.metadata = {**(message.metadata or {}), PROMPT_TOKENS_KEY: tokens}
        stored = ChatMessageAssistant.model_validate(self.storable(message.model_dump()))
        host = str(exchange.body["provider"]) if "provider" in exchange.body else None
        return Reply(stored, fault_of(reason, output), tokens, bool(reasoning), host)

    def redact(self, text: str) -> str:
        """Remove the keys and hidden provider arguments, which a server's error may repeat."""
        return self._secrets.sub(
            lambda match: "[key]" if match[0] in self._keys else "[hidden]", text
        )

    def storable(self, value: object) -> Any:
        """Return JSON without API keys, and without lone surrogates, which UTF-8 cannot encode."""
        text = json.dumps(value, ensure_ascii=False, default=str)
        # Not `redact`: a hidden argument may be an ordinary word, and even the answer.
        for key in self._keys:
            text = text.replace(key, "[key]")
        return json.loads(text.encode(errors="replace").decode())


def _pattern_for(secrets: Sequence[str]) -> re.Pattern[str]:
    """Match each secret, also as JSON, Python or a URL spells it. A short one is a whole word."""
    spellings = {
        spelled
        for secret in secrets
        for text in (secret, json.dumps(secret)[1:-1], quote(secret), quote_plus(secret))
        for spelled in (text, repr(text)[1:-1])
    }
    patterns = [
        re.escape(text)
        if len(text) >= _MIN_SECRET_CHARACTERS
        else rf"(?<![^\W_]){re.escape(text)}(?![^\W_])"
        for text in sorted(spellings, key=len, reverse=True)
    ]
    return re.compile("|".join(patterns) or "(?!)")


def _is_rejection(output: ModelOutput, exchange: Exchange) -> bool:
    """Return whether Inspect made this output from an error."""
    return bool(output.error or (exchange.call and exchange.call.error))


def _without_reasoning_only(message: ChatMessage) -> ChatMessage:
    """OpenAI refuses the reasoning of a reply that was cut off before it said anything."""
    if not isinstance(message, ChatMessageAssistant) or message.tool_calls or message.text.strip():
        return message
    if any(part.type == "reasoning" for part in message.content_list):
        return ChatMessageAssistant(content=EMPTY_TEXT)
    return message


def _images_after_results(messages: Sequence[ChatMessage]) -> list[ChatMessage]:
    """Move the images of a turn's tool results to user messages after the last result.

    Inspect may put such a message between two results, which servers refuse.
    """
    ordered: list[ChatMessage] = []
    postponed: list[ChatMessage] = []
    for message in tool_result_media_as_user_message(list(messages), (ContentImage,)):
        if message.role == "assistant":
            ordered += [*postponed, message]
            postponed = []
        elif message.role == "tool":
            ordered.append(message)
        else:
            postponed.append(message)
    return ordered + postponed


def _extras_of(messages: Sequence[ChatMessage]) -> list[Any]:
    return [
        extra
        for message in messages
        if isinstance(message, ChatMessageAssistant)
        for extra in (message.metadata or {}).get(EXTRA) or [None] * len(message.tool_calls or ())
    ]


def _reported_usage(output: ModelOutput) -> Usage:
    usage = Usage()
    if used := output.usage:
        usage.input_tokens, usage.output_tokens = used.input_tokens, used.output_tokens
        usage.cache_read_tokens = used.input_tokens_cache_read or 0
        usage.cache_write_tokens = used.input_tokens_cache_write or 0
        usage.reasoning_tokens = used.reasoning_tokens or 0
        usage.total_tokens = max(used.total_tokens, usage.all_input_tokens + used.output_tokens)
        usage.cost_usd = used.total_cost
    return usage


def image_count(messages: Sequence[ChatMessage]) -> int:
    return sum(part.type == "image" for message in messages for part in message.content_list)


def _guessed_usage(messages: Sequence[ChatMessage], reply: str = "") -> Usage:
    """Return the usage of a request that may be billed, though the provider gave no count."""
    tokens_in = IMAGE_TOKENS * image_count(messages) + sum(
        text_tokens(message.text) for message in messages
    )
    tokens_out = text_tokens(reply)
    total = tokens_in + tokens_out
    return Usage(
        input_tokens=tokens_in, output_tokens=tokens_out, total_tokens=total, guessed_tokens=total
    )

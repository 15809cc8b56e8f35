"""A Python function as the model. It is given OpenAI's chat format, and has no server."""

import asyncio
import inspect
import json
from collections.abc import Callable
from typing import Any
from uuid import uuid4

from inspect_ai.model import (
    ChatCompletionChoice,
    ChatMessage,
    ChatMessageAssistant,
    GenerateConfig,
    Model,
    ModelAPI,
    ModelOutput,
    StopReason,
    messages_to_openai,
    modelapi,
)
from inspect_ai.tool import ToolCall, ToolChoice, ToolInfo
from pydantic import BaseModel, ValidationError

from rxneval.models.errors import ApiError

_STOP_REASONS: dict[str, StopReason] = {"length": "max_tokens", "content_filter": "content_filter"}


class _CalledFunction(BaseModel):
    name: str
    arguments: Any = None  # JSON text, or the object itself


class _Call(BaseModel):
    id: str | None = None
    function: _CalledFunction


class _Part(BaseModel):
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    tool_calls: list[_Call] | None = None


class FunctionAPI(ModelAPI):
    """If the function raises, or returns a wrong type, the evaluation is not scored."""

    def __init__(
        self, model_name: str, function: Callable[..., Any], loop: asyncio.AbstractEventLoop | None
    ) -> None:
        super().__init__(model_name)
        self._function, self._callers_loop = function, loop

    async def generate(
        self,
        input: list[ChatMessage],
        tools: list[ToolInfo],
        tool_choice: ToolChoice,
        config: GenerateConfig,
    ) -> ModelOutput:
        messages = json.loads(json.dumps(await messages_to_openai(input)))
        offered = [{"type": "function", "function": _tool_schema(tool)} for tool in tools]
        try:
            returned = await asyncio.to_thread(self._function, messages, offered)
            if inspect.isawaitable(returned):
                returned = await self._await_on_callers_loop(returned)
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise ApiError(f"The function raised {cause[:500]}", None) from error
        return ModelOutput(model="", choices=[_choice(returned)])

    async def _await_on_callers_loop(self, pending: Any) -> Any:
        """An async function's locks and clients belong to its caller's event loop, if any."""

        async def result() -> Any:
            return await pending

        if self._callers_loop is None:
            return await result()
        job = asyncio.run_coroutine_threadsafe(result(), self._callers_loop)
        return await asyncio.wrap_future(job)


def function_model(
    name: str, function: Callable[..., Any], loop: asyncio.AbstractEventLoop | None
) -> Model:
    """Return Inspect's model for a function. `name` is `function/` and what to call it."""
    api: Any = _registered_api
    return Model(api(name.partition("/")[2], function, loop), GenerateConfig())


@modelapi(name="function")
def _registered_api() -> type[ModelAPI]:
    return FunctionAPI


def _tool_schema(tool: ToolInfo) -> dict[str, Any]:
    parameters = tool.parameters.model_dump(exclude_none=True)
    return {"name": tool.name, "description": tool.description, "parameters": parameters}


def _choice(returned: Any) -> ChatCompletionChoice:
    """Take a reply's text, an assistant message, or a whole chat completion."""
    if isinstance(returned, BaseModel):  # as OpenAI's client gives them
        returned = returned.model_dump()
    finish_reason = None
    match returned:
        case str():
            returned = {"content": returned}
        case {"choices": [{"message": message} as choice, *_]}:
            returned, finish_reason = message, choice.get("finish_reason")
    try:
        parsed = _Message.model_validate(returned)
    except ValidationError:
        parsed = _Message()
    if not parsed.model_fields_set or finish_reason not in (
        None,
        "stop",
        "tool_calls",
        *_STOP_REASONS,
    ):
        raise ApiError(
            f"The function returned {str(returned)[:200]!r}. It must return text, or an assistant "
            'message with "content" or "tool_calls" in OpenAI\'s format.',
            None,
        )
    text = parsed.content or ""
    text = text if isinstance(text, str) else "".join(part.text for part in text)
    calls = [*map(_tool_call, parsed.tool_calls or ())]
    return ChatCompletionChoice(
        message=ChatMessageAssistant(content=text, tool_calls=calls or None, source="generate"),
        stop_reason=_STOP_REASONS.get(str(finish_reason), "tool_calls" if calls else "stop"),
    )


def _tool_call(raw: _Call) -> ToolCall:
    call = ToolCall(raw.id or f"call_{uuid4().hex[:12]}", raw.function.name, {})
    arguments = raw.function.arguments or {}
    try:
        arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError) as error:
        call.parse_error = str(error)
        return call
    if isinstance(arguments, dict):
        call.arguments = arguments
    else:
        call.parse_error = "They must be one JSON object."
    return call

"""A dialogue in which the model uses tools. It can be stored and resumed."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from inspect_ai.model import ChatMessage, ChatMessageSystem, ChatMessageTool, ChatMessageUser
from inspect_ai.model._assistant_internal import (
    dump_sample_assistant_internal,
    init_sample_assistant_internal,
)
from inspect_ai.tool import ToolCall, ToolCallError, ToolInfo, ToolParams
from pydantic import BaseModel, JsonValue

from rxneval.errors import InputError
from rxneval.models.client import ModelClient
from rxneval.models.content import Part, contents
from rxneval.models.providers.provider import Reply
from rxneval.models.tools import Tool, portable_schema
from rxneval.models.usage import Usage

MAX_CALLS_PER_TURN = 50

# Takes a tool's name and arguments. Raises `InputError` for the model's mistake. Where a provider
# takes no image in a tool's result, it is sent in a user's message after the turn's results.
RunTool = Callable[[str, dict[str, Any]], Awaitable[str | list[Part]]]


class Dialogue(BaseModel):
    """Messages are only ever appended, so each request extends the last and caches work."""

    messages: list[ChatMessage] = []
    # What Inspect needs to send the messages back exactly as they came, such as the block order.
    replay: JsonValue = None

    @property
    def has_reply(self) -> bool:
        return any(message.role == "assistant" for message in self.messages)

    def add_system_message(self, text: str) -> None:
        self.messages.append(ChatMessageSystem(content=text))

    def add_user_message(self, text: str) -> None:
        self.messages.append(ChatMessageUser(content=text))

    async def take_turn(
        self, client: ModelClient, tools: Sequence[Tool[Any]], usage: Usage, run: RunTool
    ) -> Reply:
        """Get one reply, and `run` its tool calls in order. A failed request changes nothing."""
        init_sample_assistant_internal()
        init_sample_assistant_internal(self.replay)
        tool_infos = [_tool_info(tool) for tool in tools]
        reply = await client.ask(self.messages, usage, tool_infos)
        replay = client.provider.storable(dump_sample_assistant_internal())
        calls = enumerate(reply.message.tool_calls or (), 1)
        try:
            results = [await _run_call(call, number, run) for number, call in calls]
        except BaseException:  # stopped while a tool was running
            client.save_for_resume(self.messages, tool_infos, reply)
            raise
        self.replay = replay
        self.messages += [reply.message, *results]
        return reply


async def _run_call(call: ToolCall, number: int, run: RunTool) -> ChatMessageTool:
    answer = ChatMessageTool(content="", tool_call_id=call.id, function=call.function)
    try:
        _check_call(call, number)
        result = await run(call.function, call.arguments)
        answer.content = result if isinstance(result, str) else contents(result)
    except InputError as error:
        answer.error = ToolCallError("unknown", str(error))
    return answer


def _check_call(call: ToolCall, number: int) -> None:
    if number > MAX_CALLS_PER_TURN:
        raise InputError(f"Not run: one reply may make at most {MAX_CALLS_PER_TURN} calls.")
    if call.parse_error:
        raise InputError(
            "The arguments are not valid JSON. Call the tool again, with shorter arguments if your "
            f"reply was cut off. The parser says: {call.parse_error[-300:]}"
        )


def _tool_info(tool: Tool[Any]) -> ToolInfo:
    parameters = ToolParams.model_validate(portable_schema(tool.arguments))
    return ToolInfo(name=tool.name, description=tool.description, parameters=parameters)

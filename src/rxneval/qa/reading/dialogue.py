"""Asking one question with tools. A resumed run continues after the last complete turn."""

import asyncio
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from rxneval.errors import InputError
from rxneval.models.client import ModelClient
from rxneval.models.content import InlineImage, Part, opening
from rxneval.models.dialogue import Dialogue
from rxneval.models.prompts import fill
from rxneval.models.providers.provider import Reply
from rxneval.models.tools import Tool, call_tool
from rxneval.models.usage import Usage
from rxneval.qa.exam import MAX_TOOL_CALLS, MAX_TURNS
from rxneval.qa.reading.tools import ToolOutput
from rxneval.qa.records import FIGURE_FOLDER, QaRecord, ToolUse
from rxneval.qa.sets.layout import store_picture
from rxneval.runs.folder import RunFolder
from rxneval.runs.records import Evaluation


class _Progress(BaseModel):
    """The checkpoint. The first messages hold many page images, so they are not stored."""

    after_opening: Dialogue = Dialogue()
    turns: int = 0
    tool_calls: tuple[ToolUse, ...] = ()
    usage: Usage


@dataclass(frozen=True)
class ToolReader:
    """Runs the dialogue in which a model uses the tools."""

    client: ModelClient
    prompts: Mapping[str, str]
    folder: RunFolder[QaRecord]
    renderer: Executor

    async def read(
        self,
        evaluation: Evaluation,
        record: QaRecord,
        parts: Sequence[Part],
        tools: Sequence[Tool[ToolOutput]],
    ) -> Reply:
        """Return the first reply that calls no tool, or else the last that is allowed.

        However it ends, `record` is left with the turns, the calls and the usage so far.
        """
        state = self.folder.load_checkpoint(evaluation, _Progress)
        state = state or _Progress(usage=record.usage.get("model", Usage()))
        rules = fill(
            self.prompts[f"tools_{record.language}"], turns=MAX_TURNS, calls=MAX_TOOL_CALLS
        )
        start = opening(fill(self.prompts["system"]), [*parts, rules])
        record.usage["model"] = state.usage
        while True:
            record.turns, record.tool_calls = state.turns, state.tool_calls
            earlier = state.after_opening
            dialogue = Dialogue(messages=[*start, *earlier.messages], replay=earlier.replay)
            try:
                reply = await self._turn(dialogue, record, tools, state.usage)
                if not reply.message.tool_calls or record.turns == MAX_TURNS:
                    return reply
                del dialogue.messages[: len(start)]
                state.after_opening = dialogue
                state.turns, state.tool_calls = record.turns, record.tool_calls
            finally:  # a failed request is paid for too
                self.folder.save_checkpoint(evaluation, state)

    async def _turn(
        self, dialogue: Dialogue, record: QaRecord, tools: Sequence[Tool[ToolOutput]], usage: Usage
    ) -> Reply:
        turn, call_count = record.turns + 1, len(record.tool_calls)
        if turn == MAX_TURNS:
            dialogue.add_user_message(fill(self.prompts[f"last_turn_{record.language}"]))
        sent_count = len(dialogue.messages)
        image_paths: dict[str, str] = {}

        async def run(tool: str, arguments: dict[str, Any]) -> list[Part]:
            nonlocal call_count
            call_count += 1
            if turn == MAX_TURNS or call_count > MAX_TOOL_CALLS:
                raise InputError("Not run: no calls are left. Give your answer.")
            job = self.renderer.submit(call_tool, tools, tool, arguments)
            text, png = await asyncio.wrap_future(job)
            if png is None:
                return [text]
            image = InlineImage.of(png)
            image_paths[image.url] = store_picture(self.folder.path, FIGURE_FOLDER, png)
            return [text, image]

        reply = await dialogue.take_turn(self.client, tools, usage, run)
        tool_messages = dialogue.messages[sent_count + 1 :]
        for call, message in zip(reply.message.tool_calls or (), tool_messages, strict=True):
            error = message.error if message.role == "tool" else None
            images = (
                image_paths[part.image] for part in message.content_list if part.type == "image"
            )
            use = ToolUse(
                turn=turn,
                tool=call.function,
                arguments=call.arguments,
                result=error.message if error else message.text,
                image=next(images, None),
                is_error=error is not None,
            )
            record.tool_calls += (use,)
        record.turns = turn
        return reply

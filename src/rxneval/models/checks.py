"""Telling a badly set-up server from a weak model: by trials before a run, and as it goes."""

import asyncio
import io
import re
from collections import Counter
from collections.abc import Sequence
from itertools import cycle, islice
from typing import TYPE_CHECKING, Literal

from inspect_ai.model import ChatMessage
from inspect_ai.tool import ToolInfo, ToolParams
from PIL import Image
from pydantic import BaseModel

from rxneval.errors import StoppedError
from rxneval.models.content import InlineImage, Part, user_message
from rxneval.models.errors import ApiError, ContextOverflowError
from rxneval.models.providers.provider import Reply, image_count
from rxneval.models.tools import portable_schema
from rxneval.support.progress import notify

if TYPE_CHECKING:
    from rxneval.models.client import ModelClient

Need = Literal["text", "images", "tools", "images and tools"]

PING = "Reply with the one word OK."
IMAGE_CHECK = "What colour is this image? Reply with one English word."
TOOL_CHECK = "Call the tool named ready, with the word OK."
_TRIES = 3
_QUOTED_CHARACTERS = 200
_SEES_NOTHING = re.compile(
    r"(n['’]t|not|unable to|no way to)\s+(\w+ly )?(able to )?(see|view|process|access|analy[sz]e)|"
    r"\bno (image|picture|photo|attachment)|(n['’]t|not) (\w+ )?(provided|attached|included)|"
    r"(provide|upload|attach|share) (the|an) image|text-(only|based)|无法(查看|看到)|看不到|没有图",
    re.IGNORECASE,
)
_FEWER_TOKENS_THAN_AN_IMAGE = 16
_MANY_IMAGES = 9
# No server's context is smaller, so a smaller count is never the mark of a cut.
_SMALLEST_CONTEXT_TOKENS = 1_024
_WORDS = ("water", "table", "paper", "light", "house", "field", "river")  # a token or more each
_SURELY_COUNTED, _NEARLY_FULL = 0.8, 0.9
_ONLY_REASONING = (
    "sends its answer as reasoning, and nothing as the reply. The server's reasoning parser "
    "probably does not fit the model's chat template."
)


class _Ready(BaseModel):
    word: str


class Checks:
    """One client's evidence about its server. A fault raises `StoppedError` from then on."""

    def __init__(self, client: "ModelClient") -> None:
        self._client = client
        # The large providers' own addresses refuse what is too long, and tests there cost money.
        self._may_cut = client.provider.model.api.base_url is not None
        self._testing = asyncio.Lock()
        self._fault: StoppedError | None = None
        self._whole_tokens: float = _SMALLEST_CONTEXT_TOKENS  # shorter prompts arrive whole
        self._cut_tokens: int | None = None
        self._one_image_tokens = 0  # of the trial, until many images have been tried
        self._only_reasoning: Counter[bool] = Counter()

    async def before_run(self, need: Need) -> None:
        """Stop, with the server's own words, unless it can do what the task needs."""
        try:
            if "images" in need:
                await self._try_image()
            if "tools" in need:
                await self._try_tools()
            if need == "text":
                await self._trial([PING])
        except (ApiError, ContextOverflowError) as error:
            message = f"A trial request with {need} to {self._client.name} failed: {error}"
            raise StoppedError("check", message) from error

    async def vouch_for(
        self, reply: Reply, messages: Sequence[ChatMessage], tools: Sequence[ToolInfo]
    ) -> None:
        """Return only if the model was given this whole request, and its reply was passed on."""
        async with self._testing:
            if self._fault:
                raise self._fault
            await self._rule_out_a_cut(reply.prompt_tokens, is_growing=bool(tools))
            if self._may_cut and self._one_image_tokens and image_count(messages) > 1:
                await self._try_many_images()
        seen = self._only_reasoning
        seen[reply.is_only_reasoning] += 1
        if reply.is_only_reasoning:
            if seen[True] >= _TRIES and seen[True] > seen[False]:
                raise self._stop(_ONLY_REASONING)
            raise ApiError(f"{self._client.name} {_ONLY_REASONING}", None)

    async def _trial(self, parts: Sequence[Part], tools: Sequence[ToolInfo] = ()) -> Reply:
        for _ in range(_TRIES):
            reply = await self._client.check([user_message(parts)], tools)
            if not reply.is_only_reasoning:
                await self._rule_out_a_cut(reply.prompt_tokens, is_growing=bool(tools))
                return reply
        raise self._stop(_ONLY_REASONING)

    async def _try_tools(self) -> None:
        parameters = ToolParams.model_validate(portable_schema(_Ready))
        tool = ToolInfo(name="ready", description="Say that you are ready.", parameters=parameters)
        for _ in range(_TRIES):
            reply = await self._trial([TOOL_CHECK], [tool])
            if reply.message.tool_calls:
                return
        raise self._stop(
            f"was asked {_TRIES} times to call a tool, and made no call. Its last reply was "
            f"{_quoted(reply)} ({reply.fault or 'complete'}). A local server needs a tool parser."
        )

    async def _try_image(self) -> None:
        for _ in range(_TRIES):
            reply = await self._trial([IMAGE_CHECK, _green_image()])
            self._one_image_tokens = reply.prompt_tokens
            if re.search("green|绿", reply.message.text, re.IGNORECASE):
                return
            if not (denies := _SEES_NOTHING.search(reply.message.text)):
                break
        if denies or 0 < reply.prompt_tokens < await self._tokens_without_image():
            raise self._stop(
                f"does not seem to get images: it called a green one {_quoted(reply)}"
                f"{'' if denies else ', and the server counted no tokens for it'}. The model may "
                "be for text only, or the server may lack its vision weights (llama.cpp: --mmproj)."
            )
        # Only a warning: a weak model that does get its images is still to be scored.
        notify(f"Warning: {self._client.name} called a green image {_quoted(reply)}.")

    async def _tokens_without_image(self) -> int:
        """A little more text stands in, so that a server with one fixed count proves nothing."""
        return await self._count([f"{IMAGE_CHECK} {_filler(_FEWER_TOKENS_THAN_AN_IMAGE)}"])

    async def _try_many_images(self) -> None:
        one, self._one_image_tokens = self._one_image_tokens, 0
        if 0 < (none := await self._tokens_without_image()) < one:
            many = await self._count([IMAGE_CHECK, *[_green_image()] * _MANY_IMAGES])
            if 0 < many < one + (one - none) / 2:
                raise self._stop(
                    f"does not get every image: the server counted {one:,} tokens for one, and "
                    f"{many:,} for {_MANY_IMAGES}. Raise its context length or its limit on images."
                )

    async def _rule_out_a_cut(self, tokens: int, is_growing: bool) -> None:
        """A cut prompt looks like a shorter one, so see if twice as much is counted in full."""
        if self._may_cut and self._cut_tokens is None and tokens >= self._whole_tokens:
            sent = 2 * tokens
            counted = await self._count([f"{PING} Ignore these words: {_filler(sent)}"])
            if _SMALLEST_CONTEXT_TOKENS / 2 <= counted < _SURELY_COUNTED * sent:
                self._cut_tokens = counted
            else:  # A server that refuses a long prompt does not cut it either.
                self._whole_tokens = _SURELY_COUNTED * sent
        if self._cut_tokens and (is_growing or tokens >= _NEARLY_FULL * self._cut_tokens):
            raise self._stop(
                f"gets its prompts cut: the server silently kept {self._cut_tokens:,} tokens of a "
                "longer one. Raise its context length (Ollama: OLLAMA_CONTEXT_LENGTH)."
            )

    async def _count(self, parts: Sequence[Part]) -> int:
        """Return the server's count of a prompt's tokens, or 0 if it refuses the prompt."""
        try:
            return (await self._client.check([user_message(parts)], is_brief=True)).prompt_tokens
        except ContextOverflowError:
            return 0
        except ApiError as error:
            # It may fail on this prompt alone, which must not hold up the real ones.
            if error.remedy == "patience":
                notify(f"Warning: a check on {self._client.name} got no reply: {error}")
            return 0

    def _stop(self, finding: str) -> StoppedError:
        message = f"{self._client.name} {finding} --no-check runs it anyway."
        self._fault = StoppedError("check", message)
        return self._fault


def _green_image() -> InlineImage:
    file = io.BytesIO()
    Image.new("RGB", (224, 224), "green").save(file, "PNG")
    return InlineImage.of(file.getvalue())


def _filler(tokens: int) -> str:
    return " ".join(islice(cycle(_WORDS), tokens))


def _quoted(reply: Reply) -> str:
    return repr(reply.message.text[:_QUOTED_CHARACTERS])

"""Telling a badly set-up server from a weak model: by trials before a run, and as it goes."""

import asyncio
import io
import re
from collections import Counter
from collections.abc import Sequence
from itertools import cycle, islice
from typing import TYPE_CHECKING, Literal

from inspect_ai.model import ChatMessage, ContentText
from inspect_ai.tool import ToolInfo, ToolParams
from PIL import Image
from pydantic import BaseModel

from rxneval.errors import StoppedError
from rxneval.models.content import InlineImage, Part, user_message
from rxneval.models.errors import ApiError, ContextOverflowError
from rxneval.models.estimate import text_tokens
from rxneval.models.prompt_sizes import (
    LARGE_IMAGE_SIDE,
    SMALLEST_CONTEXT_TOKENS,
    TRIAL_IMAGE_SIDE,
    TokenModel,
    size_of,
)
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
_ADDED_WORDS = 48
_WORDS = ("water", "table", "paper", "light", "house", "field", "river")  # a token or more each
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
        self._testing = asyncio.Lock()
        self._fault: StoppedError | None = None
        self._tokens = TokenModel()
        self._counts: set[int] = set()  # up to two; a server that gives only one does not count
        self._one_image_tokens = 0  # of the trial, until the token model is calibrated
        self._tokens_of_addition = 0
        self._tried_contexts: set[int] = set()
        self._whole_images = 1  # this many in a request are known to arrive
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

    def has_doubt(
        self, reply: Reply, messages: Sequence[ChatMessage], tools: Sequence[ToolInfo]
    ) -> bool:
        """Say whether a reply must wait for `is_whole`, which may send requests."""
        counted = reply.prompt_tokens
        if self._fault:
            return True
        if not counted or not self._client.provider.may_cut_prompts:
            return False
        if len(self._counts) < 2:
            self._counts.add(counted)
        if len(self._counts) < 2 and counted < SMALLEST_CONTEXT_TOKENS:
            return False
        if self._needs_calibration(messages) or self._may_lack_images(messages, tools, counted):
            return True
        if self._tokens.may_be_cut(messages, tools, counted):
            return True
        self._tokens.note(size_of(messages, tools), counted)
        return False

    async def is_whole(
        self,
        reply: Reply,
        messages: Sequence[ChatMessage],
        tools: Sequence[ToolInfo],
        is_from_earlier: bool = False,
    ) -> bool:
        """Settle a doubt. Raises `StoppedError` if the model was not given the whole request.

        Returns False only for an earlier command's reply, if the server now sees much more of it.
        """
        async with self._testing:
            if self._fault:
                raise self._fault
            counted, size = reply.prompt_tokens, size_of(messages, tools)
            if self._needs_calibration(messages):
                await self._calibrate()
            may_lack_images = self._may_lack_images(messages, tools, counted)
            if self._tokens.may_be_cut(messages, tools, counted):
                await self._try_to_pass(self._tokens.context_just_above(counted))
            if may_be_cut := self._tokens.may_be_cut(messages, tools, counted):
                unseen_tokens = await self._rule_out_a_cut(reply, messages, tools)
                if is_from_earlier and unseen_tokens > 0:
                    return False
            if may_lack_images:
                await self._rule_out_lost_images(len(size.image_areas))
            if may_be_cut:
                self._tokens.learn_whole(size, counted)
            self._tokens.note(size, counted)
            return True

    def refuse_lone_reasoning(self, reply: Reply) -> None:
        """Raise if the server filed the whole reply as reasoning."""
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
                if reply.prompt_tokens:
                    self._counts.add(reply.prompt_tokens)
                self._tokens.note(size_of([user_message(parts)], tools), reply.prompt_tokens)
                return reply
        raise self._stop(_ONLY_REASONING)

    async def _try_tools(self) -> None:
        parameters = ToolParams.model_validate(portable_schema(_Ready))
        tool = ToolInfo(name="ready", description="Say that you are ready.", parameters=parameters)
        for _ in range(_TRIES):
            reply = await self._trial([TOOL_CHECK], [tool])
            if reply.message.tool_calls:
                return
        advice = "A local server needs a tool parser, or else --emulate-tools."
        if self._client.options.emulate_tools:
            advice = "The model does not follow the emulation's format."
        raise self._stop(
            f"was asked {_TRIES} times to call a tool, and made no call. Its last reply was "
            f"{_quoted(reply)} ({reply.fault or 'complete'}). {advice}"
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
        text = f"{IMAGE_CHECK} {_filler(_FEWER_TOKENS_THAN_AN_IMAGE)}"
        return await self._count([user_message([text])])

    def _needs_calibration(self, messages: Sequence[ChatMessage]) -> bool:
        return self._one_image_tokens > 0 and image_count(messages) > 0

    async def _calibrate(self) -> None:
        without = await self._count([user_message([IMAGE_CHECK])])
        large = await self._count([user_message([IMAGE_CHECK, _green_image(LARGE_IMAGE_SIDE)])])
        fixed_tokens = max(without - text_tokens(IMAGE_CHECK), 0)
        self._tokens.calibrate(fixed_tokens, self._one_image_tokens - without, large - without)
        self._one_image_tokens = 0

    def _may_lack_images(
        self, messages: Sequence[ChatMessage], tools: Sequence[ToolInfo], counted: int
    ) -> bool:
        if image_count(messages) <= self._whole_images:
            return False
        return self._tokens.may_lack_images(size_of(messages, tools), counted)

    async def _rule_out_lost_images(self, number: int) -> None:
        """If that many small images arrive, the last of them adds to the count."""
        number = max(number, 3)  # some models spend more tokens on a lone image than on two
        images = [_green_image()] * number
        fewer = await self._count([user_message([IMAGE_CHECK, *images[1:]])])
        every = await self._count([user_message([IMAGE_CHECK, *images])])
        if fewer and every and every - fewer < _FEWER_TOKENS_THAN_AN_IMAGE:
            raise self._stop(
                f"does not get every image: the server counted {fewer:,} tokens for {number - 1}, "
                f"and {every:,} for {number}. Raise its context length or its limit on images."
            )
        self._whole_images = number

    async def _try_to_pass(self, context_tokens: int | None) -> None:
        """One prompt that is counted beyond a possible limit ends all doubts about that limit."""
        if context_tokens and context_tokens not in self._tried_contexts:
            self._tried_contexts.add(context_tokens)
            words = round(1.15 * context_tokens * _ADDED_WORDS / await self._added_tokens())
            prompt = [user_message([f"{PING} Ignore these words: {_filler(words)}"])]
            if (counted := await self._count(prompt)) > context_tokens:
                self._tokens.note(size_of(prompt), counted)

    async def _rule_out_a_cut(
        self, reply: Reply, messages: Sequence[ChatMessage], tools: Sequence[ToolInfo]
    ) -> float:
        """Send the request again with words added where servers cut: they must add to its count.

        Returns the least number of the request's own tokens that were counted only this time.
        """
        # Some servers keep a dialogue's first message, and drop those after it.
        places = [place for place, each in enumerate(messages) if each.role in ("user", "tool")][:2]
        longer = [_lengthened(each) if n in places else each for n, each in enumerate(messages)]
        again = await self._briefly(longer, tools)
        if again is None or not again.prompt_tokens or again.host != reply.host:
            return 0  # a router's hosts each count in their own way
        rise = again.prompt_tokens - reply.prompt_tokens
        added_tokens = _ADDED_WORDS if reply.host else await self._added_tokens()
        if rise < (len(places) - 0.5) * added_tokens:
            raise self._stop(
                f"gets its prompts cut: the server silently kept {reply.prompt_tokens:,} tokens of "
                "a longer one. Raise its context length (Ollama: OLLAMA_CONTEXT_LENGTH)."
            )
        return max(rise - (len(places) + 0.5) * added_tokens, 0)

    async def _added_tokens(self) -> int:
        """Return the server's count of the words that `_lengthened` adds."""
        if not self._tokens_of_addition:
            short = user_message([PING])
            rise = await self._count([_lengthened(short)]) - await self._count([short])
            self._tokens_of_addition = min(max(rise, _ADDED_WORDS), 3 * _ADDED_WORDS)
        return self._tokens_of_addition

    async def _count(self, messages: Sequence[ChatMessage]) -> int:
        """Return the server's count of a request's tokens, or 0 if it refuses the request."""
        reply = await self._briefly(messages, ())
        return reply.prompt_tokens if reply else 0

    async def _briefly(
        self, messages: Sequence[ChatMessage], tools: Sequence[ToolInfo]
    ) -> Reply | None:
        try:
            return await self._client.check(messages, tools, is_brief=True)
        except ContextOverflowError:
            return None
        except ApiError as error:
            if error.remedy == "patience":
                if await self._client.outlast_outage():
                    return await self._briefly(messages, tools)
                # It fails on this request alone, which must not hold up the real ones.
                notify(f"Warning: a check on {self._client.name} got no reply: {error}")
            return None

    @property
    def has_found_fault(self) -> bool:
        return self._fault is not None

    def _stop(self, finding: str) -> StoppedError:
        message = f"{self._client.name} {finding} --no-check runs it anyway."
        self._fault = StoppedError("check", message)
        return self._fault


def _green_image(side: int = TRIAL_IMAGE_SIDE) -> InlineImage:
    file = io.BytesIO()
    Image.new("RGB", (side, side), "green").save(file, "PNG")
    return InlineImage.of(file.getvalue())


def _lengthened(message: ChatMessage) -> ChatMessage:
    words = ContentText(text=f"{_filler(_ADDED_WORDS)}\n")
    return message.model_copy(update={"content": [words, *message.content_list]})


def _filler(tokens: int) -> str:
    return " ".join(islice(cycle(_WORDS), tokens))


def _quoted(reply: Reply) -> str:
    return repr(reply.message.text[:_QUOTED_CHARACTERS])

"""Detects a misconfigured server, which would otherwise look like a weak model.

Trial requests are sent before a run. During the run, the server's token counts are watched for
signs that it truncates prompts or drops images.
"""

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

# What a task needs the server to support.
Need = Literal["text", "images", "tools", "images and tools"]

PING = "Reply with the one word OK."
IMAGE_CHECK = "What colour is this image? Reply with one English word."
TOOL_CHECK = "Call the tool named ready, with the word OK."
_TRIES = 3
_QUOTED_CHARACTERS = 200
_REPORTS_NO_IMAGE = re.compile(
    r"(n['’]t|not|unable to|no way to)\s+(\w+ly )?(able to )?(see|view|process|access|analy[sz]e)|"
    r"\bno (image|picture|photo|attachment)|(n['’]t|not) (\w+ )?(provided|attached|included)|"
    r"(provide|upload|attach|share) (the|an) image|text-(only|based)|无法(查看|看到)|看不到|没有图",
    re.IGNORECASE,
)
_MIN_IMAGE_TOKENS = 16
_ADDED_WORDS = 48
_WORDS = ("water", "table", "paper", "light", "house", "field", "river")  # a token or more each
_ONLY_REASONING = (
    "sends its answer as reasoning, and nothing as the reply. The server's reasoning parser "
    "probably does not fit the model's chat template."
)


class _Ready(BaseModel):
    word: str


class Checks:
    """The checks on one client's server. Once one has failed, every call raises `StoppedError`."""

    def __init__(self, client: "ModelClient") -> None:
        self._client = client
        self._verifying = asyncio.Lock()
        self._failure: StoppedError | None = None
        self._tokens = TokenModel()
        self._distinct_counts: set[int] = set()  # up to two, to detect a server with a fixed count
        self._one_image_tokens = 0  # of the trial, until the token model is calibrated
        self._tokens_of_addition = 0
        self._tried_contexts: set[int] = set()
        self._verified_image_count = 1  # this many in a request are known to arrive
        self._only_reasoning: Counter[bool] = Counter()

    async def before_run(self, need: Need) -> None:
        """Send trial requests. Raises `StoppedError` if the server lacks what the task needs."""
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

    def is_suspicious(
        self, reply: Reply, messages: Sequence[ChatMessage], tools: Sequence[ToolInfo]
    ) -> bool:
        """Return whether a reply needs `verify_reply`. This sends no request."""
        counted = reply.prompt_tokens
        if self._failure:
            return True
        if not counted or not self._client.provider.may_truncate_prompts:
            return False
        if len(self._distinct_counts) < 2:
            self._distinct_counts.add(counted)
        if len(self._distinct_counts) < 2 and counted < SMALLEST_CONTEXT_TOKENS:
            return False
        if self._needs_calibration(messages) or self._may_lack_images(messages, tools, counted):
            return True
        if self._tokens.may_be_truncated(messages, tools, counted):
            return True
        self._tokens.note(size_of(messages, tools), counted)
        return False

    async def verify_reply(
        self,
        reply: Reply,
        messages: Sequence[ChatMessage],
        tools: Sequence[ToolInfo],
        is_from_earlier: bool = False,
    ) -> bool:
        """Check, with more requests, that the model was given the whole prompt.

        Raises `StoppedError` if it was not. Returns False only if the reply is from an earlier
        command, and the server now counts much more of its prompt. It must then be asked again.
        """
        async with self._verifying:
            if self._failure:
                raise self._failure
            counted, size = reply.prompt_tokens, size_of(messages, tools)
            if self._needs_calibration(messages):
                await self._calibrate()
            may_lack_images = self._may_lack_images(messages, tools, counted)
            if self._tokens.may_be_truncated(messages, tools, counted):
                await self._probe_context(self._tokens.context_just_above(counted))
            may_be_truncated = self._tokens.may_be_truncated(messages, tools, counted)
            if may_be_truncated:
                unseen_tokens = await self._check_truncation(reply, messages, tools)
                if is_from_earlier and unseen_tokens > 0:
                    return False
            if may_lack_images:
                await self._check_image_count(len(size.image_areas))
            if may_be_truncated:
                self._tokens.learn_untruncated(size, counted)
            self._tokens.note(size, counted)
            return True

    def refuse_reasoning_only(self, reply: Reply) -> None:
        """Raise an error if the server sent the whole reply as reasoning."""
        counts = self._only_reasoning
        counts[reply.is_only_reasoning] += 1
        if reply.is_only_reasoning:
            if counts[True] >= _TRIES and counts[True] > counts[False]:
                raise self._fail(_ONLY_REASONING)
            raise ApiError(f"{self._client.name} {_ONLY_REASONING}", None)

    async def _trial(self, parts: Sequence[Part], tools: Sequence[ToolInfo] = ()) -> Reply:
        for _ in range(_TRIES):
            reply = await self._client.check([user_message(parts)], tools)
            if not reply.is_only_reasoning:
                if reply.prompt_tokens:
                    self._distinct_counts.add(reply.prompt_tokens)
                self._tokens.note(size_of([user_message(parts)], tools), reply.prompt_tokens)
                return reply
        raise self._fail(_ONLY_REASONING)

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
        raise self._fail(
            f"was asked {_TRIES} times to call a tool, and made no call. Its last reply was "
            f"{_quoted(reply)} ({reply.fault or 'complete'}). {advice}"
        )

    async def _try_image(self) -> None:
        for _ in range(_TRIES):
            reply = await self._trial([IMAGE_CHECK, _green_image()])
            self._one_image_tokens = reply.prompt_tokens
            if re.search("green|绿", reply.message.text, re.IGNORECASE):
                return
            reports_no_image = _REPORTS_NO_IMAGE.search(reply.message.text)
            if not reports_no_image:
                break
        if reports_no_image or 0 < reply.prompt_tokens < await self._tokens_without_image():
            evidence = f"it called a green one {_quoted(reply)}"
            if not reports_no_image:
                evidence += ", and the server counted no tokens for it"
            raise self._fail(
                f"does not seem to get images: {evidence}. The model may be for text only, or the "
                "server may lack its vision weights (llama.cpp: --mmproj)."
            )
        # Only a warning: a weak model that does get its images is still to be scored.
        notify(f"Warning: {self._client.name} called a green image {_quoted(reply)}.")

    async def _tokens_without_image(self) -> int:
        """Return the trial's token count with a few words in place of the image.

        A server that always reports the same count then does not seem to have dropped the image.
        """
        text = f"{IMAGE_CHECK} {_filler(_MIN_IMAGE_TOKENS)}"
        return await self._count_tokens([user_message([text])])

    def _needs_calibration(self, messages: Sequence[ChatMessage]) -> bool:
        return self._one_image_tokens > 0 and image_count(messages) > 0

    async def _calibrate(self) -> None:
        without = await self._count_tokens([user_message([IMAGE_CHECK])])
        large = await self._count_tokens(
            [user_message([IMAGE_CHECK, _green_image(LARGE_IMAGE_SIDE)])]
        )
        fixed_tokens = max(without - text_tokens(IMAGE_CHECK), 0)
        self._tokens.calibrate(fixed_tokens, self._one_image_tokens - without, large - without)
        self._one_image_tokens = 0

    def _may_lack_images(
        self, messages: Sequence[ChatMessage], tools: Sequence[ToolInfo], counted: int
    ) -> bool:
        if image_count(messages) <= self._verified_image_count:
            return False
        return self._tokens.may_lack_images(size_of(messages, tools), counted)

    async def _check_image_count(self, number: int) -> None:
        """Check that a request with `number` images counts more tokens than one with one fewer."""
        number = max(number, 3)  # some models spend more tokens on a lone image than on two
        images = [_green_image()] * number
        tokens_fewer = await self._count_tokens([user_message([IMAGE_CHECK, *images[1:]])])
        tokens_all = await self._count_tokens([user_message([IMAGE_CHECK, *images])])
        if tokens_fewer and tokens_all and tokens_all - tokens_fewer < _MIN_IMAGE_TOKENS:
            raise self._fail(
                f"does not get every image: the server counted {tokens_fewer:,} tokens for "
                f"{number - 1}, and {tokens_all:,} for {number}. Raise its context length or its "
                "limit on images."
            )
        self._verified_image_count = number

    async def _probe_context(self, context_tokens: int | None) -> None:
        """Send one prompt longer than a suspected context limit, to rule that limit out."""
        if context_tokens and context_tokens not in self._tried_contexts:
            self._tried_contexts.add(context_tokens)
            words = round(1.15 * context_tokens * _ADDED_WORDS / await self._added_tokens())
            prompt = [user_message([f"{PING} Ignore these words: {_filler(words)}"])]
            counted = await self._count_tokens(prompt)
            if counted > context_tokens:
                self._tokens.note(size_of(prompt), counted)

    async def _check_truncation(
        self, reply: Reply, messages: Sequence[ChatMessage], tools: Sequence[ToolInfo]
    ) -> float:
        """Repeat the request with words added where servers truncate. Its count must then rise.

        Returns a lower bound on the request's own tokens that were counted only this time.
        """
        # Some servers keep a dialogue's first message, and drop those after it.
        positions = [
            index for index, message in enumerate(messages) if message.role in ("user", "tool")
        ][:2]
        longer = [
            _with_added_words(message) if index in positions else message
            for index, message in enumerate(messages)
        ]
        repeated = await self._request_for_count(longer, tools)
        if repeated is None or not repeated.prompt_tokens or repeated.host != reply.host:
            return 0  # a router's hosts each count in their own way
        rise = repeated.prompt_tokens - reply.prompt_tokens
        added_tokens = _ADDED_WORDS if reply.host else await self._added_tokens()
        if rise < (len(positions) - 0.5) * added_tokens:
            raise self._fail(
                f"gets its prompts cut: the server silently kept {reply.prompt_tokens:,} tokens of "
                "a longer one. Raise its context length (Ollama: OLLAMA_CONTEXT_LENGTH)."
            )
        return max(rise - (len(positions) + 0.5) * added_tokens, 0)

    async def _added_tokens(self) -> int:
        """Return the server's count of the words that `_with_added_words` adds."""
        if not self._tokens_of_addition:
            short = user_message([PING])
            rise = await self._count_tokens([_with_added_words(short)]) - await self._count_tokens(
                [short]
            )
            self._tokens_of_addition = min(max(rise, _ADDED_WORDS), 3 * _ADDED_WORDS)
        return self._tokens_of_addition

    async def _count_tokens(self, messages: Sequence[ChatMessage]) -> int:
        """Return the server's count of a request's tokens, or 0 if it refuses the request."""
        reply = await self._request_for_count(messages, ())
        return reply.prompt_tokens if reply else 0

    async def _request_for_count(
        self, messages: Sequence[ChatMessage], tools: Sequence[ToolInfo]
    ) -> Reply | None:
        try:
            return await self._client.check(messages, tools, is_brief=True)
        except ContextOverflowError:
            return None
        except ApiError as error:
            if error.retryable:
                if await self._client.wait_if_down():
                    return await self._request_for_count(messages, tools)
                # It fails on this request alone, which must not hold up the real ones.
                notify(f"Warning: a check on {self._client.name} got no reply: {error}")
            return None

    @property
    def has_failed(self) -> bool:
        return self._failure is not None

    def _fail(self, cause: str) -> StoppedError:
        message = f"{self._client.name} {cause} --no-check runs it anyway."
        self._failure = StoppedError("check", message)
        return self._failure


def _green_image(side: int = TRIAL_IMAGE_SIDE) -> InlineImage:
    file = io.BytesIO()
    Image.new("RGB", (side, side), "green").save(file, "PNG")
    return InlineImage.of(file.getvalue())


def _with_added_words(message: ChatMessage) -> ChatMessage:
    words = ContentText(text=f"{_filler(_ADDED_WORDS)}\n")
    return message.model_copy(update={"content": [words, *message.content_list]})


def _filler(tokens: int) -> str:
    return " ".join(islice(cycle(_WORDS), tokens))


def _quoted(reply: Reply) -> str:
    return repr(reply.message.text[:_QUOTED_CHARACTERS])

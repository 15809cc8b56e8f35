"""Notices when a server counts fewer tokens than a request should have.

This costs nothing, and only marks a reply as suspicious. `Checks` then tests it with more requests.
"""

import base64
import io
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from inspect_ai.model import ChatMessage, ChatMessageAssistant, Content
from inspect_ai.tool import ToolInfo
from PIL import Image

from rxneval.models.estimate import text_tokens

PROMPT_TOKENS_KEY = "prompt_tokens"  # in a reply's metadata: the server's count of its request
TRIAL_IMAGE_SIDE, LARGE_IMAGE_SIDE = 224, 896  # pixels
# No server's context is smaller, so a smaller request is never cut.
SMALLEST_CONTEXT_TOKENS = 1_024
_USUAL_CONTEXTS = [2**power for power in range(11, 21)]
_NEARLY_FULL_TOKENS = 64
_TOLERANCE, _GROWTH_TOLERANCE = 0.1, 0.25
_HEADER_CHARACTERS = 100_000  # of base64; an image's size is near its start


@dataclass(frozen=True)
class Size:
    """What was sent. Reasoning is left out, since a healthy server may drop it from a dialogue."""

    text_tokens: int  # guessed from its bytes, with the tools' schemas and the calls
    image_areas: tuple[float, ...]  # in units of the trial image


def size_of(messages: Sequence[ChatMessage], tools: Sequence[ToolInfo] = ()) -> Size:
    parts = [part for message in messages for part in message.content_list]
    calls = [
        call.function + json.dumps(call.arguments)
        for message in messages
        if isinstance(message, ChatMessageAssistant)
        for call in message.tool_calls or ()
    ]
    schemas = [tool.model_dump_json(exclude_none=True) for tool in tools]
    return _size(parts, "".join(calls + schemas))


def _size(parts: Sequence[Content], more_text: str = "") -> Size:
    text = "".join(part.text for part in parts if part.type == "text") + more_text
    areas = tuple(_area(part.image) for part in parts if part.type == "image")
    return Size(text_tokens(text), areas)


def _area(url: str) -> float:
    start = url.index(",") + 1
    with suppress(OSError, ValueError):
        header = base64.b64decode(url[start : start + _HEADER_CHARACTERS])
        width, height = Image.open(io.BytesIO(header)).size
        return width * height / TRIAL_IMAGE_SIDE**2
    return 1.0


class TokenModel:
    """Predicts one server's token counts. It starts with high rates, and learns lower ones."""

    def __init__(self) -> None:
        self._largest_count = 0  # the server's context is at least this
        self._largest_size: Size | None = None
        self._fixed_tokens = 0.0  # of the chat template
        self._text_rate = 1.0
        self._min_image_tokens = 0.0
        self._tokens_per_area = 0.0
        self._verified_counts: set[int] = set()

    def calibrate(
        self, fixed_tokens: int, trial_image_tokens: int, large_image_tokens: int
    ) -> None:
        """Set the rates from the server's counts. A refused large image counts 0 or less."""
        self._fixed_tokens = fixed_tokens
        self._min_image_tokens = self._tokens_per_area = max(trial_image_tokens, 0)
        if large_image_tokens == trial_image_tokens:  # every image is scaled to one size
            self._tokens_per_area = 0
        elif large_image_tokens > 0:
            self._tokens_per_area = large_image_tokens / (LARGE_IMAGE_SIDE / TRIAL_IMAGE_SIDE) ** 2

    def note(self, size: Size, counted: int) -> None:
        """Record a count that is not suspicious."""
        if counted > self._largest_count:
            self._largest_count, self._largest_size = counted, size

    def context_just_above(self, counted: int) -> int | None:
        """Return a usual context size that is just above this count, and that no count exceeded."""
        least = max(counted, self._largest_count)
        return next((limit for limit in _USUAL_CONTEXTS if least <= limit <= 1.25 * counted), None)

    def expected(self, size: Size) -> float:
        """Return the number of tokens that the server should count for a request."""
        images = (
            max(self._min_image_tokens, self._tokens_per_area * area) for area in size.image_areas
        )
        return self._fixed_tokens + self._text_rate * size.text_tokens + sum(images)

    def may_lack_images(self, size: Size, counted: int) -> bool:
        """Return whether at least half an image is missing from the count."""
        shortfall = self.expected(size) - counted
        return self._min_image_tokens > 0 and shortfall > self._min_image_tokens / 2

    def may_be_truncated(
        self, messages: Sequence[ChatMessage], tools: Sequence[ToolInfo], counted: int
    ) -> bool:
        """Return whether the count suggests that the request did not fit the server's context."""
        known_context = max(self._largest_count, SMALLEST_CONTEXT_TOKENS)
        is_new = counted not in self._verified_counts
        size = size_of(messages, tools)
        if counted == known_context and size != self._largest_size and is_new:
            return True  # two different requests have the same largest count
        expected = self.expected(size)
        # Servers that drop whole parts start with the oldest, and keep the system prompt.
        parts = [
            part
            for message in messages
            if message.role != "system"
            for part in message.content_list
        ]
        oldest_part_tokens = self.expected(_size(parts[:1])) - self._fixed_tokens
        last_turn = _last_turn(messages)
        if last_turn:
            index, earlier_count = last_turn
            earlier = self.expected(size_of(messages[:index], tools))
            growth = (expected - earlier) * min(earlier_count / earlier, 2)
            expected = earlier_count + growth
            allowed_shortfall = min(oldest_part_tokens / 2 + _GROWTH_TOLERANCE * growth, growth / 2)
            highest_plausible = expected + _GROWTH_TOLERANCE * growth
        else:
            allowed_shortfall = _TOLERANCE * expected
            highest_plausible = counted + (2 * oldest_part_tokens if len(parts) > 1 else 0)
        # A small loss is within the tolerance, but it leaves the count just under the context.
        limits = (limit for limit in _USUAL_CONTEXTS if limit >= known_context)
        if is_new and any(
            counted <= limit <= highest_plausible + _NEARLY_FULL_TOKENS for limit in limits
        ):
            return True
        return (
            expected > (1 - _TOLERANCE) * known_context and expected - counted > allowed_shortfall
        )

    def learn_untruncated(self, size: Size, counted: int) -> None:
        """Lower the rates until they fit a suspicious request that did arrive in full."""
        self._verified_counts.add(counted)
        largest_area = max(size.image_areas, default=0)
        while self.expected(size) > counted:
            if size.image_areas:
                self._tokens_per_area *= 0.95
            if self._tokens_per_area * largest_area <= self._min_image_tokens:
                if size.image_areas:
                    self._min_image_tokens *= 0.95
                self._text_rate *= 0.95
                self._fixed_tokens *= 0.95


def _last_turn(messages: Sequence[ChatMessage]) -> tuple[int, int] | None:
    """Return the index of a dialogue's last reply, and the token count of its request."""
    for index in reversed(range(len(messages))):
        if counted := (messages[index].metadata or {}).get(PROMPT_TOKENS_KEY):
            return index, counted
    return None

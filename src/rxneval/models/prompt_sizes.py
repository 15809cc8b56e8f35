"""Noticing that a server counted fewer tokens than a request should have had.

This only raises a doubt, and costs nothing. `Checks` settles a doubt with one more request.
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

COUNTED = "prompt_tokens"  # in a reply's metadata: the server's count of the request for it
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
    """How one server counts tokens. It starts with high rates, and learns lower ones."""

    def __init__(self) -> None:
        self._largest_count = 0  # the server's context is at least this
        self._largest_size: Size | None = None
        self._fixed_tokens = 0.0  # of the chat template
        self._text_rate = 1.0
        self._least_image_tokens = 0.0
        self._tokens_per_area = 0.0
        self._cleared_counts: set[int] = set()

    def calibrate(
        self, fixed_tokens: int, trial_image_tokens: int, large_image_tokens: int
    ) -> None:
        """Take the server's counts. That of the large image is 0 or less if it was refused."""
        self._fixed_tokens = fixed_tokens
        self._least_image_tokens = self._tokens_per_area = max(trial_image_tokens, 0)
        if large_image_tokens == trial_image_tokens:  # every image is scaled to one size
            self._tokens_per_area = 0
        elif large_image_tokens > 0:
            self._tokens_per_area = large_image_tokens / (LARGE_IMAGE_SIDE / TRIAL_IMAGE_SIDE) ** 2

    def note(self, size: Size, counted: int) -> None:
        """Take note of a count that is not in doubt."""
        if counted > self._largest_count:
            self._largest_count, self._largest_size = counted, size

    def context_just_above(self, counted: int) -> int | None:
        """Return a usual size of context that is near this count, and that none has passed."""
        least = max(counted, self._largest_count)
        return next((limit for limit in _USUAL_CONTEXTS if least <= limit <= 1.25 * counted), None)

    def expected(self, size: Size) -> float:
        images = (
            max(self._least_image_tokens, self._tokens_per_area * area) for area in size.image_areas
        )
        return self._fixed_tokens + self._text_rate * size.text_tokens + sum(images)

    def may_lack_images(self, size: Size, counted: int) -> bool:
        """Say whether at least half an image is missing from the count."""
        shortfall = self.expected(size) - counted
        return self._least_image_tokens > 0 and shortfall > self._least_image_tokens / 2

    def may_be_cut(
        self, messages: Sequence[ChatMessage], tools: Sequence[ToolInfo], counted: int
    ) -> bool:
        """Say whether the count suggests that the request did not fit the server's context."""
        known_context = max(self._largest_count, SMALLEST_CONTEXT_TOKENS)
        is_new = counted not in self._cleared_counts
        size = size_of(messages, tools)
        if counted == known_context and size != self._largest_size and is_new:  # a ceiling
            return True
        expected = self.expected(size)
        # Servers that drop whole parts start with the oldest, and keep the system prompt.
        parts = [part for each in messages if each.role != "system" for part in each.content_list]
        oldest = self.expected(_size(parts[:1])) - self._fixed_tokens
        if last_turn := _last_turn(messages):
            place, earlier_count = last_turn
            earlier = self.expected(size_of(messages[:place], tools))
            growth = (expected - earlier) * min(earlier_count / earlier, 2)
            expected = earlier_count + growth
            allowed = min(oldest / 2 + _GROWTH_TOLERANCE * growth, growth / 2)
            most = expected + _GROWTH_TOLERANCE * growth
        else:
            allowed = _TOLERANCE * expected
            most = counted + (2 * oldest if len(parts) > 1 else 0)
        # A small loss is within the tolerance, but it leaves the count just under the context.
        limits = (limit for limit in _USUAL_CONTEXTS if limit >= known_context)
        if is_new and any(counted <= limit <= most + _NEARLY_FULL_TOKENS for limit in limits):
            return True
        return expected > (1 - _TOLERANCE) * known_context and expected - counted > allowed

    def learn_whole(self, size: Size, counted: int) -> None:
        """Lower the rates until they fit a request that was in doubt, and did arrive whole."""
        self._cleared_counts.add(counted)
        largest_area = max(size.image_areas, default=0)
        while self.expected(size) > counted:
            self._tokens_per_area *= 0.95 if size.image_areas else 1
            if self._tokens_per_area * largest_area <= self._least_image_tokens:
                self._least_image_tokens *= 0.95 if size.image_areas else 1
                self._text_rate *= 0.95
                self._fixed_tokens *= 0.95


def _last_turn(messages: Sequence[ChatMessage]) -> tuple[int, int] | None:
    """Return the place of a dialogue's last reply, and the count of the request for it."""
    for place in reversed(range(len(messages))):
        if counted := (messages[place].metadata or {}).get(COUNTED):
            return place, counted
    return None

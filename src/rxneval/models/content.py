"""Messages of text and images, with the parts kept in the order given."""

import base64
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from inspect_ai.model import ChatMessage, ChatMessageUser, Content


@dataclass(frozen=True)
class InlineImage:
    """An image as a data URL. Many messages can share one."""

    url: str = field(repr=False)

    @classmethod
    def of(cls, content: bytes, media_type: str = "image/png") -> Self:
        return cls(f"data:{media_type};base64,{base64.b64encode(content).decode()}")


Part = str | InlineImage


def user_message(parts: Iterable[Part]) -> "ChatMessageUser":
    """Return a user's message with these texts and images."""
    from inspect_ai.model import ChatMessageUser

    return ChatMessageUser(content=contents(parts))


def contents(parts: Iterable[Part]) -> "list[Content]":
    from inspect_ai.model import ContentImage, ContentText

    # To many models `<image>` is a special token, and their servers refuse one with no image.
    return [
        ContentText(text=part.replace("<image>", "[image]"))
        if isinstance(part, str)
        else ContentImage(image=part.url)
        for part in parts
    ]


def opening(system: str, parts: Iterable[Part]) -> "list[ChatMessage]":
    """Return the first messages of a dialogue. An empty system prompt is not sent."""
    from inspect_ai.model import ChatMessageSystem

    if not system:
        return [user_message(parts)]
    return [ChatMessageSystem(content=system), user_message(parts)]

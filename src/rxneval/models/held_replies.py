"""Paid replies that were not used before a run stopped. A resume does not ask for them again."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from inspect_ai.model import ChatMessage
from inspect_ai.tool import ToolInfo
from pydantic import BaseModel

from rxneval.models.providers.provider import Reply
from rxneval.models.usage import Usage
from rxneval.support.files import read_text, replace_text
from rxneval.support.identity import digest
from rxneval.support.parsing import parse

_FOLDER = "held_replies"
_MAX_BYTES = 200_000_000


class HeldReply(BaseModel):
    reply: Reply
    usage: Usage  # which no record has counted yet


class HeldReplies:
    """One client's held replies, each in a file that is named for its request."""

    def __init__(self, run_folder: Path, client_identity: str) -> None:
        self._folder, self._identity = run_folder / _FOLDER, client_identity
        self._from_earlier = sorted(self._folder.glob("*.json"))

    def save(
        self, messages: Sequence[ChatMessage], tools: Sequence[ToolInfo], held: HeldReply
    ) -> Path:
        self._folder.mkdir(parents=True, exist_ok=True)
        file = self._folder / f"{self._request_hash(messages, tools)}-{uuid4().hex[:8]}.json"
        replace_text(file, held.model_dump_json())
        return file

    def find(
        self, messages: Sequence[ChatMessage], tools: Sequence[ToolInfo]
    ) -> tuple[Path, HeldReply] | None:
        """Return an earlier command's reply to this very request. Each is found only once."""
        prefix = self._request_hash(messages, tools) if self._from_earlier else ""
        for file in self._from_earlier:
            if file.name.startswith(prefix) and file.exists():
                self._from_earlier.remove(file)
                return file, parse(HeldReply, read_text(file, _MAX_BYTES), file)
        return None

    def discard(self, file: Path) -> None:
        file.unlink(missing_ok=True)
        with suppress(OSError):  # others are still held
            self._folder.rmdir()

    def _request_hash(self, messages: Sequence[ChatMessage], tools: Sequence[ToolInfo]) -> str:
        sent = [message.model_dump_json(include={"role", "content"}) for message in messages]
        return digest(self._identity, *sent, *(tool.name for tool in tools))[:32]

"""A question with every change that was made to it."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, NonNegativeInt, model_validator

from rxneval.authoring.content import DRAFT_FORMAT_VERSION, Content
from rxneval.errors import InputError
from rxneval.support.identity import now

ReviewStatus = Literal["pending", "accepted", "rejected"]
Action = Literal["propose", "write", "edit", "accept", "reject", "overrule", "undo", "redo"]


class Overruling(BaseModel, frozen=True):
    """A finding that a reviewer declared mistaken. It applies while the message is the same."""

    check: str
    message: str
    reviewer: str


class Revision(BaseModel, frozen=True):
    action: Action
    reviewer: str = ""  # nobody, for a model's proposal
    time: datetime
    status: ReviewStatus = "pending"
    content: Content
    overruled: tuple[Overruling, ...] = ()
    undo_to: NonNegativeInt | None = None  # the index of the revision that an undo returns to


class QuestionHistory(BaseModel, frozen=True):
    """All revisions of a question. The first is its original, so it needs no other file."""

    format_version: int = DRAFT_FORMAT_VERSION
    model: str | None  # None if a person wrote it
    revisions: Annotated[tuple[Revision, ...], Field(min_length=1)]

    @model_validator(mode="after")
    def _undoes_backwards(self) -> Self:
        if any(
            revision.undo_to is not None and revision.undo_to >= index
            for index, revision in enumerate(self.revisions)
        ):
            raise ValueError("undo_to must name an earlier revision")
        return self

    @classmethod
    def written(cls, reviewer: str, content: Content) -> Self:
        """Start a question that a person writes. Undoing that first step rejects it."""
        blank = Revision(
            action="write", reviewer=reviewer, time=now(), status="rejected", content=content
        )
        begun = blank.model_copy(update={"status": "pending", "undo_to": 0})
        return cls(model=None, revisions=(blank, begun))

    @property
    def latest(self) -> Revision:
        return self.revisions[-1]

    @property
    def reviewers(self) -> list[str]:
        return sorted({revision.reviewer for revision in self.revisions} - {""})

    @property
    def is_edited(self) -> bool:
        return self.model is not None and self.latest.content != self.revisions[0].content

    def edited(self, reviewer: str, content: Content, *, goes_on: bool) -> Self:
        """Add an edit. `goes_on` merges it with the last, so a typed sentence is one undo step."""
        last = self.latest
        is_joined = goes_on and (last.action, last.reviewer) == ("edit", reviewer)
        earlier = self.model_copy(update={"revisions": self.revisions[:-1]}) if is_joined else self
        return earlier._with_revision("edit", reviewer, content=content)

    def decided(self, reviewer: str, action: Literal["accept", "reject"]) -> Self:
        return self._with_revision(action, reviewer, status=f"{action}ed")

    def overruling(self, reviewer: str, check: str, message: str) -> Self:
        new = Overruling(check=check, message=message, reviewer=reviewer)
        return self._with_revision("overrule", reviewer, overruled=(*self.latest.overruled, new))

    @property
    def last_step(self) -> int | None:
        """The index of the newest revision that has not been undone."""
        return None if self.latest.undo_to is None else self.latest.undo_to + 1

    def undone(self, reviewer: str, step: int) -> Self:
        return self._undo_or_redo("undo", reviewer, step, step, step - 1)

    def redone(self, reviewer: str, step: int) -> Self:
        return self._undo_or_redo("redo", reviewer, step, step - 1, step)

    def _undo_or_redo(self, action: Action, reviewer: str, step: int, start: int, end: int) -> Self:
        """Undo or redo one of the reviewer's own steps. A repeated request changes nothing."""
        if not 0 < step < len(self.revisions) or self.revisions[step].reviewer != reviewer:
            raise InputError(f"You have nothing to {action} here.")
        target = self.revisions[end]
        if self.latest.undo_to == target.undo_to:
            return self
        if self.latest.undo_to != self.revisions[start].undo_to:
            raise InputError(f"Cannot {action}: {self.latest.reviewer} has changed it since.")
        restored_fields = ("status", "content", "overruled", "undo_to")
        return self._with_revision(
            action, reviewer, **{name: getattr(target, name) for name in restored_fields}
        )

    def _with_revision(self, action: Action, reviewer: str, **changes: object) -> Self:
        signed = {"action": action, "reviewer": reviewer, "time": now()}
        update = {**signed, "undo_to": len(self.revisions) - 1, **changes}
        revision = self.latest.model_copy(update=update)
        return self.model_copy(update={"revisions": (*self.revisions, revision)})

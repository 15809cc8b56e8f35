"""Errors, sorted by what the user can do about them."""

from typing import Literal

StopReason = Literal["cap", "check", "refused", "outage", "interrupted"]


class RxnevalError(Exception):
    """Base of every error that rxneval raises on purpose."""


class InputError(RxnevalError, ValueError):
    """The input must be corrected. The command exits with status 2."""


class UnfinishedError(RxnevalError):
    """The work could not be finished, and trying again may help. Exit status 3."""

    reason = "unfinished"  # as a record stores it


class NotScoredError(UnfinishedError):
    """Something other than the model's ability stopped an evaluation. A resume tries it again."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(reason, message)
        self.reason = reason
        self.message = message

    def __str__(self) -> str:
        return self.message


class StoppedError(UnfinishedError):
    """The whole run must stop. What it has finished is kept, and it can be resumed."""

    reason: StopReason

    def __init__(self, reason: StopReason, message: str) -> None:
        super().__init__(message)
        self.reason = reason

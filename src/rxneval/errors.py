"""The exceptions of rxneval, grouped by what the user can do about them."""

from typing import Literal

StopReason = Literal["cap", "check", "refused", "outage", "interrupted"]


class RxnevalError(Exception):
    """The base class of every error that rxneval raises on purpose."""


class InputError(RxnevalError, ValueError):
    """A file, an option or an argument must be corrected. The command exits with status 2."""


class UnfinishedError(RxnevalError):
    """The work could not be finished, and trying again may help. The exit status is 3."""

    reason = "unfinished"  # stored as the `reason` of a record


class NotScoredError(UnfinishedError):
    """An evaluation failed through no fault of the model. It is tried again on a resume."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(reason, message)
        self.reason = reason
        self.message = message

    def __str__(self) -> str:
        return self.message


class StoppedError(UnfinishedError):
    """The whole run must stop. Finished work is kept, and the run can be resumed."""

    reason: StopReason

    def __init__(self, reason: StopReason, message: str) -> None:
        super().__init__(message)
        self.reason = reason

"""Failures around the model, which leave an evaluation not scored."""

import asyncio
from concurrent.futures import Future
from typing import Literal, TypeVar

from rxneval.errors import InputError, UnfinishedError
from rxneval.runs.worker import WorkerLostError

T = TypeVar("T")


class NotScoredError(UnfinishedError):
    """Something other than the model's ability stopped an evaluation. A resume tries it again."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(reason, message)
        self.reason = reason
        self.message = message

    def __str__(self) -> str:
        return self.message


Remedy = Literal["patience", "new_key", "new_credit", "none"]


class ApiError(NotScoredError):
    """The provider gave no reply."""

    def __init__(
        self,
        message: str,
        status_code: int | None,
        remedy: Remedy = "none",
        timed_out: bool = False,
        retry_after_seconds: float | None = None,
    ) -> None:
        super().__init__("api_error", message)
        self.status_code, self.remedy, self.timed_out = status_code, remedy, timed_out
        self.retry_after_seconds = retry_after_seconds


class RequestTooLargeError(ApiError):
    """A request is over a limit of the provider or the account, and not of the model."""

    def __init__(self, message: str, status_code: int | None) -> None:
        super().__init__(f"The request is larger than the provider takes: {message}", status_code)
        self.reason = "does_not_fit"


class ContextOverflowError(Exception):
    """The model's context is full. The caller knows whether the model or the task filled it."""


StopReason = Literal["cap", "check", "refused", "outage", "interrupted"]


class StoppedError(UnfinishedError):
    """The whole run must stop. What it has finished is kept, and it can be resumed."""

    def __init__(self, reason: StopReason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


def reason_not_scored(error: UnfinishedError) -> str:
    """Return the word that a record stores for this failure."""
    if isinstance(error, NotScoredError):
        return error.reason
    return "worker_lost" if isinstance(error, WorkerLostError) else "unfinished"


async def result_of(job: Future[T]) -> T:
    """Await a worker's job. A bug that it meets is not the model's fault, and stops no other."""
    try:
        return await asyncio.wrap_future(job)
    except (InputError, UnfinishedError):
        raise
    except Exception as error:
        message = f"A fault in rxneval; please report it: {type(error).__name__}: {error}"
        raise NotScoredError("internal_error", message) from error

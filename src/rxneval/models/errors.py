"""The ways in which a request to a model fails."""

from typing import Literal

from rxneval.errors import NotScoredError

ApiErrorKind = Literal["transient", "bad_key", "no_credit", "permanent"]


class ApiError(NotScoredError):
    """The provider gave no reply."""

    def __init__(
        self,
        message: str,
        status_code: int | None,
        kind: ApiErrorKind = "permanent",
        timed_out: bool = False,
        retry_after_seconds: float | None = None,
    ) -> None:
        super().__init__("api_error", message)
        self.status_code = status_code
        self.kind = kind
        self.timed_out = timed_out
        self.retry_after_seconds = retry_after_seconds

    @property
    def retryable(self) -> bool:
        """Whether the same request may succeed later, as after a rate limit or an outage."""
        return self.kind == "transient"


class RequestTooLargeError(ApiError):
    """A request is over a limit of the provider or the account, and not of the model."""

    def __init__(self, message: str, status_code: int | None) -> None:
        super().__init__(f"The request is larger than the provider takes: {message}", status_code)
        self.reason = "does_not_fit"


class ContextOverflowError(Exception):
    """The model's context is full. The caller knows whether the model or the task filled it."""

"""Sorting a provider's errors by what can be done about them."""

import re
from collections.abc import Callable
from contextlib import suppress

from tenacity import RetryError

from rxneval.models.errors import ApiError, ContextOverflowError, RequestTooLargeError

_MAX_MESSAGE_CHARACTERS = 400
# The model's own context. Inspect knows the large providers' codes, but others only have words.
_OVERFLOW = re.compile(
    r"maximum (context|model) length|(prompt|input) is too long|context_length_exceeded|"
    r"(exceeds?|longer than) (the )?(model's |available )?context|input length.* exceed|"
    r"exceeds the maximum number of tokens",
    re.IGNORECASE,
)
# A limit of the account, the server or a gateway, which another set-up would not have.
_TOO_LARGE = re.compile(
    r"(request|payload|entity|body)[ _](is )?too[ _]large|too (many|much) (images|media)|"
    r"at most [1-9]\d* image|(image|payload|request)\b[^.]{0,40}\bexceed|"
    r"exceed\w* (the )?max\w* number of images",
    re.IGNORECASE,
)
_CONTENT_BLOCK = re.compile(r"content.?(filter|management)|policy|safety|invalid_prompt", re.I)
_BAD_KEY = re.compile(r"API[ _]key[ _](not valid|invalid|expired)", re.IGNORECASE)
_NO_CREDIT = re.compile(
    r"insufficient[ _](quota|balance|credit|funds)|credit balance|out of credit|arrearage|"
    r"billing[ _]hard[ _]limit|reached your (specified )?(\w+ )?API usage limit|余额不足|"
    r"credits? (are|is) depleted|spend(ing)? (cap|limit)|\blimit: 0(?![.,]?\d)|"
    # Google words its limit for a minute in the same way, but calls it RESOURCE_EXHAUSTED.
    r"\A(?!.*RESOURCE_EXHAUSTED).*exceeded your current quota",
    re.IGNORECASE | re.DOTALL,
)
_ONE_INPUT_BLOCKED = re.compile(r"moderation|flagged", re.IGNORECASE)


def sorted_error(error: BaseException, redact: Callable[[str], str]) -> Exception:
    """Return our own error for what a call to Inspect raised."""
    # Inspect wraps what it would have retried.
    is_transient = isinstance(error, RetryError)
    if isinstance(error, RetryError):
        error = error.last_attempt.exception() or error
    if hasattr(error, "provider_message"):  # and what it would not, with the request in its text
        error = error.__cause__ or error
    codes = getattr(error, "status_code", None), getattr(error, "code", None)
    status = next((code for code in codes if isinstance(code, int)), None)
    text, body = str(error) or type(error).__name__, getattr(error, "body", None) or ""
    if text == f"Error code: {status}":  # the client shows only a body of OpenAI's own form
        text += f" - {body}"
    details = f"{text} {codes} {body}"  # the cause may be in a code alone
    result = sorted_text(status, redact(text), details, is_transient)
    if isinstance(result, ApiError):
        result.timed_out = "Timeout" in type(error).__name__ or status == 504
        result.retry_after_seconds = _retry_after_seconds(error)
    return result


def sorted_text(
    status: int | None, text: str, details: str, is_transient: bool = False
) -> ApiError | ContextOverflowError:
    """Return our own error for a provider's. `text` is shown, and `details` are searched."""
    message = shortened(text)
    if status == 402 or ((status or 0) < 500 and _NO_CREDIT.search(details)):
        return ApiError(message, status, "new_credit")
    if _is_bad_key(status, details):
        return ApiError(message, status, "new_key")
    if status in (400, 422) and _OVERFLOW.search(details):
        return ContextOverflowError(message)
    # Most 429s pass with time, whatever they say was exceeded.
    is_over_rate = status == 429 and "too large" in details.lower()
    if status == 413 or is_over_rate or (status in (400, 422) and _TOO_LARGE.search(details)):
        return RequestTooLargeError(message, status)
    will_pass = is_transient or status == 429 or (status or 0) >= 500
    return ApiError(message, status, "patience" if will_pass else "none")


def is_content_block(details: str) -> bool:
    """Tell a provider's filter from an account or a model that is merely "blocked"."""
    return bool(_CONTENT_BLOCK.search(details))


def shortened(text: str) -> str:
    return " ".join(text.split())[:_MAX_MESSAGE_CHARACTERS]


def _is_bad_key(status: int | None, text: str) -> bool:
    if status == 403:
        return not _ONE_INPUT_BLOCKED.search(text)
    return status == 401 or (status == 400 and bool(_BAD_KEY.search(text)))


def _retry_after_seconds(error: BaseException) -> float | None:
    headers = getattr(getattr(error, "response", None), "headers", None) or {}
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if (seconds := float(headers[name]) / per_second) >= 0:
                return seconds
    return None

"""Classifies the finish reason of a reply, and the error of a failed request.

A reply is scored only if the model ended it: it finished, was cut off, refused, or made a bad call.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from inspect_ai.model import ModelOutput
from tenacity import RetryError

from rxneval.models.errors import ApiError, ContextOverflowError, RequestTooLargeError
from rxneval.models.providers.reply_repair import Json, chat_message
from rxneval.models.usage import ReplyFault

TOOL_CALL_REASONS = "tool_calls", "tool_use", "function_call"
_FINISHED = "stop", "eos", "eos_token", "end_turn", "stop_sequence", "completed", *TOOL_CALL_REASONS
_FAULTS: dict[ReplyFault, str] = {
    "cut_off": "length max_tokens max_output_tokens model_length model_context_window_exceeded",
    "refusal": "content_filter refusal safety image_safety recitation blocklist prohibited_content "
    "spii sensitive content_filtered guardrail_intervened",
    "unreadable": "malformed_function_call unexpected_tool_call malformed_tool_use",
}
MODEL_FINISH_REASONS: dict[str, ReplyFault | None] = dict.fromkeys(_FINISHED) | {
    reason: fault for fault, reasons in _FAULTS.items() for reason in reasons.split()
}
EMPTY_TEXT = "(no content)"  # as Inspect writes it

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
_BAD_KEY = re.compile(
    r"API[ _]key[ _](not valid|invalid|expired)|ExpiredToken|UnrecognizedClient|InvalidSignature|"
    r"Unable to locate credentials|Token has expired",
    re.IGNORECASE,
)
# DashScope's message for its per-minute limit is the same as OpenAI's for an empty account.
_PER_MINUTE_LIMIT = re.compile(r"#(token|rate)-limit|per.min|\b[TR]PM\b", re.IGNORECASE)
_QUOTA = re.compile(r"insufficient[ _]quota|exceeded your current quota", re.IGNORECASE)
_NO_CREDIT = re.compile(
    r"insufficient[ _](quota|balance|credit|funds)|credit balance|out of credit|arrearage|"
    r"billing[ _]hard[ _]limit|reached your (specified )?(\w+ )?API usage limit|余额不足|"
    r"credits? (are|is) depleted|spend(ing)? (cap|limit)|\blimit: 0(?![.,]?\d)|"
    # Google uses the same words for its per-minute limit, but adds RESOURCE_EXHAUSTED.
    r"\A(?!.*RESOURCE_EXHAUSTED).*exceeded your current quota",
    re.IGNORECASE | re.DOTALL,
)
_ONE_INPUT_BLOCKED = re.compile(r"moderation|flagged", re.IGNORECASE)


def finish_reason_of(body: Json, output: ModelOutput) -> str:
    """Return the provider's raw finish reason. Inspect reports some failures as a normal stop."""
    is_gemini = any(key in body for key in ("candidates", "sdkHttpResponse", "sdk_http_response"))
    reason: object
    if output.empty:
        reason = None
    elif choices := body.get("choices"):
        reason = "error" if choices[0].get("error") else choices[0].get("finish_reason")
    elif is_gemini:
        candidate = (body.get("candidates") or [{}])[0]
        feedback = body.get("promptFeedback") or {}
        reason = candidate.get("finishReason") or feedback.get("blockReason")
    elif "incomplete_details" in body:  # OpenAI's Responses API
        reason = (body["incomplete_details"] or {}).get("reason") or body.get("status")
    elif "stopReason" in body:  # Bedrock
        reason = body["stopReason"]
    elif not body and output.stop_reason == "unknown":  # a model in this process, such as hf/NAME
        reason = "stop"
    else:
        reason = body.get("stop_reason", output.stop_reason)
    return str(reason or "none").lower()


def describe_finish_reason(reason: str, body: Json) -> str:
    """Return the error message for a reply that the model did not end."""
    error = (body.get("choices") or [{}])[0].get("error")
    if isinstance(error, dict):
        error = error.get("message", error)
    described = "no finish reason" if reason == "none" else f"the finish reason {reason!r}"
    return f"The provider sent no whole reply, and gave {described}. {error or ''}".strip()


def fault_of(reason: str, output: ModelOutput) -> ReplyFault | None:
    """Return what is wrong with a reply that has one of `MODEL_FINISH_REASONS`."""
    message = output.message
    if any(getattr(part, "refusal", False) for part in message.content_list):
        return "refusal"
    if fault := MODEL_FINISH_REASONS[reason]:
        return fault
    if any(call.parse_error for call in message.tool_calls or ()):
        return "unreadable"
    is_empty = not message.tool_calls and message.text.strip() in ("", EMPTY_TEXT)
    return "empty" if is_empty else None


def reasoning_only_text(body: Json) -> str | None:
    """Return a reply's reasoning if it has no text and no tool call, and otherwise None."""
    message = chat_message(body)
    if str(message.get("content") or "").strip() or message.get("tool_calls"):
        return None
    return str(message.get("reasoning_content") or message.get("reasoning") or "").strip() or None


def classify_error(error: BaseException, redact: Callable[[str], str]) -> Exception:
    """Return the `ApiError` or `ContextOverflowError` for an exception from Inspect."""
    if isinstance(error, ApiError):  # from a function that serves as the model
        return ApiError(redact(error.message), None)
    # Inspect wraps what it would have retried.
    is_transient = isinstance(error, RetryError)
    if isinstance(error, RetryError):
        error = error.last_attempt.exception() or error
    if hasattr(error, "provider_message"):  # Inspect's wrapper has the request in its text
        error = error.__cause__ or error
    # For a vLLM server on this machine, Inspect takes a lost connection as final.
    if any(word in type(error).__name__ for word in ("Connection", "Timeout")):
        is_transient = True
    codes = (
        getattr(error, "status_code", None),
        getattr(error, "code", None),
        _aws_metadata(error).get("HTTPStatusCode"),
    )
    status = next((code for code in codes if isinstance(code, int)), None)
    text, body = str(error) or type(error).__name__, getattr(error, "body", None) or ""
    if text == f"Error code: {status}":  # the client shows only a body of OpenAI's own form
        text += f" - {body}"
    details = f"{text} {codes} {body}"  # the cause may be in a code alone
    result = classify_error_text(status, redact(text), details, is_transient)
    if isinstance(result, ApiError):
        result.timed_out = "Timeout" in type(error).__name__ or status == 504
        result.retry_after_seconds = _retry_after_seconds(error)
    return result


def classify_error_text(
    status: int | None,
    text: str,
    details: str,
    is_transient: bool = False,
    is_overflow: bool = False,
) -> ApiError | ContextOverflowError:
    """Return our own error for a provider's. `text` is shown, and `details` are searched.

    `is_transient` and `is_overflow` are Inspect's own reading of the error.
    """
    message = shortened(text)
    if status == 429 and _PER_MINUTE_LIMIT.search(details):
        details = _QUOTA.sub("", details)
    if status == 402 or ((status or 0) < 500 and _NO_CREDIT.search(details)):
        return ApiError(message, status, "no_credit")
    if _is_bad_key(status, details):
        return ApiError(message, status, "bad_key")
    if status in (400, 422) and _OVERFLOW.search(details):
        return ContextOverflowError(message)
    # A 429 is transient, unless the request by itself is over the rate limit.
    is_over_rate = status == 429 and "too large" in details.lower()
    if status == 413 or is_over_rate or (status in (400, 422) and _TOO_LARGE.search(details)):
        return RequestTooLargeError(message, status)
    if is_overflow:
        return ContextOverflowError(message)
    is_retryable = is_transient or status in (408, 429) or (status or 0) >= 500
    return ApiError(message, status, "transient" if is_retryable else "permanent")


def is_content_block(details: str) -> bool:
    """Return whether an error is from a content filter, and not about a "blocked" account."""
    return bool(_CONTENT_BLOCK.search(details))


def shortened(text: str) -> str:
    return " ".join(text.split())[:_MAX_MESSAGE_CHARACTERS]


def _is_bad_key(status: int | None, text: str) -> bool:
    if status == 403:
        return not _ONE_INPUT_BLOCKED.search(text)
    return status == 401 or (status in (400, None) and bool(_BAD_KEY.search(text)))


def _aws_metadata(error: BaseException) -> dict[str, Any]:
    response = getattr(error, "response", None)
    return response.get("ResponseMetadata", {}) if isinstance(response, dict) else {}


def _retry_after_seconds(error: BaseException) -> float | None:
    headers = getattr(getattr(error, "response", None), "headers", None)
    headers = headers or _aws_metadata(error).get("HTTPHeaders", {})
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            seconds = float(headers[name]) / per_second
            if seconds >= 0:
                return seconds
    return None

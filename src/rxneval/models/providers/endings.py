"""The ways to end a reply that are the model's own. After any other, nothing is scored."""

from inspect_ai.model import ModelOutput

from rxneval.models.providers.bodies import Json, chat_message
from rxneval.models.usage import ReplyFault

_FINISHED = "stop eos eos_token end_turn stop_sequence completed tool_calls tool_use function_call"
_FAULTS: dict[ReplyFault, str] = {
    "cut_off": "length max_tokens max_output_tokens model_length model_context_window_exceeded",
    "refusal": "content_filter refusal safety image_safety recitation blocklist prohibited_content "
    "spii sensitive",
    "unreadable": "malformed_function_call unexpected_tool_call",
}
OWN_ENDINGS: dict[str, ReplyFault | None] = dict.fromkeys(_FINISHED.split()) | {
    ending: fault for fault, endings in _FAULTS.items() for ending in endings.split()
}
_INSPECTS_EMPTY_TEXT = "(no content)"


def ending_of(body: Json, output: ModelOutput) -> str:
    """Return the provider's own word for how a reply ended. Inspect takes some for a clean stop."""
    is_gemini = any(key in body for key in ("candidates", "sdkHttpResponse", "sdk_http_response"))
    ending: object
    if output.empty:
        ending = None
    elif choices := body.get("choices"):
        ending = "error" if choices[0].get("error") else choices[0].get("finish_reason")
    elif is_gemini:
        candidate = (body.get("candidates") or [{}])[0]
        feedback = body.get("promptFeedback") or {}
        ending = candidate.get("finishReason") or feedback.get("blockReason")
    elif "incomplete_details" in body:  # OpenAI's Responses API
        ending = (body["incomplete_details"] or {}).get("reason") or body.get("status")
    elif not body and output.stop_reason == "unknown":  # a model in this process, such as hf/NAME
        ending = "stop"
    else:
        ending = body.get("stop_reason", output.stop_reason)
    return str(ending or "none").lower()


def describe_ending(ending: str, body: Json) -> str:
    said = (body.get("choices") or [{}])[0].get("error")
    said = said.get("message", said) if isinstance(said, dict) else said
    reason = "no finish reason" if ending == "none" else f"the finish reason {ending!r}"
    return f"The provider sent no whole reply, and gave {reason}. {said or ''}".strip()


def fault_of(ending: str, output: ModelOutput) -> ReplyFault | None:
    """Return what is wrong with a reply that has one of `OWN_ENDINGS`."""
    message = output.message
    if any(getattr(part, "refusal", False) for part in message.content_list):
        return "refusal"
    if fault := OWN_ENDINGS[ending]:
        return fault
    if any(call.parse_error for call in message.tool_calls or ()):
        return "unreadable"
    is_empty = not message.tool_calls and message.text.strip() in ("", _INSPECTS_EMPTY_TEXT)
    return "empty" if is_empty else None


def lone_reasoning(body: Json) -> str | None:
    """Return what a server filed as reasoning, if it left nothing else of the reply."""
    message = chat_message(body)
    if str(message.get("content") or "").strip() or message.get("tool_calls"):
        return None
    return str(message.get("reasoning_content") or message.get("reasoning") or "").strip() or None

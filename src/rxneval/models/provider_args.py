"""Which provider arguments may be stored and shown. Any other may be a secret.

A run stores the listed arguments, `"hidden": true` if there were others, and a salted hash by which
a resume can tell whether they are the same.
"""

import hashlib
import json
import secrets
from collections.abc import Iterator, Mapping

from pydantic import JsonValue

HIDDEN = "hidden"

# These may be shown if their value is a number or a boolean.
_NUMBERS = """
    temperature top_p top_k min_p top_a typical_p seed frequency_penalty presence_penalty
    repetition_penalty repeat_penalty length_penalty min_tokens logprobs top_logprobs num_ctx
    reasoning_tokens budget_tokens thinking_budget max_tokens enable_thinking thinking enabled
    include_reasoning parallel_tool_calls strict_tools responses_api stream streaming do_sample
    batch_size emulate_tools skip_special_tokens allow_fallbacks require_parameters
"""
# These may be shown if their value is one of the choices.
_CHOICE_NAMES = """
    effort reasoning_effort verbosity reasoning_summary reasoning_history thinking_level type
    service_tier device dtype torch_dtype
"""
_CHOICES = """
    none minimal low medium high xhigh max auto concise detailed all last enabled disabled adaptive
    default flex priority cpu cuda mps float16 bfloat16 float32
"""
# These contain further arguments, to which the same rules apply.
_GROUPS = "extra_body chat_template_kwargs reasoning thinking options provider"


def public_args(arguments: Mapping[str, JsonValue]) -> dict[str, JsonValue]:
    """Return the arguments that may be shown, with `"hidden": true` if there are others."""
    shown, hidden = _split(arguments)
    if hidden:
        shown[HIDDEN] = True
    return shown


def hidden_values(arguments: Mapping[str, JsonValue]) -> list[str]:
    """Return each text and number that may not be shown, to be removed from servers' errors."""
    return list(_leaves(_split(arguments)[1]))


def hidden_args_hash(arguments: Mapping[str, JsonValue], earlier: str | None = None) -> str | None:
    """Return `SALT:HASH` of the hidden arguments, or None if there are none.

    With the hash of an `earlier` command, its salt is used, so equal arguments give an equal hash.
    """
    if not _split(arguments)[1]:
        return None
    salt = earlier.partition(":")[0] if earlier else secrets.token_hex(16)
    text = json.dumps(arguments, sort_keys=True)
    # A slow hash, since a short password could otherwise be guessed from a published folder.
    hashed = hashlib.scrypt(text.encode(), salt=salt.encode(), n=2**14, r=8, p=1, dklen=32)
    return f"{salt}:{hashed.hex()}"


def _split(arguments: Mapping[str, JsonValue]) -> tuple[dict[str, JsonValue], list[JsonValue]]:
    shown: dict[str, JsonValue] = {}
    hidden: list[JsonValue] = []
    for name, value in arguments.items():
        if isinstance(value, dict) and name in _GROUPS.split():
            inner_shown, inner_hidden = _split(value)
            hidden += inner_hidden
            if inner_shown:
                shown[name] = inner_shown
        elif _may_be_shown(name, value):
            shown[name] = value
        else:
            hidden.append(value)
    return shown, hidden


def _may_be_shown(name: str, value: JsonValue) -> bool:
    if isinstance(value, str):
        return name in _CHOICE_NAMES.split() and value in _CHOICES.split()
    return isinstance(value, int | float) and name in _NUMBERS.split()


def _leaves(value: JsonValue) -> Iterator[str]:
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _leaves(inner)
    elif isinstance(value, str):
        yield from value.split()  # a server may repeat only the token of "Bearer TOKEN"
    elif value is not None and not isinstance(value, bool):
        yield str(value)

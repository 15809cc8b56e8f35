"""Builds a request without sending it, to refuse an option that Inspect would drop or change."""

import asyncio
import json
import logging
import re
import sys
from collections.abc import Mapping
from typing import Any, get_args

from inspect_ai.log import _samples
from inspect_ai.model import ChatMessageUser, GenerateConfig, Model, ModelCall
from inspect_ai.model._providers.util.hooks import HttpHooks

from rxneval.errors import InputError
from rxneval.models.options import ReasoningEffort

_EFFORTS = get_args(ReasoningEffort)
_REQUEST_ID = re.compile(rf'"{HttpHooks.REQUEST_ID_HEADER}": "[^"]*"')


class _InterceptedError(BaseException):
    """Stops a request before it is sent. It is no `Exception`, since providers catch those."""


class _Interceptor(list[ModelCall]):
    """Inspect's providers add each request to a list of calls just before they send it."""

    def append(self, call: ModelCall) -> None:
        raise _InterceptedError(call.request)


def refuse_unsent_options(name: str, model: Model, flags: Mapping[str, str]) -> None:
    """Raise `InputError` unless each option is sent as given. `flags` names them for the user.

    An option is dropped if the request is the same without it. An effort is changed if the request
    is the same as for another effort.
    """
    config = model.config
    set_flags = {
        option: flag for option, flag in flags.items() if getattr(config, option) is not None
    }
    if not set_flags or not _can_intercept(model):
        return

    def request_with(**changes: Any) -> str:
        return _build_request(name, model, config.model_copy(update=changes))

    request = request_with()
    if request != request_with():
        raise InputError(f"The options cannot be checked: no two requests to {name} are alike.")
    for option, flag in set_flags.items():
        if request == request_with(**{option: None}):
            if option == "reasoning_effort":  # other efforts may be sent
                flag += f" {config.reasoning_effort}"
            raise InputError(f"{flag} would not be sent to {name}, which lacks it. Leave it out.")
    if config.reasoning_effort is not None:
        equivalent = [
            effort for effort in _EFFORTS if request_with(reasoning_effort=effort) == request
        ]
        named = [effort for effort in equivalent if f'"{effort}"' in request.lower()]
        # An effort that is sent as a number of tokens is limited at both ends of the scale.
        middle = _EFFORTS.index("medium")
        sent = min(named or equivalent, key=lambda effort: abs(_EFFORTS.index(effort) - middle))
        if sent != config.reasoning_effort:
            raise InputError(
                f"--reasoning-effort {config.reasoning_effort} would be sent to {name} as {sent}. "
                f"Give {sent}, or leave it out."
            )


def _can_intercept(model: Model) -> bool:
    """Return whether the provider shows its requests before sending them.

    A model in this process does not, and a vLLM server that is not set up yet would be started.
    """
    modules = (vars(sys.modules[kind.__module__]) for kind in type(model.api).__mro__)
    is_set_up = getattr(model.api, "_resolved_epoch", 0) >= 0
    return is_set_up and any("set_active_model_event_call" in names for names in modules)


def _build_request(name: str, model: Model, config: GenerateConfig) -> str:
    async def build() -> Any:
        event: Any = object()
        _samples._active_model_event.set(event)
        _samples._active_model_event_calls.set(_Interceptor())
        try:
            await model.api.generate([ChatMessageUser(content="OK")], [], "auto", config)
        except _InterceptedError as built:
            return built.args[0]
        raise RuntimeError("this version of Inspect did not show the request")

    level = logging.root.manager.disable
    logging.disable(logging.WARNING)  # Inspect's own warning would only repeat ours
    try:
        request = asyncio.run(build())
    except Exception as error:
        raise InputError(f"The model {name!r} cannot be used: {error}") from error
    finally:
        logging.disable(level)
    return _REQUEST_ID.sub("", json.dumps(request, sort_keys=True))

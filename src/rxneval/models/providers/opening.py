"""Setting up Inspect's client for a model, so that it sends what a run records."""

import asyncio
import logging
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import copy
from typing import Any

from dotenv import find_dotenv, load_dotenv
from inspect_ai.model import ChatMessageUser, GenerateConfig, Model, get_model

from rxneval.errors import InputError
from rxneval.models.options import ModelOptions, check_base_url
from rxneval.models.providers.wire import Exchange, tap
from rxneval.support.parsing import parse

# Some providers' and servers' defaults are 2,048 or less, which would cut a model's reasoning off.
DEFAULT_OUTPUT_TOKENS = 16_384
# Inspect's options, and ours in their place.
OUR_NAMES = {
    "temperature": "temperature",
    "reasoning_effort": "reasoning_effort",
    "max_tokens": "max_output_tokens",
    "max_connections": "connections",
    "max_retries": "retries",
    "attempt_timeout": "timeout",
    "timeout": "wait",
    "base_url": "base_url",
}
NOT_COUNTED = {"batch", "cache", "num_choices", "best_of", "fallback_models"}
_FLAGS = {theirs: f"--{ours.replace('_', '-')}" for theirs, ours in OUR_NAMES.items()}


def open_model(name: str, options: ModelOptions, loaded: Model | None = None) -> Model:
    """Nothing is sent. Raises `InputError` for a bad name, a missing key or an ignored option.

    A model that is `loaded` already lends its connection or its weights, and not its sampling.
    """
    load_dotenv(find_dotenv(usecwd=True))  # as Inspect does, but before the key is looked for
    sampling, for_client = _sorted_arguments(options.provider_args or {})
    config = GenerateConfig(
        reasoning_effort=options.reasoning_effort,
        temperature=options.temperature,
        max_tokens=options.max_output_tokens,
        max_connections=options.connections,
        max_retries=0,  # the client retries, so that it can count every attempt
        attempt_timeout=options.timeout_seconds,
    ).merge(parse(GenerateConfig, sampling, "--provider-args"))
    try:
        model = copy(
            loaded
            or get_model(
                name, config=config, base_url=options.base_url, memoize=False, **for_client
            )
        )
    except Exception as error:
        cause = " ".join(re.sub(r"\[/?(bold|blue)[a-z ]*\]|ERROR:", "", str(error)).split())
        cause += ' Put a field of the request under "extra_body".' * bool(for_client)
        raise InputError(f"The model {name!r} cannot be used: {cause}") from error
    model.config = config
    if str(model.api.base_url).startswith("http"):  # it may have come from the environment
        check_base_url(str(model.api.base_url))
    default = model.api.max_tokens_for_config(config) or model.api.max_tokens()
    if config.max_tokens is None and default is not None:
        model.config.max_tokens = max(default, DEFAULT_OUTPUT_TOKENS)
    if hasattr(model.api, "reasoning_summaries"):  # or Inspect sends a request of its own to ask
        model.config.reasoning_summary = config.reasoning_summary or "none"
    if hasattr(model.api, "cache_ttl"):  # or it may change to a longer one, at another price
        model.api.cache_ttl = "5m"
    in_body = sampling.keys() - {"extra_headers"}
    _refuse_dropped_options(name, model, ("temperature", "reasoning_effort", *in_body))
    return model


def _sorted_arguments(given: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return Inspect's generation options, and the arguments of the provider's client."""
    for name in given.keys() & _FLAGS.keys():
        raise InputError(f"Use {_FLAGS[name]}, and not {name} in --provider-args.")
    for name in given.keys() & NOT_COUNTED:
        raise InputError(f"{name} is not supported: each reply must be one request, and counted.")
    sampling = {key: value for key, value in given.items() if key in GenerateConfig.model_fields}
    return sampling, {key: value for key, value in given.items() if key not in sampling}


def prepare_client(model: Model) -> bool:
    """Get ready for a request, and return whether its bytes can be seen."""
    client = getattr(model.api, "client", None)
    # The OpenAI and Anthropic clients retry unseen, and OpenAI's gives up after 600 s.
    if client is not None and hasattr(client, "max_retries"):
        client.max_retries = 0
        if type(client).__module__.startswith("openai"):
            client.timeout = (model.config.attempt_timeout or 0) + 1
    return tap(model.api)


def _refuse_dropped_options(name: str, model: Model, options: Iterable[str]) -> None:
    """An option is dropped if the request is the same without it."""
    config = model.config
    for option in options:
        if getattr(config, option) not in (None, "none") and prepare_client(model):
            request = _rehearsed(model, config)
            if request and request == _rehearsed(model, config.model_copy(update={option: None})):
                flag = _FLAGS.get(option, option)
                raise InputError(
                    f"{flag} would not be sent to {name}, which lacks it. Leave it out."
                )


def _rehearsed(model: Model, config: GenerateConfig) -> bytes | None:
    exchange, level = Exchange(is_rehearsal=True), logging.root.manager.disable
    logging.disable(logging.WARNING)  # Inspect's own warning would only repeat ours
    try:
        with exchange.recording(), suppress(Exception):
            asyncio.run(model.api.generate([ChatMessageUser(content="OK")], [], "none", config))
    finally:
        logging.disable(level)
    return exchange.rehearsed

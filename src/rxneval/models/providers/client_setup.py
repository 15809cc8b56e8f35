"""Setting up Inspect's client for a model, so that it sends what a run records."""

import os
import re
from collections.abc import Mapping
from copy import copy
from typing import Any
from urllib.parse import urlsplit

from dotenv import find_dotenv, load_dotenv
from inspect_ai._util.constants import DEFAULT_MAX_TOKENS
from inspect_ai.model import GenerateConfig, Model, get_model

from rxneval.errors import InputError
from rxneval.models.estimate import DEFAULT_OUTPUT_TOKENS
from rxneval.models.options import ModelOptions, check_base_url
from rxneval.models.providers.http_hooks import install_hooks
from rxneval.models.providers.option_check import refuse_unsent_options
from rxneval.support.parsing import parse

# The names of Inspect's options, and rxneval's names for them.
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
# With these, the requests could not be counted against a cap.
NOT_COUNTED = {"batch", "cache", "num_choices", "best_of", "fallback_models"}
_FLAGS = {
    inspect_name: f"--{our_name.replace('_', '-')}" for inspect_name, our_name in OUR_NAMES.items()
}


def open_model(name: str, options: ModelOptions, loaded: Model | None = None) -> Model:
    """Return Inspect's model with our options. Nothing is sent.

    If `loaded` is given, its connection or weights are reused, but not its sampling options.
    Raises `InputError` for a bad name, a missing key, or an option that would be ignored.
    """
    load_dotenv(find_dotenv(usecwd=True))  # as Inspect does, but before the key is looked for
    sampling, client_args = _split_provider_args(options.provider_args or {})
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
                name, config=config, base_url=options.base_url, memoize=False, **client_args
            )
        )
        if name.startswith("vllm/") and not loaded:
            _attach_to_vllm(model.api)
    except Exception as error:
        cause = " ".join(re.sub(r"\[/?(bold|blue)[a-z ]*\]|ERROR:", "", str(error)).split())
        if client_args:
            cause += ' Put a field of the request under "extra_body".'
        raise InputError(f"The model {name!r} cannot be used: {cause}") from error
    model.config = config
    if str(model.api.base_url).startswith("http"):  # it may have come from the environment
        check_base_url(str(model.api.base_url))
    body_options = [option for option in sampling if option != "extra_headers"]
    body_options += ["temperature", "reasoning_effort"]
    if config.max_tokens is not None:
        body_options.append("max_tokens")
    else:
        config.max_tokens = model.api.max_tokens_for_config(config) or model.api.max_tokens()
        # Any other default is the model's own maximum, as all of Bedrock's are.
        if config.max_tokens == DEFAULT_MAX_TOKENS and not name.startswith("bedrock/"):
            config.max_tokens = DEFAULT_OUTPUT_TOKENS
    if name.startswith("bedrock/"):
        bedrock: Any = model.api
        bedrock.session.set_config_variable("max_attempts", 1)  # or botocore retries unseen
        bedrock.read_timeout = bedrock.read_timeout or options.timeout_seconds + 1
    if options.emulate_tools and not _can_emulate_tools(model.api):
        raise InputError(
            f"--emulate-tools is not available for {name}. Name the model openai-api/SERVICE/NAME."
        )
    if hasattr(model.api, "reasoning_summaries"):  # or Inspect sends a request of its own to ask
        model.config.reasoning_summary = config.reasoning_summary or "none"
    if hasattr(model.api, "cache_ttl"):  # or it may change to a longer one, at another price
        model.api.cache_ttl = "5m"
    refuse_unsent_options(
        name, model, {option: _FLAGS.get(option, option) for option in body_options}
    )
    return model


def address_of(model: Model) -> str | None:
    """Return where requests go, with no password or query. None if the client does not say."""
    client = getattr(model.api, "client", None)
    address = getattr(client, "base_url", None) or model.api.base_url
    if not address:
        return None
    parts = urlsplit(str(address))
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}".rstrip("/")


def _attach_to_vllm(api: Any) -> None:
    """Use this run's address. Inspect would keep the first address that it saw for the model."""
    if address := api._init_base_url or os.environ.get("VLLM_BASE_URL"):
        api._server, api.base_url = type(api._server)(), address
        api._context_window_registered = True  # or it sends a request of its own to ask
        if not api.adapter:  # loading one takes a request
            api._resolve_server()


def _can_emulate_tools(api: Any) -> bool:
    is_compatible = any(kind.__name__ == "OpenAICompatibleAPI" for kind in type(api).__mro__)
    return is_compatible and not getattr(api, "responses_api", None)


def _split_provider_args(provider_args: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return Inspect's generation options, and the arguments of the provider's client."""
    for name in provider_args:
        if name in _FLAGS:
            raise InputError(f"Use {_FLAGS[name]}, and not {name} in --provider-args.")
        if name in NOT_COUNTED:
            raise InputError(
                f"{name} is not supported: each reply must be one request, and counted."
            )
    sampling = {
        key: value for key, value in provider_args.items() if key in GenerateConfig.model_fields
    }
    return sampling, {key: value for key, value in provider_args.items() if key not in sampling}


async def prepare_client(model: Model, emulate_tools: bool) -> bool:
    """Prepare the client for a request. Return whether its HTTP traffic is hooked."""
    api: Any = model.api
    if hasattr(api, "_resolve_server_off_loop"):  # vLLM has no client until its server is started
        await api._resolve_server_off_loop()
    if emulate_tools:
        api.emulate_tools = True
    client = getattr(model.api, "client", None)
    # The OpenAI and Anthropic clients retry unseen, and OpenAI's gives up after 600 s.
    if client is not None and hasattr(client, "max_retries"):
        client.max_retries = 0
        if type(client).__module__.startswith("openai"):
            client.timeout = (model.config.attempt_timeout or 0) + 1
    return install_hooks(model.api)

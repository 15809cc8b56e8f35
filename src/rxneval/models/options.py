"""How to reach and sample a model. Importing this does not import Inspect."""

import json
import math
from collections.abc import Collection
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    JsonValue,
    NonNegativeInt,
    PositiveInt,
)

from rxneval import defaults
from rxneval.errors import InputError
from rxneval.models.prices import GivenPrice
from rxneval.models.provider_args import public_args

ReasoningEffort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]

FUNCTION_PREFIX = "function/"  # of the name of a Python function that serves as the model

_SAMPLING = {
    "reasoning_effort",
    "temperature",
    "max_output_tokens",
    "provider_args",
    "emulate_tools",
}


def _decode_provider_args(value: object) -> object:
    try:
        return (json.loads(value) if isinstance(value, str) else value) or None
    except ValueError as error:
        example = '{"top_p": 0.9}'
        raise InputError(f"--provider-args must be JSON, such as '{example}': {error}.") from error


class ModelOptions(BaseModel, frozen=True, extra="forbid", validate_by_name=True):
    """None leaves a choice to the provider. API keys come only from the environment."""

    reasoning_effort: ReasoningEffort | None = None
    temperature: float | None = None
    max_output_tokens: PositiveInt | None = None
    provider_args: Annotated[
        dict[str, JsonValue] | None, BeforeValidator(_decode_provider_args)
    ] = None
    emulate_tools: Annotated[bool | None, AfterValidator(lambda value: value or None)] = None
    base_url: str | None = None
    connections: PositiveInt = defaults.CONNECTIONS
    timeout_seconds: PositiveInt = Field(
        default=defaults.TIMEOUT_SECONDS, validation_alias="timeout"
    )
    retries: NonNegativeInt = defaults.RETRIES
    wait_seconds: NonNegativeInt = Field(default=defaults.WAIT_SECONDS, validation_alias="wait")
    check_first: bool = Field(default=defaults.CHECK, validation_alias="check")
    price: GivenPrice = None
    # These two are for the whole folder.
    max_cost_usd: float | None = Field(default=None, validation_alias="max_cost")
    max_tokens: NonNegativeInt | None = None

    @property
    def sampling(self) -> dict[str, JsonValue]:
        """The options that can change a score, in the form that may be stored and shown."""
        sampling = self.model_dump(include=_SAMPLING)
        sampling["provider_args"] = public_args(self.provider_args or {}) or None
        return sampling

    @property
    def connection_options(self) -> dict[str, JsonValue]:
        """The options that a resume may change."""
        return self.model_dump(exclude=_SAMPLING)

    def check(self) -> None:
        """Raise `InputError` for a bad temperature, cost cap or base URL."""
        if self.temperature is not None and not 0 <= self.temperature < math.inf:
            raise InputError(f"The temperature must be a number from 0 up, not {self.temperature}.")
        if self.max_cost_usd is not None and not 0 <= self.max_cost_usd < math.inf:
            raise InputError(f"--max-cost must be a number from 0 up, not {self.max_cost_usd}.")
        if self.base_url is not None:
            check_base_url(self.base_url)


def is_built_in(model: str, built_ins: Collection[str]) -> bool:
    """Return whether a name is a built-in's. Any other must be PROVIDER/NAME, or it is refused."""
    if model not in built_ins and "/" not in model:
        raise InputError(
            f"Unknown model {model!r}. Use {', '.join(built_ins)}, or PROVIDER/NAME, "
            "such as openai-api/local/NAME."
        )
    return model in built_ins


def check_base_url(url: str) -> None:
    """Refuse an address that is malformed, or that would carry a secret into the run folder."""
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise InputError("The base URL must look like http://HOST:PORT/v1.")
    if "@" in parts.netloc or parts.query:
        raise InputError(
            "The base URL is stored with the run, so it may hold no password and no query. "
            "Put the key in the provider's environment variable."
        )

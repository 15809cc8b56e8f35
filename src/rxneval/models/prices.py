"""What tokens cost. rxneval keeps no price list."""

import math
from typing import Annotated

from pydantic import BaseModel, BeforeValidator

from rxneval.errors import InputError
from rxneval.models.usage import Usage

_CACHE_WRITE_FACTOR = 1.25  # Anthropic's, for a cache of five minutes


class Price(BaseModel, frozen=True):
    """US dollars for a million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float

    def cost_usd(self, usage: Usage) -> float:
        # Some providers count reasoning in the total but not in the output, and bill it as output.
        output_tokens = max(usage.output_tokens, usage.total_tokens - usage.all_input_tokens)
        return (
            usage.input_tokens * self.input
            + usage.cache_read_tokens * self.cache_read
            + usage.cache_write_tokens * self.cache_write
            + output_tokens * self.output
        ) / 1e6


def parse_price(text: object) -> object:
    """Read `INPUT,OUTPUT[,CACHE_READ[,CACHE_WRITE]]`. Cache prices default to the highest usual."""
    if isinstance(text, tuple | list):
        text = ",".join(map(str, text))
    if not isinstance(text, str):
        return text
    try:
        rates = [float(part.strip().removeprefix("$")) for part in text.split(",")]
    except ValueError:
        rates = []
    if not 2 <= len(rates) <= 4 or not all(0 <= rate < math.inf for rate in rates):
        raise InputError(
            f"The price {text!r} must be INPUT,OUTPUT or INPUT,OUTPUT,CACHE_READ,CACHE_WRITE, "
            "in dollars for a million tokens, such as 1.25,10."
        )
    return Price(
        input=rates[0],
        output=rates[1],
        cache_read=rates[2] if len(rates) > 2 else rates[0],
        cache_write=rates[3] if len(rates) > 3 else _CACHE_WRITE_FACTOR * rates[0],
    )


GivenPrice = Annotated[Price | None, BeforeValidator(parse_price)]

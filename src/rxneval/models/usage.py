"""Counts of calls, tokens and dollars."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel

ReplyFault = Literal["refusal", "empty", "cut_off", "unreadable"]


class Usage(BaseModel):
    """One role's calls to a model. The three kinds of input token do not overlap."""

    replies: int = 0
    failed_calls: int = 0
    input_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    reasoning_tokens: int = 0
    total_tokens: int = 0
    guessed_tokens: int = 0  # of the total, where the provider gave no count
    cost_usd: float | None = None  # None unless every one of these tokens has a price
    faults: dict[ReplyFault, int] = {}
    served_models: list[str] = []  # the versions that the provider named in its replies

    @property
    def all_input_tokens(self) -> int:
        return self.input_tokens + self.cache_read_tokens + self.cache_write_tokens

    @property
    def is_unpriced(self) -> bool:
        return self.total_tokens > 0 and self.cost_usd is None

    def add(self, other: "Usage") -> None:
        costs = [usage.cost_usd for usage in (self, other) if usage.total_tokens or usage.cost_usd]
        self.cost_usd = None if not costs or None in costs else sum(filter(None, costs), 0.0)
        for name, value in other:
            if isinstance(value, int):
                setattr(self, name, getattr(self, name) + value)
        self.faults = dict(Counter(self.faults) + Counter(other.faults))
        self.served_models = sorted({*self.served_models, *other.served_models})


def total_usage(usages: Iterable[Usage]) -> Usage:
    total = Usage()
    for usage in usages:
        total.add(usage)
    return total

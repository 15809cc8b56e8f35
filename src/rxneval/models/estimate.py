"""Estimates the calls, tokens and cost of a run before it starts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel

from rxneval.models.options import ModelOptions
from rxneval.models.prices import Price
from rxneval.models.usage import Usage, total_usage

# Rough values, used until some jobs have finished. Providers differ by a factor of two or more.
IMAGE_TOKENS = 1_500
REPLY_TOKENS = 2_000  # with reasoning, at medium effort
_EFFORT_FACTORS = {"none": 0.15, "minimal": 0.25, "low": 0.5, "high": 2, "xhigh": 4, "max": 6}
# Some providers' and servers' defaults are 2,048 or less, which would cut a model's reasoning off.
DEFAULT_OUTPUT_TOKENS = 16_384


def text_tokens(text: str) -> int:
    """Estimate the tokens of a text at four bytes each, which also suits Chinese."""
    return (len(text.encode(errors="replace")) + 3) // 4


@dataclass(frozen=True)
class LongestDialogue:
    """A dialogue that uses every turn. Each request repeats all that came before it."""

    turns: int
    first_tokens: float
    tokens_per_turn: float = 0  # that are added beside the reply, such as a tool's result

    def input_tokens(self, reply_tokens: int) -> float:
        repeats = self.turns * (self.turns - 1) / 2
        return self.turns * self.first_tokens + repeats * (self.tokens_per_turn + reply_tokens)


@dataclass(frozen=True)
class Workload:
    """The predicted use of one role in one job. The tokens are totals over its calls."""

    calls: float
    input_tokens: float
    output_tokens: float
    longest: tuple[LongestDialogue, ...] = ()  # by default, one request of the guessed size

    @property
    def at_most(self) -> tuple[LongestDialogue, ...]:
        return self.longest or (LongestDialogue(1, self.input_tokens / self.calls),)


class Ceiling(BaseModel, frozen=True):
    """An upper bound on the usage: every turn is used, and every reply reaches its limit."""

    calls: int
    input_tokens: int
    output_tokens: int
    cost_usd: float | None


class Forecast(BaseModel, frozen=True):
    """The expected usage of one role for the remaining work."""

    role: str
    model: str
    pilot_size: int  # the finished jobs that it was scaled from; 0 for a plain guess
    calls: int
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    reply_tokens: int  # the limit that `at_most` assumes
    at_most: Ceiling


class Estimate(BaseModel, frozen=True):
    """What `--dry-run` prints. All but `spent` is about the work that is left."""

    remaining: int
    calls: int
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    at_most: Ceiling
    roles: tuple[Forecast, ...]
    spent: Usage


def forecast(
    role: str,
    model: str,
    price: Price | None,
    options: ModelOptions,
    remaining: Sequence[Workload],
    pilot: Sequence[tuple[Workload, Usage]] = (),
) -> Forecast:
    """Add up the `remaining` workloads, corrected by the finished jobs in `pilot`.

    Calls, input and output are each scaled by the ratio of the pilot's real to its predicted usage.
    """
    left = _total(remaining)
    reply_tokens = options.max_output_tokens or DEFAULT_OUTPUT_TOKENS
    if pilot:
        predicted = _total([workload for workload, _ in pilot])
        used = total_usage(usage for _, usage in pilot)
    else:
        predicted = left
        with_effort = left.output_tokens * _EFFORT_FACTORS.get(options.reasoning_effort or "", 1)
        used = _as_usage(replace(left, output_tokens=min(with_effort, left.calls * reply_tokens)))

    def scaled(count: int, field: str) -> int:
        return round(count * getattr(left, field) / getattr(predicted, field)) if count else 0

    output_tokens = max(used.output_tokens, used.total_tokens - used.all_input_tokens)
    expected = Usage(
        input_tokens=scaled(used.input_tokens, "input_tokens"),
        cache_read_tokens=scaled(used.cache_read_tokens, "input_tokens"),
        cache_write_tokens=scaled(used.cache_write_tokens, "input_tokens"),
        output_tokens=scaled(output_tokens, "output_tokens"),
    )
    return Forecast(
        role=role,
        model=model,
        pilot_size=len(pilot),
        calls=scaled(used.replies, "calls"),
        input_tokens=expected.all_input_tokens,
        output_tokens=expected.output_tokens,
        cost_usd=price.cost_usd(expected) if price else None,
        reply_tokens=reply_tokens,
        at_most=_ceiling(remaining, reply_tokens, expected, price),
    )


def _ceiling(
    remaining: Sequence[Workload], reply_tokens: int, expected: Usage, price: Price | None
) -> Ceiling:
    dialogues = [dialogue for work in remaining for dialogue in work.at_most]
    calls = sum(dialogue.turns for dialogue in dialogues)
    tokens_in = round(sum(dialogue.input_tokens(reply_tokens) for dialogue in dialogues))
    maximum = Usage(  # a pilot may have shown the guesses to be low
        input_tokens=max(tokens_in, expected.all_input_tokens),
        output_tokens=max(calls * reply_tokens, expected.output_tokens),
    )
    return Ceiling(
        calls=calls,
        input_tokens=maximum.input_tokens,
        output_tokens=maximum.output_tokens,
        cost_usd=price.cost_usd(maximum) if price else None,
    )


def estimate_of(remaining: int, roles: Sequence[Forecast], spent: Usage) -> Estimate:
    """Return the total over the roles. `remaining` is the number of jobs that are left."""
    at_most = Ceiling(**_sums([role.at_most for role in roles]))
    return Estimate(
        remaining=remaining, **_sums(roles), at_most=at_most, roles=tuple(roles), spent=spent
    )


def _sums(parts: Sequence[Forecast | Ceiling]) -> dict[str, Any]:
    costs = [part.cost_usd for part in parts]
    return {
        "calls": sum(part.calls for part in parts),
        "input_tokens": sum(part.input_tokens for part in parts),
        "output_tokens": sum(part.output_tokens for part in parts),
        "cost_usd": None if None in costs else sum(filter(None, costs), 0.0),
    }


def _total(workloads: Sequence[Workload]) -> Workload:
    return Workload(
        sum(workload.calls for workload in workloads),
        sum(workload.input_tokens for workload in workloads),
        sum(workload.output_tokens for workload in workloads),
    )


def _as_usage(work: Workload) -> Usage:
    tokens_in, tokens_out = round(work.input_tokens), round(work.output_tokens)
    return Usage(replies=round(work.calls), input_tokens=tokens_in, output_tokens=tokens_out)

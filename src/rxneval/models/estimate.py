"""What a run will cost, before it starts."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from rxneval.models.prices import Price
from rxneval.models.usage import Usage, total_usage

# Round guesses, for use until there is a pilot. Providers differ by a factor of two or more.
IMAGE_TOKENS = 1_500
REPLY_TOKENS = 2_000  # with reasoning


def text_tokens(text: str) -> int:
    """Guess at four bytes a token, which also suits Chinese."""
    return (len(text.encode(errors="replace")) + 3) // 4


@dataclass(frozen=True)
class Workload:
    """A guess at one role's share of one job. The tokens are totals over its calls."""

    calls: float
    input_tokens: float
    output_tokens: float


class Forecast(BaseModel, frozen=True):
    """What one role has still to do."""

    role: str
    model: str
    pilot_size: int  # the finished jobs that it was scaled from; 0 for a plain guess
    calls: int
    input_tokens: int
    output_tokens: int
    cost_usd: float | None


class Estimate(BaseModel, frozen=True):
    """What `--dry-run` prints. All but `spent` is about the work that is left."""

    remaining: int
    calls: int
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    roles: tuple[Forecast, ...]
    spent: Usage


def forecast(
    role: str,
    model: str,
    price: Price | None,
    remaining: Sequence[Workload],
    pilot: Sequence[tuple[Workload, Usage]] = (),
) -> Forecast:
    """Add up the guesses, each kind scaled by how far off it was for the pilot's jobs."""
    left = _total(remaining)
    guessed, used = left, _as_usage(left)
    if pilot:
        guessed, used = _total([guess for guess, _ in pilot]), total_usage(u for _, u in pilot)

    def scaled(count: int, kind: str) -> int:
        return round(count * getattr(left, kind) / getattr(guessed, kind)) if count else 0

    inputs = ("input_tokens", "cache_read_tokens", "cache_write_tokens")
    expected = Usage.model_validate({k: scaled(getattr(used, k), "input_tokens") for k in inputs})
    output_tokens = max(used.output_tokens, used.total_tokens - used.all_input_tokens)
    expected.output_tokens = scaled(output_tokens, "output_tokens")
    return Forecast(
        role=role,
        model=model,
        pilot_size=len(pilot),
        calls=scaled(used.replies, "calls"),
        input_tokens=expected.all_input_tokens,
        output_tokens=expected.output_tokens,
        cost_usd=price.cost_usd(expected) if price else None,
    )


def estimate_of(remaining: int, roles: Sequence[Forecast], spent: Usage) -> Estimate:
    costs = [role.cost_usd for role in roles]
    return Estimate(
        remaining=remaining,
        calls=sum(role.calls for role in roles),
        input_tokens=sum(role.input_tokens for role in roles),
        output_tokens=sum(role.output_tokens for role in roles),
        cost_usd=None if None in costs else sum(filter(None, costs), 0.0),
        roles=tuple(roles),
        spent=spent,
    )


def _total(workloads: Sequence[Workload]) -> Workload:
    return Workload(
        sum(each.calls for each in workloads),
        sum(each.input_tokens for each in workloads),
        sum(each.output_tokens for each in workloads),
    )


def _as_usage(work: Workload) -> Usage:
    tokens_in, tokens_out = round(work.input_tokens), round(work.output_tokens)
    return Usage(replies=round(work.calls), input_tokens=tokens_in, output_tokens=tokens_out)

"""Counts every request that is made for a folder, and stops the run at a spending cap."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, Field

from rxneval.errors import InputError, StoppedError
from rxneval.models.options import ModelOptions
from rxneval.models.prices import Price
from rxneval.models.usage import Usage, total_usage
from rxneval.support.identity import now
from rxneval.support.journal import append_entry, read_entries, repair_last_line

CALLS_FILE = "calls.jsonl"
# Requests in flight are paid for, so a stop waits for them: only briefly after a refused key.
_GRACE_SECONDS = {"refused": 3.0}


class Call(BaseModel, frozen=True):
    """One line of `calls.jsonl`: one request, successful or not."""

    finished_at: datetime = Field(default_factory=now)
    role: str
    model: str
    price: Price | None
    usage: Usage


class Meter:
    """The spending on one folder, over all the commands that have worked on it."""

    def __init__(self, folder: Path, options: ModelOptions) -> None:
        self.folder, self._file = folder, folder / CALLS_FILE
        self._options = options
        self._prices: dict[str, Price] = {}
        self._stop: StoppedError | None = None
        self._in_flight = 0
        self._none_in_flight = asyncio.Event()
        self.by_role: dict[str, Usage] = defaultdict(Usage)

    @property
    def total(self) -> Usage:
        return total_usage(self.by_role.values())

    def resolve_price(self, model: str, user_price: Price | None) -> Price | None:
        """Set and return a model's price: the user's, or else the last one used in this folder."""
        price = user_price or self._prices.get(model) or self._last_prices().get(model)
        if price:
            self._prices[model] = price
        elif self._options.max_cost_usd is not None:
            raise InputError(
                f"--max-cost needs the price of {model}. Give --price INPUT,OUTPUT in dollars for "
                "a million tokens (or --judge-price or --blind-price), or use --max-tokens."
            )
        return price

    def load(self) -> None:
        """Count the earlier calls. Those that had no price get the current one."""
        self.by_role.clear()
        prices = self._last_prices() | self._prices
        for call in read_entries(self._file, Call):
            if call.usage.cost_usd is None and call.model in prices:
                call.usage.cost_usd = prices[call.model].cost_usd(call.usage)
            self.by_role[call.role].add(call.usage)

    def start(self) -> None:
        """Get ready to count. The caller holds the folder's lock."""
        self._file.parent.mkdir(parents=True, exist_ok=True)
        self.load()  # first, so that a file that is not ours is refused unchanged
        repair_last_line(self._file)
        if self._options.max_cost_usd is not None and self.total.is_unpriced:
            raise InputError(
                f"--max-cost cannot be kept: {self._file} has calls to another model with no "
                "price. Use --max-tokens."
            )

    def charge(self, role: str, model: str, usage: Usage) -> None:
        """Count one request, and set its cost."""
        if price := self._prices.get(model):
            usage.cost_usd = price.cost_usd(usage)
        self.by_role[role].add(usage)
        append_entry(self._file, Call(role=role, model=model, price=price, usage=usage))

    def stop(self, error: StoppedError) -> None:
        """Let no more requests start."""
        self._stop = self._stop or error

    async def raise_if_stopped(self) -> None:
        """If the run must stop, wait for the requests in flight, and raise `StoppedError`."""
        self._check_caps()
        if self._stop is not None:
            if self._in_flight:
                with suppress(TimeoutError):
                    grace = _GRACE_SECONDS.get(self._stop.reason)
                    await asyncio.wait_for(self._none_in_flight.wait(), grace)
            raise self._stop

    @asynccontextmanager
    async def request(self) -> AsyncIterator[None]:
        """Hold this while a request is in flight. It raises `StoppedError` if none may start."""
        await self.raise_if_stopped()
        self._in_flight += 1
        self._none_in_flight.clear()
        try:
            yield
        finally:
            self._in_flight -= 1
            if not self._in_flight:
                self._none_in_flight.set()

    def _check_caps(self) -> None:
        spent, options = self.total, self._options
        caps = {
            "--max-cost": (spent.cost_usd or 0.0, options.max_cost_usd),
            "--max-tokens": (spent.total_tokens, options.max_tokens),
        }
        for flag, (used, cap) in caps.items():
            if cap is not None and used >= cap:
                message = f"Reached {flag} {cap:.12g}. Raise it, and the same command resumes."
                self.stop(StoppedError("cap", message))

    def _last_prices(self) -> dict[str, Price]:
        return {call.model: call.price for call in read_entries(self._file, Call) if call.price}


def describe_spending(usage: Usage) -> str:
    tokens = f"{usage.total_tokens:,} tokens"
    return tokens if usage.cost_usd is None else f"{tokens}, {describe_dollars(usage.cost_usd)}"


def describe_dollars(amount: float) -> str:
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"

"""One folder's use of models: the price first, a check, a cap, and a log of every call.

    session = Session(out, options)
    client = session.connect(model, "images")
    session.batch("build", names, work).run()  # `work` awaits `client.ask`

For a dry run, call `forecast` and `estimate` instead. They need no key and write nothing.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import JsonValue

from rxneval.errors import InputError
from rxneval.models.estimate import Estimate, Forecast, Workload, estimate_of, forecast
from rxneval.models.options import FUNCTION_PREFIX, ModelOptions
from rxneval.models.spending import Meter, describe_spending
from rxneval.models.usage import Usage
from rxneval.runs.records import Record
from rxneval.runs.scores import Score
from rxneval.workers.batch import Batch, JobResult

if TYPE_CHECKING:
    from inspect_ai.model import Model

    from rxneval.models.checks import Need
    from rxneval.models.client import ModelClient


class Session:
    """Adds `calls.jsonl` and `logs/` to a folder. Only a client costs the import of Inspect."""

    def __init__(self, folder: Path, options: ModelOptions) -> None:
        options.check()
        self.options = options
        self.meter = Meter(folder, options)
        self.models: dict[str, Model] = {}  # by name, so that one that judges itself loads once
        self._logs = folder / "logs"
        self._clients: list[tuple[ModelClient, Need]] = []

    def connect(
        self, model: str, need: "Need", role: str = "model", options: ModelOptions | None = None
    ) -> "ModelClient":
        """Return a client. A second model, such as a judge, has its own role and options."""
        _check_name(model)
        from rxneval.models.client import ModelClient

        options = options or self.options
        client = ModelClient(model, options, self.meter, role, self.models.get(model))
        self.models.setdefault(model, client.provider.model)
        self.meter.resolve_price(model, options.price)
        self._clients.append((client, need))
        return client

    def check_model(self, model: str, options: ModelOptions | None = None) -> None:
        """Raise `InputError` for a bad name, a missing key or a refused option. Nothing is sent."""
        from rxneval.models.providers.client_setup import open_model

        _check_name(model)
        open_model(model, options or self.options, self.models.get(model))

    @property
    def transport(self) -> dict[str, JsonValue]:
        """How the models are reached, for `run.json`. A resume may change all of it."""
        if not self._clients:
            return {}
        sent = {each.role: each.provider.output_limit for each, _ in self._clients}
        addresses = {each.role: each.provider.address for each, _ in self._clients}
        return {
            **self.options.transport,
            "base_url": self._clients[0][0].provider.address,
            "base_urls": dict(addresses),
            "max_output_tokens_sent": dict(sent),
        }

    def forecast(
        self,
        model: str,
        remaining: Sequence[Workload],
        pilot: Sequence[tuple[Workload, Usage]] = (),
        role: str = "model",
        options: ModelOptions | None = None,
    ) -> Forecast:
        """`pilot` pairs the guess for each finished job with what it really used."""
        _check_name(model)
        options = options or self.options
        price = self.meter.resolve_price(model, options.price)
        return forecast(role, model, price, options, remaining, pilot)

    def estimate(self, remaining: int, roles: Sequence[Forecast]) -> Estimate:
        self.meter.load()
        return estimate_of(remaining, roles, self.meter.total)

    async def start(self) -> None:
        """Start counting, and check the models. Call this once, with the folder locked."""
        self.meter.start()
        for client, need in self._clients:
            # A function has no server that could lose an image or a tool call.
            if client.checks and not client.name.startswith(FUNCTION_PREFIX):
                await client.checks.before_run(need)

    def batch(
        self,
        task: str,
        names: Sequence[str],
        work: Callable[[str], Awaitable[JobResult]],
        records: Mapping[str, Record] | None = None,
        headline: Callable[[], Score] | None = None,
    ) -> Batch:
        """Return these jobs, checked, counted and logged. The last two give the log its scores.

        A cap, a failed check, a refused key or a long outage ends it with a `StoppedError`.
        """
        if not self._clients:
            return Batch(names, work, self.options.connections)
        from rxneval.runs.logs import Log

        log = Log(self._logs, task, [client.provider for client, _ in self._clients], names)

        async def logged(name: str) -> JobResult:
            async with log.sample(name, {} if records is None else records):
                end = await work(name)
            return end._replace(note=end.note or describe_spending(self.meter.total))

        @asynccontextmanager
        async def around() -> AsyncIterator[None]:
            await self.start()
            async with log.writing(headline):
                yield

        self.meter.load()
        return Batch(names, logged, self.options.connections, around=around)


def _check_name(model: str) -> None:
    if "/" not in model:
        raise InputError(f"Unknown model {model!r}. Use PROVIDER/NAME, such as openai/gpt-4o.")

"""The use of models for one folder: estimates, server checks, spending caps and call logs.

    session = Session(out, options)
    client = session.connect(model, "images")
    session.batch("build", job_names, work).run()  # `work` awaits `client.ask`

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
    """Writes `calls.jsonl` and `logs/` in a folder. Inspect is imported only for a client."""

    def __init__(self, folder: Path, options: ModelOptions) -> None:
        options.check()
        self.options = options
        self.meter = Meter(folder, options)
        self.models: dict[str, Model] = {}  # by name, so a model that is its own judge loads once
        self._logs = folder / "logs"
        self._clients: list[tuple[ModelClient, Need]] = []

    def connect(
        self, model: str, need: "Need", role: str = "model", options: ModelOptions | None = None
    ) -> "ModelClient":
        """Return a client. `need` is what the server must support, and is checked before the run.

        A second model, such as a judge, has its own role and options.
        """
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
    def connection_options(self) -> dict[str, JsonValue]:
        """How the models are reached, for `run.json`. A resume may change all of it."""
        if not self._clients:
            return {}
        clients = [client for client, _ in self._clients]
        return {
            **self.options.connection_options,
            "base_url": clients[0].provider.address,
            "base_urls": {client.role: client.provider.address for client in clients},
            "max_output_tokens_sent": {
                client.role: client.provider.output_limit for client in clients
            },
        }

    def forecast(
        self,
        model: str,
        remaining: Sequence[Workload],
        pilot: Sequence[tuple[Workload, Usage]] = (),
        role: str = "model",
        options: ModelOptions | None = None,
    ) -> Forecast:
        """Return what one role is expected to use for the `remaining` jobs.

        `pilot` pairs the predicted workload of each finished job with its real usage.
        """
        _check_name(model)
        options = options or self.options
        price = self.meter.resolve_price(model, options.price)
        return forecast(role, model, price, options, remaining, pilot)

    def estimate(self, remaining: int, roles: Sequence[Forecast]) -> Estimate:
        """Return the total of the roles' forecasts, with what the folder has already spent."""
        self.meter.load()
        return estimate_of(remaining, roles, self.meter.total)

    async def start(self) -> None:
        """Start counting the spending, and check the servers. Call once, with the folder locked."""
        self.meter.start()
        for client, need in self._clients:
            # A function has no server that could lose an image or a tool call.
            if client.checks and not client.name.startswith(FUNCTION_PREFIX):
                await client.checks.before_run(need)

    def batch(
        self,
        task: str,
        job_names: Sequence[str],
        work: Callable[[str], Awaitable[JobResult]],
        *,
        concurrency: int | None = None,
        done: Mapping[str, str] | None = None,
        title: str = "",
        records: Mapping[str, Record] | None = None,
        get_score: Callable[[], Score] | None = None,
    ) -> Batch:
        """Return a batch of these jobs, whose model calls are checked, counted and logged.

        `concurrency`, `done` and `title` are as in `Batch`. `records` and `get_score` give the log
        its scores. A cap, a failed check, a refused key or a long outage ends the batch with a
        `StoppedError`.
        """
        concurrency = concurrency or self.options.connections
        if not self._clients:
            return Batch(job_names, work, concurrency, done or {}, title)
        from rxneval.runs.logs import Log

        log = Log(self._logs, task, [client.provider for client, _ in self._clients], job_names)

        async def work_with_log(name: str) -> JobResult:
            async with log.sample(name, {} if records is None else records):
                result = await work(name)
            spending = f"{describe_spending(self.meter.total)} so far"
            return result._replace(note=result.note or spending)

        @asynccontextmanager
        async def checks_and_log() -> AsyncIterator[None]:
            await self.start()
            async with log.writing(get_score):
                yield

        self.meter.load()
        return Batch(job_names, work_with_log, concurrency, done or {}, title, checks_and_log)


def _check_name(model: str) -> None:
    if "/" not in model:
        raise InputError(f"Unknown model {model!r}. Use PROVIDER/NAME, such as openai/gpt-4o.")

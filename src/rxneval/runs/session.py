"""One command's use of models: the price first, a check, a cap, outages and a clean stop.

    session = Session(out, options)
    client = session.connect(model, "images")
    session.run("build", names, work, options.connections)  # `work` awaits `client.ask`

For a dry run, call `forecast` and `estimate` instead. They need no key and write nothing.
"""

import asyncio
import signal
import threading
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import JsonValue

from rxneval.errors import InputError
from rxneval.runs.estimate import Estimate, Forecast, Workload, estimate_of, forecast
from rxneval.runs.failures import StoppedError
from rxneval.runs.model_options import ModelOptions
from rxneval.runs.progress import notify
from rxneval.runs.records import Usage
from rxneval.runs.spending import Meter

if TYPE_CHECKING:
    from rxneval.runs.checks import Need
    from rxneval.runs.models import ModelClient

# Does the job of that name, saving as it goes. Returns False to be tried once more at the end.
Work = Callable[[str], Awaitable[bool]]


class Session:
    """Adds `calls.jsonl` and `logs/` to a folder. Only a client costs the import of Inspect."""

    def __init__(self, folder: Path, options: ModelOptions) -> None:
        options.check()
        self.options = options
        self.meter = Meter(folder, options)
        self._logs = folder / "logs"
        self._clients: list[tuple[ModelClient, Need]] = []

    def connect(
        self, model: str, need: "Need", role: str = "model", options: ModelOptions | None = None
    ) -> "ModelClient":
        """Return a client. A second model, such as a judge, has its own role and options."""
        _check_name(model)
        from rxneval.runs.models import ModelClient

        options = options or self.options
        client = ModelClient(model, options, self.meter, role)
        self.meter.settle_price(model, options.price)
        self._clients.append((client, need))
        return client

    @property
    def transport(self) -> dict[str, JsonValue]:
        """How the models are reached, for `run.json`. A resume may change all of it."""
        if not self._clients:
            return {}
        sent = {each.role: each.provider.output_limit for each, _ in self._clients}
        return {**self.options.transport, "max_output_tokens_sent": dict(sent)}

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
        price = self.meter.settle_price(model, (options or self.options).price)
        return forecast(role, model, price, remaining, pilot)

    def estimate(self, remaining: int, roles: Sequence[Forecast]) -> Estimate:
        self.meter.load()
        return estimate_of(remaining, roles, self.meter.total)

    def run(self, task: str, names: Sequence[str], work: Work, at_once: int) -> None:
        """Check the models, and start the jobs in order. Call this once, with the folder locked.

        Raises `StoppedError` for a cap, a failed check, a refused key, an outage that outlasts
        the wait, Ctrl-C or SIGTERM. Whatever `work` raises stops the run too.
        """
        if self._clients:
            self.meter.start()
        if names:
            asyncio.run(self._supervise(task, names, work, at_once))

    async def _supervise(self, task: str, names: Sequence[str], work: Work, at_once: int) -> None:
        errors: list[Exception] = []
        unsettled: set[str] = set()

        def halt(error: Exception) -> None:
            errors.append(error)
            self.meter.stop(_interrupted())
            if len(errors) == 1:
                passes.cancel()

        async def guarded(name: str) -> None:
            try:
                if not errors and not await work(name):
                    unsettled.add(name)
            except Exception as error:
                halt(error)

        async def both_passes() -> None:
            await self._check_models()
            await self._run_pass(task, names, guarded, at_once)
            if (again := [name for name in names if name in unsettled]) and not errors:
                notify(f"Trying {len(again)} once more.")
                await self._run_pass(task, again, guarded, at_once)

        passes = asyncio.create_task(both_passes())
        with _on_stop_signals(lambda: halt(_interrupted())), suppress(asyncio.CancelledError):
            await passes
        if errors:
            raise errors[0]

    async def _check_models(self) -> None:
        for client, need in self._clients:
            if client.checks:
                await client.checks.before_run(need)

    async def _run_pass(
        self, task: str, names: Sequence[str], work: Callable[[str], Awaitable[None]], at_once: int
    ) -> None:
        if self._clients:
            from rxneval.runs.transcripts import run_with_transcripts

            providers = [client.provider for client, _ in self._clients]
            await run_with_transcripts(task, names, work, at_once, providers, self._logs)
            return
        waiting = iter(names)

        async def take_turns() -> None:
            for name in waiting:
                await work(name)
                await asyncio.sleep(0)  # a job that never waits must still let a signal in

        await asyncio.gather(*(take_turns() for _ in range(at_once)))


def _check_name(model: str) -> None:
    if "/" not in model:
        raise InputError(f"Unknown model {model!r}. Use PROVIDER/NAME, such as openai/gpt-4o.")


def _interrupted() -> StoppedError:
    return StoppedError("interrupted", "Interrupted. The same command resumes the run.")


@contextmanager
def _on_stop_signals(react: Callable[[], None]) -> Iterator[None]:
    loop = asyncio.get_running_loop()
    is_main = threading.current_thread() is threading.main_thread()
    before = {
        number: signal.signal(number, lambda *_: loop.call_soon_threadsafe(react))
        for number in ((signal.SIGINT, signal.SIGTERM) if is_main else ())
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)

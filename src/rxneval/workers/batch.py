"""The one resumable batch: jobs that save their own results, a second try, and a clean stop."""

import asyncio
import signal
import threading
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import NamedTuple

from rxneval.errors import StoppedError
from rxneval.support.progress import Advance, notify, progress_display

_INTERRUPTED = "Interrupted. The same command resumes the run."


class JobResult(NamedTuple):
    state: str  # a word or two, which the display counts
    note: str = ""
    try_again: bool = False  # once, after all the others


@dataclass
class Batch:
    """`work` does the job of a name and saves it. Whatever it raises ends the batch, as `error`."""

    waiting: Sequence[str]
    work: Callable[[str], Awaitable[JobResult]]
    concurrency: int
    done: Mapping[str, str] = field(default_factory=dict)  # the states of earlier commands' jobs
    title: str = ""
    around: Callable[[], AbstractAsyncContextManager[object]] = nullcontext
    error: BaseException | None = None

    def run(self) -> None:
        run_batches([self])
        if self.error:
            raise self.error


def run_batches(batches: Sequence[Batch], stop: Future[None] | None = None) -> None:
    """Run them side by side, until each has ended, or Ctrl-C, SIGTERM or `stop.cancel()`."""
    stop = stop or Future()

    async def run_all() -> None:
        tasks = [
            asyncio.create_task(
                _work_through(b, add_row(b.title, len({*b.waiting, *b.done}), b.done))
            )
            for b in batches
        ]
        ended = asyncio.gather(*tasks, return_exceptions=True)
        stopped = asyncio.wrap_future(stop)
        stopped.add_done_callback(lambda _: [task.cancel() for task in tasks])
        for batch, error in zip(batches, await ended, strict=True):
            while isinstance(error, BaseExceptionGroup):
                error = error.exceptions[0]
            if isinstance(error, asyncio.CancelledError):
                error = StoppedError("interrupted", _INTERRUPTED)
            batch.error = error

    with progress_display() as add_row, _on_stop_signals(stop.cancel):
        asyncio.run(run_all())


async def _work_through(batch: Batch, advance: Advance) -> None:
    again: set[str] = set()

    async def take_turns(names: Iterator[str]) -> None:
        for name in names:
            end = await batch.work(name)
            advance(name, end.state, end.note)
            if end.try_again:
                again.add(name)
            await asyncio.sleep(0)  # a job that never waits must still let a stop in

    async def one_pass(names: Iterator[str]) -> None:
        async with asyncio.TaskGroup() as group:
            for _ in range(min(batch.concurrency, len(batch.waiting))):
                group.create_task(take_turns(names))

    if batch.waiting:
        async with batch.around():
            await one_pass(iter(batch.waiting))
            if again:
                notify(f"Trying {len(again)} once more.")
                await one_pass(iter([name for name in batch.waiting if name in again]))


@contextmanager
def _on_stop_signals(react: Callable[[], object]) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()
    before = {
        number: signal.signal(number, lambda *_: react())
        for number in ((signal.SIGINT, signal.SIGTERM) if is_main else ())
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)

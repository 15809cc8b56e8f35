"""A resumable batch of jobs, with a progress display, one retry and a clean stop."""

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
_WAKE_SECONDS = 0.2


class JobResult(NamedTuple):
    state: str  # a word or two, such as "correct", which the progress display counts
    note: str = ""
    try_again: bool = False  # run the job once more, after all the others


@dataclass
class Batch:
    """Jobs that run concurrently and save their own results.

    Attributes:
        pending: The names of the jobs to run.
        work: Runs the job of a name, and saves its result.
        concurrency: How many jobs may run at the same time.
        done: The states of the jobs that earlier commands finished, for the progress display.
        title: The label in the progress display.
        context: Is entered before the first job, and left after the last.
        error: The exception that ended the batch, if any.
    """

    pending: Sequence[str]
    work: Callable[[str], Awaitable[JobResult]]
    concurrency: int
    done: Mapping[str, str] = field(default_factory=dict)
    title: str = ""
    context: Callable[[], AbstractAsyncContextManager[object]] = nullcontext
    error: BaseException | None = None

    def run(self) -> None:
        """Run the jobs, and raise the exception that ended them, if any."""
        run_batches([self])
        if self.error:
            raise self.error


def run_batches(batches: Sequence[Batch], stop: Future[None] | None = None) -> None:
    """Run batches concurrently, until all have ended, or until Ctrl-C, SIGTERM or `stop.cancel()`.

    An exception is not raised, but stored in its batch's `error`.
    """
    stop = stop or Future()

    async def run_all() -> None:
        tasks = []
        for batch in batches:
            advance = add_row(batch.title, len({*batch.pending, *batch.done}), batch.done)
            tasks.append(asyncio.create_task(_run_jobs(batch, advance)))

        def cancel_all(_: object) -> None:
            for task in tasks:
                task.cancel()

        errors = asyncio.gather(*tasks, return_exceptions=True)
        stopped = asyncio.wrap_future(stop)
        stopped.add_done_callback(cancel_all)
        # A signal's handler runs only while the loop is awake, and not every signal wakes it.
        while not errors.done():
            await asyncio.wait([errors], timeout=_WAKE_SECONDS)
        for batch, error in zip(batches, errors.result(), strict=True):
            while isinstance(error, BaseExceptionGroup):
                error = error.exceptions[0]
            if isinstance(error, asyncio.CancelledError):
                error = StoppedError("interrupted", _INTERRUPTED)
            batch.error = error

    with progress_display() as add_row, _on_stop_signals(stop.cancel):
        asyncio.run(run_all())


async def _run_jobs(batch: Batch, advance: Advance) -> None:
    to_retry: set[str] = set()

    async def run_until_empty(names: Iterator[str]) -> None:
        for name in names:
            result = await batch.work(name)
            advance(name, result.state, result.note)
            if result.try_again:
                to_retry.add(name)
            await asyncio.sleep(0)  # allows a cancellation even if the job never awaits

    async def one_pass(names: Iterator[str]) -> None:
        async with asyncio.TaskGroup() as group:
            for _ in range(min(batch.concurrency, len(batch.pending))):
                group.create_task(run_until_empty(names))

    if batch.pending:
        async with batch.context():
            await one_pass(iter(batch.pending))
            if to_retry:
                notify(f"Trying {len(to_retry)} once more.")
                await one_pass(iter([name for name in batch.pending if name in to_retry]))


@contextmanager
def _on_stop_signals(callback: Callable[[], object]) -> Iterator[None]:
    previous_handlers = {}
    if threading.current_thread() is threading.main_thread():  # no other may set a handler
        for number in (signal.SIGINT, signal.SIGTERM):
            previous_handlers[number] = signal.signal(number, lambda *_: callback())
    try:
        yield
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)

"""Workers that every caller in this process shares, from any thread or event loop."""

import asyncio
import os
from collections import Counter
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from functools import cache
from threading import Lock, Thread
from typing import Any, TypeVar

from rxneval.workers.cluster import open_pool
from rxneval.workers.pool import Pool, result_of

T = TypeVar("T")

REMEMBERED_RESULTS = 2048

_LOOPS: dict[int, asyncio.AbstractEventLoop] = {}
_STARTING = Lock()


class SharedWork:
    """Does a job once for all who ask. Await it only inside `in_background`."""

    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self._jobs: dict[str, asyncio.Task[Any]] = {}  # the least recently wanted first
        self._waiters: Counter[str] = Counter()

    async def result(self, key: str, priority: float, job: Callable[[], T]) -> T:
        """`key` names all that the result depends on. A job that failed is not remembered."""
        task = self._jobs.pop(key, None) or asyncio.create_task(
            result_of(self.pool.submit_with_priority(priority, job))
        )
        self._jobs[key] = task
        self._waiters[key] += 1
        try:
            return await asyncio.shield(task)
        finally:
            self._release(key, task)

    def _release(self, key: str, task: asyncio.Task[Any]) -> None:
        self._waiters[key] -= 1
        if self._waiters[key]:
            return
        del self._waiters[key]
        if task.cancel() or task.cancelled() or task.exception():
            del self._jobs[key]
        elif len(self._jobs) - len(self._waiters) > REMEMBERED_RESULTS:
            del self._jobs[next(name for name in self._jobs if name not in self._waiters)]


def shared_work(workers: int | None, scheduler: str | None) -> SharedWork:
    return _work_of(os.getpid(), workers, scheduler)


def in_background(work: Coroutine[Any, Any, T]) -> Future[T]:
    """Run on the one event loop that owns the shared work, so that nothing needs a lock."""
    return asyncio.run_coroutine_threadsafe(work, _loop_of(os.getpid()))


# Both go by the process, since a fork inherits neither threads nor usable pipes.
@cache
def _work_of(process: int, workers: int | None, scheduler: str | None) -> SharedWork:
    return SharedWork(open_pool(workers, scheduler))


def _loop_of(process: int) -> asyncio.AbstractEventLoop:
    with _STARTING:
        if process not in _LOOPS:
            _LOOPS[process] = loop = asyncio.new_event_loop()
            Thread(target=loop.run_forever, name="rxneval-shared", daemon=True).start()
        return _LOOPS[process]

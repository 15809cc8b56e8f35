"""Workers that every caller in this process shares, from any thread or event loop."""

import asyncio
import os
import threading
from collections import Counter
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from rxneval.workers.pool import Pool, open_pool, result_of

T = TypeVar("T")

REMEMBERED_RESULTS = 2048

_SHARED_POOLS: dict[tuple[int | None, str | None], "SharedWork"] = {}
_LOOPS: list[asyncio.AbstractEventLoop] = []  # the one loop, once it is started
_INHERITED: list[object] = []
_POOL_LOCK, _LOOP_LOCK = threading.Lock(), threading.Lock()


class SharedWork:
    """A pool with a cache: equal jobs run only once. Await it only inside `in_background`."""

    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self._jobs: dict[str, asyncio.Task[Any]] = {}  # the least recently used first
        self._waiters: Counter[str] = Counter()

    async def result(self, key: str, priority: float, job: Callable[[], T]) -> T:
        """Return a job's result. `key` must identify all of its input. Failures are not cached."""
        task = self._jobs.pop(key, None)
        if task is None:
            task = asyncio.create_task(result_of(self.pool.submit_with_priority(priority, job)))
        self._jobs[key] = task
        self._waiters[key] += 1
        try:
            return await asyncio.shield(task)
        finally:
            self._release(key, task)

    def _release(self, key: str, task: asyncio.Task[Any]) -> None:
        self._waiters[key] -= 1
        if self._waiters[key] > 0:
            return
        del self._waiters[key]
        if not task.done():  # nobody waits for it any more
            task.cancel()
            del self._jobs[key]
        elif task.cancelled() or task.exception():
            del self._jobs[key]
        elif len(self._jobs) - len(self._waiters) > REMEMBERED_RESULTS:
            oldest = next(name for name in self._jobs if name not in self._waiters)
            del self._jobs[oldest]


def shared_work(workers: int | None, scheduler: str | None) -> SharedWork:
    """Return this process's shared pool for these options, and reconnect if its cluster was lost.

    Raises `UnfinishedError` while the scheduler is down.
    """
    with _POOL_LOCK:
        work = _SHARED_POOLS.get((workers, scheduler))
        if work is None or work.pool.is_lost:
            if work is not None:
                _SHARED_POOLS.pop((workers, scheduler)).pool.shutdown(wait=False)
            work = _SHARED_POOLS[workers, scheduler] = SharedWork(open_pool(workers, scheduler))
        return work


def in_background(work: Coroutine[Any, Any, T]) -> Future[T]:
    """Run a coroutine on the one event loop that owns the shared work, which then needs no lock."""
    with _LOOP_LOCK:
        if not _LOOPS:
            _LOOPS.append(asyncio.new_event_loop())
            threading.Thread(
                target=_LOOPS[0].run_forever, name="rxneval-shared", daemon=True
            ).start()
    return asyncio.run_coroutine_threadsafe(work, _LOOPS[0])


def _forget_after_fork() -> None:
    """A fork inherits neither threads nor usable pipes, and may inherit a lock that is held."""
    global _POOL_LOCK, _LOOP_LOCK
    _POOL_LOCK, _LOOP_LOCK = threading.Lock(), threading.Lock()
    # Keep references, since garbage collection would close what the parent still uses.
    _INHERITED.extend([*_SHARED_POOLS.values(), *_LOOPS])
    _SHARED_POOLS.clear()
    _LOOPS.clear()


def _cancel_at_exit() -> None:
    for work in [*_SHARED_POOLS.values()]:
        work.pool.shutdown(wait=False)


os.register_at_fork(after_in_child=_forget_after_fork)
# `atexit` would be too late: Python first waits for the pool's threads to finish their queue.
threading._register_atexit(_cancel_at_exit)  # type: ignore[attr-defined]

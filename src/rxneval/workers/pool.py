"""A pool of worker processes that survives a crash or a hang in the engine."""

import asyncio
import heapq
import math
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Executor, Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import cloudpickle

from rxneval.errors import InputError, NotScoredError, UnfinishedError
from rxneval.workers.worker import Worker, place_of, unpack_answer

P = ParamSpec("P")
T = TypeVar("T")

# Calculations are limited by steps, not by time. The watchdog only ends a job that hangs.
WATCHDOG_SECONDS = 4 * 3600.0
URGENT = math.inf  # the priority of a short job that others wait for


def usable_cores(cgroup_root: Path = Path("/sys/fs/cgroup")) -> int:
    """Return the cores that this process may use, by its affinity and its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([cores or 1, *_quotas_in_cores(cgroup_root)])


def _quotas_in_cores(root: Path) -> list[int]:
    cgroup = Path()
    with suppress(OSError, IndexError):
        cgroup = Path(Path("/proc/self/cgroup").read_text().split("0::/")[1].splitlines()[0])
    sources = [[root / folder / "cpu.max"] for folder in (cgroup, *cgroup.parents)]
    sources.append([root / "cpu" / "cpu.cfs_quota_us", root / "cpu" / "cpu.cfs_period_us"])
    quotas = []
    for files in sources:
        with suppress(OSError, ValueError):  # "max" and a missing file both mean no quota
            quota, period = map(int, " ".join(file.read_text() for file in files).split())
            if quota > 0:
                quotas.append(math.ceil(quota / period))
    return quotas


class Pool(Executor, ABC):
    """An executor with priorities, whose jobs can be cancelled while they run.

    Leaving the `with` block by an exception cancels them all.
    """

    workers: int

    @property
    def is_lost(self) -> bool:
        """Whether the pool can take no more jobs, as when a cluster's scheduler has stopped."""
        return False

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return self.submit_with_priority(0, fn, *args, **kwargs)

    def submit_with_priority(
        self, priority: float, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs
    ) -> Future[T]:
        """Queue a job ahead of those with a lower priority. Ties start in order of arrival."""
        future: Future[T] = Future()  # never marked as running, which would forbid `cancel`
        future.add_done_callback(_wake_waiters)
        try:
            # Pickle at once, since the caller may change the arguments later.
            self._start(priority, cloudpickle.dumps(partial(fn, *args, **kwargs)), future)
        except Exception as error:
            future.set_exception(error)
        return future

    @abstractmethod
    def _start(self, priority: float, job: bytes, future: Future[Any]) -> None:
        """Have a worker run the pickled job, and `deliver` its answer."""

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self.shutdown(wait=error_type is None)


def deliver(future: Future[Any], get_answer: Callable[[], bytes]) -> None:
    """Set a future's result to a worker's answer, or its exception to the worker's error."""
    with suppress(InvalidStateError):  # it was cancelled
        try:
            future.set_result(unpack_answer(get_answer()))
        except BaseException as error:
            future.set_exception(error)


async def result_of(job: Future[T], *, with_place: bool = False) -> T:
    """Await a worker's job. A bug in rxneval raises `NotScoredError`, and stops no other job.

    `with_place` adds the bug's file and line. Leave it off where a model may read the message.
    """
    try:
        return await asyncio.wrap_future(job)
    except (InputError, UnfinishedError):
        raise
    except Exception as error:
        message = f"A fault in rxneval; please report it: {type(error).__name__}: {error}"
        if with_place and place_of(error):
            message += f" ({place_of(error)})"
        raise NotScoredError("internal_error", message) from error


def _wake_waiters(future: Future[Any]) -> None:
    if future.cancelled():
        future.set_running_or_notify_cancel()


class WorkerPool(Pool):
    """Single-threaded processes on this machine, started on first use and then kept."""

    def __init__(
        self, workers: int | None = None, watchdog_seconds: float = WATCHDOG_SECONDS
    ) -> None:
        self.workers = workers or usable_cores()
        self._threads = ThreadPoolExecutor(self.workers, thread_name_prefix="rxneval-worker")
        self._idle = [Worker(watchdog_seconds) for _ in range(self.workers)]
        self._waiting: list[tuple[float, int, Future[Any], bytes]] = []
        self._unfinished: set[Future[Any]] = set()
        self._arrivals = count()
        self._lock = threading.Lock()

    def _start(self, priority: float, job: bytes, future: Future[Any]) -> None:
        with self._lock:
            self._threads.submit(self._run_next)
            heapq.heappush(self._waiting, (-priority, next(self._arrivals), future, job))
            self._unfinished.add(future)
        future.add_done_callback(self._unfinished.discard)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Stop the workers. Without `wait`, unfinished jobs are cancelled."""
        if cancel_futures or not wait:
            for future in self._unfinished.copy():
                future.cancel()
        self._threads.shutdown()
        for worker in self._idle:
            worker.close()

    def _run_next(self) -> None:
        with self._lock:
            _, _, future, job = heapq.heappop(self._waiting)
            worker = self._idle.pop()
        try:
            deliver(future, partial(worker.run, job, future.cancelled))
        finally:
            with self._lock:
                self._idle.append(worker)


def open_pool(workers: int | None, scheduler: str | None) -> Pool:
    """Return the Dask cluster at the address `scheduler`, or local processes if that is None."""
    if scheduler is None:
        return WorkerPool(workers)
    from rxneval.workers.cluster import ClusterPool

    return ClusterPool(scheduler, workers)

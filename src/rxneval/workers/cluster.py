"""A Dask cluster as a pool of workers. Jobs carry all that they need, so no files are shared."""

import re
import threading
from concurrent import futures
from concurrent.futures import Future
from functools import cache, partial
from importlib.metadata import version
from typing import Any

from rxneval.errors import InputError, UnfinishedError
from rxneval.support.extras import require_extra
from rxneval.support.progress import notify
from rxneval.workers.pool import WATCHDOG_SECONDS, Pool, deliver
from rxneval.workers.worker import Worker, WorkerLostError, pack_error

_ADDRESS = re.compile(r"(\w+://)?[^\s/]+:[0-9]{1,5}/?")
_CONNECT_SECONDS = 10
# Workers may still be in a queue, and an adaptive cluster grows only if it is given work.
_MIN_WORKERS = 16

_thread_state = threading.local()


class ClusterPool(Pool):
    """A pool on a Dask cluster. `workers` is how many jobs to keep running."""

    def __init__(self, address: str, workers: int | None = None) -> None:
        require_extra("cluster")
        from distributed import Client

        if not _ADDRESS.fullmatch(address):
            raise InputError(f"A scheduler's address is tcp://HOST:PORT, not {address[:80]!r}.")
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (ValueError, TypeError, OverflowError) as error:
            raise InputError(f"Dask cannot use the address {address}: {error}") from error
        except OSError as error:
            raise UnfinishedError(f"No Dask scheduler answers at {address}.") from error
        threads = sum(self._client.nthreads().values())
        if threads == 0:
            notify("The cluster has no workers yet. The work will start when one joins.")
        self.workers = workers or max(threads, _MIN_WORKERS)
        self._unfinished: dict[Future[Any], Any] = {}  # Dask drops a job that nothing refers to

    @property
    def is_lost(self) -> bool:
        return self._client.status != "running"

    def _start(self, priority: float, job: bytes, future: Future[Any]) -> None:
        try:
            remote = self._client.submit(
                rxneval_job, job, _versions(), priority=priority, pure=False
            )
        except Exception as error:
            raise _lost_job_error(error) from error
        self._unfinished[future] = remote
        future.add_done_callback(lambda done: self._unfinished.pop(done).release())
        remote.add_done_callback(lambda done: deliver(future, partial(_answer_of, done)))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Disconnect from the cluster, which keeps running."""
        if wait and not cancel_futures:
            futures.wait(list(self._unfinished))
        for future in list(self._unfinished):
            future.cancel()
        self._client.close()


def rxneval_job(job: bytes, versions: str) -> bytes:
    """Run a pickled job from a Dask worker's thread, and return the pickled answer.

    Each thread has its own worker process. A crash or a hang is then handled just as it is locally,
    and the threads do not wait for each other.
    """
    from distributed import get_worker

    dask_worker = get_worker()
    task = dask_worker.state.tasks[dask_worker.get_current_task()]
    try:
        if versions != _versions():
            raise WorkerLostError(f"A Dask worker has {_versions()}, and this machine {versions}.")
        if not hasattr(_thread_state, "worker"):
            _thread_state.worker = Worker(WATCHDOG_SECONDS)
        return _thread_state.worker.run(job, lambda: task.state == "cancelled")
    except Exception as error:
        return pack_error(error)


def _answer_of(remote: Any) -> bytes:
    try:
        return remote.result()
    except BaseException as error:
        raise _lost_job_error(error) from error


def _lost_job_error(error: BaseException) -> WorkerLostError:
    cause = " ".join(str(error).split())[:300]
    return WorkerLostError(f"The cluster lost a job: {type(error).__name__}: {cause}")


@cache
def _versions() -> str:
    return ", ".join(f"{name} {version(name)}" for name in ("rxneval", "tblite", "rdkit"))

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
_LEAST_WORKERS = 16

_own = threading.local()


class ClusterPool(Pool):
    """Dask moves a lost worker's jobs to another. `workers` is how many to keep busy."""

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
        if not (threads := sum(self._client.nthreads().values())):
            notify("The cluster has no workers yet. The work will start when one joins.")
        self.workers = workers or max(threads, _LEAST_WORKERS)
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
            raise _lost(error) from error
        self._unfinished[future] = remote
        future.add_done_callback(lambda done: self._unfinished.pop(done).release())
        remote.add_done_callback(lambda done: deliver(future, partial(_answer_of, done)))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Leave the cluster, which stays up."""
        if wait and not cancel_futures:
            futures.wait(list(self._unfinished))
        for future in list(self._unfinished):
            future.cancel()
        self._client.close()


def rxneval_job(job: bytes, versions: str) -> bytes:
    """Run on a Dask worker's thread, and return the answer.

    The work is done in a process of the thread's own, so a crash or a hang is judged just as it
    is locally, and threads do not wait for each other.
    """
    from distributed import get_worker

    dask_worker = get_worker()
    task = dask_worker.state.tasks[dask_worker.get_current_task()]
    try:
        if versions != _versions():
            raise WorkerLostError(f"A Dask worker has {_versions()}, and this machine {versions}.")
        if not hasattr(_own, "worker"):
            _own.worker = Worker(WATCHDOG_SECONDS)
        return _own.worker.run(job, lambda: task.state == "cancelled")
    except Exception as error:
        return pack_error(error)


def _answer_of(remote: Any) -> bytes:
    try:
        return remote.result()
    except BaseException as error:
        raise _lost(error) from error


def _lost(error: BaseException) -> WorkerLostError:
    cause = " ".join(str(error).split())[:300]
    return WorkerLostError(f"The cluster lost a job: {type(error).__name__}: {cause}")


@cache
def _versions() -> str:
    return ", ".join(f"{name} {version(name)}" for name in ("rxneval", "tblite", "rdkit"))

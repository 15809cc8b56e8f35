"""One worker process, which exchanges pickled jobs and answers with its parent through pipes.

It is a new interpreter that never imports the user's script, so that needs no `__main__` guard.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import cloudpickle

from rxneval.errors import UnfinishedError

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_POLL_SECONDS = 0.05
_EXIT_SECONDS = 2.0
_PLACE = "place_in_worker"  # an attribute of an error, since pickling drops its traceback


class WorkerLostError(UnfinishedError):
    """A worker died or hung. The job may be fine, so it is not scored."""

    reason = "worker_lost"


class Worker:
    """Runs one job at a time, in a process that is replaced when it dies."""

    def __init__(self, watchdog_seconds: float) -> None:
        self._watchdog_seconds = watchdog_seconds
        self._process: subprocess.Popen[bytes] | None = None

    def run(self, job: bytes, is_cancelled: Callable[[], bool]) -> bytes:
        """Return the answer, for `unpack_answer`. If the process dies, try once more."""
        for _ in range(2):
            if is_cancelled():
                raise CancelledError
            if answer := self._attempt(job, is_cancelled):
                return answer
            exit_code = self._kill()
        raise WorkerLostError(
            f"A worker process died twice (exit code {exit_code}). Is memory short?"
        )

    def close(self) -> None:
        """Let an idle process exit cleanly, and kill it if it does not."""
        if self._process is not None and self._process.stdin is not None:
            with suppress(OSError, subprocess.TimeoutExpired):
                self._process.stdin.close()
                self._process.wait(_EXIT_SECONDS)
        self._kill()

    def _attempt(self, job: bytes, is_cancelled: Callable[[], bool]) -> bytes | None:
        if self._process is None:
            self._process = _new_process()
        process = self._process
        answers: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        # In a thread, so that the watchdog also covers the start-up and the sending of the job.
        threading.Thread(target=lambda: answers.put(_exchange(process, job)), daemon=True).start()
        deadline = time.monotonic() + self._watchdog_seconds
        while not is_cancelled() and time.monotonic() < deadline:
            with suppress(queue.Empty):
                return answers.get(timeout=_POLL_SECONDS)
            if process.poll() is not None:  # a child of its own may still hold the pipe open
                return None
        self._kill()
        raise WorkerLostError(
            f"A calculation gave no result in {self._watchdog_seconds:g} s, and was stopped."
        )

    def _kill(self) -> int | None:
        process, self._process = self._process, None
        if process is None:
            return None
        _kill_with_children(process.pid)
        with suppress(OSError), process:  # leaving the block closes the pipes, and waits
            pass
        return process.wait()


def unpack_answer(answer: bytes) -> Any:
    """Return a job's result, or raise its error."""
    result, error = pickle.loads(answer)
    if error is not None:
        raise error
    return result


def pack_error(error: BaseException) -> bytes:
    """Return an error as a pickled answer, with the worker's traceback as a note."""
    error.add_note("In the worker:\n" + "".join(traceback.format_tb(error.__traceback__)))
    frames = traceback.extract_tb(error.__traceback__)
    if frames:  # only the file's name, since a message with this place may be published
        vars(error)[_PLACE] = f"{Path(frames[-1].filename).name}, line {frames[-1].lineno}"
    try:
        answer = cloudpickle.dumps((None, error))
        pickle.loads(answer)  # some exceptions can be pickled, but not unpickled
    except Exception:
        substitute = RuntimeError(f"{type(error).__name__}: {error}")
        vars(substitute)[_PLACE] = place_of(error)
        return pickle.dumps((None, substitute))
    return answer


def place_of(error: BaseException) -> str | None:
    """Return the file name and line at which a worker raised the error, or None if unknown."""
    return getattr(error, _PLACE, None)


def serve() -> None:
    """The worker's main loop: answer jobs until the parent closes the pipe or dies."""
    # Move the pipes off stdin and stdout, which an engine might read from or print to.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    jobs: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
    busy = threading.Event()

    def listen() -> None:
        while job := _receive(requests):
            busy.set()
            jobs.put(job)
        if busy.is_set():
            _kill_with_children(os.getpid())
        jobs.put(None)

    threading.Thread(target=listen, daemon=True).start()
    while job := jobs.get():
        try:
            answer = cloudpickle.dumps((pickle.loads(job)(), None))
        except Exception as error:
            answer = pack_error(error)
        busy.clear()
        _send(answers, answer)


def _new_process() -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            [sys.executable, "-c", _START, *map(os.path.abspath, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_THREAD,
            start_new_session=True,  # its own process group, so its children can be killed too
        )
    except OSError as error:
        raise WorkerLostError(f"A worker process could not start: {error}") from error


def _exchange(process: subprocess.Popen[bytes], job: bytes) -> bytes | None:
    assert process.stdin is not None
    assert process.stdout is not None
    _send(process.stdin, job)
    return _receive(process.stdout)


def _send(pipe: IO[bytes], message: bytes) -> None:
    with suppress(OSError, ValueError):  # the other end is gone, which `_receive` will notice
        pickle.dump(message, pipe)
        pipe.flush()


def _receive(pipe: IO[bytes]) -> bytes | None:
    try:
        return pickle.load(pipe)
    except Exception:
        return None


def _kill_with_children(pid: int) -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            os.kill(pid, signal.SIGTERM)
        else:
            os.killpg(pid, signal.SIGKILL)

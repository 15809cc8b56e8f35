import asyncio
import os
import signal
import subprocess
import sys
import threading
import time
from fractions import Fraction

import pool_jobs
import pytest

from rxneval.errors import NotScoredError
from rxneval.workers.pool import WorkerPool, result_of, usable_cores
from rxneval.workers.worker import WorkerLostError


@pytest.fixture(scope="module")
def pool():
    with WorkerPool(1) as pool:
        yield pool


def test_a_worker_is_kept_and_a_jobs_own_error_comes_back(pool):
    first = pool.submit(os.getpid).result()
    with pytest.raises(ValueError, match="invalid literal"):
        pool.submit(int, "x").result()
    assert pool.submit(os.getpid).result() == first != os.getpid()


def test_a_bug_in_a_job_leaves_its_evaluation_not_scored(pool):
    with pytest.raises(NotScoredError, match="ZeroDivisionError"):
        asyncio.run(result_of(pool.submit(divmod, 1, 0)))


def test_a_bug_is_reported_with_its_innermost_line_only_on_request(pool):
    with pytest.raises(NotScoredError, match=r"\(1, 0\) \(fractions\.py, line \d+\)$"):
        asyncio.run(result_of(pool.submit(Fraction, 1, 0), with_place=True))
    with pytest.raises(NotScoredError) as raised:
        asyncio.run(result_of(pool.submit(Fraction, 1, 0)))
    assert str(raised.value).endswith("ZeroDivisionError: Fraction(1, 0)")


def test_a_repeated_crash_loses_only_its_own_job(pool, tmp_path):
    crash = pool.submit(pool_jobs.die, signal.SIGSEGV)
    fluke = pool.submit(pool_jobs.crash_once, tmp_path / "crashed")
    assert isinstance(crash.exception(), WorkerLostError)
    assert fluke.result() == "recovered"


@pytest.mark.parametrize("death", [(pool_jobs.die, signal.SIGKILL), (os._exit, 1), (sys.exit, 0)])
def test_a_dead_worker_is_never_the_jobs_fault(pool, death):
    assert isinstance(pool.submit(*death).exception(), WorkerLostError)


def test_a_job_or_an_answer_that_cannot_be_delivered_fails_at_once(pool):
    assert "cannot pickle" in str(pool.submit(id, threading.Lock()).exception(0))
    assert "corrupt" in str(pool.submit(id, pool_jobs.Unloadable()).exception(60))
    assert "corrupt" in str(pool.submit(pool_jobs.Unloadable).exception(60))
    assert "cannot pickle" in str(pool.submit(threading.Lock).exception(60))


def test_the_watchdog_covers_the_loading_of_a_job():
    with WorkerPool(1, watchdog_seconds=0.5) as pool:
        assert isinstance(pool.submit(id, pool_jobs.SlowToLoad()).exception(60), WorkerLostError)


def test_cancelling_a_running_job_ends_it_and_what_it_started(pool, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    job = pool.submit(subprocess.run, ["sh", "-c", 'exec sleep 600 > "$0"', pipe])
    with pipe.open() as held:  # it opens when the program runs, and ends when that does
        assert job.cancel()
        assert held.read() == ""
    assert pool.submit(abs, -2).result() == 2


def test_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(
        "from rxneval.workers.pool import WorkerPool\n"
        "def double(x): return 2 * x\n"
        "with WorkerPool(1) as pool: print(pool.submit(double, 21).result())\n"
    )
    assert subprocess.check_output([sys.executable, tmp_path / "script.py"], text=True) == "42\n"


def test_a_worker_killed_while_idle_costs_nothing(pool):
    os.kill(pool.submit(os.getpid).result(), signal.SIGKILL)
    assert pool.submit(abs, -2).result() == 2


def test_higher_priorities_start_first(pool, tmp_path):
    pool.submit_with_priority(99, pool_jobs.wait_for, tmp_path / "go")
    starts = {rank: pool.submit_with_priority(rank, time.monotonic_ns) for rank in (1, 3, 2)}
    (tmp_path / "go").touch()
    assert sorted(starts, key=lambda rank: starts[rank].result()) == [3, 2, 1]


def test_the_engine_gets_one_thread_whatever_the_environment_says(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    with WorkerPool(1) as pool:
        assert pool.submit(pool_jobs.thread_counts).result() == {1}


def test_a_hung_job_is_stopped_and_its_worker_replaced():
    with WorkerPool(1, watchdog_seconds=1.5) as pool:
        assert isinstance(pool.submit(time.sleep, 600).exception(), WorkerLostError)
        assert pool.submit(abs, -2).result() == 2


def test_an_interrupt_ends_running_and_waiting_jobs():
    pool = WorkerPool(1)
    worker = pool.submit(os.getpid).result()
    jobs = [pool.submit(time.sleep, 600) for _ in range(2)]
    with pytest.raises(KeyboardInterrupt), pool:
        raise KeyboardInterrupt
    assert all(job.done() for job in jobs)
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)


def test_a_busy_worker_dies_with_its_parent():
    script = (
        "import os, time; from rxneval.workers.pool import WorkerPool; pool = WorkerPool(1);"
        "pool.submit(abs, 1).result(); pool.submit(time.sleep, 600);"
        "time.sleep(0.3); os.kill(os.getpid(), 9)"
    )
    # The pipes close only when every process that inherited them is gone.
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert done.returncode == -signal.SIGKILL


@pytest.mark.parametrize(
    "files",
    [
        {"cpu.max": "50000 100000\n"},
        {"cpu/cpu.cfs_quota_us": "100000\n", "cpu/cpu.cfs_period_us": "100000\n"},
    ],
)
def test_a_containers_quota_limits_the_cores(tmp_path, files):
    (tmp_path / "cpu").mkdir()
    (tmp_path / "cpu.max").write_text("max 100000\n")
    assert usable_cores(tmp_path) == usable_cores(tmp_path / "absent")
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert usable_cores(tmp_path) == 1

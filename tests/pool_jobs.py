"""Jobs for the pool's tests. A spawned worker must be able to import them."""

import os
import signal
import time


def die(signal_number):
    os.kill(os.getpid(), signal_number)
    time.sleep(60)


def crash_once(marker):
    if not marker.exists():
        marker.touch()
        die(signal.SIGSEGV)
    return "recovered"


def wait_for(path):
    while not path.exists():
        time.sleep(0.01)


def _refuse():
    raise RuntimeError("The wavefunction is corrupt.")


class Unloadable:
    def __reduce__(self):
        return _refuse, ()


class SlowToLoad:
    def __reduce__(self):
        return time.sleep, (600,)


def thread_counts():
    import tblite.interface  # noqa: F401
    from threadpoolctl import threadpool_info

    return {library["num_threads"] for library in threadpool_info()}

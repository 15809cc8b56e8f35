import asyncio
import signal
import threading

import pytest

from rxneval.errors import StoppedError
from rxneval.workers.batch import Batch


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_that_does_not_wake_the_event_loop_still_stops_the_batch(number):
    finished = []

    async def wait_for_a_slow_server(name):
        threading.Timer(0.1, signal.raise_signal, [number]).start()  # on the timer's own thread
        loop = asyncio.get_running_loop()
        loop.call_later(20, finished.append, name)
        await loop.create_future()

    with pytest.raises(StoppedError, match="Interrupted"):
        Batch(["only"], wait_for_a_slow_server, concurrency=1).run()
    assert not finished

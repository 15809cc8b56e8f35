"""Keeping what engines print out of standard output, which is reserved for the result."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TextIO


@contextmanager
def reserved_stdout() -> Iterator[TextIO]:
    """Send whatever an engine prints to standard error, and yield the real standard output.

    After the block, `print` writes to the real one again. File descriptor 1 stays redirected, since
    a compiled library may flush its buffer only at exit.
    """
    sys.stdout.flush()
    if sys.stdout is sys.__stdout__:
        sys.stdout = os.fdopen(os.dup(1), "w", buffering=1, encoding="utf-8")
        os.dup2(2, 1)
    real = sys.stdout
    with redirect_stdout(sys.stderr):
        yield real

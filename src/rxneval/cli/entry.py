"""Starts the command. Status 1 means a negative verdict, so a crash must end with status 3.

This file imports nothing that could itself run out of memory.
"""

import ctypes
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_UNFINISHED = 3


def main() -> None:
    try:
        with _catching_native_exit():
            from rxneval.cli.main import main as run_command

            run_command()
    except SystemExit as exit_request:
        if isinstance(exit_request.__context__, BrokenPipeError):  # Typer would exit with status 1
            sys.exit(_UNFINISHED)
        raise
    except Exception as error:
        with suppress(Exception):
            if isinstance(error, MemoryError):
                print("Error: out of memory.", file=sys.stderr)
            else:
                traceback.print_exc()
        sys.exit(_UNFINISHED)


@contextmanager
def _catching_native_exit() -> Iterator[None]:
    """OpenBLAS calls C's `exit(1)` when it is out of memory, which Python never sees."""
    if sys.platform != "linux":
        yield
        return
    is_running = True

    def on_exit(_: object) -> None:
        if is_running:
            try:
                os.write(2, b"Error: a library ended the process, probably for lack of memory.\n")
            finally:
                os._exit(_UNFINISHED)

    libc, handler = ctypes.CDLL(None), ctypes.CFUNCTYPE(None, ctypes.c_void_p)(on_exit)
    libc.__cxa_atexit(handler, None, handler)
    try:
        yield
    finally:
        is_running = False
        libc.__cxa_finalize(handler)  # removes the handler, which must not outlive the interpreter

"""Progress on standard error: bars in a terminal, and plain lines in a log file."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

# Takes a job's name, the state that it ended in, and a note on it.
Advance = Callable[[str, str, str], None]


def printable(text: str) -> str:
    """Escape control characters, so that untrusted text prints as one harmless line."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def notify(text: str) -> None:
    """Print a line to standard error."""
    with suppress(OSError):  # a closed terminal or pipe must not end a paid run
        print(printable(text), file=sys.stderr, flush=True)


@contextmanager
def progress_display() -> Iterator[Callable[[str, int, Mapping[str, str]], Advance]]:
    """Yield a function that adds a row, from its title, its total and the jobs' states so far."""
    console = Console(stderr=True)
    is_live = console.is_jupyter or sys.stderr.isatty()
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=12),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[tally]}", markup=False),
    )
    bars = Progress(*columns, console=console, redirect_stdout=False, disable=not is_live)

    def add_row(title: str, total: int, earlier: Mapping[str, str]) -> Advance:
        states = dict(earlier)
        prefix = f"{title}: " if title else ""
        row = bars.add_task(printable(title), total=total, completed=len(states), tally="")
        if 0 < len(states) < total:
            notify(f"{prefix}Resuming: {len(states)} of {total} are already done.")

        def advance(name: str, state: str, note: str) -> None:
            states[name] = state
            note = f" ({note})" if note else ""
            if is_live:
                counts = ", ".join(
                    f"{count} {key}" for key, count in Counter(states.values()).items()
                )
                bars.update(row, completed=len(states), tally=printable(counts + note))
            else:
                notify(f"{prefix}{len(states)}/{total} {name}: {state}{note}")

        return advance

    with bars:
        yield add_row

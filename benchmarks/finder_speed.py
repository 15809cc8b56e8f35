"""The time of the default search, as a ratio to a default find of another checkout."""

import os
import random
import statistics
import subprocess
import sys
from pathlib import Path

import typer

from rxneval.ts.problems import Problem, load_set

MAX_ATOMS = 35
# The first find loads the engine.
_TIMED = """
import sys, time, rxneval
rxneval.find_ts("C#N>>[C-]#[NH+]")
reaction = rxneval.parse_reaction(sys.argv[1], *map(int, sys.argv[2:]))
start = time.process_time()
rxneval.find_ts(reaction)
print(time.process_time() - start)
"""


def seconds(entry: Problem, source: Path | None) -> float:
    task, path = entry.task, {"PYTHONPATH": str(source)} if source else {}
    command = [
        sys.executable,
        "-c",
        _TIMED,
        task.reaction,
        str(task.charge),
        str(task.multiplicity),
    ]
    return float(subprocess.check_output(command, env=os.environ | path))


def main(other_source: Path, count: int = 7) -> None:
    """`other_source` is the `src` folder of the checkout to compare with."""
    entries = sorted((e for e in load_set("extended") if e.atoms <= MAX_ATOMS), key=lambda e: e.id)
    times = []
    for entry in random.Random(0).sample(entries, count):
        times.append((seconds(entry, None), seconds(entry, other_source)))
        print(
            f"{entry.id}, {entry.atoms} atoms: {times[-1][0]:.1f} s, {times[-1][1]:.1f} s",
            flush=True,
        )
    ours, theirs = map(statistics.median, zip(*times, strict=True))
    print(f"Medians: {ours:.1f} s and {theirs:.1f} s, a ratio of {ours / theirs:.2f}.")


if __name__ == "__main__":
    typer.run(main)

"""Compare the speed and the results of the validator and the finder with another checkout.

Each checkout runs in a process of its own, and they take turns at each job, since a machine's speed
drifts. Times are processor seconds on one thread.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import rxneval
from rxneval.ts.problems import Problem, load_set

Job = dict[str, Any]

SEED = 2026
NOISE_ANGSTROM = 0.05
_GUESSES = Path(__file__).with_name("validation") / "guesses.jsonl"
_SMALL_GUESS = Path(__file__).parents[1] / "tests" / "data" / "cyclobutene.xyz"


def fixed_guesses(min_atoms: int, max_atoms: int, count: int) -> list[Job]:
    guesses = map(json.loads, _GUESSES.read_text("utf-8").splitlines())
    fitting = [guess for guess in guesses if min_atoms <= int(guess["xyz"].split()[0]) <= max_atoms]
    return random.Random(SEED).sample(fitting, count)


def problems(min_atoms: int, max_atoms: int, count: int) -> list[Problem]:
    entries = sorted([*load_set("extended"), *load_set("large")], key=lambda problem: problem.id)
    return random.Random(SEED).sample(
        [e for e in entries if min_atoms <= e.atoms <= max_atoms], count
    )


def reaction_of(entry: Problem) -> Job:
    fields = entry.briefing.model_dump(include={"reaction", "charge", "multiplicity"})
    return {"name": entry.id, **fields}


def noisy_references(min_atoms: int, max_atoms: int, count: int) -> list[Job]:
    """The fixed guesses have few large molecules, so those are reference TSs with noise."""
    jobs, rng = [], np.random.default_rng(SEED)
    for entry in problems(min_atoms, max_atoms, count):
        saddle = rxneval.parse_xyz(entry.reference.ts_xyz)
        noise = rng.normal(0, NOISE_ANGSTROM, (len(saddle), 3))
        guess = saddle.moved_to(saddle.coordinates_angstrom + noise)
        jobs.append(reaction_of(entry) | {"xyz": rxneval.format_xyz(guess)})
    return jobs


def searches(min_atoms: int, max_atoms: int, count: int) -> list[Job]:
    return [reaction_of(entry) for entry in problems(min_atoms, max_atoms, count)]


# Each has its source of jobs, the smallest and largest size, a count, a protocol and a solvent.
MEASURES = {
    "small-fast": (fixed_guesses, 10, 30, 30, "fast", None),
    "small-paper": (fixed_guesses, 10, 30, 30, "paper", None),
    "large-fast": (noisy_references, 40, 70, 8, "fast", None),
    "large-paper": (noisy_references, 40, 70, 6, "paper", None),
    "water-fast": (fixed_guesses, 12, 24, 11, "fast", "water"),
    "water-paper": (fixed_guesses, 12, 24, 11, "paper", "water"),
    "water-large": (noisy_references, 38, 42, 3, "fast", "water"),
    "find": (searches, 20, 45, 5, None, None),
    "find-water": (searches, 20, 20, 2, None, "water"),
}


def run(job: Job) -> Job:
    reaction = rxneval.parse_reaction(job["reaction"], job["charge"], job["multiplicity"])
    start = time.process_time()
    if job["protocol"]:
        guess = rxneval.parse_xyz(job["xyz"])
        verdict = rxneval.validate_guess(guess, reaction, job["protocol"], solvent=job["solvent"])
        outcome = verdict.passed
    else:
        outcome = rxneval.find_ts(reaction, solvent=job["solvent"]).barrier_kcal_mol
    return {"seconds": time.process_time() - start, "outcome": outcome}


def serve() -> None:
    """Answer each line of input with its result, after loading the engine and the finder."""
    guess, reaction = rxneval.read_xyz(_SMALL_GUESS), "C1=CCC1>>C=CC=C"
    rxneval.validate_guess(guess, reaction, "fast", solvent="water")
    rxneval.find_ts(reaction)
    for line in sys.stdin:
        print(json.dumps(run(json.loads(line))), flush=True)


class Checkout(subprocess.Popen):
    def __init__(self, source: Path) -> None:
        path = os.pathsep.join(map(str, (source, Path(__file__).parent)))
        super().__init__(
            [sys.executable, "-c", f"import {Path(__file__).stem} as module; module.serve()"],
            env=os.environ | {"PYTHONPATH": path, "OMP_NUM_THREADS": "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def ask(self, job: Job) -> Job:
        print(json.dumps(job), file=self.stdin, flush=True)
        return json.loads(self.stdout.readline())


def compare(name: str, ours: Checkout, theirs: Checkout) -> None:
    source, min_atoms, max_atoms, count, protocol, solvent = MEASURES[name]
    times, against_gas, same = [], [], 0
    for task in source(min_atoms, max_atoms, count):
        job = task | {"protocol": protocol, "solvent": solvent}
        new, old = ours.ask(job), theirs.ask(job)
        times.append((new["seconds"], old["seconds"]))
        if new["outcome"] == old["outcome"]:
            same += 1
        if solvent:
            against_gas.append(new["seconds"] / ours.ask(job | {"solvent": None})["seconds"])
        if not protocol:
            print(f"  {job['name']}: here {new}, there {old}", flush=True)
    our_seconds, their_seconds = map(sum, zip(*times, strict=True))
    median = statistics.median(old / new for new, old in times)
    line = f"{name}: {our_seconds:.1f} s against {their_seconds:.1f} s. "
    line += f"Speed-up {their_seconds / our_seconds:.2f} in total, "
    line += f"median {median:.2f}. The same outcome in {same} of {count}."
    if solvent:
        line += f" Median cost over the gas phase: {statistics.median(against_gas):.2f}."
    print(line, flush=True)


def main(
    other_source: Path, measures: Annotated[list[str] | None, typer.Argument()] = None
) -> None:
    """OTHER_SOURCE is the `src` folder of the checkout to compare with."""
    with Checkout(Path(rxneval.__file__).parents[1]) as ours, Checkout(other_source) as theirs:
        for name in measures or MEASURES:
            compare(name, ours, theirs)


if __name__ == "__main__":
    typer.run(main)

"""How often `find_ts` solves `extended` from unmapped SMILES, and at what cost. Rerun to resume.

A seeded third of the reactions is held out: no setting of the finder may be tuned on it.
"""

import hashlib
import statistics
import time
from collections.abc import Callable
from concurrent.futures import as_completed
from pathlib import Path
from typing import Literal

import typer
from pydantic import BaseModel

from rxneval.finder.first_ts import first_ts
from rxneval.finder.request import FindRequest
from rxneval.qc.engines import choose_engine
from rxneval.qc.protocol import protocol_named
from rxneval.support.files import replace_text
from rxneval.ts.problems import Problem, load_set
from rxneval.workers.pool import WorkerPool

MAX_ATOMS = 35
SIZES = 10, 15, 20, 25, 30, 35


class Outcome(BaseModel):
    passed: bool
    attempts: int
    gradient_calls: int
    seconds: float  # of one processor
    message: str


def part_of(entry: Problem) -> str:
    hash_value = int(hashlib.sha256(f"finder {entry.id}".encode()).hexdigest(), 16)
    return "tuning" if hash_value % 3 else "held out"


def measure(entry: Problem, protocol: str) -> Outcome:
    start = time.process_time()
    result = first_ts(FindRequest(entry.briefing.target, choose_engine(), protocol_named(protocol)))
    return Outcome(seconds=time.process_time() - start, **dict(result))


def print_table(title: str, outcomes: dict[Problem, Outcome], key: Callable) -> None:
    print(f"\n| {title} | reactions | solved | median gradients | median s | mean s |")
    print("|---" * 6 + "|")
    for group in sorted({key(entry) for entry in outcomes}):
        members = [outcome for entry, outcome in outcomes.items() if key(entry) == group]
        solved, seconds = sum(m.passed for m in members), [m.seconds for m in members]
        print(
            f"| {group} | {len(members)} | {solved} ({solved / len(members):.0%}) "
            f"| {statistics.median(m.gradient_calls for m in members):.0f} "
            f"| {statistics.median(seconds):.1f} | {statistics.mean(seconds):.1f} |"
        )


def main(
    part: Literal["tuning", "held out", "both"] = "both",
    max_atoms: int = MAX_ATOMS,
    protocol: str = "fast",
    cache: Path = Path("build/finder"),
    workers: int | None = None,
) -> None:
    chosen = [e for e in load_set("extended") if e.atoms <= max_atoms]
    paths = {e: cache / f"{e.id}.{protocol}.json" for e in chosen if part in ("both", part_of(e))}
    cache.mkdir(parents=True, exist_ok=True)
    with WorkerPool(workers) as pool:
        waiting = sorted((e for e in paths if not paths[e].exists()), key=lambda e: e.atoms)
        jobs = {pool.submit(measure, entry, protocol): entry for entry in waiting}
        for job in as_completed(jobs):
            replace_text(paths[jobs[job]], job.result().model_dump_json())
    outcomes = {
        entry: Outcome.model_validate_json(path.read_bytes()) for entry, path in paths.items()
    }
    print_table("part", outcomes, part_of)
    print_table("atoms, up to", outcomes, lambda entry: min(s for s in SIZES if s >= entry.atoms))
    print_table("class", outcomes, lambda entry: entry.label)
    small = [outcome.seconds for entry, outcome in outcomes.items() if entry.atoms <= 25]
    print(f"\nMedian up to 25 atoms: {statistics.median(small):.1f} s.\n")
    for entry, outcome in outcomes.items():
        if not outcome.passed:
            print(f"- {entry.id} ({part_of(entry)}) `{entry.briefing.reaction}`: {outcome.message}")


if __name__ == "__main__":
    typer.run(main)

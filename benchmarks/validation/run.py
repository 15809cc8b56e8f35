"""Measure the engine and the validator against tblite and a Sella pipeline: `make bench`."""

import argparse
import hashlib
import json
import random
import sys
from collections.abc import Callable
from concurrent.futures import as_completed
from pathlib import Path
from typing import Any

import accuracy
import numpy as np
import pieces
import report
from cases import GUESSES, SEED, Case, load_cases
from measure import SIDE_BY_SIDE, TBLITE, Measurement, measure
from pydantic_core import to_json

import rxneval
from rxneval import format_xyz
from rxneval.support.files import replace_text
from rxneval.workers.pool import WorkerPool

# The failure stage of a seeded sample of the guesses under tblite, which is too slow to rerun.
TBLITE_STAGES = Path(__file__).with_name("tblite_stages.json")
TIMED_SAMPLE = 12
NUDGE_ANGSTROM = 0.001
ENDURANCE_VALIDATIONS = 300
_ENDURANCE_MAX_ATOMS = 11


class Session:
    """Stores each measurement, so that an interrupted run of the same code can resume."""

    def __init__(self, folder: Path, workers: int | None) -> None:
        here, package = Path(__file__).parent, Path(rxneval.__file__).parent
        measuring = (
            here / f"{name}.py" for name in ("accuracy", "measure", "pieces", "sella_peer")
        )
        sources = [*sorted(package.glob("qc/**/*.py")), GUESSES, *measuring]
        code = hashlib.sha256(b"".join(path.read_bytes() for path in sources))
        self._folder, self._workers = folder / code.hexdigest()[:12], workers

    def run(self, part: str, function: Callable[..., Any], jobs: dict[Any, tuple]) -> dict:
        """Run the jobs in their order, on fresh workers, and return each result as plain data."""
        folder = self._folder / part
        folder.mkdir(parents=True, exist_ok=True)
        paths = {name: folder / f"{str(name).replace('/', '_')}.json" for name in jobs}
        with WorkerPool(self._workers) as pool:
            waiting = {
                pool.submit(function, *arguments): name
                for name, arguments in jobs.items()
                if not paths[name].exists()
            }
            for done, job in enumerate(as_completed(waiting), 1):
                replace_text(paths[waiting[job]], to_json(job.result()).decode())
                print(f"{part}: {done}/{len(waiting)}", file=sys.stderr, flush=True)
        return {name: json.loads(path.read_bytes()) for name, path in paths.items()}

    def validate(
        self, part: str, pipelines: tuple[str, ...], cases: list[Case], solvent: str | None = None
    ) -> report.Results:
        """Run each guess's pipelines one after the other, since a machine's speed drifts."""
        jobs = {
            f"{pipeline} {case.name}": (case, pipeline, solvent)
            for case in cases
            for pipeline in pipelines
        }
        results = self.run(part, measure, jobs)
        return {
            pipeline: {
                case.name: Measurement(**results[f"{pipeline} {case.name}"]) for case in cases
            }
            for pipeline in pipelines
        }


def perturbed(case: Case) -> Case:
    guess = case.guess
    noise = np.random.default_rng(SEED).normal(scale=NUDGE_ANGSTROM, size=(len(guess), 3))
    return case.model_copy(
        update={"xyz": format_xyz(guess.moved_to(guess.coordinates_angstrom + noise))}
    )


def memory_over_time(cases: list[Case]) -> list[float]:
    """Return one worker's memory after each of many small validations."""
    small = [case for case in cases if case.atoms <= _ENDURANCE_MAX_ATOMS]
    queue = (small[number % len(small)] for number in range(ENDURANCE_VALIDATIONS))
    return [measure(case, "fast").resident_mb for case in queue]


def update_tblite_stages(session: Session, cases: list[Case], count: int) -> None:
    cases = list(cases)
    random.Random(SEED).shuffle(cases)
    results = session.validate("judge", (TBLITE,), cases[:count])[TBLITE]
    stages = {name: result.stage for name, result in results.items()}
    replace_text(TBLITE_STAGES, json.dumps(stages, indent=0) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, default=Path("build/bench"))
    parser.add_argument("--workers", type=int)
    parser.add_argument("--sources", type=Path, help="published structures, with a folder mobh")
    parser.add_argument("--judge", type=int, help="first rerun tblite on this many guesses")
    options = parser.parse_args()
    cases, large = load_cases()
    session = Session(options.cache, options.workers)
    if options.judge:
        update_tblite_stages(session, cases, options.judge)

    def show(text: str) -> None:
        print(text, end="\n\n", flush=True)

    at_22 = {c.name: (c.guess, c.charge, c.multiplicity, 20) for c in cases if c.atoms == 22}
    chains = {atoms: (pieces.peptide(atoms), 0, 1, 5) for atoms in pieces.GROWTH_ATOMS}
    costs = [session.run("costs", pieces.search_costs, jobs) for jobs in (at_22, chains)]
    show(report.engine_costs(*costs))

    results = session.validate("all", ("paper", "fast"), cases)
    usual = [case for case in cases if case.atoms <= 30]
    sample = random.Random(SEED).sample(usual, TIMED_SAMPLE)
    timed = session.validate("timed", SIDE_BY_SIDE, sample)
    show(report.speed(timed))
    in_water = session.validate("water", (TBLITE, "paper", "fast"), sample, "water")
    show(report.solvent(in_water, timed))
    show(report.growth(cases, results))

    moved = session.validate("nudged", ("paper",), list(map(perturbed, cases)))["paper"]
    stages = json.loads(TBLITE_STAGES.read_bytes())
    stages |= {name: result.stage for name, result in timed[TBLITE].items()}
    show(report.agreement(results, moved, stages))

    sets = accuracy.molecules(options.sources).items()
    show(
        report.accuracy(
            {name: session.run(name, accuracy.errors_au, molecules) for name, molecules in sets}
        )
    )

    largest = session.validate("large", ("paper",), [large])["paper"][large.name]
    memory = session.run("endurance", memory_over_time, {"memory": (cases,)})["memory"]
    command = session.run("command", pieces.command_seconds, {"seconds": ()})["seconds"]
    show(report.resources(large, largest, memory, command))


if __name__ == "__main__":
    main()

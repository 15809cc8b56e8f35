"""Compare the validator's protocols with each other and with a Sella pipeline: `make bench`."""

import argparse
import hashlib
import random
import sys
import time
from concurrent.futures import as_completed
from pathlib import Path

import numpy as np
import report
from cases import GUESSES, SEED, Case, load_cases
from measure import SIDE_BY_SIDE, Measurement, measure

import rxneval
from rxneval import format_xyz
from rxneval.support.files import replace_text
from rxneval.workers.pool import WorkerPool

SELLA_SAMPLE = 24
NUDGE_ANGSTROM = 0.001
ENDURANCE_VALIDATIONS = 500
_ENDURANCE_MAX_ATOMS = 11


class Session:
    """Keeps each measurement, so that an interrupted run of the same code goes on."""

    def __init__(self, folder: Path) -> None:
        package = Path(rxneval.__file__).parent
        sources = [*package.glob("qc/*.py"), GUESSES, Path(__file__).with_name("sella_peer.py")]
        code = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(sources)))
        self._folder = folder / code.hexdigest()[:12]
        self._folder.mkdir(parents=True, exist_ok=True)

    def run(self, pool: WorkerPool, jobs: dict[str, tuple[Case, str]]) -> dict[str, Measurement]:
        paths = {name: self._folder / f"{name.replace('/', '_')}.json" for name in jobs}
        waiting = {
            pool.submit_with_priority(case.atoms, measure, case, pipeline): name
            for name, (case, pipeline) in jobs.items()
            if not paths[name].exists()
        }
        for done, job in enumerate(as_completed(waiting), 1):
            replace_text(paths[waiting[job]], job.result().model_dump_json())
            print(f"{done}/{len(waiting)} {waiting[job]}", file=sys.stderr, flush=True)
        return {name: Measurement.model_validate_json(p.read_bytes()) for name, p in paths.items()}


def nudged(case: Case) -> Case:
    guess = case.guess
    noise = np.random.default_rng(SEED).normal(scale=NUDGE_ANGSTROM, size=(len(guess), 3))
    return case.model_copy(
        update={"xyz": format_xyz(guess.moved_to(guess.coordinates_angstrom + noise))}
    )


def compare(session: Session, cases: list[Case], workers: int | None) -> report.Results:
    def columns(pool: WorkerPool, pipelines: dict[str, str], chosen: list[Case]) -> report.Results:
        """Run each guess's pipelines one after the other, since a machine's speed drifts."""
        jobs = {
            f"{title}-{case.name}": (nudged(case) if title == "nudged" else case, pipeline)
            for case in chosen
            for title, pipeline in pipelines.items()
        }
        found = session.run(pool, jobs)
        return {title: {c.name: found[f"{title}-{c.name}"] for c in chosen} for title in pipelines}

    with WorkerPool(workers) as pool:
        results = columns(pool, {"fast": "fast", "paper": "paper", "nudged": "paper"}, cases)
        fast = results["fast"]
        saddles = [
            case.model_copy(update={"xyz": fast[case.name].ts_xyz})
            for case in cases
            if fast[case.name].passed
        ]
        results |= columns(pool, {"confirmed": "paper"}, saddles)
    # Fresh workers, so that JAX's memory is not charged to our pipeline.
    with WorkerPool(workers) as pool:
        usual = [case for case in cases if case.atoms <= 30]
        sample = random.Random(SEED).sample(usual, min(SELLA_SAMPLE, len(usual)))
        return results | columns(pool, SIDE_BY_SIDE, sample)


def endure(cases: list[Case], workers: int) -> tuple[float, list[Measurement]]:
    """Return the wall time of many small validations, start-up included, and each one."""
    small = [case for case in cases if case.atoms <= _ENDURANCE_MAX_ATOMS]
    queue = [small[number % len(small)] for number in range(ENDURANCE_VALIDATIONS)]
    start = time.perf_counter()
    with WorkerPool(workers) as pool:
        measurements = list(pool.map(measure, queue, ["fast"] * len(queue)))
    return time.perf_counter() - start, measurements


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, default=Path("build/bench"))
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    cases, large = load_cases()
    session = Session(options.cache)
    results = compare(session, cases, options.workers)
    with WorkerPool(1) as pool:
        (largest,) = session.run(pool, {"large": (large, "fast")}).values()
    print(report.comparison(cases, results), flush=True)
    print("Measuring throughput, which needs two idle cores.", file=sys.stderr, flush=True)
    print(report.resources(large, largest, endure(cases, 1), endure(cases, 2)))


if __name__ == "__main__":
    main()

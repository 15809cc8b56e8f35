"""Does a perturbed reference TS still pass for its reaction, and never for an isomeric one?"""

import numpy as np
import typer

from rxneval import Reaction, parse_xyz, validate_guess
from rxneval.qc.endpoints import EndpointMatch
from rxneval.ts.problems import Problem, load_set
from rxneval.workers.pool import WorkerPool

NOISE_ANGSTROM = 0.03


def isomeric_reactions(entry: Problem) -> list[Reaction]:
    def formula(problem: Problem) -> list[int]:
        return sorted(parse_xyz(problem.reference.ts_xyz).numbers)

    others = [other for other in load_set("extended") if other.id != entry.id]
    return [other.briefing.target for other in others if formula(other) == formula(entry)]


def run_trials(entry: Problem, trials: int, protocol: str) -> tuple[int, int, int]:
    """Return the passes, the matches tried against other reactions, and those that passed."""
    saddle, others = parse_xyz(entry.reference.ts_xyz), isomeric_reactions(entry)
    passes, other_matches = 0, []
    for trial in range(trials):
        noise = np.random.default_rng([trial, *entry.id.encode()]).normal(size=(len(saddle), 3))
        guess = saddle.moved_to(saddle.coordinates_angstrom + NOISE_ANGSTROM * noise)
        verdict = validate_guess(guess, entry.briefing.target, protocol)
        if verdict.passed:
            passes += 1
        if verdict.trace.ends:
            first, second = (end.structure for end in verdict.trace.ends)
            other_matches += [EndpointMatch(other, (first, second)).passed for other in others]
    return passes, len(other_matches), sum(other_matches)


def main(name: str = "demo", trials: int = 10, protocol: str = "paper") -> None:
    entries = load_set(name)
    with WorkerPool() as pool:
        jobs = [pool.submit(run_trials, entry, trials, protocol) for entry in entries]
        counts = np.array([job.result() for job in jobs])
    passes, tried, wrong = counts.sum(axis=0)
    print(f"{passes} of {trials * len(entries)} perturbed references pass.")
    print(f"{wrong} of {tried} matches against another reaction of the same formula pass.")
    for entry, passed in zip(entries, counts[:, 0], strict=True):
        if passed < trials:
            print(f"- {entry.id}: {passed} of {trials}")


if __name__ == "__main__":
    typer.run(main)

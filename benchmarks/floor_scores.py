"""The scores of `baseline` and `random` on `core`, under the fast protocol. It resumes.

The guesses are those of `rxneval run ts` with seed 0. A round is left at its first pass, which
cannot change a score and saves a third of the time.
"""

from collections import Counter
from concurrent.futures import as_completed
from pathlib import Path

import typer

from rxneval import InputError, validate_guess
from rxneval.runs.records import Evaluation, Item
from rxneval.support.files import replace_text
from rxneval.ts.players.built_in import BASELINES
from rxneval.ts.problems import SUBSETS, Problem, load_set
from rxneval.ts.referee import replay
from rxneval.ts.starts import aligned_briefing, scrambled_briefing
from rxneval.workers.pool import WorkerPool

FLOORS = ("baseline", "aligned"), ("baseline", "scrambled"), ("random", "aligned")
ROUNDS = 1, 2, 3


def solved_round(entry: Problem, model: str, start: str) -> int:
    """Return the round of the first pass, or 0."""
    seed = Evaluation(Item(id=entry.id, cluster=entry.id, groups={}), 1).seed(0)
    task = (
        aligned_briefing(entry.task) if start == "aligned" else scrambled_briefing(entry.task, seed)
    )
    for number in ROUNDS:
        proposals = BASELINES[model](task, number - 1, seed)
        for proposal in sorted(proposals, key=lambda each: each.progress != "middle"):
            try:
                guess = replay(task, proposal.edits)
            except InputError:
                continue
            if validate_guess(guess, task.target, "fast").passed:
                return number
    return 0


def main(cache: Path = Path("build/floors"), workers: int | None = None) -> None:
    entries = sorted(load_set("core"), key=lambda entry: -entry.atoms)
    paths = {(e, *floor): cache / "-".join([*floor, e.id]) for floor in FLOORS for e in entries}
    cache.mkdir(parents=True, exist_ok=True)
    with WorkerPool(workers) as pool:
        jobs = {
            pool.submit(solved_round, *k): path for k, path in paths.items() if not path.exists()
        }
        for job in as_completed(jobs):
            replace_text(jobs[job], str(job.result()))
    print("| model, start | subset | reactions | by round 1 | by round 2 | by round 3 |")
    print("|---" * 6 + "|")
    for floor in FLOORS:
        for subset in (*SUBSETS, "all"):
            members = [entry for entry in entries if subset in (entry.subset, "all")]
            rounds = Counter(int(paths[entry, *floor].read_text()) for entry in members)
            solved = [sum(rounds[n] for n in ROUNDS if n <= last) for last in ROUNDS]
            cells = " | ".join(f"{count} ({count / len(members):.0%})" for count in solved)
            print(f"| `{floor[0]}`, {floor[1]} | {subset} | {len(members)} | {cells} |")


if __name__ == "__main__":
    typer.run(main)

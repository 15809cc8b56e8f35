"""The scores of the built-ins on `core` and `large`, under both criteria. It resumes.

The guesses are those of `rxneval run ts --protocol fast`. An episode is left at its first pass,
which cannot change a score.
"""

from concurrent.futures import as_completed
from itertools import product
from pathlib import Path

import typer

from rxneval.runs.records import Evaluation, Item
from rxneval.support.files import replace_text
from rxneval.ts.exam import FINDER, TsExam
from rxneval.ts.players.built_in import BASELINES
from rxneval.ts.players.finder import search
from rxneval.ts.problems import Problem, load_set
from rxneval.ts.referee import Referee
from rxneval.ts.starts import briefing_for
from rxneval.workers.pool import WorkerPool

PLAYERS = "random", "baseline", FINDER
CRITERIA = "connects", "lowest"


def is_solved(problem: Problem, player: str, criterion: str) -> bool:
    exam = TsExam(criterion=criterion, protocol="fast")
    seed = Evaluation(Item(id=problem.id, cluster=problem.id, groups={}), 1).seed(exam.seed)
    referee = Referee(problem, briefing_for(problem, exam, seed, player == FINDER), exam)
    if player == FINDER:
        return search(referee, seed)[1].verdict.passed
    rounds = (BASELINES[player](referee.briefing, n, seed) for n in range(exam.budget.rounds))
    guesses = (g for each in rounds for g in sorted(each, key=lambda g: g.progress != "middle"))
    return any(referee.assess(guess.edits)[0].verdict.passed for guess in guesses)


def main(
    core: int | None = None,
    large: int | None = None,
    cache: Path = Path("build/floors"),
    workers: int | None = None,
) -> None:
    """`--core` and `--large` are each set's `--limit`."""
    sets = {"core": load_set("core")[:core], "large": load_set("large")[:large]}
    files = {
        (problem, *row): cache / "-".join([*row, problem.id])
        for problems in sets.values()
        for problem, row in product(problems, product(PLAYERS, CRITERIA))
    }
    cache.mkdir(parents=True, exist_ok=True)
    with WorkerPool(workers) as pool:
        jobs = {pool.submit(is_solved, *key): f for key, f in files.items() if not f.exists()}
        for job in as_completed(jobs):
            replace_text(jobs[job], str(int(job.result())))
    columns = [*product(sets, CRITERIA)]
    print("| player |", " | ".join(f"`{name}`, `{criterion}`" for name, criterion in columns), "|")
    print("|---" * (1 + len(columns)) + "|")
    for player in PLAYERS:
        cells = []
        for name, criterion in columns:
            solved = [int(files[each, player, criterion].read_text()) for each in sets[name]]
            cells.append(f"{sum(solved)} of {len(solved)} ({sum(solved) / len(solved):.0%})")
        print(f"| `{player}` |", " | ".join(cells), "|")


if __name__ == "__main__":
    typer.run(main)

"""How much the default barrier of flexible reactions depends on the seed. Rerun it to resume.

The 30 reactions were drawn at random from 72 of the built-in sets that have up to 30 atoms and at
least three rotatable bonds, where each further molecule counts as two. No setting may be tuned
on them.
"""

import json
import statistics
import time
from pathlib import Path

import typer

from rxneval import Reaction, find_ts, parse_reaction
from rxneval.finder.tables import read_reaction_table
from rxneval.support.files import replace_text
from rxneval.workers.pool import WorkerPool

TABLE = Path(__file__).with_name("flexible_reactions.csv")
SEEDS, STEADY_KCAL_MOL = 4, 0.5


def measure(reaction: Reaction, seed: int, file: Path) -> dict:
    if not file.exists():
        start = time.process_time()
        result = find_ts(reaction, seed=seed).model_dump(mode="json")
        replace_text(file, json.dumps(result | {"seconds": time.process_time() - start}))
    return json.loads(file.read_text())


def main(workers: int | None = None, cache: Path = Path("build/seeds")) -> None:
    cache.mkdir(parents=True, exist_ok=True)
    rows, steady, seconds = read_reaction_table(TABLE), 0, []
    with WorkerPool(workers) as pool:
        for row in rows:
            files = [cache / f"{row.name}.{seed}.json" for seed in range(SEEDS)]
            reaction = parse_reaction(row.reaction, **row.settings())
            runs = list(pool.map(measure, [reaction] * SEEDS, range(SEEDS), files))
            barriers = [run["barrier_kcal_mol"] for run in runs]
            if None not in barriers and max(barriers) - min(barriers) < STEADY_KCAL_MOL:
                steady += 1
            seconds.append(runs[0]["seconds"])  # the later ones may reuse its reactants
            print(f"{row.name}: {barriers}, {seconds[-1]:.1f} s", flush=True)
    print(
        f"{steady} of {len(rows)} vary by under {STEADY_KCAL_MOL} kcal/mol. "
        f"The median search takes {statistics.median(seconds):.1f} s."
    )


if __name__ == "__main__":
    typer.run(main)

"""How much the default barrier of flexible reactions depends on the seed. It resumes.

The reactions are a seeded sample of those in `extended` whose reactants have at least three
rotatable bonds, where each further molecule counts as two. No setting may be chosen on it: use
`--others` for that.
"""

import json
import random
import statistics
import time
from pathlib import Path

import typer
from rdkit import Chem
from rdkit.Chem.rdMolDescriptors import CalcNumRotatableBonds

from rxneval import find_ts
from rxneval.support.files import replace_text
from rxneval.ts.problems import Problem, load_set
from rxneval.workers.pool import WorkerPool

SAMPLE, SEEDS, MAX_ATOMS, MIN_ROTORS = 30, 4, 30, 3
STEADY_KCAL_MOL = 0.5


def is_flexible(entry: Problem) -> bool:
    reactants = entry.task.target.reactant_smiles
    rotors = CalcNumRotatableBonds(Chem.MolFromSmiles(reactants)) + 2 * reactants.count(".")
    return rotors >= MIN_ROTORS and entry.atoms <= MAX_ATOMS


def measure(entry: Problem, seed: int, file: Path) -> dict:
    if not file.exists():
        start = time.process_time()
        result = find_ts(entry.task.target, seed=seed)
        found = result.model_dump(include={"barrier_kcal_mol", "gradient_calls", "endpoints"})
        replace_text(file, json.dumps(found | {"seconds": time.process_time() - start}))
    return json.loads(file.read_text())


def main(others: int = 0, workers: int | None = None, cache: Path = Path("build/seeds")) -> None:
    flexible = sorted(filter(is_flexible, load_set("extended")), key=lambda entry: entry.id)
    random.Random(0).shuffle(flexible)
    chosen = flexible[SAMPLE:][:others] if others else flexible[:SAMPLE]
    cache.mkdir(parents=True, exist_ok=True)
    steady, seconds, pool = 0, [], WorkerPool(workers)
    for entry in chosen:
        files = [cache / f"{entry.id}.{seed}.json" for seed in range(SEEDS)]
        runs = list(pool.map(measure, [entry] * SEEDS, range(SEEDS), files))
        barriers = [run["barrier_kcal_mol"] for run in runs]
        steady += None not in barriers and max(barriers) - min(barriers) < STEADY_KCAL_MOL
        seconds.append(statistics.median(run["seconds"] for run in runs))
        print(f"{entry.id}, {entry.atoms} atoms: {barriers}, {seconds[-1]:.1f} s", flush=True)
    pool.shutdown()
    print(
        f"{steady} of {len(chosen)} (drawn from {len(flexible)}) vary by under {STEADY_KCAL_MOL} "
        f"kcal/mol. The median search takes {statistics.median(seconds):.1f} s."
    )


if __name__ == "__main__":
    typer.run(main)

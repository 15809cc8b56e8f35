"""How often `ts find` picks the faster of two regioisomers, in water. It resumes.

The table holds pairs of [3+2] cycloadditions with their DFT free energy barriers, from Stuyver,
Jorner and Coley, Sci. Data 10, 66 (2023). The pairs are taken in a seeded order or, with
`--smallest`, by size. A pair in which either product has no route counts as a miss.
"""

import csv
import random
import statistics
import time
from collections import defaultdict
from pathlib import Path

import typer
from pydantic import BaseModel

from rxneval.api.finding import FindOptions, prepare_search
from rxneval.finder.routes import highest_ts_kcal_mol, lowest_route
from rxneval.support.files import replace_text
from rxneval.support.identity import file_name


class Outcome(BaseModel):
    free_energy_kcal_mol: float | None  # of the lowest route's highest TS
    is_stepwise: bool
    seconds: float  # of one processor


def measure(reaction: str, level: str | None) -> Outcome:
    start = time.process_time()
    options = FindOptions(solvent="water", refine_level=level)
    route = lowest_route(prepare_search(reaction, options).run())
    return Outcome(
        free_energy_kcal_mol=route and highest_ts_kcal_mol(route),
        is_stepwise=bool(route and route.steps),
        seconds=time.process_time() - start,
    )


def main(
    table: Path,
    count: int | None = None,
    smallest: bool = False,
    refine_level: str | None = None,
    cache: Path = Path("build/regioselectivity"),
) -> None:
    by_reactants = defaultdict(list)
    for row in csv.DictReader(table.read_text().splitlines()):
        by_reactants[row["reaction"].split(">>")[0]].append(row)
    pairs = [rows for rows in by_reactants.values() if len(rows) == 2]
    random.Random(0).shuffle(pairs)
    if smallest:
        pairs.sort(key=lambda pair: int(pair[0]["atoms"]))
    (cache := cache / file_name(refine_level or "GFN2-xTB")).mkdir(parents=True, exist_ok=True)
    print(f"| pair, of {len(pairs)} | published gap | our gap | stepwise | seconds |")
    print("|---" * 5 + "|")
    gaps = []
    for pair in pairs[:count]:
        fast, slow = sorted(pair, key=lambda row: float(row["free_energy_barrier_kcal_mol"]))
        outcomes = []
        for row in fast, slow:
            if not (file := cache / f"{row['name']}.json").exists():
                replace_text(file, measure(row["reaction"], refine_level).model_dump_json())
            outcomes.append(Outcome.model_validate_json(file.read_bytes()))
        theirs = [float(row["free_energy_barrier_kcal_mol"]) for row in (fast, slow)]
        ours = [each.free_energy_kcal_mol for each in outcomes]
        gap = None if None in ours else round(ours[1] - ours[0], 1)
        gaps.append((theirs[1] - theirs[0], gap))
        print(
            f"| {fast['name']}, {slow['name']} | {gaps[-1][0]:.1f} | {gap} "
            f"| {sum(each.is_stepwise for each in outcomes)} "
            f"| {sum(each.seconds for each in outcomes):.0f} |",
            flush=True,
        )
    ranked = [(theirs, ours) for theirs, ours in gaps if ours is not None]
    hits = sum(ours > 0 for _, ours in ranked)
    print(f"\nThe faster product in {hits} of {len(gaps)}; {len(gaps) - len(ranked)} not ranked.")
    if ranked:
        error = statistics.mean(abs(ours - theirs) for theirs, ours in ranked)
        print(f"The gap's mean absolute error is {error:.1f} kcal/mol.")


if __name__ == "__main__":
    typer.run(main)

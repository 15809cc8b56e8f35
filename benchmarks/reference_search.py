"""How often does a search with another seed find a TS below the best-known reference?

It starts from the reference, so it builds on the first search. Rerun it to resume.
"""

from pathlib import Path

import typer

from rxneval.chem.structure import HARTREE_KCAL_MOL
from rxneval.ts.exam import WINDOW_KCAL_MOL
from rxneval.ts.problems import load_set
from rxneval.ts.screen.lowest import with_lowest
from rxneval.workers.pool import WorkerPool


def main(
    name: str = "core",
    limit: int | None = None,
    seed: int = 1,
    cache: Path = Path("build/reference_search"),
    workers: int | None = None,
) -> None:
    problems = load_set(name)[:limit]
    with WorkerPool(workers) as pool:
        again = with_lowest(problems, cache, pool, seed)
    beaten = {}
    for old, new in zip(problems, again, strict=True):
        gain_hartree = old.reference.ts_energy_hartree - new.reference.ts_energy_hartree
        gain_kcal_mol = gain_hartree * HARTREE_KCAL_MOL
        if gain_kcal_mol > WINDOW_KCAL_MOL:
            beaten[old.id] = round(gain_kcal_mol, 1)
    print(f"{len(beaten)} of {len(problems)} are beaten by over {WINDOW_KCAL_MOL:g}: {beaten}")


if __name__ == "__main__":
    typer.run(main)

"""The error of `ts find --refine`, from SMILES alone, against BH9's barriers. It resumes.

The folder holds `barriers.csv` and each reaction's structures, as BH9 does in GSCDB138. Those give
only the SMILES, with its stereochemistry. The sample is the start of one seeded order, so a smaller
`--count` measures a part of it. A reaction with no TS is counted, and has no error.
"""

import csv
import random
import statistics
import tempfile
import time
from pathlib import Path
from unittest import mock

import typer
from pydantic import BaseModel

from rxneval import InputError, Structure, defaults, read_xyz
from rxneval.api.finding import FindOptions, prepare_search
from rxneval.chem.bonds.alignment import closest_image
from rxneval.chem.bonds.graph import graph_of_molecule, graph_of_structure
from rxneval.chem.ends import stereo_smiles_of_structure
from rxneval.chem.reaction import parse_smiles, state_of
from rxneval.chem.stereo import fits_stereochemistry
from rxneval.support.files import replace_text
from rxneval.support.identity import file_name

SIZES = {"small": (1, 17, 20), "large": (18, 30, 10)}  # the atoms, and how many reactions


class Outcome(BaseModel):
    reaction: str = ""
    unrefined_kcal_mol: float | None = None
    refined_kcal_mol: float | None = None
    message: str
    seconds: float = 0  # of one processor, with the search


def reaction_smiles(folder: Path, name: str) -> str:
    """Return a reaction's SMILES, with the product's enantiomer that the published TS makes.

    Enantiomers have one energy, so the files hold either. From a chiral reactant, though, they are
    made through different TSs, with different barriers.
    """
    saddle = read_xyz(folder / f"{name}TS.xyz")
    reactants, products = (
        [read_xyz(file) for file in sorted(folder.glob(f"{name}{side}*.xyz"))] for side in "RP"
    )

    def smiles_of(molecules: list[Structure], sign: int = 1) -> str:
        return ".".join(
            stereo_smiles_of_structure(
                each.moved_to(sign * each.coordinates_angstrom), *state_of(each)
            )
            for each in molecules
        )

    def signs_that_fit(molecules: list[Structure]) -> set[int]:
        signs = set()
        for sign in 1, -1:
            drawn = parse_smiles(smiles_of(molecules, sign))
            graph = graph_of_molecule(drawn)
            ordered = saddle.reordered(closest_image(graph, graph_of_structure(saddle)))
            if fits_stereochemistry(drawn, ordered, graph):
                signs.add(sign)
        return signs

    before, after = signs_that_fit(reactants), signs_that_fit(products)
    is_mirrored = before and after and before.isdisjoint(after)
    return f"{smiles_of(reactants)}>>{smiles_of(products, -1 if is_mirrored else 1)}"


def measure(folder: Path, name: str, level: str) -> Outcome:
    charge, multiplicity = state_of(read_xyz(folder / f"{name}TS.xyz"))
    start = time.process_time()
    try:
        smiles = reaction_smiles(folder, name)
        search = prepare_search(
            smiles, FindOptions(charge=charge, multiplicity=multiplicity, refine_level=level)
        )
    except InputError as error:
        return Outcome(message=str(error))
    # Calculations that are already stored would make the time meaningless.
    with (
        tempfile.TemporaryDirectory() as empty,
        mock.patch("rxneval.finder.levels.cache_folder", return_value=Path(empty)),
    ):
        result = search.run(threads=1)
    return Outcome(
        reaction=smiles,
        unrefined_kcal_mol=result.unrefined and result.unrefined.barrier_kcal_mol,
        refined_kcal_mol=result.barrier_kcal_mol,
        message=result.message,
        seconds=time.process_time() - start,
    )


def main(
    folder: Path,
    size: str = "small",
    count: int | None = None,
    level: str = defaults.REFINE_LEVEL,
    cache: Path = Path("build/refined"),
) -> None:
    least, most, whole_count = SIZES[size]
    rows = csv.DictReader((folder / "barriers.csv").read_text().splitlines())
    published = {row["reaction"]: float(row["forward_kcal_mol"]) for row in rows}
    names = [name for name in published if least <= len(read_xyz(folder / f"{name}TS.xyz")) <= most]
    random.Random(0).shuffle(names)
    (cache := cache / file_name(level)).mkdir(parents=True, exist_ok=True)
    print("| reaction | published | GFN2-xTB | refined | seconds |\n" + "|---" * 5 + "|")
    outcomes = {}
    for name in names[: count or whole_count]:
        if not (file := cache / f"{name}.json").exists():
            replace_text(file, measure(folder, name, level).model_dump_json())
        found = outcomes[name] = Outcome.model_validate_json(file.read_bytes())
        barriers = f"{published[name]} | {found.unrefined_kcal_mol} | {found.refined_kcal_mol}"
        print(f"| {name} | {barriers} | {found.seconds:.0f} |", flush=True)
    for field in "unrefined_kcal_mol", "refined_kcal_mol":
        errors = [
            abs(barrier - published[name])
            for name, outcome in outcomes.items()
            if (barrier := getattr(outcome, field)) is not None
        ]
        print(f"\n{field}: {len(errors)} of {len(outcomes)} have a TS.")
        if errors:
            mean, median = statistics.mean(errors), statistics.median(errors)
            print(f"Absolute error: mean {mean:.1f}, median {median:.1f}, most {max(errors):.1f}.")
    times = [each.seconds for each in outcomes.values() if each.refined_kcal_mol is not None]
    if times:
        print(f"\nThe median time of those refined is {statistics.median(times):.0f} s.")


if __name__ == "__main__":
    typer.run(main)

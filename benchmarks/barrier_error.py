"""GFN2-xTB's error against published barriers, by reaction class. Rerun it to resume.

Each folder has `barriers.csv` and each reaction's TS and reactants, as BH9 and MOBH35 do in
GSCDB138. The published structures are only optimised, so the error includes no conformer search.
A reaction counts if its saddle still joins the published reactants and products.
"""

import csv
import json
import random
import statistics
from collections import defaultdict
from pathlib import Path

import typer

from rxneval import read_xyz, validate_guess
from rxneval.chem.reaction import state_of
from rxneval.chem.structure import HARTREE_KCAL_MOL
from rxneval.qc.engines import choose_engine
from rxneval.qc.search.relax import relax
from rxneval.support.files import replace_text
from rxneval.ts.screen.candidates import read_candidate

BH9_CLASSES = {
    "01": "radical rearrangement and addition",
    "02": "pericyclic",
    "03": "halogen-atom transfer",
    "04": "hydrogen-atom transfer",
    "05": "hydride transfer",
    "06": "boron and silicon",
    "07": "proton transfer",
    "08": "nucleophilic substitution",
    "09": "nucleophilic addition",
}


def measure(folder: Path, name: str) -> dict[str, object]:
    candidate = read_candidate(folder / f"{name}TS.xyz")
    reaction = candidate.stated
    if reaction is None:
        return {"lost_at": "the published sides do not balance"}
    verdict = validate_guess(candidate.structure, reaction, "fast")
    result = {
        "reaction": reaction.canonical_smiles,
        "state": [reaction.charge, reaction.multiplicity],
    }
    if not verdict.passed:
        return result | {"lost_at": verdict.stage}
    reactants_hartree = relaxed_hartree(folder, f"{name}R*.xyz")
    return result | {"barrier": (verdict.energy_hartree - reactants_hartree) * HARTREE_KCAL_MOL}


def relaxed_hartree(folder: Path, pattern: str) -> float:
    """Return the total energy of the molecules in the matching files, each relaxed alone."""
    total = 0.0
    for molecule in map(read_xyz, folder.glob(pattern)):
        surface = choose_engine().surface(molecule, *state_of(molecule))
        if len(molecule) > 1:
            total += relax(surface, molecule).energy_hartree
        else:
            total += surface(molecule.coordinates_bohr)[0]
    return total


def print_reaction_energies(folder: Path, count: int, max_atoms: int) -> None:
    """Reaction energies need no TS, so they are measured on a separate seeded sample."""
    rows = list(csv.DictReader((folder / "barriers.csv").read_text().splitlines()))
    rows = [row for row in rows if len(read_xyz(folder / f"{row['reaction']}TS.xyz")) <= max_atoms]
    errors = []
    for row in random.Random(0).sample(rows, len(rows))[:count]:
        before, after = (relaxed_hartree(folder, f"{row['reaction']}{side}*.xyz") for side in "RP")
        published = float(row["forward_kcal_mol"]) - float(row["reverse_kcal_mol"])
        errors.append((after - before) * HARTREE_KCAL_MOL - published)
    print_row(f"reaction energies in {folder.name}", len(errors), errors)


def main(
    folders: list[Path],
    per_class: int = 12,
    max_atoms: int = 45,
    reaction_energies: int = 20,
    cache: Path = Path("build/error"),
) -> None:
    """Take a seeded sample of each class, and of the first folder's reaction energies."""
    classes = defaultdict(list)
    for folder in folders:
        for row in csv.DictReader((folder / "barriers.csv").read_text().splitlines()):
            name, ts_file = row["reaction"], folder / f"{row['reaction']}TS.xyz"
            if len(read_xyz(ts_file)) <= max_atoms:
                kind = BH9_CLASSES[name[:2]] if "_" in name else "organometallic"
                classes[kind].append((folder, name, float(row["forward_kcal_mol"])))
    cache.mkdir(parents=True, exist_ok=True)
    print("| class | tried | with that TS | mean error | mean absolute error | range |")
    print("|---" * 6 + "|")
    organic, tried = [], 0
    for kind, members in classes.items():
        sample, errors = random.Random(0).sample(members, len(members))[:per_class], []
        for folder, name, published in sample:
            file = cache / f"{folder.name}-{name}.json"
            if not file.exists():
                replace_text(file, json.dumps(measure(folder, name)))
            result = json.loads(file.read_text())
            if "barrier" in result:
                errors.append(result["barrier"] - published)
        print_row(kind, len(sample), errors)
        if kind in BH9_CLASSES.values():
            organic, tried = organic + errors, tried + len(sample)
    print_row("all of BH9", tried, organic)
    print_reaction_energies(folders[0], reaction_energies, max_atoms)


def print_row(kind: str, tried: int, errors: list[float]) -> None:
    cells = "– | – | –"
    if errors:
        mean, mean_absolute = statistics.mean(errors), statistics.mean(map(abs, errors))
        cells = f"{mean:+.1f} | {mean_absolute:.1f} | {min(errors):+.0f} to {max(errors):+.0f}"
    print(f"| {kind} | {tried} | {len(errors)} | {cells} |", flush=True)


if __name__ == "__main__":
    typer.run(main)

"""Compare our GFN2-xTB energies and gradients with those of the xtb program.

    micromamba create -p ./xtb -c conda-forge xtb=6.7.1
    PATH=./xtb/bin:$PATH python benchmarks/xtb_agreement.py

The TSBench paper used xtb 6.7.1. The geometries are a seeded sample of the reference saddles in
`extended`, with equally many neutral closed-shell, charged and open-shell ones. The gradient
vanishes at a saddle, so each is also compared after a seeded random displacement.
"""

import os
import random
import re
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer

from rxneval import parse_xyz
from rxneval.chem.elements import SYMBOLS
from rxneval.chem.structure import Array, Structure
from rxneval.qc.engines import choose_engine
from rxneval.qc.validator import one_thread
from rxneval.ts.problems import Problem, load_set

SEED = 2026
NOISE_ANGSTROM = 0.05
ACCURACY = 1e-4  # the tightest SCF that xtb accepts


def sample_problems(per_kind: int) -> list[Problem]:
    """Return `per_kind` neutral closed-shell, charged closed-shell and open-shell problems."""
    neutral, charged, open_shell = [], [], []
    for problem in sorted(load_set("extended"), key=lambda problem: problem.id):
        if problem.briefing.multiplicity > 1:
            open_shell.append(problem)
        elif problem.briefing.charge != 0:
            charged.append(problem)
        else:
            neutral.append(problem)
    rng = random.Random(SEED)
    return [
        problem for kind in (neutral, charged, open_shell) for problem in rng.sample(kind, per_kind)
    ]


def run_xtb(
    program: Path, structure: Structure, charge: int, multiplicity: int
) -> tuple[float, Array]:
    """Return xtb's energy in Eh and its gradient in Eh/bohr."""
    # Turbomole's format is in bohr, so the programs' values of the bohr radius do not matter.
    atoms = [
        f"{x:.14f} {y:.14f} {z:.14f} {SYMBOLS[number].lower()}"
        for number, (x, y, z) in zip(structure.numbers, structure.coordinates_bohr, strict=True)
    ]
    options = f"--gfn 2 --grad --acc {ACCURACY} --chrg {charge} --uhf {multiplicity - 1}"
    with TemporaryDirectory() as folder:
        Path(folder, "coord").write_text("\n".join(["$coord", *atoms, "$end", ""]))
        subprocess.run(
            [program, "coord", *options.split()],
            cwd=folder,
            env=os.environ | {"OMP_NUM_THREADS": "1"},
            check=True,
            capture_output=True,
        )
        # Two heading lines, a line for each atom's position, and then one for each gradient.
        lines = Path(folder, "gradient").read_text().splitlines()
    energy_hartree = float(re.search(r"SCF energy = +(\S+)", lines[1])[1])
    return energy_hartree, np.loadtxt(lines[2 + len(atoms) : 2 + 2 * len(atoms)])


def differences_au(
    program: Path, structure: Structure, charge: int, multiplicity: int
) -> tuple[float, float]:
    """Return the absolute difference in the energy, and the largest one in the gradient."""
    xtb_energy, xtb_gradient = run_xtb(program, structure, charge, multiplicity)
    surface = choose_engine().surface(structure, charge, multiplicity)
    with one_thread():
        energy, gradient = surface(structure.coordinates_bohr, ACCURACY)
    if surface.implementations != ("rxneval",):
        raise SystemExit("Our SCF fell back to tblite, so this would not test our engine.")
    return abs(energy - xtb_energy), float(np.abs(gradient - xtb_gradient).max())


def main(per_kind: int = 10) -> None:
    location = shutil.which("xtb")
    if location is None:
        raise SystemExit("There is no xtb on the PATH. Install xtb=6.7.1 from conda-forge.")
    program = Path(location).absolute()
    banner = subprocess.run([program, "--version"], check=True, capture_output=True, text=True)
    print(re.search(r"xtb version \S+", banner.stdout)[0], end="\n\n")
    print("Differences in Eh and Eh/bohr, at the saddle and then after a displacement.\n")
    print("| saddle | atoms | charge | multiplicity | energy | gradient | energy | gradient |")
    print("|---" * 8 + "|")
    rng = np.random.default_rng(SEED)
    rows = []
    for problem in sample_problems(per_kind):
        saddle = parse_xyz(problem.reference.ts_xyz)
        noise = rng.normal(0, NOISE_ANGSTROM, (len(saddle), 3))
        displaced = saddle.moved_to(saddle.coordinates_angstrom + noise)
        charge, multiplicity = problem.briefing.charge, problem.briefing.multiplicity
        row = [
            *differences_au(program, saddle, charge, multiplicity),
            *differences_au(program, displaced, charge, multiplicity),
        ]
        rows.append(row)
        cells = " | ".join(f"{difference:.1e}" for difference in row)
        print(f"| {problem.id} | {len(saddle)} | {charge} | {multiplicity} | {cells} |", flush=True)
    largest = " | ".join(f"{difference:.1e}" for difference in np.max(rows, axis=0))
    print(f"| largest | | | | {largest} |")


if __name__ == "__main__":
    typer.run(main)

"""Our energy, gradient and Hessian against tblite's, each from its own cold start."""

import random
import re
from pathlib import Path

import numpy as np
from cases import SEED

from rxneval import Structure, parse_xyz, read_xyz
from rxneval.chem.elements import COVALENT_RADII_ANGSTROM, SYMBOLS
from rxneval.qc.engines import choose_engine
from rxneval.qc.engines.gfn2.parameters import element
from rxneval.qc.engines.solvents import SOLVENTS
from rxneval.qc.validator import one_thread
from rxneval.ts.problems import load_set

# With its charge, its multiplicity, and maybe a solvent.
State = tuple[Structure, int, int] | tuple[Structure, int, int, str]

COLUMNS = 2
_ACCURACY, _STEP_BOHR = 1e-5, 1e-4
# A solvent's curvature jumps where a grid point enters a sphere, so its differences are shorter.
_SOLVENT_STEP_BOHR = 2e-6
_PER_SOLVENT = 2
_DIRECTIONS = np.array([[0.58, 0.52, 0.63], [0.65, -0.59, -0.48], [-0.5, 0.66, -0.56]])


def molecules(published: Path | None) -> dict[str, dict[str, State]]:
    sets = {
        "extended": {
            problem.id: (
                parse_xyz(problem.reference.ts_xyz),
                problem.briefing.charge,
                problem.briefing.multiplicity,
            )
            for problem in load_set("extended")
        },
        "every element": {SYMBOLS[number]: (_halide(number), 0, 1) for number in range(1, 87)},
    }
    if published:
        paths = sorted((published / "mobh").glob("*.xyz"))
        sets["MOBH35"] = {
            path.stem: (read_xyz(path), *map(int, re.findall(r"=(-?\d+)", path.read_text("utf-8"))))
            for path in paths
        }
    return sets | _in_solvents(sets)


def _in_solvents(sets: dict[str, dict[str, State]]) -> dict[str, dict[str, State]]:
    """Draw molecules of each kind for every solvent."""
    organic, rng = sets["extended"].items(), random.Random(SEED)
    kinds = {
        "neutral": [item for item in organic if item[1][1:] == (0, 1)],
        "ions": [item for item in organic if item[1][1]],
        "radicals": [item for item in organic if item[1][2] > 1],
    }
    if "MOBH35" in sets:
        kinds["MOBH35"] = list(sets["MOBH35"].items())
    return {
        f"{kind} in solvents": {
            f"{name} in {solvent}": (*state[:3], solvent)
            for solvent in SOLVENTS
            for name, state in rng.sample(members, _PER_SOLVENT)
        }
        for kind, members in kinds.items()
    }


def errors_au(
    structure: Structure, charge: int, multiplicity: int, solvent: str | None = None
) -> list[float]:
    """Return the largest errors. tblite's Hessian is differenced along a few seeded columns."""
    centre, step = structure.coordinates_bohr, _SOLVENT_STEP_BOHR if solvent else _STEP_BOHR
    ours, reference = (
        choose_engine(solvent, name).surface(structure, charge, multiplicity)
        for name in ("xtb", "tblite")
    )
    columns = np.random.default_rng(SEED + len(centre)).choice(centre.size, COLUMNS, replace=False)
    moves = step * np.eye(centre.size)[columns].reshape(COLUMNS, -1, 3)
    with one_thread():
        (energy, gradient), expected = ours(centre, _ACCURACY), reference(centre, _ACCURACY)
        hessian = ours.hessian(centre, _ACCURACY)
        ahead, behind = (reference.gradients_near(centre + m, _ACCURACY) for m in (moves, -moves))
    assert ours.implementations == ("rxneval",), "our SCF fell back to tblite"
    reference_hessian = np.subtract(ahead, behind).reshape(COLUMNS, -1) / (2 * step)
    pairs = (energy, expected[0]), (gradient, expected[1]), (hessian[columns], reference_hessian)
    return [float(np.abs(value - expected_value).max()) for value, expected_value in pairs]


def _halide(number: int) -> Structure:
    valence = round(sum(shell.electrons for shell in element(number).shells))
    ligands = {1: [9], 8: [9, 9]}.get(valence, [9, 1, 17] if valence % 2 else [9, 1])
    lengths = COVALENT_RADII_ANGSTROM[number] + COVALENT_RADII_ANGSTROM[ligands]
    positions = _DIRECTIONS[: len(ligands)] * lengths[:, None]
    return Structure((number, *ligands), np.vstack([np.zeros(3), positions]))

"""tblite as the judge of our engine, and small lopsided molecules to try both on."""

import numpy as np
from tblite.exceptions import TBLiteRuntimeError
from tblite.interface import Calculator

from rxneval import Structure
from rxneval.chem.elements import COVALENT_RADII_ANGSTROM
from rxneval.qc.engines.gfn2.surface import Gfn2Surface
from rxneval.qc.validator import one_thread

TIGHT = 1e-5
_CORNERS = np.array([[1, 0.9, 1.1], [1.1, -1, -0.8], [-0.9, 1.2, -1], [-1, -1.1, 0.9]])


def around(centre, *ligands):
    """Return an atom with up to four others, at about their bond lengths and with no symmetry."""
    directions = (
        _CORNERS[: len(ligands)] / np.linalg.norm(_CORNERS[: len(ligands)], axis=1)[:, None]
    )
    lengths = COVALENT_RADII_ANGSTROM[centre] + COVALENT_RADII_ANGSTROM[list(ligands)]
    return Structure((centre, *ligands), np.vstack([np.zeros(3), directions * lengths[:, None]]))


def judged(structure, charge=0, multiplicity=1, method="GFN2-xTB", solvent=None):
    numbers, coordinates = np.array(structure.numbers), structure.coordinates_bohr
    calculator = Calculator(method, numbers, coordinates, charge, multiplicity - 1)
    calculator.set("verbosity", 0)
    calculator.set("accuracy", 1e-5)
    calculator.set("save-integrals", 1)
    if solvent:
        calculator.add("alpb-solvation", solvent)
    with one_thread():
        try:
            return calculator.singlepoint()
        except TBLiteRuntimeError:  # charge can slosh in a polar solvent
            calculator.set("mixer-damping", 0.1)
            return calculator.singlepoint()


def own_surface(structure, charge=0, multiplicity=1, solvent=None):
    """Return our surface with no fallback, so that tblite never judges itself."""
    surface = Gfn2Surface(structure, charge, multiplicity, solvent)
    del surface._fallback
    return surface

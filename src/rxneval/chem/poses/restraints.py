"""Finding the geometry that best meets a list of restraints, by least squares."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from rdkit import Chem, rdBase
from rdkit.Chem import rdForceFieldHelpers
from rdkit.ForceField import rdForceField  # noqa: F401 (registers the type that helpers return)

from rxneval.chem.structure import Array, with_conformer

MAX_ITERATIONS = 400
_NO_LIMIT_ANGSTROM = 1e6


class Restraint(NamedTuple):
    """A target value for a distance (2 indices), an angle (3) or a dihedral (4).

    A deviation costs `weight` per square ångström or square degree. With `floor`, the value is only
    a lower limit on a distance.
    """

    indices: tuple[int, ...]
    value: float
    weight: float
    floor: bool = False


def relax(coordinates_angstrom: Array, restraints: Iterable[Restraint]) -> tuple[Array, float]:
    """Return the nearest minimum of the restraints' cost, and that cost. It uses no force field."""
    points = _as_molecule(coordinates_angstrom)
    field = rdForceFieldHelpers.CreateEmptyForceFieldForMol(points)
    for indices, value, weight, floor in restraints:
        if len(indices) == 2:
            # RDKit halves the force constant of a distance, but not of an angle.
            longest = _NO_LIMIT_ANGSTROM if floor else value
            field.UFFAddDistanceConstraint(*indices, False, value, longest, 2 * weight)
        elif len(indices) == 3:
            field.UFFAddAngleConstraint(*indices, False, value, value, weight)
        else:
            field.UFFAddTorsionConstraint(*indices, False, value, value, weight)
    field.Initialize()
    # RDKit raises when no direction leads downhill, as when every restraint is already met.
    with rdBase.BlockLogs(), suppress(RuntimeError):
        field.Minimize(maxIts=MAX_ITERATIONS, forceTol=1e-3)
    positions = field.Positions()
    return np.reshape(positions, (-1, 3)), field.CalcEnergy(positions)


def _as_molecule(coordinates_angstrom: Array) -> Chem.Mol:
    molecule = Chem.RWMol()
    for _ in coordinates_angstrom:
        molecule.AddAtom(Chem.Atom(0))
    return with_conformer(molecule, coordinates_angstrom)

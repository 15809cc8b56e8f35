"""Distances, angles and dihedrals between atoms numbered from 1."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

import numpy as np
from pydantic import BaseModel

from rxneval.chem.structure import Array, Structure
from rxneval.errors import InputError

CoordinateKind = Literal["bond", "angle", "dihedral"]
KIND_OF_COUNT: dict[int, CoordinateKind] = {2: "bond", 3: "angle", 4: "dihedral"}

# Closer to a line than this, rounding in a file would decide which way three atoms bend.
STRAIGHT_TOLERANCE_DEGREES = 0.1
COINCIDENT_ANGSTROM = 1e-4


class Measurement(BaseModel, frozen=True):
    """One internal coordinate. `reactant_value` and `change` are set by a comparison."""

    kind: CoordinateKind
    atoms: tuple[int, ...]
    labels: tuple[str, ...]
    value: float
    unit: Literal["angstrom", "degree"]
    reactant_value: float | None = None
    change: float | None = None

    def describe(self) -> str:
        """Return a line such as 'bond C1-C4: 2.100 Å (reactant 1.542 Å, change +0.558 Å)'."""
        digits, unit = (3, " Å") if self.kind == "bond" else (1, "°")
        text = f"{self.kind} {'-'.join(self.labels)}: {self.value:z.{digits}f}{unit}"
        if self.reactant_value is None:
            return text
        before, change = f"{self.reactant_value:z.{digits}f}", f"{self.change:+z.{digits}f}"
        return f"{text} (reactant {before}{unit}, change {change}{unit})"


def measure(
    structure: Structure, atoms: Sequence[int], against: Structure | None = None
) -> Measurement:
    """Measure a distance, an angle or a dihedral.

    Args:
        structure: The geometry.
        atoms: 2 atoms for a distance, 3 for an angle or 4 for a dihedral, numbered from 1.
        against: A geometry of the same atoms, such as the reactant, to report the change from.

    Returns:
        The measurement, in ångström or degrees. A dihedral has the IUPAC sign and lies in
        (-180, 180], and so does its change.

    Raises:
        InputError: An atom does not exist or is repeated, the angle or dihedral is undefined, or
            `against` has other atoms.
    """
    if len(atoms) not in KIND_OF_COUNT:
        raise InputError(
            f"Name 2 atoms for a distance, 3 for an angle or 4 for a dihedral, not {len(atoms)}."
        )
    kind = KIND_OF_COUNT[len(atoms)]
    indices = atom_indices(structure, atoms)
    check_defined(structure, indices)
    value = internal_coordinate(structure.coordinates_angstrom[indices])
    before = change = None
    if against is not None:
        before = _reactant_value(structure, against, indices)
        change = wrapped_degrees(value - before) if kind == "dihedral" else value - before
    return Measurement(
        kind=kind,
        atoms=tuple(atoms),
        labels=tuple(structure.label(index) for index in indices),
        value=value,
        unit="angstrom" if kind == "bond" else "degree",
        reactant_value=before,
        change=change,
    )


def atom_indices(structure: Structure, atoms: Sequence[int]) -> list[int]:
    """Turn distinct atom numbers from 1 into indices from 0."""
    for position, atom in enumerate(atoms):
        if not 1 <= atom <= len(structure):
            raise InputError(
                f"There is no atom {atom}: atoms are numbered from 1 to {len(structure)}."
            )
        if atom in atoms[:position]:
            raise InputError(f"Atom {atom} is named twice. Name {len(atoms)} different atoms.")
    return [atom - 1 for atom in atoms]


def check_same_atoms(structure: Structure, other: Structure) -> None:
    """Refuse to compare structures whose atoms differ in element or order."""
    if len(structure) != len(other):
        raise InputError(
            f"The structures cannot be compared: one has {len(structure)} atoms "
            f"and the other {len(other)}."
        )
    for index, (number, other_number) in enumerate(
        zip(structure.numbers, other.numbers, strict=True)
    ):
        if number != other_number:
            raise InputError(
                f"The structures cannot be compared: {structure.label(index)} in one is "
                f"{other.label(index)} in the other. Both need the same atom order."
            )


def check_defined(structure: Structure, indices: Sequence[int]) -> None:
    """Refuse an angle or a dihedral that this geometry does not define."""
    if len(indices) > 2:
        for first, second in pairwise(indices):
            check_apart(structure, first, second)
    if len(indices) == 4:
        for triple in (list(indices[:3]), list(indices[1:])):
            if is_straight(structure.coordinates_angstrom[triple]):
                raise InputError(
                    f"The dihedral is undefined: {'-'.join(map(structure.label, triple))} is a "
                    "straight line. Bend that angle first, or name an atom off the line."
                )


def check_apart(structure: Structure, first: int, second: int) -> None:
    """Refuse two atoms that are at the same position."""
    if math.dist(*structure.coordinates_angstrom[[first, second]]) < COINCIDENT_ANGSTROM:
        raise InputError(
            f"{structure.label(first)} and {structure.label(second)} are at the same place, so "
            "they define no direction. Move one of them by an edit that names a third atom."
        )


def internal_coordinate(points: Array) -> float:
    """Return the distance of 2 points, or the angle of 3 or the dihedral of 4 in degrees."""
    steps = points[1:] - points[:-1]
    if len(points) == 2:
        return math.hypot(*steps[0])
    normal = _cross(steps[0], steps[1])
    if len(points) == 3:
        return math.degrees(math.atan2(math.hypot(*normal), -steps[0] @ steps[1]))
    far_normal = _cross(steps[1], steps[2])
    sine = math.hypot(*steps[1]) * steps[0] @ far_normal
    return wrapped_degrees(math.degrees(math.atan2(sine, normal @ far_normal)))


def _cross(first: Array, second: Array) -> Array:
    """Return the cross product. `np.cross` takes twenty times as long on one pair of vectors."""
    (a, b, c), (x, y, z) = first.tolist(), second.tolist()
    return np.array([b * z - c * y, c * x - a * z, a * y - b * x])


def is_straight(points: Array, tolerance_degrees: float = STRAIGHT_TOLERANCE_DEGREES) -> bool:
    """Say whether three points lie on one line, in any order."""
    angle = internal_coordinate(points)
    return min(angle, 180 - angle) < tolerance_degrees


def wrapped_degrees(angle: float) -> float:
    """Return the same direction in (-180, 180]."""
    wrapped = math.remainder(angle, 360)
    return 180.0 if wrapped < -180 + 1e-9 else wrapped


def _reactant_value(structure: Structure, reactant: Structure, indices: list[int]) -> float:
    check_same_atoms(structure, reactant)
    try:
        check_defined(reactant, indices)
    except InputError as error:
        raise InputError(f"In the reactant: {error}") from error
    return internal_coordinate(reactant.coordinates_angstrom[indices])

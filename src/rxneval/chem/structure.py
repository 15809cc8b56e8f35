"""A molecular geometry, and the units of length and energy."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem

from rxneval.chem.elements import SYMBOLS
from rxneval.errors import InputError

Array = NDArray[np.float64]

BOHR_ANGSTROM = 0.529177210544  # CODATA 2022
HARTREE_KCAL_MOL = 627.509474
MAX_ATOMS = 500


@dataclass(frozen=True, eq=False)
class Structure:
    """An immutable molecular geometry.

    Attributes:
        numbers: The atomic numbers.
        coordinates_angstrom: An array of shape (atoms, 3), in ångström.
        charge: The total charge, or None if the structure's source does not state it.
        multiplicity: 2S + 1, or None if the structure's source does not state it.

    Raises:
        InputError: The coordinates do not have one row of three for each atom.
    """

    numbers: tuple[int, ...]
    coordinates_angstrom: Array
    charge: int | None = field(default=None, kw_only=True)
    multiplicity: int | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        coordinates = np.array(self.coordinates_angstrom, dtype=float)
        if coordinates.shape != (len(self.numbers), 3):
            raise InputError(
                f"{len(self.numbers)} atoms need coordinates of shape ({len(self.numbers)}, 3), "
                f"not {coordinates.shape}."
            )
        coordinates.flags.writeable = False
        object.__setattr__(self, "numbers", tuple(int(number) for number in self.numbers))
        object.__setattr__(self, "coordinates_angstrom", coordinates)

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def coordinates_bohr(self) -> Array:
        return self.coordinates_angstrom / BOHR_ANGSTROM

    def _repr_svg_(self) -> str:
        from rxneval.chem.depiction.ball_and_stick import ball_and_stick_svg

        return ball_and_stick_svg(self)

    def label(self, index: int) -> str:
        """Name the atom at a zero-based index as users see it: index 0 may be 'C1'."""
        return f"{SYMBOLS[self.numbers[index]]}{index + 1}"

    def moved_to(self, coordinates_angstrom: Array) -> "Structure":
        """Return the same atoms, charge and multiplicity with new coordinates."""
        return Structure(self.numbers, coordinates_angstrom).with_state(*self.state)

    @property
    def state(self) -> tuple[int | None, int | None]:
        """The charge and the multiplicity."""
        return self.charge, self.multiplicity

    def with_state(self, charge: int | None, multiplicity: int | None, source: str = "") -> Self:
        """Return the structure with this charge and multiplicity. None keeps the current value.

        Raises InputError, naming `source`, if the structure already has a different value.
        """
        pairs = zip(("charge", "multiplicity"), self.state, (charge, multiplicity), strict=True)
        for name, current, new in pairs:
            if None not in (current, new) and current != new:
                raise InputError(
                    f"{source or 'The structure'} states {name} {current}, which conflicts with "
                    f"{name} {new}. Correct one of them."
                )
        return replace(
            self,
            charge=self.charge if charge is None else charge,
            multiplicity=self.multiplicity if multiplicity is None else multiplicity,
        )

    def reordered(self, order: Sequence[int]) -> "Structure":
        """Return the structure whose atom i is this one's atom `order[i]`."""
        numbers = tuple(self.numbers[index] for index in order)
        selected = Structure(numbers, self.coordinates_angstrom[list(order)])
        return selected.with_state(*self.state) if len(order) == len(self) else selected

    def distances_angstrom(self) -> Array:
        return distance_matrix(self.coordinates_angstrom)


def distance_matrix(coordinates: Array) -> Array:
    return np.linalg.norm(coordinates[:, None] - coordinates[None], axis=-1)


def superposed(moving: Array, fixed: Array) -> Array:
    """Return `moving`, rotated and translated onto `fixed`.

    Kabsch, Acta Crystallogr. A 32, 922 (1976). SciPy's version warns on a linear molecule.
    """
    centred, centre = moving - moving.mean(axis=0), fixed.mean(axis=0)
    left, _, right = np.linalg.svd((fixed - centre).T @ centred)
    return centred @ (left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right).T + centre


def with_conformer(molecule: Chem.Mol, coordinates_angstrom: Array) -> Chem.Mol:
    """Return a copy of an RDKit molecule that has only this geometry."""
    placed, conformer = Chem.Mol(molecule), Chem.Conformer(len(coordinates_angstrom))
    conformer.SetPositions(np.array(coordinates_angstrom, order="C"))
    placed.RemoveAllConformers()
    placed.AddConformer(conformer)
    return placed


def kcal_mol(hartree: float) -> float:
    """Convert an energy difference to kcal/mol, rounded as it is reported and stored."""
    return round(hartree * HARTREE_KCAL_MOL, 2) + 0.0  # adding zero turns -0.0 into 0.0

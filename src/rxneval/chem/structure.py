"""Atoms in space."""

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
    """Atomic numbers, and coordinates of shape (atoms, 3). Immutable.

    The charge and the multiplicity are None unless the structure's source states them.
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
        return Structure(self.numbers, coordinates_angstrom).with_state(*self.state)

    @property
    def state(self) -> tuple[int | None, int | None]:
        return self.charge, self.multiplicity

    def with_state(self, charge: int | None, multiplicity: int | None, source: str = "") -> Self:
        """Return the structure with this charge and spin too. It must not state others."""
        pairs = zip(("charge", "multiplicity"), self.state, (charge, multiplicity), strict=True)
        for name, own, other in pairs:
            if None not in (own, other) and own != other:
                raise InputError(
                    f"{source or 'The structure'} states {name} {own}, which conflicts with "
                    f"{name} {other}. Correct one of them."
                )
        return replace(
            self,
            charge=self.charge if charge is None else charge,
            multiplicity=self.multiplicity if multiplicity is None else multiplicity,
        )

    def reordered(self, order: Sequence[int]) -> "Structure":
        """Return the structure whose atom i is this one's atom `order[i]`."""
        numbers = tuple(self.numbers[index] for index in order)
        chosen = Structure(numbers, self.coordinates_angstrom[list(order)])
        return chosen.with_state(*self.state) if len(order) == len(self) else chosen

    def distances_angstrom(self) -> Array:
        return distance_matrix(self.coordinates_angstrom)


def distance_matrix(coordinates: Array) -> Array:
    return np.linalg.norm(coordinates[:, None] - coordinates[None], axis=-1)


def superposed(moving: Array, fixed: Array) -> Array:
    """Kabsch, Acta Crystallogr. A 32, 922 (1976). SciPy's version warns on a linear molecule."""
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
    """Return an energy difference as it is reported and stored."""
    return round(hartree * HARTREE_KCAL_MOL, 2) + 0.0

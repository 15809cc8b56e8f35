"""Artificial terms that are added to a surface, to reach a TS that its plain IRC would reject.

A result that needed one is only a start for the refinement, which has no bias.
"""

from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np
from rdkit import Chem
from scipy.optimize import approx_fprime

from rxneval.chem.bonds.graph import Bond
from rxneval.chem.elements import COVALENT_RADII_ANGSTROM
from rxneval.chem.structure import BOHR_ANGSTROM, HARTREE_KCAL_MOL, Array, Structure
from rxneval.finder.attempts import ReactionCoordinate
from rxneval.finder.request import MappedSides
from rxneval.qc.engines import Engine
from rxneval.qc.search.drive import springs_at
from rxneval.qc.surface import Surface

_ACIDIC_HYDROGEN = Chem.MolFromSmarts("[#1][#7,#8,#9,#16,#17,#34,#35,#53]")
# The charges of a nitro group, an ylide or a 1,3-dipole are only a way to draw it.
_IONIC_ATOM = Chem.MolFromSmarts("[$([!+0;!$([+]~[-]);!$([-]~[+])])]")
# A strong hydrogen bond stretches O–H about this far, so most saddles do not touch a wall.
_WALL_COVALENT_LENGTHS = 1.08
# It stops a proton within 0.07 Å against 60 kcal/mol/Å, the pull of an alkoxide on an acid.
_WALL_HARTREE_BOHR3 = 5000 / HARTREE_KCAL_MOL * BOHR_ANGSTROM**3


@dataclass(frozen=True)
class Hill:
    """A Gaussian in the reaction coordinate."""

    coordinate: ReactionCoordinate
    centre_bohr: float
    width_bohr: float
    height_hartree: float

    description = "a hill added"

    def __call__(self, coordinates_bohr: Array) -> tuple[float, Array]:
        """Return the energy in hartree, and its gradient in hartree/bohr."""
        position_bohr, direction = self.coordinate(coordinates_bohr)
        offset = (position_bohr - self.centre_bohr) / self.width_bohr
        energy = self.height_hartree * float(np.exp(-(offset**2) / 2))
        return energy, -energy * offset / self.width_bohr * direction


@dataclass(frozen=True)
class ProtonWalls:
    """Holds protons on their atoms. It is zero up to each length, and cubic beyond it."""

    bonds: tuple[Bond, ...]
    lengths_angstrom: tuple[float, ...]

    description = "its protons held"

    def __call__(self, coordinates_bohr: Array) -> tuple[float, Array]:
        """Return the energy in hartree, and its gradient in hartree/bohr."""
        springs = springs_at(dict(zip(self.bonds, self.lengths_angstrom, strict=True)))
        extensions_bohr, derivatives = springs(coordinates_bohr)
        beyond_bohr = np.maximum(extensions_bohr, 0)
        gradient = 3 * _WALL_HARTREE_BOHR3 * beyond_bohr**2 @ derivatives
        return _WALL_HARTREE_BOHR3 * float((beyond_bohr**3).sum()), gradient.reshape(-1, 3)


def walls_for_spectator_protons(atom_map: MappedSides) -> ProtonWalls | None:
    """Return walls for the acidic protons that stay in place, if an ion could make them move."""
    if not any(side.HasSubstructMatch(_IONIC_ATOM) for side in atom_map.molecules):
        return None
    before, after = (
        {(min(pair), max(pair)) for pair in side.GetSubstructMatches(_ACIDIC_HYDROGEN)}
        for side in atom_map.molecules
    )
    bonds = tuple(sorted(before & after))
    radii = COVALENT_RADII_ANGSTROM[list(atom_map.graph(0).numbers)]
    lengths = tuple(_WALL_COVALENT_LENGTHS * float(radii[list(pair)].sum()) for pair in bonds)
    return ProtonWalls(bonds, lengths) if bonds else None


@dataclass(frozen=True)
class BiasedEngine(Engine):
    """An engine with a bias added. Structures must be in the atom order of the bias's bonds."""

    original: Engine
    bias: Hill | ProtonWalls

    @property
    def label(self) -> str:
        return f"{self.original.label} with {self.bias.description}"

    def surface(self, structure: Structure, charge: int, multiplicity: int) -> Surface:
        return _BiasedSurface(self.original.surface(structure, charge, multiplicity), self.bias)

    def usable_executor(self, executor: Executor | None) -> Executor | None:
        return self.original.usable_executor(executor)


class _BiasedSurface(Surface):
    def __init__(self, original: Surface, bias: Hill | ProtonWalls) -> None:
        super().__init__(original.numbers)
        self._original, self._bias = original, bias
        self.offers_hessian = original.offers_hessian

    def evaluate(self, coordinates_bohr: Array, accuracy: float) -> tuple[float, Array]:
        energy, gradient = self._original(coordinates_bohr, accuracy)
        bias_energy, bias_gradient = self._bias(coordinates_bohr)
        return energy + bias_energy, gradient + bias_gradient

    def hessian(self, coordinates_bohr: Array, accuracy: float = 0.1) -> Array | None:
        original = self._original.hessian(coordinates_bohr, accuracy)
        if original is None:
            return None

        def bias_gradient(flat_bohr: Array) -> Array:
            return self._bias(flat_bohr.reshape(-1, 3))[1].ravel()

        return original + np.asarray(approx_fprime(coordinates_bohr.ravel(), bias_gradient, 1e-6))

    def fork(self) -> Surface:
        return _BiasedSurface(self._original.fork(), self._bias)

"""The arrangement of atoms that no rotation about a single bond can change."""

from itertools import combinations

import numpy as np
from rdkit import Chem

from rxneval.chem.bonds.graph import BondGraph
from rxneval.chem.editing.measure import internal_coordinate, is_straight, wrapped_degrees
from rxneval.chem.structure import Structure, with_conformer

Quartet = tuple[int, int, int, int]

_MIN_PYRAMID_VOLUME = 0.3  # spanned by three unit bonds; a tetrahedral centre has 0.77
_STRAIGHT_WITHIN_DEGREES = 25
_LAST_INVERTING_ELEMENT = 10  # amines and carbanions turn inside out; phosphines do not


class Configuration:
    """The handedness of every centre and the twist of every double bond, by atom number.

    This is stricter than stereochemistry: it also tells the two hydrogens of a CH2 apart.
    """

    def __init__(self, structure: Structure, graph: BondGraph, lewis: Chem.Mol) -> None:
        self._structure, self._graph, self._lewis = structure, graph, lewis
        self._centres = [
            (centre, around[0], around[1], around[2])
            for centre, around in enumerate(graph.neighbours)
            if len(around) == 4
            or (len(around) == 3 and graph.numbers[centre] > _LAST_INVERTING_ELEMENT)
            if abs(_volume(structure, (centre, *around[:3]))) > _MIN_PYRAMID_VOLUME
        ]
        self._twists = [
            twist
            for b in lewis.GetBonds()
            if b.GetBondType() == Chem.BondType.DOUBLE
            if (twist := self._twist_about(b.GetBeginAtomIdx(), b.GetEndAtomIdx()))
        ]

    def is_kept_in(self, other: Structure) -> bool:
        return not any(self._is_inverted(other, centre) for centre in self._centres) and all(
            abs(wrapped_degrees(_dihedral(other, twist) - _dihedral(self._structure, twist))) < 90
            for twist in self._twists
        )

    def marked_molecule(self) -> Chem.Mol:
        """Return the Lewis structure with the marks that RDKit's embedding obeys."""
        molecule = with_conformer(self._lewis, self._structure.coordinates_angstrom)
        molecule.UpdatePropertyCache(strict=False)
        Chem.AssignAtomChiralTagsFromStructure(molecule)
        molecule.RemoveAllConformers()
        # Each mark makes embedding harder, and twins are easily put right afterwards.
        marked = {centre for centre, *_ in self._centres if not self._twins_on(centre)}
        for atom in set(range(len(self._structure))) - marked:
            molecule.GetAtomWithIdx(atom).SetChiralTag(Chem.ChiralType.CHI_UNSPECIFIED)
        for twist in self._twists:
            double = molecule.GetBondBetweenAtoms(twist[1], twist[2])
            if double is not None and double.GetBeginAtomIdx() == twist[1]:
                double.SetStereoAtoms(twist[0], twist[3])
                is_cis = abs(_dihedral(self._structure, twist)) < 90
                double.SetStereo(
                    Chem.BondStereo.STEREOCIS if is_cis else Chem.BondStereo.STEREOTRANS
                )
        return molecule

    def with_twins_sorted(self, other: Structure) -> Structure:
        """Swap two like terminal atoms on each centre that `other` has inverted."""
        order = list(range(len(other)))
        for centre in self._centres:
            if self._is_inverted(other, centre) and (twins := self._twins_on(centre[0])):
                order[twins[0]], order[twins[1]] = twins[1], twins[0]
        return other.reordered(order)

    def _is_inverted(self, other: Structure, centre: Quartet) -> bool:
        return _volume(other, centre) * _volume(self._structure, centre) <= 0

    def _twins_on(self, centre: int) -> tuple[int, int] | None:
        numbers, neighbours = self._graph.numbers, self._graph.neighbours
        ends = [atom for atom in neighbours[centre] if len(neighbours[atom]) == 1]
        return next(((a, b) for a, b in combinations(ends, 2) if numbers[a] == numbers[b]), None)

    def _twist_about(self, first: int, second: int) -> Quartet | None:
        if max(len(self._graph.neighbours[atom]) for atom in (first, second)) > 3:
            return None  # as in a phosphorus ylide, which turns freely
        back, front = self._arm(second, first), self._arm(first, second)
        return (back[1], back[0], *front) if back and front else None

    def _arm(self, previous: int, atom: int) -> tuple[int, int] | None:
        """Follow a straight chain, as in an allene, to its last atom and one off its line."""
        for _ in self._graph.numbers:
            onward = [other for other in self._graph.neighbours[atom] if other != previous]
            if not onward:
                break
            points = self._structure.coordinates_angstrom[[previous, atom, onward[0]]]
            if not is_straight(points, _STRAIGHT_WITHIN_DEGREES):
                return atom, onward[0]
            if self._lewis.GetBondBetweenAtoms(atom, onward[0]).GetBondTypeAsDouble() != 2:
                break
            previous, atom = atom, onward[0]
        return None


def _volume(structure: Structure, atoms: tuple[int, ...]) -> float:
    points = structure.coordinates_angstrom[list(atoms)]
    arms = points[1:] - points[0]
    return np.linalg.det(arms / np.linalg.norm(arms, axis=1, keepdims=True))


def _dihedral(structure: Structure, atoms: Quartet) -> float:
    return internal_coordinate(structure.coordinates_angstrom[list(atoms)])

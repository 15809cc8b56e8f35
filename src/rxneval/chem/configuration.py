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
_LAST_INVERTING_ELEMENT = 10  # amines and carbanions invert easily; phosphines do not


class Configuration:
    """The handedness of every centre and the geometry of every double bond, by atom number.

    This is stricter than stereochemistry: it also tells the two hydrogens of a CH2 apart.
    """

    def __init__(self, structure: Structure, graph: BondGraph, lewis: Chem.Mol) -> None:
        self._structure, self._graph, self._lewis = structure, graph, lewis
        self._centres: list[Quartet] = []
        for centre, neighbours in enumerate(graph.neighbours):
            is_stable_pyramid = (
                len(neighbours) == 3 and graph.numbers[centre] > _LAST_INVERTING_ELEMENT
            )
            if len(neighbours) == 4 or is_stable_pyramid:
                quartet = centre, neighbours[0], neighbours[1], neighbours[2]
                if abs(_volume(structure, quartet)) > _MIN_PYRAMID_VOLUME:
                    self._centres.append(quartet)
        self._double_bond_dihedrals: list[Quartet] = []
        for bond in lewis.GetBonds():
            if bond.GetBondType() == Chem.BondType.DOUBLE:
                dihedral = self._dihedral_about(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx())
                if dihedral is not None:
                    self._double_bond_dihedrals.append(dihedral)

    def is_kept_in(self, other: Structure) -> bool:
        """Say whether another geometry of the same atoms has this configuration."""
        if any(self._is_inverted(other, centre) for centre in self._centres):
            return False
        return all(
            abs(wrapped_degrees(_dihedral(other, atoms) - _dihedral(self._structure, atoms))) < 90
            for atoms in self._double_bond_dihedrals
        )

    def marked_molecule(self) -> Chem.Mol:
        """Return the Lewis structure with stereo marks, for RDKit's embedding."""
        molecule = with_conformer(self._lewis, self._structure.coordinates_angstrom)
        molecule.UpdatePropertyCache(strict=False)
        Chem.AssignAtomChiralTagsFromStructure(molecule)
        molecule.RemoveAllConformers()
        # Each mark makes embedding harder. A centre such as CH2 is corrected afterwards instead.
        marked = {
            centre for centre, *_ in self._centres if not self._identical_terminal_atoms(centre)
        }
        for atom in set(range(len(self._structure))) - marked:
            molecule.GetAtomWithIdx(atom).SetChiralTag(Chem.ChiralType.CHI_UNSPECIFIED)
        for dihedral in self._double_bond_dihedrals:
            double = molecule.GetBondBetweenAtoms(dihedral[1], dihedral[2])
            if double is not None and double.GetBeginAtomIdx() == dihedral[1]:
                double.SetStereoAtoms(dihedral[0], dihedral[3])
                is_cis = abs(_dihedral(self._structure, dihedral)) < 90
                double.SetStereo(
                    Chem.BondStereo.STEREOCIS if is_cis else Chem.BondStereo.STEREOTRANS
                )
        return molecule

    def with_inversions_undone(self, other: Structure) -> Structure:
        """Return `other`, with two identical terminal atoms swapped on each inverted centre."""
        order = list(range(len(other)))
        for centre in self._centres:
            pair = self._identical_terminal_atoms(centre[0])
            if pair and self._is_inverted(other, centre):
                first, second = pair
                order[first], order[second] = second, first
        return other.reordered(order)

    def _is_inverted(self, other: Structure, centre: Quartet) -> bool:
        return _volume(other, centre) * _volume(self._structure, centre) <= 0

    def _identical_terminal_atoms(self, centre: int) -> tuple[int, int] | None:
        numbers, neighbours = self._graph.numbers, self._graph.neighbours
        ends = [atom for atom in neighbours[centre] if len(neighbours[atom]) == 1]
        return next(((a, b) for a, b in combinations(ends, 2) if numbers[a] == numbers[b]), None)

    def _dihedral_about(self, first: int, second: int) -> Quartet | None:
        if max(len(self._graph.neighbours[atom]) for atom in (first, second)) > 3:
            return None  # as in a phosphorus ylide, which rotates freely
        back, front = (
            self._end_of_straight_chain(second, first),
            self._end_of_straight_chain(first, second),
        )
        return (back[1], back[0], *front) if back and front else None

    def _end_of_straight_chain(self, previous: int, atom: int) -> tuple[int, int] | None:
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

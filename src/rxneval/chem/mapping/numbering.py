"""The number under which each reactant atom is reported."""

from collections.abc import Iterator

import numpy as np
from rdkit import Chem

from rxneval.chem.bonds.graph import Bond, BondGraph, find_isomorphism, graph_of_structure
from rxneval.chem.bonds.matching import ReactionMatcher
from rxneval.chem.elements import formula
from rxneval.chem.mapping.sides import Side
from rxneval.chem.mapping.step import MappedStep
from rxneval.chem.mapping.symmetry import bond_distances, isomorphism_with, symmetry_classes
from rxneval.chem.reaction import Reaction
from rxneval.chem.structure import Structure
from rxneval.errors import InputError

# Weights on distances. A bond to a metal that the SMILES draws comes before any preference.
_FORMING, _BREAKING, _DRAWN_CONTACT = 1.0, -1.0, 10.0
_WIDTH = 200
_MAX_CHECKS = 10


def map_number_indices(molecule: Chem.Mol) -> dict[int, int]:
    """Return the map numbers as indices from 0, or nothing if one exceeds the number of atoms."""
    given = {a.GetIdx(): a.GetAtomMapNum() - 1 for a in molecule.GetAtoms() if a.GetAtomMapNum()}
    return given if max(given.values(), default=0) < molecule.GetNumAtoms() else {}


def smiles_indices(molecule: Chem.Mol) -> list[int]:
    """Keep the given map numbers, and hand out the others in the order of the SMILES."""
    given, atoms = map_number_indices(molecule), range(molecule.GetNumAtoms())
    unused = iter(sorted(set(atoms) - set(given.values())))
    return [given[atom] if atom in given else next(unused) for atom in atoms]


class GeometryNumbering:
    """Lays the reactant SMILES over a geometry."""

    def __init__(self, reaction: Reaction, reactant: Side, structure: Structure) -> None:
        ours, theirs = reactant.graph, graph_of_structure(structure)
        _check_is_reactant(reaction, theirs)
        self._contacts: list[Bond] = []
        if find_isomorphism(ours, theirs) is None:
            self._contacts = ours.metal_contacts()
            ours, theirs = ours.without(self._contacts), theirs.without(theirs.metal_contacts())
        self._graphs = ours, theirs
        self._distances_angstrom = structure.distances_angstrom()
        self._ours, self._theirs = bond_distances(ours), bond_distances(theirs)
        self._alike = np.equal.outer(symmetry_classes(ours), symmetry_classes(theirs))
        # Map numbers that already fit the geometry say which of two equivalent atoms is meant.
        given = map_number_indices(reactant.molecule)
        self._given = given if isomorphism_with(ours, theirs, given) else {}

    def indices(self, step: MappedStep) -> list[int]:
        """Return each atom's place in the geometry, with the bonds to be formed shortest."""
        weights = dict.fromkeys(sorted(step.formed), _FORMING)
        weights |= dict.fromkeys(sorted(step.broken), _BREAKING)
        weights |= dict.fromkeys(self._contacts, _DRAWN_CONTACT)
        found = (isomorphism_with(*self._graphs, fixed) for fixed in self._placements(weights))
        return next(indices for indices in found if indices is not None)

    def _placements(self, weights: dict[Bond, float]) -> Iterator[dict[int, int]]:
        """Yield places for the reacting atoms that keep their distances in bonds, best first."""
        atoms = list(self._given)
        places, costs = np.array([list(self._given.values())], dtype=int), np.zeros(1)
        for atom in dict.fromkeys(a for pair in weights for a in pair if a not in self._given):
            options = np.flatnonzero(self._alike[atom])
            fits = self._theirs[options][:, places] == self._ours[atom, atoms]
            columns, rows = np.nonzero(fits.all(axis=2))
            pulls = np.array([weights.get((min(atom, a), max(atom, a)), 0) for a in atoms])
            lengths = self._distances_angstrom[options[columns, None], places[rows]]
            costs = costs[rows] + lengths @ pulls
            best = np.argsort(costs.round(6), kind="stable")[:_WIDTH]
            places, costs = np.column_stack([places[rows], options[columns]])[best], costs[best]
            atoms.append(atom)
        for row in places[:_MAX_CHECKS].tolist():
            yield dict(zip(atoms, row, strict=True))
        yield self._given


def _check_is_reactant(reaction: Reaction, graph: BondGraph) -> None:
    ours, theirs = formula(graph.numbers), formula(reaction.reactant_graph.numbers)
    if ours != theirs:
        raise InputError(
            f"The atoms of the geometry ({ours}) do not match the reaction ({theirs})."
        )
    matcher = ReactionMatcher(reaction)
    if matcher.is_reactant(graph):
        return
    if matcher.is_product(graph):
        raise InputError("The geometry is the product, not the reactant. Reverse the reaction.")
    difference = matcher.describe_difference(graph, from_product=False)
    raise InputError(f"The geometry is not the reactant: it {difference}.")

"""Choosing the number under which each reactant atom is reported."""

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

# Weights on distances. A bond to a metal in the SMILES outweighs the others.
_FORMING, _BREAKING, _DRAWN_CONTACT = 1.0, -1.0, 10.0
_BEAM_WIDTH = 200
_MAX_CHECKS = 10


def map_number_indices(molecule: Chem.Mol) -> dict[int, int]:
    """Return the map numbers as indices from 0, or nothing if one exceeds the number of atoms."""
    mapped = {a.GetIdx(): a.GetAtomMapNum() - 1 for a in molecule.GetAtoms() if a.GetAtomMapNum()}
    return mapped if max(mapped.values(), default=0) < molecule.GetNumAtoms() else {}


def smiles_indices(molecule: Chem.Mol) -> list[int]:
    """Return each atom's index: its map number if it has one, or else the next unused index."""
    mapped, atoms = map_number_indices(molecule), range(molecule.GetNumAtoms())
    unused = iter(sorted(set(atoms) - set(mapped.values())))
    return [mapped[atom] if atom in mapped else next(unused) for atom in atoms]


class GeometryNumbering:
    """Matches the atoms of the reactant SMILES to those of a geometry."""

    def __init__(self, reaction: Reaction, reactant: Side, structure: Structure) -> None:
        smiles_graph, geometry_graph = reactant.graph, graph_of_structure(structure)
        _check_is_reactant(reaction, geometry_graph)
        self._contacts: list[Bond] = []
        if find_isomorphism(smiles_graph, geometry_graph) is None:
            self._contacts = smiles_graph.metal_contacts()
            smiles_graph, geometry_graph = (
                smiles_graph.without(self._contacts),
                geometry_graph.without(geometry_graph.metal_contacts()),
            )
        self._graphs = smiles_graph, geometry_graph
        self._distances_angstrom = structure.distances_angstrom()
        self._smiles_distances, self._geometry_distances = (
            bond_distances(smiles_graph),
            bond_distances(geometry_graph),
        )
        self._equivalent = np.equal.outer(
            symmetry_classes(smiles_graph), symmetry_classes(geometry_graph)
        )
        # Map numbers that already fit the geometry say which of two equivalent atoms is meant.
        mapped = map_number_indices(reactant.molecule)
        self._fixed = mapped if isomorphism_with(smiles_graph, geometry_graph, mapped) else {}

    def indices(self, step: MappedStep) -> list[int]:
        """Return each atom's index in the geometry, with the bonds to be formed shortest."""
        weights = dict.fromkeys(sorted(step.formed), _FORMING)
        weights |= dict.fromkeys(sorted(step.broken), _BREAKING)
        weights |= dict.fromkeys(self._contacts, _DRAWN_CONTACT)
        matches = (isomorphism_with(*self._graphs, fixed) for fixed in self._placements(weights))
        return next(indices for indices in matches if indices is not None)

    def _placements(self, weights: dict[Bond, float]) -> Iterator[dict[int, int]]:
        """Yield geometry atoms for the reacting atoms, equally many bonds apart, best first."""
        atoms = list(self._fixed)
        images, costs = np.array([list(self._fixed.values())], dtype=int), np.zeros(1)
        for atom in dict.fromkeys(a for pair in weights for a in pair if a not in self._fixed):
            candidates = np.flatnonzero(self._equivalent[atom])
            fits = (
                self._geometry_distances[candidates][:, images]
                == self._smiles_distances[atom, atoms]
            )
            columns, rows = np.nonzero(fits.all(axis=2))
            pair_weights = np.array([weights.get((min(atom, a), max(atom, a)), 0) for a in atoms])
            lengths = self._distances_angstrom[candidates[columns, None], images[rows]]
            costs = costs[rows] + lengths @ pair_weights
            best = np.argsort(costs.round(6), kind="stable")[:_BEAM_WIDTH]
            images, costs = np.column_stack([images[rows], candidates[columns]])[best], costs[best]
            atoms.append(atom)
        for row in images[:_MAX_CHECKS].tolist():
            yield dict(zip(atoms, row, strict=True))
        yield self._fixed


def _check_is_reactant(reaction: Reaction, graph: BondGraph) -> None:
    actual, expected = formula(graph.numbers), formula(reaction.reactant_graph.numbers)
    if actual != expected:
        raise InputError(
            f"The atoms of the geometry ({actual}) do not match the reaction ({expected})."
        )
    matcher = ReactionMatcher(reaction)
    if matcher.is_reactant(graph):
        return
    if matcher.is_product(graph):
        raise InputError("The geometry is the product, not the reactant. Reverse the reaction.")
    difference = matcher.describe_difference(graph, from_product=False)
    raise InputError(f"The geometry is not the reactant: it {difference}.")

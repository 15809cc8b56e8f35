"""A side without its unlabelled hydrogens, as arrays for the search."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rxneval.chem.bonds.graph import BondGraph
from rxneval.chem.mapping.sides import Side
from rxneval.chem.mapping.symmetry import Integers, bond_distances, environments, symmetry_classes

ENVIRONMENT_RADIUS = 4


class Skeleton:
    """Atom i here is `side.skeleton[i]`. Elements are ranks, and the last stands for hydrogens."""

    def __init__(self, side: Side) -> None:
        atoms = list(side.skeleton)
        index = {atom: i for i, atom in enumerate(atoms)}
        self.size = len(atoms)
        self.graph = BondGraph(
            tuple(side.graph.numbers[atom] for atom in atoms),
            frozenset((index[a], index[b]) for a, b in side.graph.bonds if {a, b} <= index.keys()),
        )
        self.labels = np.array(side.labelled_graph.numbers)[atoms]
        self.elements = np.unique(self.graph.numbers, return_inverse=True)[1]
        self.hydrogen_counts = np.array([len(side.hydrogens[atom]) for atom in atoms])
        self.classes = scrambled(np.array(symmetry_classes(side.labelled_graph))[atoms])
        self.environments = np.array(environments(side.graph, ENVIRONMENT_RADIUS))[:, atoms]
        self.distances = bond_distances(self.graph)
        self.distance_hashes = scrambled(self.distances)
        self.adjacency = (self.distances == 1).astype(np.float32)
        self._is_element = np.eye(self.elements.max() + 2, dtype=np.float32)[self.elements]

    def open_bonds(
        self, unplaced: NDArray[np.float32], atoms: Sequence[int] | Integers
    ) -> NDArray[np.float32]:
        """Count the bonds to unplaced atoms. The shape is (rows of `unplaced`, atoms, elements)."""
        by_element = self.adjacency[:, atoms, None] * self._is_element[:, None]
        counts = np.tensordot(unplaced, by_element, axes=1)
        counts[:, :, -1] = self.hydrogen_counts[atoms]
        return counts

    @property
    def bonds_by_elements(self) -> NDArray[np.float32]:
        """The number of bonds between each two elements, as a symmetric matrix."""
        everything = np.ones((1, self.size), dtype=np.float32)
        counts = self._is_element.T @ self.open_bonds(everything, np.arange(self.size))[0]
        counts[-1] = counts[:, -1]
        counts[np.diag_indices_from(counts)] /= 2
        return counts

    def neighbour_sums(self, values: Integers) -> Integers:
        """Sum each row of `values` over every atom's neighbours."""
        sums = [values[:, list(around)].sum(axis=1) for around in self.graph.neighbours]
        return np.stack(sums, axis=1)


def scrambled(values: Integers) -> Integers:
    """Hash each value, so that sums of hashes do not collide. The mixer of SplitMix64."""
    bits = values.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return (bits ^ (bits >> np.uint64(31))).astype(np.int64)

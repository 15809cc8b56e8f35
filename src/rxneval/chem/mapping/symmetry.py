"""Telling atoms apart by their surroundings, and finding a graph's symmetries."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from rxneval.chem.bonds.graph import BondGraph, find_isomorphism

Integers = NDArray[np.int64]

UNCONNECTED = 999  # further, in bonds, than any two atoms of one molecule


def environments(graph: BondGraph, radius: int) -> list[list[int]]:
    """Return a hash of each atom's surroundings for every radius from 0 to `radius` bonds.

    The hashes do not depend on the atom order, and can be compared between graphs.
    """
    layers = [list(graph.numbers)]
    for _ in range(radius):
        layers.append(_hash_with_neighbours(graph, layers[-1]))
    return layers


def symmetry_classes(graph: BondGraph) -> list[int]:
    """Return a hash for each atom, equal for atoms that their surroundings cannot tell apart."""
    classes = list(graph.numbers)
    while True:
        wider = _hash_with_neighbours(graph, classes)
        if len(set(wider)) == len(set(classes)):
            return wider
        classes = wider


def _hash_with_neighbours(graph: BondGraph, hashes: Sequence[int]) -> list[int]:
    # Python salts the hashes of strings, but not of integers.
    return [
        hash((atom_hash, *sorted(hashes[atom] for atom in neighbours)))
        for atom_hash, neighbours in zip(hashes, graph.neighbours, strict=True)
    ]


def bond_distances(graph: BondGraph) -> Integers:
    """Return the number of bonds on the shortest path between each two atoms."""
    size = len(graph.numbers)
    distances = np.full((size, size), UNCONNECTED, dtype=np.int16)
    np.fill_diagonal(distances, 0)
    for first, second in graph.bonds:
        distances[first, second] = distances[second, first] = 1
    for atom, neighbours in enumerate(graph.neighbours):
        if len(neighbours) > 1:
            np.minimum(distances, distances[:, atom, None] + distances[atom], out=distances)
    return distances.astype(np.int64)


def isomorphism_with(
    first: BondGraph, second: BondGraph, fixed: Mapping[int, int]
) -> list[int] | None:
    """Return an isomorphism that takes each key of `fixed` to its value, if there is one."""
    first_labels, second_labels = list(first.numbers), list(second.numbers)
    for mark, (atom, image) in enumerate(fixed.items(), 1):
        if image >= len(second_labels) or first_labels[atom] != second_labels[image]:
            return None
        first_labels[atom] = second_labels[image] = (
            -2 - mark
        )  # the search marks atoms with -1 itself
    return find_isomorphism(
        BondGraph(tuple(first_labels), first.bonds), BondGraph(tuple(second_labels), second.bonds)
    )

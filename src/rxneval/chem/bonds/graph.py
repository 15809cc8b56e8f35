"""Element-labelled bond graphs, hydrogens included. Atom indices start at 0."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from rdkit import Chem

from rxneval.chem.elements import COVALENT_RADII_ANGSTROM, METALS
from rxneval.chem.structure import Array, Structure

BOND_FACTOR = 1.25
BOND_MARGIN_ANGSTROM = 0.05

Bond = tuple[int, int]  # the lower index first


def bond(first: int, second: int) -> Bond:
    """Return the pair with the lower index first."""
    return (first, second) if first < second else (second, first)


@dataclass(frozen=True)
class BondGraph:
    """Which atoms are bonded, with no bond orders, charges or stereochemistry."""

    numbers: tuple[int, ...]
    bonds: frozenset[Bond]
    # Of the geometry that the bonds were read from, if any.
    distances_angstrom: Array | None = field(default=None, compare=False, repr=False)

    @cached_property
    def neighbours(self) -> tuple[tuple[int, ...], ...]:
        lists: list[list[int]] = [[] for _ in self.numbers]
        for first, second in sorted(self.bonds):
            lists[first].append(second)
            lists[second].append(first)
        return tuple(tuple(atoms) for atoms in lists)

    def adjacency(self) -> Array:
        """Return the matrix with 1 for each bonded pair, and 0 elsewhere."""
        matrix = np.zeros((len(self.numbers),) * 2)
        for first, second in self.bonds:
            matrix[first, second] = matrix[second, first] = 1
        return matrix

    def without(self, bonds: Iterable[Bond]) -> "BondGraph":
        return replace(self, bonds=self.bonds.difference(bonds))

    def metal_contacts(self) -> list[Bond]:
        """Return the bonds that have a metal at either end."""
        return [p for p in sorted(self.bonds) if any(self.numbers[atom] in METALS for atom in p)]

    def is_in_ring(self, pair: Bond) -> bool:
        return pair[1] in self.without([pair]).fragment_of(pair[0])

    def fragment_of(self, atom: int) -> set[int]:
        """Return the atoms connected to `atom`, itself included."""
        reached, frontier = {atom}, [atom]
        while frontier:
            new = set(self.neighbours[frontier.pop()]) - reached
            reached |= new
            frontier.extend(new)
        return reached

    def fragments(self) -> list[list[int]]:
        """Return the separate molecules, ordered by their first atom."""
        fragments = []
        remaining = set(range(len(self.numbers)))
        while remaining:
            fragment = self.fragment_of(min(remaining))
            fragments.append(sorted(fragment))
            remaining -= fragment
        return fragments


def partners(atom: int, bonds: Iterable[Bond]) -> list[int]:
    """Return the atoms that `atom` is joined to by these bonds."""
    return [pair[1] if pair[0] == atom else pair[0] for pair in bonds if atom in pair]


def shortest_path(neighbours: Sequence[Sequence[int]], start: int, end: int) -> list[int]:
    """Return the atoms from `start` to `end`, or none if they are not connected."""
    paths, queue = {start: [start]}, [start]
    for atom in queue:
        for other in neighbours[atom]:
            if other == end:
                return [*paths[atom], end]
            if other not in paths:
                paths[other] = [*paths[atom], other]
                queue.append(other)
    return []


def bond_limits_angstrom(numbers: tuple[int, ...], factor: float = BOND_FACTOR) -> Array:
    """Return, for each pair of atoms, the distance below which it is bonded."""
    radii = COVALENT_RADII_ANGSTROM[list(numbers)]
    return factor * np.add.outer(radii, radii) + BOND_MARGIN_ANGSTROM


def graph_of_structure(structure: Structure, factor: float = BOND_FACTOR) -> BondGraph:
    """Return the bonds of a geometry: the pairs closer than `bond_limits_angstrom`."""
    distances = structure.distances_angstrom()
    bonded = distances < bond_limits_angstrom(structure.numbers, factor)
    pairs = np.argwhere(np.triu(bonded, k=1)).tolist()
    return BondGraph(structure.numbers, frozenset((a, b) for a, b in pairs), distances)


def graph_of_molecule(molecule: Chem.Mol) -> BondGraph:
    """Return the graph of an RDKit molecule whose hydrogens are atoms."""
    return BondGraph(
        tuple(atom.GetAtomicNum() for atom in molecule.GetAtoms()),
        frozenset(bond(b.GetBeginAtomIdx(), b.GetEndAtomIdx()) for b in molecule.GetBonds()),
    )


def bond_orders(molecule: Chem.Mol) -> dict[Bond, int | float]:
    """Return the order of each bond. An aromatic bond has order 1.5."""
    orders = {
        bond(b.GetBeginAtomIdx(), b.GetEndAtomIdx()): b.GetBondTypeAsDouble()
        for b in molecule.GetBonds()
    }
    return {pair: int(order) if order.is_integer() else order for pair, order in orders.items()}


def find_isomorphism(first: BondGraph, second: BondGraph) -> list[int] | None:
    """Return for each atom of `first` its image in `second`, or None if the graphs differ."""
    if len(first.bonds) != len(second.bonds):
        return None
    colours = _refined_colours(first, second)
    return _match(first, second, colours)


def _match(first: BondGraph, second: BondGraph, colours: list[int]) -> list[int] | None:
    """Individualise and refine. McKay and Piperno, J. Symb. Comput. 60, 94 (2014)."""
    size = len(first.numbers)
    counts = Counter(colours[:size])
    if counts != Counter(colours[size:]):
        return None
    # Atoms with one neighbour and one colour are interchangeable once the rest is matched.
    tied = [a for a in range(size) if counts[colours[a]] > 1 and _needs_search(first, a)]
    if not tied:
        atoms_by_colour: dict[int, list[int]] = {}
        for atom in reversed(range(size)):
            atoms_by_colour.setdefault(colours[size + atom], []).append(atom)
        return [atoms_by_colour[colour].pop() for colour in colours[:size]]
    for candidate in range(size, 2 * size):
        if colours[candidate] == colours[tied[0]]:
            trial = list(colours)
            trial[tied[0]] = trial[candidate] = -1
            image = _match(first, second, _refined_colours(first, second, trial))
            if image is not None:
                return image
    return None


def _needs_search(graph: BondGraph, atom: int) -> bool:
    """Say whether the atom is neither isolated nor a terminal atom of a larger molecule."""
    bonded = graph.neighbours[atom]
    return len(bonded) > 1 or (len(bonded) == 1 and len(graph.neighbours[bonded[0]]) == 1)


def _refined_colours(
    first: BondGraph, second: BondGraph, colours: list[int] | None = None
) -> list[int]:
    """Return colours for both graphs' atoms, equal exactly where the environments are equal."""
    size = len(first.numbers)
    neighbours = [*first.neighbours, *([size + a for a in atoms] for atoms in second.neighbours)]
    colours = colours or [*first.numbers, *second.numbers]
    while True:
        palette: dict[tuple[int, ...], int] = {}
        refined = [
            palette.setdefault((colour, *sorted(colours[a] for a in bonded)), len(palette))
            for colour, bonded in zip(colours, neighbours, strict=True)
        ]
        if len(palette) == len(set(colours)):
            return refined
        colours = refined

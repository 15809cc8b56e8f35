"""The rings that a transition state has, and that neither side of the reaction does."""

from collections.abc import Sequence

from rxneval.chem.bonds.graph import Bond, BondGraph, bond, shortest_path
from rxneval.chem.mapping.step import MappedStep, atoms_of

Ring = tuple[int, ...]  # atoms, in order round the ring

_LARGEST_RIGID_RING = 7


class RingFinder:
    """Finds the rings that the forming bonds of a step close in the TS."""

    def __init__(self, reactant: BondGraph) -> None:
        self._neighbours = reactant.neighbours
        self._reactant_rings = {p: _ring_through(p, self._neighbours) for p in reactant.bonds}

    def transient(self, step: MappedStep) -> list[Ring]:
        """Return each changing bond's smallest ring, if that has a formed and a broken bond."""
        if not step.formed or not step.broken:
            return []
        adjacent = list(self._neighbours)
        for first, second in sorted(step.formed):
            adjacent[first] += (second,)
            adjacent[second] += (first,)
        rings = {}
        for pair in sorted(step.formed | step.broken):
            ring = _ring_through(pair, adjacent)
            bonds = _bonds_of(ring)
            if not step.formed.isdisjoint(bonds) and not step.broken.isdisjoint(bonds):
                rings[frozenset(ring)] = ring
        return list(rings.values())

    def is_locked_open(self, ring: Ring, step: MappedStep) -> bool:
        """Say whether a small ring needs an anti torsion, as between meta substituents.

        That is a path along a bond of a flat ring that comes from within it and then leaves it.
        """
        if not 4 < len(ring) <= _LARGEST_RIGID_RING + 1:
            return False
        reacting = atoms_of(step.formed, step.broken)
        for index in range(len(ring)):
            before, first, second, after = (ring[index - back] for back in range(4))
            if any(atom in reacting or len(self._neighbours[atom]) > 3 for atom in (first, second)):
                continue
            reactant_ring = self._reactant_rings[bond(first, second)]
            rigid = len(reactant_ring) <= _LARGEST_RIGID_RING and step.broken.isdisjoint(
                _bonds_of(reactant_ring)
            )
            if rigid and (before in reactant_ring) != (after in reactant_ring):
                return True
        return False


def _bonds_of(ring: Ring) -> list[Bond]:
    return [bond(atom, ring[index - 1]) for index, atom in enumerate(ring)]


def _ring_through(pair: Bond, neighbours: Sequence[Sequence[int]]) -> Ring:
    """Return the smallest ring that contains a bond, or an empty tuple."""
    start, goal = sorted(pair, key=lambda atom: len(neighbours[atom]))
    adjacent = list(neighbours)
    adjacent[start] = [atom for atom in adjacent[start] if atom != goal]
    return tuple(shortest_path(adjacent, start, goal))

"""The conformation of a saddle, as feedback when the reaction is right but the energy too high."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from pydantic import BaseModel

from rxneval.chem.bonds.graph import Bond, BondGraph
from rxneval.chem.editing.measure import internal_coordinate, is_straight
from rxneval.chem.structure import Structure
from rxneval.ts.problems import Briefing

_POLAR_ELEMENTS = frozenset({7, 8, 9, 16, 17})
_HYDROGEN_BOND_ANGSTROM, _HYDROGEN_BOND_DEGREES = 2.4, 100
_FLAT_DEGREES = 10


class Conformation(BaseModel, frozen=True):
    """Atoms are numbered from 1."""

    dihedrals_degrees: tuple[tuple[tuple[int, ...], int], ...]
    hydrogen_bonds: tuple[tuple[int, int], ...]  # the hydrogen, and its acceptor


def conformation_of(briefing: Briefing, saddle: Structure) -> Conformation:
    """Measure a saddle. One problem's saddles are measured at the same atoms, to be comparable."""
    before, after = briefing.graphs
    graph = replace(before, bonds=before.bonds | after.bonds)
    dihedrals = []
    for pair in sorted(graph.bonds):
        if chain := _chain_along(graph, pair):
            points = saddle.coordinates_angstrom[chain]
            degrees = round(internal_coordinate(points))
            is_undefined = is_straight(points[:3]) or is_straight(points[1:])
            if not is_undefined and not _is_in_flat_ring(graph, pair, degrees):
                dihedrals.append((tuple(atom + 1 for atom in chain), degrees))
    return Conformation(
        dihedrals_degrees=tuple(dihedrals), hydrogen_bonds=tuple(_hydrogen_bonds(graph, saddle))
    )


def _chain_along(graph: BondGraph, pair: Bond) -> list[int]:
    """Return a dihedral about a bond, with the heaviest neighbour at each end.

    The list is empty for a bond to a methyl group or to a terminal atom.
    """
    ends = []
    for atom, partner in (pair, pair[::-1]):
        others = [other for other in graph.neighbours[atom] if other != partner]
        heaviest = max(others, key=lambda other: graph.numbers[other], default=None)
        if heaviest is None or (graph.numbers[heaviest] == 1 and graph.numbers[atom] == 6):
            return []
        ends.append(heaviest)
    return [] if ends[0] == ends[1] else [ends[0], *pair, ends[1]]


def _is_in_flat_ring(graph: BondGraph, pair: Bond, degrees: int) -> bool:
    is_flat = min(abs(degrees), 180 - abs(degrees)) < _FLAT_DEGREES
    return (
        is_flat and all(len(graph.neighbours[atom]) < 4 for atom in pair) and graph.is_in_ring(pair)
    )


def _hydrogen_bonds(graph: BondGraph, saddle: Structure) -> Iterator[tuple[int, int]]:
    polar = [atom for atom, number in enumerate(graph.numbers) if number in _POLAR_ELEMENTS]
    donor_of_hydrogen = {
        atom: donor
        for donor in polar
        for atom in graph.neighbours[donor]
        if graph.numbers[atom] == 1
    }
    distances = saddle.distances_angstrom()
    for (hydrogen, donor), acceptor in product(donor_of_hydrogen.items(), polar):
        is_close = distances[hydrogen, acceptor] < _HYDROGEN_BOND_ANGSTROM
        angle = internal_coordinate(saddle.coordinates_angstrom[[donor, hydrogen, acceptor]])
        is_in_front = angle > _HYDROGEN_BOND_DEGREES
        if is_close and is_in_front and acceptor not in graph.neighbours[hydrogen]:
            yield hydrogen + 1, acceptor + 1

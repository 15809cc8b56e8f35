"""Distinguishing the contacts that hold a complex together from covalent bonds.

Both can be shorter than the cutoff for a bond, and length alone is not enough: the dative bond of
H3N·BH3 is as short as a covalent one.
"""

from dataclasses import replace

import numpy as np
from rdkit import Chem

from rxneval.chem.bonds.graph import Bond, BondGraph, bond
from rxneval.chem.elements import COVALENT_RADII_ANGSTROM, HALOGENS, METALS, unshared_electrons

# Lengths as multiples of a single bond's.
_STILL_BONDED = 1.3
_LONGER_THAN_COVALENT = 1.15
_LONGER_THAN_USUAL = 1.07
_SAME_LENGTH_MARGIN = 0.08

_GROUP_13 = frozenset({5, 13, 31, 49, 81})
_MAX_NEIGHBOURS = {1: 1, 5: 4, 6: 4, 7: 4} | dict.fromkeys(HALOGENS, 1)
# These bonds are longer than the sum of their radii. The first three are near the bond cutoff.
_NEAR_CUTOFF_ANGSTROM = {(1, 1): 0.74, (8, 9): 1.42, (9, 9): 1.42}
_SINGLE_BONDS_ANGSTROM = _NEAR_CUTOFF_ANGSTROM | {
    (7, 7): 1.46,
    (7, 8): 1.46,
    (7, 9): 1.4,
    (8, 8): 1.48,
}


def with_stretched_bonds(graph: BondGraph) -> BondGraph:
    """Add the bonds that a donor or acceptor has stretched past the cutoff, as NH3 does to F–F."""
    if graph.distances_angstrom is None:
        return graph
    bonds = set(graph.bonds)
    for kind, length in _NEAR_CUTOFF_ANGSTROM.items():
        fits = np.outer(*(np.equal(graph.numbers, number) for number in kind))
        pairs = np.argwhere(fits & (graph.distances_angstrom < _STILL_BONDED * length)).tolist()
        bonds |= {bond(first, second) for first, second in pairs if first != second}
    return replace(graph, bonds=frozenset(bonds))


def could_be_contact(graph: BondGraph, pair: Bond) -> bool:
    """Return False if the pair is certainly a covalent bond. This is quicker than `is_contact`."""
    if graph.distances_angstrom is None:
        return False
    return _stretch(graph, pair) > _LONGER_THAN_USUAL or any(
        graph.numbers[atom] in _GROUP_13 or _has_too_many_neighbours(graph, atom) for atom in pair
    )


def is_contact(graph: BondGraph, pair: Bond, molecules: BondGraph, atoms: list[Chem.Atom]) -> bool:
    """Say whether a pair that `graph` has and `molecules` lacks is a donor–acceptor contact.

    `atoms` are the drawn atoms of `molecules`, with their charges and radicals.
    """
    stretch = _stretch(graph, pair)
    is_intermolecular = pair[1] not in molecules.fragment_of(pair[0])
    for atom, partner in pair, pair[::-1]:
        bonded = [
            other for other in molecules.neighbours[atom] if graph.numbers[other] not in METALS
        ]
        if bonded and _has_too_many_neighbours(graph, atom):
            margin = stretch - max(_stretch(graph, (atom, other)) for other in bonded)
            if margin < -_SAME_LENGTH_MARGIN:
                return False  # the atom is closer to its new partner
            is_halonium = graph.numbers[atom] in HALOGENS and graph.numbers[partner] == 6
            if not is_intermolecular and margin <= _SAME_LENGTH_MARGIN:
                return False  # within one molecule, a symmetric bridge is an intermediate
            if stretch > _LONGER_THAN_USUAL or not is_halonium:
                return True
    return stretch > _LONGER_THAN_COVALENT or any(
        _is_dative(donor, acceptor, stretch, molecules, atoms)
        for donor, acceptor in (pair, pair[::-1])
    )


def _is_dative(
    donor: int, acceptor: int, stretch: float, molecules: BondGraph, atoms: list[Chem.Atom]
) -> bool:
    """Say whether the bond is dative. That of an anion or a radical is covalent, as in a borate."""
    donor_atom, number = atoms[donor], molecules.numbers[acceptor]
    charge = sum(atoms[atom].GetFormalCharge() for atom in molecules.fragment_of(donor))
    if charge < 0 or donor_atom.GetNumRadicalElectrons() % 2:
        return False
    has_lone_pair = unshared_electrons(donor_atom) >= 2
    is_long = stretch > _LONGER_THAN_USUAL
    if number in _GROUP_13 and len(molecules.neighbours[acceptor]) <= 3:
        return has_lone_pair or is_long
    # Heavier atoms accept beyond the octet, as in H3N·SiF4, but also make ylides.
    is_heavy = number > 10 and number not in HALOGENS
    return is_heavy and has_lone_pair and is_long


def _has_too_many_neighbours(graph: BondGraph, atom: int) -> bool:
    limit = _MAX_NEIGHBOURS.get(graph.numbers[atom])
    return limit is not None and len(graph.neighbours[atom]) > limit


def _stretch(graph: BondGraph, pair: Bond) -> float:
    """Return the pair's distance as a multiple of the length of a single bond."""
    assert graph.distances_angstrom is not None
    kind = bond(*(graph.numbers[atom] for atom in pair))
    single = _SINGLE_BONDS_ANGSTROM.get(kind) or COVALENT_RADII_ANGSTROM[list(kind)].sum()
    return float(graph.distances_angstrom[pair] / single)

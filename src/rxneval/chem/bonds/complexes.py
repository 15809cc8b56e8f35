"""Telling the contacts that hold a complex together from covalent bonds.

Both can be shorter than the limit of a bond. Length alone does not part them: the dative bond of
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
_ALIKE = 0.08

_GROUP_13 = frozenset({5, 13, 31, 49, 81})
_MOST_NEIGHBOURS = {1: 1, 5: 4, 6: 4, 7: 4} | dict.fromkeys(HALOGENS, 1)
# These bonds are longer than their atoms' radii say. The first three are near the limit of a bond.
_NEAR_LIMIT_ANGSTROM = {(1, 1): 0.74, (8, 9): 1.42, (9, 9): 1.42}
_SINGLE_BONDS_ANGSTROM = _NEAR_LIMIT_ANGSTROM | {
    (7, 7): 1.46,
    (7, 8): 1.46,
    (7, 9): 1.4,
    (8, 8): 1.48,
}


def with_stretched_bonds(found: BondGraph) -> BondGraph:
    """Add the bonds that a donor or an acceptor has pulled over the limit, as ammonia does F–F."""
    if found.distances_angstrom is None:
        return found
    bonds = set(found.bonds)
    for kind, length in _NEAR_LIMIT_ANGSTROM.items():
        fits = np.outer(*(np.equal(found.numbers, number) for number in kind))
        pairs = np.argwhere(fits & (found.distances_angstrom < _STILL_BONDED * length)).tolist()
        bonds |= {bond(first, second) for first, second in pairs if first != second}
    return replace(found, bonds=frozenset(bonds))


def could_be_contact(found: BondGraph, pair: Bond) -> bool:
    """A quick test that every contact passes, whichever molecules the geometry holds."""
    return found.distances_angstrom is not None and (
        _stretch(found, pair) > _LONGER_THAN_USUAL
        or any(found.numbers[atom] in _GROUP_13 or _is_overfull(found, atom) for atom in pair)
    )


def is_contact(found: BondGraph, pair: Bond, molecules: BondGraph, atoms: list[Chem.Atom]) -> bool:
    """Say whether a pair that `found` has and `molecules` lacks is only a donor and an acceptor.

    `atoms` are the drawn atoms of `molecules`, with their charges and radicals.
    """
    stretch = _stretch(found, pair)
    apart = pair[1] not in molecules.fragment_of(pair[0])
    for atom, partner in pair, pair[::-1]:
        own = [other for other in molecules.neighbours[atom] if found.numbers[other] not in METALS]
        if own and _is_overfull(found, atom):
            margin = stretch - max(_stretch(found, (atom, other)) for other in own)
            if margin < -_ALIKE:
                return False  # the atom has gone over to its new partner
            is_halonium = found.numbers[atom] in HALOGENS and found.numbers[partner] == 6
            if not apart and margin <= _ALIKE:
                return False  # within one molecule, an even bridge is an intermediate
            if stretch > _LONGER_THAN_USUAL or not is_halonium:
                return True
    return stretch > _LONGER_THAN_COVALENT or any(
        _is_dative(donor, acceptor, stretch, molecules, atoms)
        for donor, acceptor in (pair, pair[::-1])
    )


def _is_dative(
    donor: int, acceptor: int, stretch: float, molecules: BondGraph, atoms: list[Chem.Atom]
) -> bool:
    """An anion or a radical makes an ordinary bond, as in a borate."""
    giver, number = atoms[donor], molecules.numbers[acceptor]
    charge = sum(atoms[atom].GetFormalCharge() for atom in molecules.fragment_of(donor))
    if charge < 0 or giver.GetNumRadicalElectrons() % 2:
        return False
    has_lone_pair = unshared_electrons(giver) >= 2
    is_long = stretch > _LONGER_THAN_USUAL
    if number in _GROUP_13 and len(molecules.neighbours[acceptor]) <= 3:
        return has_lone_pair or is_long
    # Heavier atoms accept beyond the octet, as in H3N·SiF4, but also make ylides.
    is_heavy = number > 10 and number not in HALOGENS
    return is_heavy and has_lone_pair and is_long


def _is_overfull(graph: BondGraph, atom: int) -> bool:
    most = _MOST_NEIGHBOURS.get(graph.numbers[atom])
    return most is not None and len(graph.neighbours[atom]) > most


def _stretch(graph: BondGraph, pair: Bond) -> float:
    assert graph.distances_angstrom is not None
    kind = bond(*(graph.numbers[atom] for atom in pair))
    single = _SINGLE_BONDS_ANGSTROM.get(kind) or COVALENT_RADII_ANGSTROM[list(kind)].sum()
    return float(graph.distances_angstrom[pair] / single)

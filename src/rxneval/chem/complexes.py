"""Telling the contacts that hold a complex together from covalent bonds.

Both can be shorter than the limit of a bond. Length alone does not part them: the dative bond of
H3N·BH3 is as short as a covalent one.
"""

from rdkit import Chem

from rxneval.chem.elements import COVALENT_RADII_ANGSTROM, METALS
from rxneval.chem.graph import Bond, BondGraph

# Lengths as multiples of a single bond's.
_LONGER_THAN_COVALENT = 1.15
_LONGER_THAN_USUAL = 1.07
_ALIKE = 0.08

_HALOGENS = frozenset({9, 17, 35, 53, 85})
_GROUP_13 = frozenset({5, 13, 31, 49, 81})
_MOST_NEIGHBOURS = {1: 1, 5: 4, 6: 4, 7: 4} | dict.fromkeys(_HALOGENS, 1)
# Lone pairs push N, O and F apart, so their bonds to each other are longer than their radii say.
_CROWDED_RADII_ANGSTROM = {7: 0.73, 8: 0.74, 9: 0.71}
_DIHYDROGEN_ANGSTROM = 0.74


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
            is_halonium = found.numbers[atom] in _HALOGENS and found.numbers[partner] == 6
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
    outer = Chem.GetPeriodicTable().GetNOuterElecs(giver.GetAtomicNum())
    has_lone_pair = outer - giver.GetFormalCharge() - giver.GetTotalValence() >= 2
    is_long = stretch > _LONGER_THAN_USUAL
    if number in _GROUP_13 and len(molecules.neighbours[acceptor]) <= 3:
        return has_lone_pair or is_long
    # Heavier atoms accept beyond the octet, as in H3N·SiF4, but also make ylides.
    is_heavy = number > 10 and number not in _HALOGENS
    return is_heavy and has_lone_pair and is_long


def _is_overfull(graph: BondGraph, atom: int) -> bool:
    most = _MOST_NEIGHBOURS.get(graph.numbers[atom])
    return most is not None and len(graph.neighbours[atom]) > most


def _stretch(graph: BondGraph, pair: Bond) -> float:
    assert graph.distances_angstrom is not None
    numbers = [graph.numbers[atom] for atom in pair]
    if all(number in _CROWDED_RADII_ANGSTROM for number in numbers):
        single = sum(_CROWDED_RADII_ANGSTROM[number] for number in numbers)
    elif numbers == [1, 1]:
        single = _DIHYDROGEN_ANGSTROM
    else:
        single = COVALENT_RADII_ANGSTROM[numbers].sum()
    return float(graph.distances_angstrom[pair] / single)

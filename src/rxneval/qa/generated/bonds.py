"""Which bonds a reaction breaks and forms, read from the map numbers of its equation."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from rdkit import Chem

from rxneval.qa.generated.molecules import Species, build


class BondRef(NamedTuple):
    molecule: int  # its index on that side of the equation
    atoms: tuple[int, int]


def changed_and_kept(
    side: Sequence[Species], other_side: Sequence[Species]
) -> tuple[list[BondRef], list[BondRef]]:
    """Return the bonds of `side` that `other_side` lacks, and those that the reaction leaves alone.

    A bond that only changes its order is in neither list, and nor is one within a leaving group.
    """
    others = [build(species, keep_maps=True) for species in other_side]
    orders = {_maps(bond): bond.GetBondType() for mol in others for bond in mol.GetBonds()}
    carried = {atom.GetAtomMapNum() for mol in others for atom in mol.GetAtoms()} - {0}
    changed, kept = [], []
    for index, species in enumerate(side):
        mol = build(species, keep_maps=True)
        for bond in mol.GetBonds():
            maps = _maps(bond)
            place = BondRef(index, (bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()))
            if 0 not in maps and maps not in orders and maps & carried:
                changed.append(place)
            elif maps - {0} <= carried and (0 in maps or orders[maps] == bond.GetBondType()):
                kept.append(place)
    return changed, kept


def _maps(bond: Chem.Bond) -> frozenset[int]:
    return frozenset((bond.GetBeginAtom().GetAtomMapNum(), bond.GetEndAtom().GetAtomMapNum()))


def bonds_to_mark(
    side: Sequence[Species], other_side: Sequence[Species], rng: Random
) -> list[BondRef]:
    """Return one bond that changes, then three near it that do not; or none, if none changes."""
    changed, kept = changed_and_kept(side, other_side)
    mols = [build(species, keep_maps=True) for species in side]

    def remoteness(bond: BondRef) -> float:
        mol = mols[bond.molecule]
        centre = [
            atom
            for changing in changed
            if changing.molecule == bond.molecule
            for atom in changing.atoms
        ]
        steps = Chem.GetDistanceMatrix(mol)[list(bond.atoms)][:, centre].min() if centre else 1
        return steps + 4 * mol.GetBondBetweenAtoms(*bond.atoms).GetIsAromatic() + 3 * rng.random()

    def symmetry_class(bond: BondRef) -> tuple[int, ...]:
        ranks = Chem.CanonicalRankAtoms(build(side[bond.molecule]), breakTies=False)
        return bond.molecule, *sorted(ranks[atom] for atom in bond.atoms)

    # In a symmetrical molecule, a bond may be equivalent to one that changes.
    changing_classes = set(map(symmetry_class, changed))
    kept = [
        bond
        for bond in sorted(kept, key=remoteness)[:8]
        if symmetry_class(bond) not in changing_classes
    ]
    if not changed or len(kept) < 3:
        return []
    return [rng.choice(changed), *kept[:3]]

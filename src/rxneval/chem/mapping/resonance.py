"""Resonance forms, so that the form in which a SMILES is drawn does not count as a change."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rdkit import Chem

from rxneval.chem.bonds.graph import Bond, BondGraph, bond
from rxneval.chem.elements import METALS, unshared_electrons

PiBond = tuple[int, int, int]  # two atoms, then 0 for their first π bond and 1 for their second
Form = frozenset[PiBond]

_MAX_FORMS = 48
_MAX_STEPS = 3000
_PI_BONDS = {Chem.BondType.DOUBLE: 1, Chem.BondType.TRIPLE: 2, Chem.BondType.QUADRUPLE: 3}


@dataclass(frozen=True)
class PiSystem:
    """One conjugated system. All its forms have the same number of π bonds."""

    forms: tuple[Form, ...]

    def renumbered(self, numbers: dict[int, int]) -> "PiSystem":
        new = {
            pi: (*bond(numbers[pi[0]], numbers[pi[1]]), pi[2]) for pi in Form().union(*self.forms)
        }
        return PiSystem(tuple(frozenset(map(new.__getitem__, form)) for form in self.forms))


def pi_systems(molecule: Chem.Mol) -> list[PiSystem]:
    """Return the conjugated systems, each with its Kekulé and allylic forms."""
    kekule = Chem.Mol(molecule)
    Chem.Kekulize(kekule, clearAromaticFlags=True)
    drawn = {
        bond(b.GetBeginAtomIdx(), b.GetEndAtomIdx()): _PI_BONDS.get(b.GetBondType(), 0)
        for b in kekule.GetBonds()
    }
    capacity = _pi_bond_capacity(kekule, drawn)
    conjugated = BondGraph(
        tuple(capacity),
        frozenset(pair for pair in drawn if capacity[pair[0]] and capacity[pair[1]]),
    )
    systems = []
    for atoms in conjugated.fragments():
        form = _form([p for p in conjugated.bonds if p[0] in atoms for _ in range(drawn[p])])
        if form:
            others = _arrangements(conjugated, {atom: capacity[atom] for atom in atoms}, len(form))
            systems.append(PiSystem(tuple(dict.fromkeys([form, *others]))))
    return systems


def closest_forms(before: Sequence[PiSystem], after: Sequence[PiSystem]) -> tuple[Form, Form]:
    """Return the π bonds of each side, in the resonance forms that differ least."""
    sides = before, after
    chosen = [[system.forms[0] for system in side] for side in sides]
    for side in (0, 1, 0, 1):
        other = Form().union(*chosen[1 - side])
        for index, system in enumerate(sides[side]):
            if not chosen[side][index] <= other:
                chosen[side][index] = max(system.forms, key=lambda form: len(form & other))
    return Form().union(*chosen[0]), Form().union(*chosen[1])


def _pi_bond_capacity(kekule: Chem.Mol, drawn: dict[Bond, int]) -> list[int]:
    """Return the most π bonds that each atom has in any form."""
    pi_bonds = Counter(atom for pair, count in drawn.items() for atom in pair * count)
    capacity = [pi_bonds[atom.GetIdx()] + _has_spare_orbital(atom) for atom in kekule.GetAtoms()]
    # The charge of an amidinium or a protonated ester moves between lone pairs.
    for onium in kekule.GetAtoms():
        if onium.GetFormalCharge() > 0 and pi_bonds[onium.GetIdx()]:
            for middle in onium.GetNeighbors():
                if drawn[bond(onium.GetIdx(), middle.GetIdx())]:
                    for donor in middle.GetNeighbors():
                        if unshared_electrons(donor) >= 2 and not capacity[donor.GetIdx()]:
                            capacity[donor.GetIdx()] = 1
    return capacity


def _has_spare_orbital(atom: Chem.Atom) -> bool:
    """Say whether the atom is a radical, an anion with a lone pair or a sextet cation."""
    if atom.GetAtomicNum() == 1 or atom.GetAtomicNum() in METALS:
        return False
    nonbonding, charge = unshared_electrons(atom), atom.GetFormalCharge()
    sextet = nonbonding + 2 * atom.GetTotalValence() < 8
    return nonbonding % 2 == 1 or (charge < 0 and nonbonding > 0) or (charge > 0 and sextet)


def _arrangements(graph: BondGraph, capacity: dict[int, int], count: int) -> Iterator[Form]:
    """Yield ways to place `count` π bonds, given each atom's capacity."""
    slots = tuple(atom for atom, free in capacity.items() for _ in range(free))
    stack: list[tuple[tuple[int, ...], list[Bond]]] = [(slots, [])]
    yielded = 0
    for _ in range(_MAX_STEPS):
        if not stack or yielded == _MAX_FORMS:
            return
        slots, placed = stack.pop()
        if len(placed) == count:
            yielded += 1
            yield _form(placed)
        elif len(slots) >= 2 * (count - len(placed)):
            atom, rest = slots[0], slots[1:]
            stack.append((rest, placed))
            for other in graph.neighbours[atom]:
                if other in rest:
                    index = rest.index(other)
                    stack.append((rest[:index] + rest[index + 1 :], [*placed, bond(atom, other)]))


def _form(bonds: list[Bond]) -> Form:
    return frozenset((*pair, k) for pair, count in Counter(bonds).items() for k in range(count))

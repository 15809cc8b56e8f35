"""A penalty for how implausible an atom map is as one elementary step.

The penalty is in units of about one changed C–H bond. It is not an energy. Every term treats
forming and breaking alike, since a reaction and its reverse share one transition state.
"""

from collections import Counter
from collections.abc import Iterable

from rxneval.chem.bonds.graph import Bond, partners
from rxneval.chem.elements import HALOGENS, METALS
from rxneval.chem.mapping.rings import Ring, RingFinder
from rxneval.chem.mapping.sides import Side
from rxneval.chem.mapping.step import MappedStep, atoms_of

_HYDROGEN, _BORON, _CARBON, _FLUORINE = 1, 5, 6, 9
_PROTON_ACCEPTORS = HALOGENS | {7, 8, 16, 34}

# Each σ bond formed or broken.
_METAL_CONTACT = 0.4
_POLAR_HYDROGEN_BOND = 0.6
_POLAR_BOND = 0.9
_CARBON_HYDROGEN_BOND = 1.0
_CARBON_CARBON_BOND = 1.1

# The flow of electrons.
_PI_BOND = 0.1
_ALLYLIC_DISPLACEMENT = 0.2  # puts SN2 before SN2'
_PI_BOND_OF_CUT_BOND = 1.2  # a multiple bond is formed or broken whole
_SEPARATE_FLOW = 2.0
_CHAIN_END = 0.2  # a lone pair, a charge or a radical appears or goes
_ANTIAROMATIC_CYCLE = 1.0  # 4n electrons in a closed loop

# Rings that only the transition state has, by size.
_RING_STRAIN = {3: 0.6, 4: 1.0, 5: 0.3, 6: 0.0, 7: 0.2}
_LARGE_RING = 0.4
_LOCKED_ANTI = 1.5  # a flat ring holds the two ends apart

# An atom that swaps one partner for another.
_SUBSTITUTION = 0.3
_VINYLIC_ATTACK = 0.5
_FRONT_SIDE_ATTACK = {
    4: 1.0,
    5: 2.0,
    6: 2.0,
}  # by ring size; a ring of 4 also has its strain penalty
_DOUBLE_SUBSTITUTION = 1.5
_PROTON_ON_LONE_PAIR = 0.1
_HYDROGEN_CHANGES_POLARITY = 0.2  # protons go between heteroatoms, hydrides between carbons

_SPECTATOR_MOLECULE = 1.1  # it was written into the reaction, so it probably takes part
_MAX_SPECTATOR_MOLECULES = 3


class Plausibility:
    """Scores the candidate maps of one reaction. Lower is more plausible."""

    def __init__(self, reactant: Side, product: Side) -> None:
        self._graph = reactant.graph
        self._numbers = reactant.graph.numbers
        self._molecules = [set(atoms) for atoms in reactant.graph.fragments()]
        self._rings = RingFinder(reactant.graph)
        self._acyl_before, self._acyl_after = _acyl_carbons(reactant), _acyl_carbons(product)

    def penalty(self, step: MappedStep) -> float:
        rings = self._rings.transient(step)
        reacting = atoms_of(step.formed, step.broken)
        swapping = atoms_of(step.formed) & atoms_of(step.broken)
        # A flow that changes no σ bond is resonance.
        moving = [*step.formed, *step.broken, *step.pi_gained, *step.pi_lost]
        flows = [atoms for atoms in _connected(moving) if atoms & reacting]
        spectators = sum(reacting.isdisjoint(atoms) for atoms in self._molecules)
        total = (
            sum(map(self._bond_penalty, step.formed | step.broken))
            + _pi_penalty(step, set().union(*flows), rings)
            + _SEPARATE_FLOW * (len(flows) - 1)
            + sum(self._flow_penalty(atoms, step) for atoms in flows)
            + sum(self._strain(ring, step) for ring in rings)
            + sum(self._substitution_penalty(atom, step, rings) for atom in swapping)
            + _SPECTATOR_MOLECULE * min(spectators, _MAX_SPECTATOR_MOLECULES)
        )
        return round(total, 3)

    def _bond_penalty(self, pair: Bond) -> float:
        elements = {self._numbers[pair[0]], self._numbers[pair[1]]}
        if not elements.isdisjoint(METALS):
            return _METAL_CONTACT
        if _HYDROGEN in elements:
            polar = not elements <= {_HYDROGEN, _CARBON}
            return _POLAR_HYDROGEN_BOND if polar else _CARBON_HYDROGEN_BOND
        return _CARBON_CARBON_BOND if elements == {_CARBON} else _POLAR_BOND

    def _flow_penalty(self, atoms: set[int], step: MappedStep) -> float:
        """The curly arrows of one step make a single chain, or a loop of 4n + 2 electrons."""
        gains, losses = (
            Counter(atom for pair in pairs if pair[0] in atoms for atom in pair)
            for pairs in ((*step.formed, *step.pi_gained), (*step.broken, *step.pi_lost))
        )
        ends = sum(abs(gains[atom] - losses[atom]) for atom in atoms)
        is_loop = not ends and losses.total() == len(atoms)  # with one electron for each atom
        if is_loop and len(atoms) % 4 == 0 and not self._escapes_4n_rule(atoms, step):
            return _ANTIAROMATIC_CYCLE * 4 / len(atoms)
        return _CHAIN_END * ends

    def _escapes_4n_rule(self, atoms: set[int], step: MappedStep) -> bool:
        """Say whether the loop passes through two orthogonal orbitals of one atom."""
        swapping = atoms & atoms_of(step.formed) & atoms_of(step.broken)
        acyl = any(self._is_acyl(atom, step) for atom in swapping)
        shuttle = self._protons_passed(atoms, step) >= 2 and len(atoms) > 4
        return acyl or shuttle or any(map(self._has_low_empty_orbital, atoms))

    def _has_low_empty_orbital(self, atom: int) -> bool:
        """Boron, metals and heavier atoms can take one more partner, and bend easily."""
        number = self._numbers[atom]
        return number in METALS or number == _BORON or (number > 10 and number not in HALOGENS)

    def _protons_passed(self, atoms: Iterable[int], step: MappedStep) -> int:
        """Count the hydrogens that leave or reach a heteroatom."""
        changing = step.formed | step.broken
        hydrogens = (atom for atom in atoms if self._numbers[atom] == _HYDROGEN)
        return sum(any(map(self._accepts_protons, partners(h, changing))) for h in hydrogens)

    def _accepts_protons(self, atom: int) -> bool:
        return self._numbers[atom] in _PROTON_ACCEPTORS

    def _strain(self, ring: Ring, step: MappedStep) -> float:
        size = len(ring)
        if size > 5 and self._protons_passed(ring, step) >= 2:
            size = max(5, size - 2)  # hydrogen bonds are straight, so they are not corners
        strain = _RING_STRAIN.get(size, _LARGE_RING)
        if any(map(self._has_low_empty_orbital, ring)):
            strain /= 2
        if self._rings.is_locked_open(ring, step):
            strain += _LOCKED_ANTI
        return strain

    def _substitution_penalty(self, atom: int, step: MappedStep, rings: list[Ring]) -> float:
        """Hydrogen, acyl carbons and heavy atoms change partners easily; C, N, O and F do not."""
        new, old = partners(atom, step.formed), partners(atom, step.broken)
        elements = {self._numbers[other] for other in new + old}
        if self._numbers[atom] == _HYDROGEN:
            mixed = _CARBON in elements and not elements.isdisjoint(_PROTON_ACCEPTORS)
            return _HYDROGEN_CHANGES_POLARITY if mixed else 0.0
        if not _CARBON <= self._numbers[atom] <= _FLUORINE:
            return 0
        penalty = _DOUBLE_SUBSTITUTION * (min(len(new), len(old)) - 1)
        if self._numbers[atom] != _CARBON:
            if elements == {_CARBON}:
                return penalty + _SUBSTITUTION
            if elements <= {_HYDROGEN, _CARBON}:
                return penalty + _PROTON_ON_LONE_PAIR
            return penalty  # a bond between two heteroatoms is weak, and easily displaced
        if self._is_acyl(atom, step):
            return penalty
        degree = len(self._graph.neighbours[atom]) + max(0, len(new) - len(old))
        smallest = min((len(ring) for ring in rings if atom in ring), default=0)
        return penalty + _SUBSTITUTION + _attack_penalty(degree >= 4, smallest)

    def _is_acyl(self, atom: int, step: MappedStep) -> bool:
        return atom in self._acyl_before and step.image[atom] in self._acyl_after


def _acyl_carbons(side: Side) -> set[int]:
    """Return the carbons that have a π bond to another element in some resonance form."""
    numbers = side.graph.numbers
    pi_bonds = {pi[:2] for system in side.pi_systems for form in system.forms for pi in form}
    polar = (pair for pair in pi_bonds if numbers[pair[0]] != numbers[pair[1]])
    return {atom for atom in atoms_of(polar) if numbers[atom] == _CARBON}


def _pi_penalty(step: MappedStep, flowing: set[int], rings: list[Ring]) -> float:
    moved = [pair for pair in step.pi_gained + step.pi_lost if pair[0] in flowing]
    cut = step.formed | step.broken
    penalty = sum(_PI_BOND_OF_CUT_BOND if pair in cut else _PI_BOND for pair in moved)
    if moved and step.formed and step.broken and not rings:
        penalty += _ALLYLIC_DISPLACEMENT
    return penalty


def _attack_penalty(saturated: bool, ring_size: int) -> float:
    """A saturated carbon needs back-side attack, which a small ring prevents, or a 1,2-shift."""
    if ring_size == 3:
        return 0
    if not saturated:
        return _VINYLIC_ATTACK
    return _FRONT_SIDE_ATTACK.get(ring_size, 0)


def _connected(bonds: Iterable[Bond]) -> list[set[int]]:
    groups: list[set[int]] = []
    for pair in bonds:
        touched = [group for group in groups if not group.isdisjoint(pair)]
        groups = [group for group in groups if group.isdisjoint(pair)]
        groups.append(set(pair).union(*touched))
    return groups

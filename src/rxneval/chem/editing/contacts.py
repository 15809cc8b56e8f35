"""Atoms that an edit has pushed too close together, and bonds and angles that it has changed."""

from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np
from pydantic import BaseModel

from rxneval.chem.bonds.graph import Bond, BondGraph, bond, bond_limits_angstrom
from rxneval.chem.editing.editor import editing_graph
from rxneval.chem.editing.measure import atom_indices, check_same_atoms, internal_coordinate
from rxneval.chem.elements import COVALENT_RADII_ANGSTROM, METALS, VDW_RADII_ANGSTROM
from rxneval.chem.structure import Array, Structure

# Times the sum of the van der Waals radii: H···H 1.44 Å, O···H 1.65 Å. Hydrogen bonds are longer.
CLASH_FACTOR = 0.6
HEAVY_CLASH_FACTOR = 0.7  # with no hydrogen or metal: O···O 2.13 Å, C···C 2.38 Å
# Times the sum of the covalent radii. Triple bonds and metal oxo bonds stay above it.
CRUSHED_BOND_FACTOR = 0.68
# A contact that the reference also has counts as new if it is shorter by more than this.
CLOSER_ANGSTROM = 0.1
MAX_DESCRIBED = 8
# About half of the way from a double bond to a single one.
MOVED_ANGSTROM = 0.1
# Bending an ordinary angle so far costs about 10 kcal/mol.
DISTORTED_DEGREES = 20.0
# A reacting atom may change its shape, but the angle between its remaining bonds stays above this.
PINCHED_DEGREES = 80.0


class Contact(BaseModel, frozen=True):
    """Two atoms that are too close, numbered from 1."""

    atoms: tuple[int, int]
    labels: tuple[str, str]
    distance_angstrom: float

    def describe(self) -> str:
        return f"{'···'.join(self.labels)} {self.distance_angstrom:.2f} Å"


class MovedBond(BaseModel, frozen=True):
    """A bond whose length has changed much, numbered from 1."""

    atoms: tuple[int, int]
    labels: tuple[str, str]
    before_angstrom: float
    after_angstrom: float

    def describe(self) -> str:
        lengths = f"{self.before_angstrom:.2f} to {self.after_angstrom:.2f}"
        return f"{'-'.join(self.labels)} from {lengths} Å"


class DistortedAngle(BaseModel, frozen=True):
    """An angle between two bonds that has changed much, numbered from 1."""

    atoms: tuple[int, int, int]
    labels: tuple[str, str, str]
    before_degrees: float
    after_degrees: float

    def describe(self) -> str:
        sizes = f"{self.before_degrees:.0f}° to {self.after_degrees:.0f}°"
        return f"{'-'.join(self.labels)} from {sizes}"


def distorted_angles(
    structure: Structure,
    reference: Structure,
    reacting: Iterable[Sequence[int]] = (),
    reordered: Iterable[Sequence[int]] = (),
) -> list[DistortedAngle]:
    """Return the reference's bond angles that are badly distorted now, the worst first.

    `reacting` lists the pairs, numbered from 1, whose bonds form or break. Angles along or across
    those are meant to change. Other angles at their atoms, or at those of the `reordered` pairs,
    whose bond order changes, are reported only if they are below `PINCHED_DEGREES`.
    """
    changing = {bond(first - 1, second - 1) for first, second in reacting}
    reacting_atoms = {atom for pair in changing for atom in pair}
    reacting_atoms |= {atom - 1 for pair in reordered for atom in pair}
    triples = [
        (first, centre, last)
        for centre, neighbours in enumerate(editing_graph(reference).without(changing).neighbours)
        for first, last in combinations(sorted(neighbours), 2)
        if bond(first, last) not in changing
    ]
    distorted = []
    for first, centre, last in triples:
        before = internal_coordinate(reference.coordinates_angstrom[[first, centre, last]])
        after = internal_coordinate(structure.coordinates_angstrom[[first, centre, last]])
        may_change_shape = centre in reacting_atoms or reference.numbers[centre] in METALS
        if abs(after - before) > DISTORTED_DEGREES and (
            after < PINCHED_DEGREES or not may_change_shape
        ):
            angle = DistortedAngle(
                atoms=(first + 1, centre + 1, last + 1),
                labels=(structure.label(first), structure.label(centre), structure.label(last)),
                before_degrees=round(before, 1),
                after_degrees=round(after, 1),
            )
            distorted.append(angle)
    return sorted(distorted, key=lambda angle: -abs(angle.after_degrees - angle.before_degrees))


def describe_distorted_angles(angles: Sequence[DistortedAngle]) -> str:
    listed = ", ".join(angle.describe() for angle in angles[:MAX_DESCRIBED])
    return f"Badly distorted angles: {listed}."


def moved_bonds(
    structure: Structure, reference: Structure, ignore: Iterable[Sequence[int]] = ()
) -> list[MovedBond]:
    """Return the reference's bonds that are much longer or shorter now, except `ignore`."""
    before, after = reference.distances_angstrom(), structure.distances_angstrom()
    intended = {bond(first - 1, second - 1) for first, second in ignore}
    return [
        MovedBond(
            atoms=(first + 1, second + 1),
            labels=(structure.label(first), structure.label(second)),
            before_angstrom=round(before[first, second], 3),
            after_angstrom=round(after[first, second], 3),
        )
        for first, second in sorted(editing_graph(reference).bonds - intended)
        if abs(after[first, second] - before[first, second]) > MOVED_ANGSTROM
    ]


def describe_moved_bonds(bonds: Sequence[MovedBond]) -> str:
    if not bonds:
        return f"No other bond has moved by more than {MOVED_ANGSTROM} Å."
    return f"Other bonds that moved: {', '.join(moved.describe() for moved in bonds)}."


def short_contacts(
    structure: Structure, reference: Structure | None = None, ignore: Iterable[Sequence[int]] = ()
) -> list[Contact]:
    """Return the pairs that are too close, and were not in `reference`, the worst first.

    `ignore` lists pairs, numbered from 1, that are meant to be close, such as forming bonds. Like
    the reference's bonds, they are reported only when they are far shorter than any bond.
    """
    if reference is not None:
        check_same_atoms(structure, reference)
    intended = [atom_indices(structure, pair) for pair in ignore]
    bonds = editing_graph(structure if reference is None else reference).bonds
    limits = contact_limits_angstrom(structure.numbers, bonds | {(a, b) for a, b in intended})
    distances = structure.distances_angstrom()
    short = distances < limits
    if reference is not None:
        before = reference.distances_angstrom()
        short &= (before >= limits) | (distances < before - CLOSER_ANGSTROM)
    pairs = np.argwhere(np.triu(short, k=1)).tolist()
    return [
        Contact(
            atoms=(first + 1, second + 1),
            labels=(structure.label(first), structure.label(second)),
            distance_angstrom=distances[first, second],
        )
        for first, second in sorted(pairs, key=lambda pair: distances[*pair] / limits[*pair])
    ]


def describe_contacts(contacts: Sequence[Contact]) -> str:
    """Return one sentence that lists the worst contacts."""
    if not contacts:
        return "No new short contacts."
    listed = ", ".join(contact.describe() for contact in contacts[:MAX_DESCRIBED])
    rest = len(contacts) - MAX_DESCRIBED
    if rest > 0:
        listed += f" and {rest} more"
    return f"New short contacts: {listed}."


def contact_limits_angstrom(numbers: tuple[int, ...], bonds: Iterable[Bond]) -> Array:
    """Return, for each pair of atoms, the distance below which it is a short contact."""
    bonded = BondGraph(numbers, frozenset(bonds)).adjacency()
    covalent, vdw = COVALENT_RADII_ANGSTROM[list(numbers)], VDW_RADII_ANGSTROM[list(numbers)]
    bonding = bond_limits_angstrom(numbers)
    may_be_close = np.array([number == 1 or number in METALS for number in numbers])
    factors = np.where(may_be_close | may_be_close[:, None], CLASH_FACTOR, HEAVY_CLASH_FACTOR)
    limits = np.maximum(bonding, factors * np.add.outer(vdw, vdw))
    # Two neighbours of one atom are close by nature, most of all in small rings.
    limits = np.where(bonded @ bonded > 0, bonding, limits)
    return np.where(bonded > 0, CRUSHED_BOND_FACTOR * np.add.outer(covalent, covalent), limits)

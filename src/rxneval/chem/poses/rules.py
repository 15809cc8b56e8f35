"""Textbook TS geometry, written as restraints. Weights are roughly kcal/mol."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from rxneval.chem.bonds.graph import Bond, bond, bond_limits_angstrom
from rxneval.chem.editing.measure import internal_coordinate, is_straight, wrapped_degrees
from rxneval.chem.elements import COVALENT_RADII_ANGSTROM, VDW_RADII_ANGSTROM
from rxneval.chem.poses.centre import ReactionCentre, ring_size
from rxneval.chem.poses.restraints import Restraint
from rxneval.chem.structure import Array

# r = r1 - c ln(order). Pauling, J. Am. Chem. Soc. 69, 542 (1947). Partial bonds take a larger c:
# at half order it gives C···H 1.32 Å in a transfer, C···C 2.11 Å, and 1.87 Å in a 1,2-shift.
PAULING_MULTIPLE_ANGSTROM = 0.28
PAULING_HYDROGEN_ANGSTROM = 0.35
PAULING_SHIFT_ANGSTROM = 0.5
PAULING_HEAVY_ANGSTROM = 0.85
ORDER_LIMITS = 0.08, 0.9
DIHYDROGEN_ANGSTROM = 0.74  # well above the sum of its radii
BUERGI_DUNITZ_DEGREES = 107.0
SMALL_RING_DEGREES = {3: 60.0, 4: 89.0, 5: 106.0}
# Below this fraction of the covalent radii a bond is double, aromatic or an amide's.
STIFF_BOND_FRACTION = 0.94
# Fractions of the van der Waals radii for atoms three bonds apart, and for those further apart.
VICINAL_FRACTION, REMOTE_FRACTION = 0.78, 0.9
GEMINAL_FACTOR = 1.35  # of the covalent radii: two neighbours of one atom must not bond
# A dihedral through an angle this near to a straight one has an unstable gradient.
NEARLY_STRAIGHT_DEGREES = 25.0

BOND_WEIGHT, PARTIAL_BOND_WEIGHT, GEMINAL_WEIGHT, CLASH_WEIGHT = 300.0, 200.0, 50.0, 8.0
ANGLE_WEIGHT, PARTIAL_ANGLE_WEIGHT, LINEAR_WEIGHT, SPREAD_WEIGHT = 0.02, 0.008, 0.002, 0.0005
STIFF_TWIST_WEIGHT, PLANAR_WEIGHT, SOFT_TWIST_WEIGHT = 0.003, 0.0007, 0.0001


@dataclass(frozen=True)
class BondingPicture:
    """One model of the bonding in the TS: how late it is, and each partial bond's order."""

    progress: float  # from 0 at the reactant to 1 at the product
    orders: Mapping[Bond, float]  # of the partial bonds
    side_on: bool = False  # front-side substitution, and migration above the plane


def bonding_at(
    centre: ReactionCentre,
    progress: float,
    tightness: float = 1.0,
    lead: float = 0.0,
    side_on: bool = False,
) -> BondingPicture:
    """Return the bonding at `progress`, which runs from 0 at the reactant to 1 at the product.

    `tightness` scales the order of every partial bond. `lead` makes the step asynchronous: the
    first changing bond is ahead by that much progress, and the last one is behind.
    """

    def rank(pair: Bond) -> tuple[bool, bool, Bond]:
        """Sort bonds to hydrogen first, and then formed bonds before broken ones."""
        return all(centre.reactant.numbers[atom] > 1 for atom in pair), pair in centre.broken, pair

    pairs = sorted(centre.partial, key=rank)
    orders = {}
    for pair, bond_progress in zip(
        pairs, progress + lead * np.linspace(1, -1, len(pairs)), strict=True
    ):
        order = tightness * (bond_progress if pair in centre.formed else 1 - bond_progress)
        orders[pair] = float(np.clip(order, *ORDER_LIMITS))
    return BondingPicture(progress, orders, side_on)


def length_restraints(centre: ReactionCentre, bonding: BondingPicture) -> Iterator[Restraint]:
    """Give each bond the length of its order."""
    distances = centre.reactant.distances_angstrom()
    for pair in sorted(centre.kept.bonds):
        before, after = centre.order_changes.get(pair, (1, 1))
        order = before + bonding.progress * (after - before)
        length = distances[pair] - PAULING_MULTIPLE_ANGSTROM * math.log(order / before)
        yield Restraint(pair, length, BOND_WEIGHT)
    for pair in sorted(centre.partial):
        whole = distances[pair] if pair in centre.broken else single_bond_angstrom(centre, pair)
        length = whole - _pauling_angstrom(centre, pair) * math.log(bonding.orders[pair])
        yield Restraint(pair, length, PARTIAL_BOND_WEIGHT)


def angle_restraints(centre: ReactionCentre, bonding: BondingPicture) -> Iterator[Restraint]:
    """Rehybridise the reacting atoms, aim the partial bonds, and keep every other angle."""
    for middle, neighbours in enumerate(centre.union.neighbours):
        for first, last in combinations(neighbours, 2):
            angle = first, middle, last
            arms = [bond(first, middle), bond(last, middle)]
            partial = [arm for arm in arms if arm in centre.partial]
            if bond(first, last) in centre.union.bonds:
                continue  # a triangle's sides fix its angles
            if not partial:
                yield Restraint(angle, _kept_angle(centre, bonding, angle), ANGLE_WEIGHT)
            elif len(partial) == 1:
                yield _partial_bond_angle(centre, bonding, angle, partial[0])
            else:
                yield _between_partial_bonds(centre, bonding, angle)


def clash_restraints(centre: ReactionCentre) -> Iterator[Restraint]:
    """Keep atoms apart that have no bond in the TS."""
    numbers = centre.reactant.numbers
    step = centre.union.adjacency() + np.eye(len(numbers))
    geminal, vicinal = step @ step > 0, step @ step @ step > 0
    radii = VDW_RADII_ANGSTROM[list(numbers)]
    floors = np.where(vicinal, VICINAL_FRACTION, REMOTE_FRACTION) * np.add.outer(radii, radii)
    floors = np.where(geminal, bond_limits_angstrom(numbers, GEMINAL_FACTOR), floors)
    # A contact that the reactant has, such as a hydrogen bond, is not a clash.
    floors = np.minimum(floors, centre.reactant.distances_angstrom())
    for pair in map(tuple, np.argwhere(np.triu(step == 0)).tolist()):
        weight = GEMINAL_WEIGHT if geminal[pair] else CLASH_WEIGHT
        yield Restraint(pair, floors[pair], weight, floor=True)


def dihedral_restraints(
    centre: ReactionCentre, pose_angstrom: Array, folded: bool
) -> Iterator[Restraint]:
    """Keep π bonds flat and rotors where they are.

    Until the pose is `folded`, the single bonds of the TS's ring rotate, so that it can close.
    """
    for axis in sorted(centre.union.bonds):
        ends = [set(centre.kept.neighbours[atom]) - set(axis) for atom in axis]
        was_stiff = is_stiff(centre, axis)
        if not (folded or was_stiff) and (axis in centre.ring_bonds or axis in centre.partial):
            continue
        source = centre.reactant.coordinates_angstrom if was_stiff else pose_angstrom
        for first, last in product(*map(sorted, ends)):
            chain = [first, *axis, last]
            if first != last and _is_well_defined(centre, chain, source):
                yield from _dihedral_restraint(
                    centre, tuple(chain), internal_coordinate(source[chain])
                )


def is_stiff(centre: ReactionCentre, pair: Bond) -> bool:
    """Say whether a kept bond has enough π character in the reactant not to rotate."""
    if pair in centre.order_changes:
        return centre.order_changes[pair][0] > 1
    length = math.dist(*centre.reactant.coordinates_angstrom[list(pair)])
    short = length < STIFF_BOND_FRACTION * single_bond_angstrom(centre, pair)
    unsaturated = all(len(centre.before.neighbours[atom]) < 4 for atom in pair)
    return pair in centre.kept.bonds and short and unsaturated


def _dihedral_restraint(
    centre: ReactionCentre, chain: tuple[int, ...], current: float
) -> Iterator[Restraint]:
    axis = bond(*chain[1:3])
    reacting = axis in centre.ring_bonds or axis in centre.partial
    if axis in centre.order_changes:
        yield Restraint(chain, 0.0 if abs(current) < 90 else 180.0, PLANAR_WEIGHT)
    elif is_stiff(centre, axis):
        yield Restraint(chain, current, STIFF_TWIST_WEIGHT)
    elif not reacting:
        yield Restraint(chain, current, SOFT_TWIST_WEIGHT)
    elif all(len(centre.union.neighbours[atom]) == 4 for atom in axis):
        staggered = wrapped_degrees(60 + 120 * round((current - 60) / 120))
        yield Restraint(chain, staggered, SOFT_TWIST_WEIGHT)


def _is_well_defined(centre: ReactionCentre, chain: list[int], coordinates: Array) -> bool:
    if any(centre.product_angles_degrees[atom] == 180 for atom in chain[1:3]):
        return False
    corners = coordinates[chain[:3]], coordinates[chain[1:]]
    return not any(is_straight(corner, NEARLY_STRAIGHT_DEGREES) for corner in corners)


def _kept_angle(
    centre: ReactionCentre, bonding: BondingPicture, angle: tuple[int, int, int]
) -> float:
    before = _reactant_angle(centre, angle)
    if _inverts(centre, bonding, angle[1]) and len(centre.kept.neighbours[angle[1]]) == 3:
        return 119.0  # the equator of a trigonal bipyramid
    if angle[1] not in centre.atoms:
        return before
    return before + bonding.progress * (_product_angle(centre, angle) - before)


def _partial_bond_angle(
    centre: ReactionCentre, bonding: BondingPicture, angle: tuple[int, int, int], partial: Bond
) -> Restraint:
    """Restrain the angle between a partial bond and a whole one."""
    middle = angle[1]
    whole = bond(middle, next(atom for atom in angle if atom not in partial))
    forming = partial in centre.formed
    if _is_bridging(centre, partial):
        # A bridging group has no angle of its own: it takes the room that the others leave.
        if bonding.side_on:
            return Restraint(angle, 100.0, PARTIAL_ANGLE_WEIGHT)
        return Restraint(angle, 180.0, SPREAD_WEIGHT)
    if _inverts(centre, bonding, middle):
        umbrella = 38 * (bonding.progress - 0.5)
        return Restraint(angle, 90 + (umbrella if forming else -umbrella), PARTIAL_ANGLE_WEIGHT)
    value = _product_angle(centre, angle) if forming else _reactant_angle(centre, angle)
    if len(centre.kept.neighbours[middle]) == 3:
        # The bond leaves a flat atom at right angles, and leans back as it grows.
        leaning = 90 + (value - 90) * bonding.orders[partial]
        value = BUERGI_DUNITZ_DEGREES if whole in centre.order_changes else leaning
    return Restraint(angle, value, PARTIAL_ANGLE_WEIGHT)


def _between_partial_bonds(
    centre: ReactionCentre, bonding: BondingPicture, angle: tuple[int, int, int]
) -> Restraint:
    middle = angle[1]
    if not centre.kept.neighbours[middle] and len(centre.union.neighbours[middle]) == 2:
        # A transferred atom lies on a straight line, unless a ring bends it.
        return Restraint(angle, 140.0 if bonding.side_on else 180.0, LINEAR_WEIGHT)
    if _inverts(centre, bonding, middle):
        return Restraint(angle, 180.0, PARTIAL_ANGLE_WEIGHT)
    return Restraint(angle, 90.0, LINEAR_WEIGHT)


def _inverts(centre: ReactionCentre, bonding: BondingPicture, atom: int) -> bool:
    """Say whether the atom is attacked from behind its leaving group, as in SN2."""
    kept = set(centre.kept.neighbours[atom])
    incoming = set(centre.after.neighbours[atom]) - kept
    leaving = set(centre.before.neighbours[atom]) - kept
    if bonding.side_on or len(incoming) != 1 or len(leaving) != 1:
        return False
    # Acyl, vinyl and aryl carbons are attacked through their π system instead.
    trigonal = len(kept) == 2 and centre.product_angles_degrees[atom] == 120
    ring = ring_size(centre.union, min(incoming), atom, min(leaving))
    return not trigonal and (ring is None or ring > 6)


def _reactant_angle(centre: ReactionCentre, angle: tuple[int, int, int]) -> float:
    return internal_coordinate(centre.reactant.coordinates_angstrom[list(angle)])


def _product_angle(centre: ReactionCentre, angle: tuple[int, int, int]) -> float:
    ideal = centre.product_angles_degrees[angle[1]]
    return SMALL_RING_DEGREES.get(ring_size(centre.after, *angle) or 0, ideal)


def _is_bridging(centre: ReactionCentre, pair: Bond) -> bool:
    """Say whether the bond shares a triangle with another partial bond."""
    return not centre.partial.isdisjoint(_triangle_sides(centre, pair))


def _triangle_sides(centre: ReactionCentre, pair: Bond) -> set[Bond]:
    """Return the other bonds of the TS's three-membered rings that hold this one."""
    corners = set.intersection(*(set(centre.union.neighbours[atom]) for atom in pair))
    return {bond(corner, atom) for corner in corners for atom in pair}


def _pauling_angstrom(centre: ReactionCentre, pair: Bond) -> float:
    hydrogens = [atom for atom in pair if centre.reactant.numbers[atom] == 1]
    # A free hydrogen atom adds or leaves from as far out as any other radical.
    if any(len(centre.union.neighbours[atom]) > 1 for atom in hydrogens):
        return PAULING_HYDROGEN_ANGSTROM
    opposite = centre.broken if pair in centre.formed else centre.formed
    shifting = not opposite.isdisjoint(_triangle_sides(centre, pair))
    return PAULING_SHIFT_ANGSTROM if shifting else PAULING_HEAVY_ANGSTROM


def single_bond_angstrom(centre: ReactionCentre, pair: Bond) -> float:
    numbers = [centre.reactant.numbers[atom] for atom in pair]
    return DIHYDROGEN_ANGSTROM if numbers == [1, 1] else COVALENT_RADII_ANGSTROM[numbers].sum()

"""Searching the ways in which the reactants can fold and meet to reach a TS."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist, pdist
from scipy.spatial.transform import Rotation

from rxneval.chem.editing.editor import Edit, apply_edit
from rxneval.chem.poses.centre import ReactionCentre
from rxneval.chem.poses.restraints import Restraint, relax
from rxneval.chem.poses.rules import (
    BondingPicture,
    angle_restraints,
    clash_restraints,
    dihedral_restraints,
    is_stiff,
    length_restraints,
)
from rxneval.chem.structure import Array
from rxneval.errors import InputError

RANDOM_STARTS = 14
DOCKING_TRIALS = 40
DOCKING_DISTANCE_ANGSTROM = 2.8
CROWDED_ANGSTROM = 3.0
# Noise lets a pose leave a plane of symmetry. The larger one also flips a pucker or a twist.
SMALL_NOISE_ANGSTROM, LARGE_NOISE_ANGSTROM = 0.02, 0.2
# Forming bonds pull gently at first, so that a chain rotates instead of stretching.
GENTLE_WEIGHT = 3.0
DISTINCT_ANGSTROM = 0.25
# The given reactant is a real minimum, so its own pose is preferred by this much cost.
GIVEN_POSE_BONUS = 8.0
# A pose that costs this much more than the best one is tangled, and is dropped.
TANGLED_COST = 30.0


class Pose(NamedTuple):
    """A TS-like geometry. `cost` is how badly it violates its restraints."""

    coordinates_angstrom: Array
    cost: float


def find_poses(
    centre: ReactionCentre, bonding: BondingPicture, rng: np.random.Generator
) -> list[Pose]:
    """Return distinct TS-like geometries, the most promising first."""
    restraints = shape_restraints(centre, bonding)
    first = given_pose(centre, restraints, rng)
    poses = [first._replace(cost=first.cost - GIVEN_POSE_BONUS)]
    poses += [random_pose(centre, restraints, rng) for _ in range(RANDOM_STARTS)]
    poses.sort(key=lambda pose: round(pose.cost, 2))
    distinct: list[Pose] = []
    for pose in poses:
        if pose.cost < poses[0].cost + TANGLED_COST and is_new(centre, pose, distinct):
            distinct.append(pose)
    return distinct


def given_pose(
    centre: ReactionCentre, restraints: list[Restraint], rng: np.random.Generator
) -> Pose:
    """Return the pose that is reached from the reactant's own geometry."""
    start = centre.reactant.coordinates_angstrom
    return _folded(centre, restraints, start + rng.normal(0, SMALL_NOISE_ANGSTROM, start.shape))


def random_pose(
    centre: ReactionCentre, restraints: list[Restraint], rng: np.random.Generator
) -> Pose:
    """Return the pose that is reached from random torsions and a random docking."""
    return _folded(centre, restraints, _random_start(centre, rng))


def is_new(centre: ReactionCentre, pose: Pose, earlier: list[Pose]) -> bool:
    """Say whether a pose's reaction centre differs from that of every earlier pose.

    Sorted distances are compared, so mirror images and swaps of equivalent atoms count as equal.
    """
    nearby_atoms = sorted(_surroundings(centre, _surroundings(centre, centre.atoms)))
    shape, *others = (
        np.sort(pdist(candidate.coordinates_angstrom[nearby_atoms]))
        for candidate in (pose, *earlier)
    )
    return all(np.abs(shape - other).max(initial=0) > DISTINCT_ANGSTROM for other in others)


def shape_restraints(centre: ReactionCentre, bonding: BondingPicture) -> list[Restraint]:
    """Return the restraints that do not depend on the pose."""
    return [
        *length_restraints(centre, bonding),
        *angle_restraints(centre, bonding),
        *clash_restraints(centre),
    ]


def relaxed_pose(
    centre: ReactionCentre, restraints: list[Restraint], start_angstrom: Array
) -> Pose:
    """Return the geometry that best meets the restraints, without leaving the start's fold."""
    dihedrals = dihedral_restraints(centre, start_angstrom, folded=True)
    return Pose(*relax(start_angstrom, [*restraints, *dihedrals]))


def _folded(centre: ReactionCentre, restraints: list[Restraint], start_angstrom: Array) -> Pose:
    gentle = [
        r._replace(weight=GENTLE_WEIGHT) if r.indices in centre.formed else r for r in restraints
    ]
    dihedrals = dihedral_restraints(centre, start_angstrom, folded=False)
    return relaxed_pose(centre, restraints, relax(start_angstrom, [*gentle, *dihedrals])[0])


def _random_start(centre: ReactionCentre, rng: np.random.Generator) -> Array:
    structure = centre.reactant
    for chain in _rotors(centre):
        with suppress(InputError):  # a dihedral through a straight angle is undefined
            edit = Edit(kind="dihedral", atoms=chain, value=rng.uniform(-180, 180))
            structure = apply_edit(structure, edit)
    coordinates = _docked(centre, structure.coordinates_angstrom, rng)
    near = sorted(_surroundings(centre, centre.atoms))
    coordinates[near] += rng.normal(0, LARGE_NOISE_ANGSTROM, (len(near), 3))
    return coordinates


def _rotors(centre: ReactionCentre) -> list[tuple[int, ...]]:
    """Return a dihedral, numbered from 1, for each free bond that shapes the TS."""
    chains = []
    for axis in sorted(centre.before.bonds):
        matters = axis in centre.ring_bonds or not centre.atoms.isdisjoint(axis)
        if matters and not is_stiff(centre, axis) and not centre.before.is_in_ring(axis):
            ends = [sorted(set(centre.before.neighbours[atom]) - set(axis)) for atom in axis]
            if ends[0] and ends[1]:
                chains.append((ends[0][0], *axis, ends[1][0]))
    return [tuple(atom + 1 for atom in chain) for chain in chains]


def _docked(centre: ReactionCentre, coordinates_angstrom: Array, rng: np.random.Generator) -> Array:
    """Bring each molecule to the atom that it attacks, from a random side that has room."""
    coordinates = coordinates_angstrom.copy()
    links = sorted(link for pair in centre.formed for link in (pair, pair[::-1]))
    placed = centre.before.fragment_of(links[0][0]) if links else set()
    while True:
        open_links = [(a, b) for a, b in links if a in placed and b not in placed]
        if not open_links:
            return coordinates
        host, guest = open_links[0]
        molecule = sorted(centre.before.fragment_of(guest))
        arms = coordinates[molecule] - coordinates[guest]
        rotations, directions = (Rotation.random(DOCKING_TRIALS, rng).as_matrix() for _ in range(2))
        trials = (
            coordinates[host] + DOCKING_DISTANCE_ANGSTROM * directions[:, :1] + arms @ rotations
        )
        fixed = coordinates[sorted(placed)]
        crowding = [(CROWDED_ANGSTROM - cdist(t, fixed)).clip(0).sum() for t in trials]
        # Choose among the least crowded: the very emptiest side is often the wrong one.
        coordinates[molecule] = trials[rng.choice(np.argsort(crowding)[: DOCKING_TRIALS // 4])]
        placed |= set(molecule)


def _surroundings(centre: ReactionCentre, atoms: frozenset[int]) -> frozenset[int]:
    return atoms.union(*(centre.union.neighbours[atom] for atom in atoms))

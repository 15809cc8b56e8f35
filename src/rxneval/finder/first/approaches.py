"""Conformers and approaches for one atom map, found with no energies."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rxneval.chem.bonds.graph import Bond
from rxneval.chem.conformers import random_conformer
from rxneval.chem.poses.centre import ReactionCentre, reaction_centre
from rxneval.chem.poses.folding import Pose, given_pose, is_new, random_pose, shape_restraints
from rxneval.chem.poses.rules import mechanism_at
from rxneval.chem.stereo import fits_stereochemistry
from rxneval.chem.structure import Structure
from rxneval.finder.request import MappedSides

_MAX_TRIES_PER_SAMPLE = 8  # most fail when several stereocentres are new
# The user's own geometry is preferred by this much of a pose's cost.
_GIVEN_BONUS = 1000.0


@dataclass(frozen=True)
class Approach:
    """A TS-like geometry, folded from the reactant (side 0) or from the product (side 1)."""

    centre: ReactionCentre
    pose: Pose
    side: int
    side_on: bool


def find_approaches(
    route: MappedSides, samples: int, rng: np.random.Generator, side_on: bool = False
) -> list[Approach]:
    """Return approaches that lead to the wanted stereoisomers, the most promising first.

    The two directions take turns. Those that repeat a better one's reaction centre come last.
    """
    found: tuple[list[Approach], list[Approach]] = [], []
    for number in range(samples * _MAX_TRIES_PER_SAMPLE):
        side = number % 2
        if sum(map(len, found)) >= samples:
            break
        given = route.given[side] if number < 2 else None
        if approach := sample_approach(route, side, given, rng, side_on):
            found[side].append(approach)
    # Costs from the two sides have different zeros, so only ranks are compared.
    ranked = sorted(
        (
            (rank, each.pose.cost, each)
            for approaches in found
            for rank, each in enumerate(_distinct_first(approaches))
        ),
        key=lambda row: row[:2],
    )
    return [approach for *_, approach in ranked]


def _distinct_first(approaches: list[Approach]) -> list[Approach]:
    distinct: list[Approach] = []
    repeats: list[Approach] = []
    for each in sorted(approaches, key=lambda approach: round(approach.pose.cost, 2)):
        is_distinct = is_new(each.centre, each.pose, [other.pose for other in distinct])
        (distinct if is_distinct else repeats).append(each)
    return distinct + repeats


def sample_approach(
    route: MappedSides,
    side: int,
    given: Structure | None,
    rng: np.random.Generator,
    side_on: bool,
    lengths_angstrom: Mapping[Bond, float] | None = None,
) -> Approach | None:
    """Fold one side. `lengths_angstrom` are those of the changing bonds, where they are known."""
    start = given or random_conformer(route.molecules[side], rng)
    if start is None:
        return None
    centre = reaction_centre(start, route.changes_from(side), route.molecules[1 - side])
    rules = shape_restraints(centre, mechanism_at(centre, 0.5, side_on=side_on))
    if lengths_angstrom:
        known: dict[tuple[int, ...], float] = dict(lengths_angstrom.items())
        rules = [r._replace(value=known.get(r.indices, r.value)) for r in rules]
    pose = (given_pose if given else random_pose)(centre, rules, rng)
    for hand in (1,) if given else (1, -1):
        folded = start.moved_to(hand * pose.coordinates_angstrom)
        if all(fits_stereochemistry(route.molecules[s], folded, route.graph(s)) for s in (0, 1)):
            cost = pose.cost - _GIVEN_BONUS * bool(given)
            return Approach(centre, Pose(folded.coordinates_angstrom, cost), side, side_on)
    return None

"""Conformers and approaches for one atom map, found with no energies."""

from dataclasses import dataclass

import numpy as np
from rdkit import Chem, rdBase
from rdkit.Chem import rdDistGeom, rdForceFieldHelpers

from rxneval.chem.bonds.graph import graph_of_molecule
from rxneval.chem.conformers import embedded, scattered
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
        if approach := _sample(route, side, given, rng, side_on):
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


def _sample(
    route: MappedSides, side: int, given: Structure | None, rng: np.random.Generator, side_on: bool
) -> Approach | None:
    start = given or _conformer(route.molecules[side], rng)
    if start is None:
        return None
    centre = reaction_centre(start, route.changes_from(side), route.molecules[1 - side])
    rules = shape_restraints(centre, mechanism_at(centre, 0.5, side_on=side_on))
    pose = (given_pose if given else random_pose)(centre, rules, rng)
    for hand in (1,) if given else (1, -1):
        folded = start.moved_to(hand * pose.coordinates_angstrom)
        if all(fits_stereochemistry(route.molecules[s], folded, route.graph(s)) for s in (0, 1)):
            cost = pose.cost - _GIVEN_BONUS * bool(given)
            return Approach(centre, Pose(folded.coordinates_angstrom, cost), side, side_on)
    return None


def _conformer(molecule: Chem.Mol, rng: np.random.Generator) -> Structure | None:
    """Embed each molecule of a side by itself, and place them near each other."""
    atoms: list[tuple[int, ...]] = []
    parts = Chem.GetMolFrags(molecule, asMols=True, fragsMolAtomMapping=atoms)
    for part in parts:
        # Torsion preferences and flat rings fail on strained molecules, which plain bounds allow.
        ways = rdDistGeom.srETKDGv3(), rdDistGeom.EmbedParameters()
        if not any(embedded(part, parameters, 30, rng) for parameters in ways):
            return None
        is_closed_shell = not any(a.GetNumRadicalElectrons() for a in part.GetAtoms())
        with rdBase.BlockLogs():
            if is_closed_shell and rdForceFieldHelpers.MMFFHasAllMoleculeParams(part):
                rdForceFieldHelpers.MMFFOptimizeMolecule(part, maxIters=100)
    shapes = [
        Structure(graph_of_molecule(p).numbers, p.GetConformer().GetPositions()) for p in parts
    ]
    return Structure(graph_of_molecule(molecule).numbers, scattered(shapes, atoms, rng))

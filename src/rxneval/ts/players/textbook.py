"""The `baseline` player: a chemist's rules of thumb, with no energies and no feedback.

It plans a geometry from textbook restraints, and writes it as edits in the manner of a Z-matrix.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from rxneval.chem.editing.editor import Edit, apply_edit, editing_graph, moving_atoms
from rxneval.chem.editing.measure import (
    KIND_OF_COUNT,
    internal_coordinate,
    is_straight,
    wrapped_degrees,
)
from rxneval.chem.poses.centre import ReactionCentre, reaction_centre
from rxneval.chem.poses.folding import Pose, find_poses, relaxed_pose, shape_restraints
from rxneval.chem.poses.rules import BondingPicture, bonding_at
from rxneval.chem.reaction import parse_smiles
from rxneval.chem.structure import Array, Structure, distance_matrix
from rxneval.ts.players.player import (
    PROGRESSES,
    ProposedGuess,
    progresses_by_hypothesis,
    random_stream,
    rounded_edit,
)
from rxneval.ts.problems import Briefing

FRACTION_BY_PROGRESS = dict(zip(PROGRESSES, (0.36, 0.5, 0.64), strict=True))
MAX_EDITS = 100  # what a model may send in one call
SLACKS = 1.0, 1.5, 2.0, 3.0, 5.0  # factors on the tolerances, tried until the edits are few enough

# By the number of atoms named: the ångström or degrees by which a coordinate may miss the plan.
TIGHT_TOLERANCE = {2: 0.02, 3: 0.8, 4: 1.0}
LOOSE_TOLERANCE = {2: 0.04, 3: 4.0, 4: 6.0}
# Reference atoms nearer than this to a line would magnify the errors of earlier edits.
NEARLY_STRAIGHT_DEGREES = 15.0
STRAIGHT_DEGREES = 1.0


@dataclass(frozen=True)
class Hypothesis:
    name: str
    pose: int = 0  # a rank among the poses found
    tightness: float = 1.0  # multiplies the order of every partial bond
    lead: float = 0.0  # how far one end of the reaction centre runs ahead of the middle
    side_on: bool = False


# In the order in which they are tried. One whose pose does not exist is skipped.
HYPOTHESES = (
    Hypothesis("synchronous"),
    Hypothesis("synchronous, second pose", pose=1),
    Hypothesis("loose: long partial bonds", tightness=0.6),
    Hypothesis("asynchronous, third pose", pose=2, lead=0.15),
    Hypothesis("side-on, with short partial bonds", tightness=1.25, side_on=True),
    Hypothesis("asynchronous the other way, fourth pose", pose=3, lead=-0.15),
    Hypothesis("asynchronous", lead=0.22),
    Hypothesis("asynchronous the other way", lead=-0.22),
    Hypothesis("side-on, with long partial bonds", tightness=0.5, side_on=True),
)


def propose_by_rules(
    briefing: Briefing, round_index: int, seed: int, guesses: int = 6
) -> list[ProposedGuess]:
    """Return the guesses of the round's hypotheses, until those run out."""
    product = parse_smiles(briefing.target.product_smiles)
    centre = reaction_centre(briefing.reactant, briefing.changes, product)
    poses = _poses(centre, HYPOTHESES[0], random_stream(briefing, seed))
    possible = [hypothesis for hypothesis in HYPOTHESES if hypothesis.pose < len(poses)]
    proposals, plan = [], progresses_by_hypothesis(guesses)
    for hypothesis, progresses in zip(possible[round_index * len(plan) :], plan, strict=False):
        candidates = poses
        if hypothesis.side_on:
            candidates = _poses(centre, hypothesis, random_stream(briefing, seed))
        start = candidates[hypothesis.pose].coordinates_angstrom
        for progress in progresses:
            fraction = FRACTION_BY_PROGRESS[progress]
            restraints = shape_restraints(centre, _mechanism(centre, hypothesis, fraction))
            edits = _as_edits(centre, relaxed_pose(centre, restraints, start).coordinates_angstrom)
            proposals.append(ProposedGuess(hypothesis.name, progress, edits))
    return proposals


def _poses(centre: ReactionCentre, hypothesis: Hypothesis, rng: np.random.Generator) -> list[Pose]:
    return find_poses(centre, _mechanism(centre, hypothesis, FRACTION_BY_PROGRESS["middle"]), rng)


def _mechanism(centre: ReactionCentre, hypothesis: Hypothesis, progress: float) -> BondingPicture:
    return bonding_at(centre, progress, hypothesis.tightness, hypothesis.lead, hypothesis.side_on)


def _as_edits(centre: ReactionCentre, plan_angstrom: Array) -> tuple[Edit, ...]:
    for slack in SLACKS:
        edits = edits_towards(centre.reactant, plan_angstrom, centre.core, slack)
        if len(edits) <= MAX_EDITS:
            break
    return edits[:MAX_EDITS]


def edits_towards(
    start: Structure, plan_angstrom: Array, key_atoms: frozenset[int], slack: float = 1.0
) -> tuple[Edit, ...]:
    """Return edits that give `start` the planned shape, most exactly at `key_atoms`.

    Atoms are placed outwards from the key atoms. Each carries its group along, so a group that the
    plan leaves alone costs no edit. `slack` widens the tolerances, for a shorter list.
    """
    writer = _EditWriter(start, plan_angstrom)
    for atom, parent in _placing_order(start, plan_angstrom, key_atoms):
        tolerance = TIGHT_TOLERANCE if atom in key_atoms else LOOSE_TOLERANCE
        writer.place(atom, parent, {count: slack * limit for count, limit in tolerance.items()})
    return tuple(writer.edits)


def _placing_order(
    start: Structure, plan_angstrom: Array, key_atoms: frozenset[int]
) -> Iterator[tuple[int, int]]:
    """Yield each atom with the atom it is measured from: a spanning tree, along bonds if it can."""
    graph, distances = editing_graph(start), distance_matrix(plan_angstrom)
    root = max(sorted(key_atoms) or [0], key=lambda atom: len(graph.fragment_of(atom)))
    depth = {root: 0}
    yield root, root
    while len(depth) < len(start):
        links = [
            (new, placed)
            for placed in depth
            for new in graph.neighbours[placed]
            if new not in depth
        ]
        if links:
            atom, parent = min(links, key=lambda link: (link[0] not in key_atoms, depth[link[1]]))
        else:
            links = [
                (new, placed) for placed in depth for new in range(len(start)) if new not in depth
            ]
            atom, parent = min(
                links, key=lambda link: (not key_atoms >= set(link), distances[link])
            )
        depth[atom] = depth[parent] + 1
        yield atom, parent


class _EditWriter:
    """Collects the edits that place one atom after another. A placed atom never moves again."""

    def __init__(self, start: Structure, plan_angstrom: Array) -> None:
        self.edits: list[Edit] = []
        self._structure, self._graph, self._plan = start, editing_graph(start), plan_angstrom
        self._tree: dict[int, list[int]] = {}

    def place(self, atom: int, parent: int, tolerance: dict[int, float]) -> None:
        if self._tree:
            back, side = self._references(parent)
            if back is not None:
                turn = [] if side is None else [side, back, parent, atom]
                # The dihedral comes first, to move whole rings, unless the angle is straight.
                turned = self._turn(turn, tolerance[4])
                self._set([[back, parent, atom]], tolerance[3])
                if not turned:
                    self._turn(turn, tolerance[4])
            self._set([[parent, atom]], tolerance[2])
            self._tree[parent].append(atom)
        self._tree[atom] = [parent] if self._tree else []

    def _references(self, parent: int) -> tuple[int | None, int | None]:
        """Return a placed neighbour of `parent`, and the nearest placed atom off their line."""
        if not self._tree[parent]:
            return None, None
        back = self._tree[parent][0]
        nearby = [parent, back]
        for atom in nearby:
            nearby += [other for other in self._tree[atom] if other not in nearby]
        for limit in (NEARLY_STRAIGHT_DEGREES, STRAIGHT_DEGREES):
            for side in nearby[2:]:
                if not self._is_straight([side, back, parent], limit):
                    return back, side
        return back, None

    def _turn(self, chain: list[int], tolerance: float) -> bool:
        if not chain or self._is_straight(chain[1:], STRAIGHT_DEGREES):
            return False
        # With the axis named backwards, only the last atom's own branch turns.
        self._set([[chain[0], *axis, chain[3]] for axis in permutations(chain[1:3])], tolerance)
        return True

    def _is_straight(self, corner: list[int], limit_degrees: float) -> bool:
        geometries = self._structure.coordinates_angstrom, self._plan
        return any(is_straight(points[corner], limit_degrees) for points in geometries)

    def _set(self, atom_orders: list[list[int]], tolerance: float) -> None:
        """Set a coordinate, using the first order of its atoms that moves no placed atom."""
        current, planned = (
            internal_coordinate(points[atom_orders[0]])
            for points in (self._structure.coordinates_angstrom, self._plan)
        )
        if abs(wrapped_degrees(planned - current)) <= tolerance:
            return
        safe = [
            order
            for order in atom_orders
            if self._tree.keys().isdisjoint(moving_atoms(self._graph, order))
        ]
        atoms = (safe or atom_orders)[0]
        edit = Edit(
            kind=KIND_OF_COUNT[len(atoms)],
            atoms=tuple(index + 1 for index in atoms),
            value=internal_coordinate(self._plan[atoms]),
            move="fragment" if safe else "atom",
        )
        self.edits.append(rounded_edit(edit))
        self._structure = apply_edit(self._structure, self.edits[-1])

"""The `baseline` player: a chemist's rules of thumb, with no energies and no feedback."""

from dataclasses import dataclass

import numpy as np

from rxneval.chem.editing.editor import Edit
from rxneval.chem.poses.centre import ReactionCentre, reaction_centre
from rxneval.chem.poses.folding import Pose, find_poses, settled, shape_restraints
from rxneval.chem.poses.rules import BondingPicture, mechanism_at
from rxneval.chem.reaction import parse_smiles
from rxneval.chem.structure import Array
from rxneval.ts.players.proposal import (
    PROGRESSES,
    ProposedGuess,
    progresses_by_hypothesis,
    random_stream,
)
from rxneval.ts.players.script import edits_towards
from rxneval.ts.problems import Briefing

FRACTION_BY_PROGRESS = dict(zip(PROGRESSES, (0.36, 0.5, 0.64), strict=True))
MAX_EDITS = 100  # what a model may send in one call
SLACKS = 1.0, 1.5, 2.0, 3.0, 5.0


@dataclass(frozen=True)
class Hypothesis:
    name: str
    pose: int = 0  # a rank among the poses found
    tightness: float = 1.0  # multiplies the order of every partial bond
    lead: float = 0.0  # how far one end of the reaction centre runs ahead of the middle
    side_on: bool = False


# In the order in which they are tried. One whose pose does not exist gives way to the next.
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
    task: Briefing, round_index: int, seed: int, guesses: int = 6
) -> list[ProposedGuess]:
    """Return the guesses of the round's hypotheses, until those run out."""
    product = parse_smiles(task.target.product_smiles)
    centre = reaction_centre(task.reactant, task.changes, product)
    poses = _poses(centre, HYPOTHESES[0], random_stream(task, seed))
    possible = [hypothesis for hypothesis in HYPOTHESES if hypothesis.pose < len(poses)]
    proposals, plan = [], progresses_by_hypothesis(guesses)
    for hypothesis, progresses in zip(possible[round_index * len(plan) :], plan, strict=False):
        own = _poses(centre, hypothesis, random_stream(task, seed)) if hypothesis.side_on else poses
        start = own[hypothesis.pose].coordinates_angstrom
        for progress in progresses:
            fraction = FRACTION_BY_PROGRESS[progress]
            rules = shape_restraints(centre, _mechanism(centre, hypothesis, fraction))
            edits = _as_edits(centre, settled(centre, rules, start).coordinates_angstrom)
            proposals.append(ProposedGuess(hypothesis.name, progress, edits))
    return proposals


def _poses(centre: ReactionCentre, hypothesis: Hypothesis, rng: np.random.Generator) -> list[Pose]:
    return find_poses(centre, _mechanism(centre, hypothesis, FRACTION_BY_PROGRESS["middle"]), rng)


def _mechanism(centre: ReactionCentre, hypothesis: Hypothesis, progress: float) -> BondingPicture:
    return mechanism_at(centre, progress, hypothesis.tightness, hypothesis.lead, hypothesis.side_on)


def _as_edits(centre: ReactionCentre, plan_angstrom: Array) -> tuple[Edit, ...]:
    for slack in SLACKS:
        edits = edits_towards(centre.reactant, plan_angstrom, centre.core, slack)
        if len(edits) <= MAX_EDITS:
            break
    return edits[:MAX_EDITS]

"""The `random` baseline: random edits that ignore the bond changes and the product."""

from contextlib import suppress

import numpy as np

from rxneval.chem.bonds.graph import BondGraph, bond, graph_of_structure
from rxneval.chem.editing.editor import Edit, apply_edit
from rxneval.chem.editing.measure import KIND_OF_COUNT, measure, wrapped_degrees
from rxneval.chem.structure import Structure
from rxneval.errors import InputError
from rxneval.ts.players.player import (
    PROGRESSES,
    ProposedGuess,
    progresses_by_hypothesis,
    random_stream,
    rounded_edit,
)
from rxneval.ts.problems import Briefing

MAX_MOVES = 4
# A middle guess changes a coordinate by up to this much, about as far as a TS lies from a minimum.
STEP_BY_KIND = {"bond": 0.8, "angle": 50.0, "dihedral": 120.0}
SCALE_BY_PROGRESS = dict(zip(PROGRESSES, (0.5, 1.0, 1.5), strict=True))
MIN_ANGLE_DEGREES = 40.0
MIN_LENGTH_FRACTION = 0.8  # of a bond's length; atoms of separate molecules come closer
MIN_APPROACH_ANGSTROM = 1.2

RandomMove = tuple[tuple[int, ...], float]  # atoms from 1, and a fraction of the step from -1 to 1


def propose_at_random(
    briefing: Briefing, round_index: int, seed: int, guesses: int = 6
) -> list[ProposedGuess]:
    """Pick a few coordinates at random, and change them by a small, a medium and a large step."""
    reactant = briefing.reactant
    graph = _joined_graph(reactant)
    rng = random_stream(briefing, seed, round_index)
    proposals, plan = [], progresses_by_hypothesis(guesses)
    for number, progresses in enumerate(plan, 1):
        count = rng.integers(1, MAX_MOVES + 1)
        moves = [(_random_chain(graph, rng), rng.uniform(-1, 1)) for _ in range(count)]
        name = f"random edits {round_index * len(plan) + number}"
        proposals += [
            ProposedGuess(
                name, progress, _edits_for_moves(reactant, moves, SCALE_BY_PROGRESS[progress])
            )
            for progress in progresses
        ]
    return proposals


def _joined_graph(structure: Structure) -> BondGraph:
    """Return the bonds, with separate molecules linked where they are closest."""
    graph, distances = graph_of_structure(structure), structure.distances_angstrom()
    while len(graph.fragments()) > 1:
        first, *others = graph.fragments()
        pairs = [bond(atom, partner) for atom in first for other in others for partner in other]
        closest = min(pairs, key=lambda pair: distances[pair])
        graph = BondGraph(graph.numbers, graph.bonds | {closest})
    return graph


def _random_chain(graph: BondGraph, rng: np.random.Generator) -> tuple[int, ...]:
    """Walk along bonds from a random atom, for up to four atoms."""
    chain, length = [int(rng.integers(len(graph.numbers)))], rng.integers(2, 5)
    while len(chain) < length:
        onward = [atom for atom in graph.neighbours[chain[-1]] if atom not in chain]
        if not onward:
            break
        chain.append(int(rng.choice(onward)))
    return tuple(atom + 1 for atom in chain)


def _edits_for_moves(
    structure: Structure, moves: list[RandomMove], scale: float
) -> tuple[Edit, ...]:
    edits = []
    for atoms, fraction in moves:
        with suppress(InputError):  # a dihedral through a straight angle is left out
            edit = _edit_for_move(structure, atoms, fraction * scale)
            structure = apply_edit(structure, edit)
            edits.append(edit)
    return tuple(edits)


def _edit_for_move(structure: Structure, atoms: tuple[int, ...], fraction: float) -> Edit:
    current = measure(structure, atoms).value
    kind = KIND_OF_COUNT[len(atoms)]
    step = fraction * STEP_BY_KIND[kind]
    value = wrapped_degrees(current + step)
    if kind == "angle":
        value = max(abs(value), MIN_ANGLE_DEGREES)
    elif kind == "bond":
        # A bond that would become too short is stretched instead.
        is_too_short = current + step < min(MIN_LENGTH_FRACTION * current, MIN_APPROACH_ANGSTROM)
        value = current - step if is_too_short else current + step
    return rounded_edit(Edit(kind=kind, atoms=atoms, value=value))

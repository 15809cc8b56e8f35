"""The `stretch` baseline, which only sets distances and uses no chemical knowledge.

It gives every forming and breaking bond one length, and then follows the editor's report: it
restores the distances that moved, and separates the atoms that clash. It sets no angle and no
dihedral, and knows nothing of orbitals, of the product, or of how the reacting atoms change shape.
"""

from contextlib import suppress
from dataclasses import dataclass
from itertools import product

import numpy as np

from rxneval.chem.editing.contacts import contact_limits_angstrom
from rxneval.chem.editing.editor import Edit, Move, apply_edit, editing_graph
from rxneval.chem.structure import Array, Structure
from rxneval.errors import InputError
from rxneval.ts.players.player import ProposedGuess, random_stream, rounded_edit
from rxneval.ts.problems import Briefing

LENGTHS_ANGSTROM = 1.7, 2.45
HYDROGEN_LENGTHS_ANGSTROM = 1.2, 1.4
# The position in those ranges of each guess of an episode, in order.
FRACTIONS = 0.5, 0.25, 0.75, 0.4, 0.6, 0.1, 0.9
MIN_STRETCH = 1.15  # a breaking bond is stretched by at least this factor
CLEARANCE = 1.25  # times the distance that the editor calls a short contact
ORDERS_TRIED = 40
MAX_REPAIRS = 60
WORST_PAIRS_TRIED = 3
TOLERANCE_ANGSTROM = 0.08
_MIN_GAIN_ANGSTROM2 = 1e-3
_MOVES: tuple[Move, ...] = "fragment", "atom"


@dataclass(frozen=True)
class _Draft:
    structure: Structure
    edits: tuple[Edit, ...] = ()

    def with_distance(self, first: int, second: int, angstrom: float, move: Move) -> "_Draft":
        """Return the draft after one more edit, if the editor allows it. Indices start at 0."""
        atoms = int(first) + 1, int(second) + 1
        edit = rounded_edit(Edit(kind="bond", atoms=atoms, value=angstrom, move=move))
        with suppress(InputError):
            return _Draft(apply_edit(self.structure, edit), (*self.edits, edit))
        return self


class _Targets:
    """The distances that a guess should have, and those that it should exceed."""

    def __init__(self, briefing: Briefing, fraction: float) -> None:
        reactant = briefing.reactant
        graph, start = editing_graph(reactant), reactant.distances_angstrom()
        self.listed: dict[tuple[int, int], float] = {}
        for pair in sorted(briefing.changes.formed_bonds | briefing.changes.broken_bonds):
            has_hydrogen = any(reactant.numbers[atom] == 1 for atom in pair)
            low, high = HYDROGEN_LENGTHS_ANGSTROM if has_hydrogen else LENGTHS_ANGSTROM
            shortest = MIN_STRETCH * start[pair] if pair in graph.bonds else 0.0
            self.listed[pair] = max(low + fraction * (high - low), shortest)
        self._target_angstrom = graph.adjacency() * start
        for (first, second), length in self.listed.items():
            self._target_angstrom[first, second] = self._target_angstrom[second, first] = length
        bonds = graph.bonds | self.listed.keys()
        self._minimum_angstrom = CLEARANCE * contact_limits_angstrom(reactant.numbers, bonds)

    def errors_angstrom(self, draft: _Draft) -> Array:
        """Return by how much each distance is too long, in the upper triangle of a matrix."""
        distances = draft.structure.distances_angstrom()
        clashes = np.minimum(distances - self._minimum_angstrom, 0)
        return np.triu(
            np.where(self._target_angstrom > 0, distances - self._target_angstrom, clashes), k=1
        )

    def cost(self, draft: _Draft) -> float:
        return float((self.errors_angstrom(draft) ** 2).sum())


def propose_by_stretching(
    briefing: Briefing, round_index: int, seed: int, guesses: int = 6
) -> list[ProposedGuess]:
    """Return a round's guesses. Each has its own length, and its own order of edits."""
    proposals = []
    for index in range(round_index * guesses, (round_index + 1) * guesses):
        targets = _Targets(briefing, FRACTIONS[index % len(FRACTIONS)])
        rng, start = random_stream(briefing, seed, index), _Draft(briefing.reactant)
        drafts = [_stretched(start, targets, rng) for _ in range(ORDERS_TRIED)]
        best = _repaired(min(drafts, key=targets.cost), targets)
        proposals.append(ProposedGuess(f"listed distances {index + 1}", "middle", best.edits))
    return proposals


def _stretched(draft: _Draft, targets: _Targets, rng: np.random.Generator) -> _Draft:
    """Move separate molecules at random, and then set the listed bonds in a random order."""
    molecules = [sorted(fragment) for fragment in editing_graph(draft.structure).fragments()]
    for _ in range(rng.integers(4) if len(molecules) > 1 else 0):
        first, second = (rng.choice(molecules[i]) for i in rng.permutation(len(molecules))[:2])
        draft = draft.with_distance(first, second, rng.uniform(0.5, 5), "fragment")
    for _ in range(rng.integers(1, 3)):
        for first, second in rng.permutation([*targets.listed]):
            length = targets.listed[first, second]
            if rng.random() < 0.5:
                first, second = second, first
            move: Move = "fragment" if rng.random() < 0.75 else "atom"
            draft = draft.with_distance(first, second, length, move)
    return draft


def _repaired(draft: _Draft, targets: _Targets) -> _Draft:
    """Correct one of the worst distances at a time, wholly or by half, while that helps."""
    for _ in range(MAX_REPAIRS):
        errors, distances = targets.errors_angstrom(draft), draft.structure.distances_angstrom()
        worst = np.argsort(-np.abs(errors), axis=None, kind="stable")[:WORST_PAIRS_TRIED]
        pairs = [divmod(int(flat_index), len(errors)) for flat_index in worst]
        repairs = [
            draft.with_distance(first, second, distances[pair] - share * errors[pair], move)
            for pair in pairs
            if abs(errors[pair]) > TOLERANCE_ANGSTROM
            for (first, second), move, share in product((pair, pair[::-1]), _MOVES, (1, 0.5))
        ]
        best = min(repairs, key=targets.cost, default=draft)
        if targets.cost(draft) - targets.cost(best) < _MIN_GAIN_ANGSTROM2:
            break
        draft = best
    return draft

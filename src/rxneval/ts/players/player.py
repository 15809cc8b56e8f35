"""What a baseline hands to the episode."""

import hashlib
from dataclasses import dataclass
from typing import Protocol, get_args

import numpy as np

from rxneval.chem.editing.editor import Edit
from rxneval.ts.problems import Briefing
from rxneval.ts.records import Progress

PROGRESSES: tuple[Progress, ...] = get_args(Progress)


@dataclass(frozen=True)
class ProposedGuess:
    """One guess, as edits of the task's reactant."""

    hypothesis: str
    progress: Progress
    edits: tuple[Edit, ...]


class Proposer(Protocol):
    """Returns at most `guesses` guesses for a round. `round_index` starts at 0."""

    def __call__(
        self, task: Briefing, round_index: int, seed: int, guesses: int = 6
    ) -> list[ProposedGuess]: ...


def progresses_by_hypothesis(guesses: int) -> list[tuple[Progress, ...]]:
    """Share a round's guesses out: three to a hypothesis, and the rest as single middle guesses."""
    triples, singles = divmod(guesses, len(PROGRESSES))
    middle: tuple[Progress, ...] = ("middle",)
    return [PROGRESSES] * triples + [middle] * singles


def random_stream(task: Briefing, *keys: int) -> np.random.Generator:
    """Return random numbers that depend only on the reaction and the keys."""
    digest = hashlib.sha256(f"{task.reaction} {keys}".encode()).digest()
    return np.random.default_rng(int.from_bytes(digest))


def rounded_edit(edit: Edit) -> Edit:
    """Keep the digits that a chemist would type."""
    value = round(edit.value, 3 if edit.kind == "bond" else 1)
    return edit.model_copy(update={"value": value + 0.0})

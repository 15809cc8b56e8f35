"""What a baseline hands to the episode."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import get_args

import numpy as np

from rxneval.chem.editing.editor import Edit
from rxneval.ts.problems import Briefing
from rxneval.ts.records import Progress

PROGRESSES: tuple[Progress, ...] = get_args(Progress)
HYPOTHESES_PER_ROUND = 2


@dataclass(frozen=True)
class ProposedGuess:
    """One guess, as edits of the task's reactant."""

    hypothesis: str
    progress: Progress
    edits: tuple[Edit, ...]


# Takes the task, the round's index from 0 and a seed.
Proposer = Callable[[Briefing, int, int], list[ProposedGuess]]


def random_stream(task: Briefing, *keys: int) -> np.random.Generator:
    """Return random numbers that depend only on the reaction and the keys."""
    digest = hashlib.sha256(f"{task.reaction} {keys}".encode()).digest()
    return np.random.default_rng(int.from_bytes(digest))


def rounded_edit(edit: Edit) -> Edit:
    """Keep the digits that a chemist would type."""
    value = round(edit.value, 3 if edit.kind == "bond" else 1)
    return edit.model_copy(update={"value": value + 0.0})

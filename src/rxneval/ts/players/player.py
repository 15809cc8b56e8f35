"""The interface of a player, and what the built-in players have in common."""

import hashlib
from dataclasses import dataclass
from typing import Protocol, get_args

import numpy as np

from rxneval.chem.editing.editor import Edit
from rxneval.ts.episode import Episode
from rxneval.ts.problems import Briefing
from rxneval.ts.records import Progress

PROGRESSES: tuple[Progress, ...] = get_args(Progress)


class Player(Protocol):
    """Plays TSBench episodes: `ModelPlayer` for a model, or `BuiltInPlayer` for a `Proposer`."""

    async def play(self, episode: Episode, seed: int) -> None:
        """Call the episode's tools until it is over. The episode may have been resumed."""


@dataclass(frozen=True)
class ProposedGuess:
    """One guess, as edits of the briefing's reactant.

    Attributes:
        hypothesis: The idea behind the guess, in a few words, for the report. The guesses of a
            round that have the same text form one branch.
        progress: How far along the reaction the guess is meant to be: "early", "middle" or "late".
            It is only a label, and changes neither the geometry nor the verdict.
        edits: They are applied in order, so a later one can change what an earlier one set.
    """

    hypothesis: str
    progress: Progress
    edits: tuple[Edit, ...]


class Proposer(Protocol):
    """A built-in player, as a function that plans one round. Register it in `PROPOSERS`.

    It runs in a worker process, and must give the same guesses for the same arguments.

    Args:
        briefing: The reaction, the starting geometry and the bond changes.
        round_index: The round, counting from 0.
        seed: For any random choices; see `random_stream`.
        guesses: The most guesses that may be returned.
    """

    def __call__(
        self, briefing: Briefing, round_index: int, seed: int, guesses: int = 6
    ) -> list[ProposedGuess]: ...


def progresses_by_hypothesis(guesses: int) -> list[tuple[Progress, ...]]:
    """Divide a round's guesses: three for each hypothesis, and the rest as middle guesses."""
    triples, singles = divmod(guesses, len(PROGRESSES))
    middle: tuple[Progress, ...] = ("middle",)
    return [PROGRESSES] * triples + [middle] * singles


def random_stream(briefing: Briefing, *keys: int) -> np.random.Generator:
    """Return random numbers that depend only on the reaction and the keys."""
    digest = hashlib.sha256(f"{briefing.reaction} {keys}".encode()).digest()
    return np.random.default_rng(int.from_bytes(digest))


def rounded_edit(edit: Edit, length_decimals: int = 3, angle_decimals: int = 1) -> Edit:
    """Round an edit's value, by default to 0.001 Å or 0.1°."""
    value = round(edit.value, length_decimals if edit.kind == "bond" else angle_decimals)
    return edit.model_copy(update={"value": value + 0.0})  # adding zero turns -0.0 into 0.0

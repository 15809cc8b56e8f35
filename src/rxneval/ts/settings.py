"""The rules of the exam, and the controls that a run may set."""

from typing import Literal

from pydantic import BaseModel, JsonValue

from rxneval.qc.engines import DEFAULT_ENGINE, Engine, choose_engine
from rxneval.qc.protocol import VALIDATOR_VERSION
from rxneval.ts.corpus import Subset

# Raise this when the prompts, the tools, the agent, a built-in or a set can move a score.
_EPISODE_REVISION = 0
EXAM_VERSION = VALIDATOR_VERSION + _EPISODE_REVISION  # so a rise in either is a new exam

FINDER = "finder"  # the built-in that plays no episode

MAX_ROUNDS = 3
GUESSES_PER_ROUND = 6
TURNS_PER_ROUND = 30
IDLE_TURNS_PER_ROUND = 3  # replies that call no tool
DIAGNOSIS_TURNS = 3


class TsSettings(BaseModel, frozen=True, extra="forbid"):
    """Each of these can change a score, so a resume must keep them all."""

    subset: Subset | None = None
    protocol: Literal["paper", "fast"] = "paper"
    start: Literal["aligned", "scrambled"] = "aligned"
    feedback: Literal["diagnosis", "verdict", "none"] = "diagnosis"
    seed: int = 0
    engine: str = DEFAULT_ENGINE  # as `--engine` takes it

    def chosen_engine(self) -> Engine:
        return choose_engine(engine=self.engine, protocol=self.protocol)

    def stored(self) -> dict[str, JsonValue]:
        """Return the settings for `run.json`. Another engine goes by its label, not by a path."""
        stored = self.model_dump(exclude={"engine"})
        stored["budget"] = {
            "rounds": MAX_ROUNDS,
            "guesses_per_round": GUESSES_PER_ROUND,
            "turns_per_round": TURNS_PER_ROUND,
            "idle_turns_per_round": IDLE_TURNS_PER_ROUND,
            "diagnosis_turns": DIAGNOSIS_TURNS,
        }
        if self.engine != DEFAULT_ENGINE:
            stored["engine"] = self.chosen_engine().label
        return stored

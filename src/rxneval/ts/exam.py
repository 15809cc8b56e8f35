"""The rules of TSBench that can move a score."""

from functools import cached_property
from typing import Literal

from pydantic import BaseModel, JsonValue

from rxneval import defaults
from rxneval.qc.engines import Engine, choose_engine
from rxneval.qc.protocol import VALIDATOR_VERSION
from rxneval.ts.problems import Subset

# Raise this when the prompts, the tools, the agent, a built-in or a set can move a score.
_EPISODE_REVISION = 0
EXAM_VERSION = VALIDATOR_VERSION + _EPISODE_REVISION  # so a rise in either is a new exam

FINDER = "finder"  # the built-in that plays no episode


class Budget(BaseModel, frozen=True):
    rounds: int = 3
    guesses_per_round: int = 6
    turns_per_round: int = 30
    idle_turns_per_round: int = 3  # replies that call no tool
    diagnosis_turns: int = 3


class TsExam(BaseModel, frozen=True, extra="forbid"):
    """A resume must keep all of it."""

    subset: Subset | None = None
    protocol: defaults.ProtocolName = defaults.PROTOCOL
    start: Literal["aligned", "scrambled"] = defaults.START
    feedback: Literal["diagnosis", "verdict", "none"] = defaults.FEEDBACK
    seed: int = defaults.SEED
    engine: str = defaults.ENGINE  # as `--engine` takes it
    budget: Budget = Budget()
    prompts: dict[str, str] = {}  # those that replace ours, by name

    @cached_property
    def chosen_engine(self) -> Engine:
        return choose_engine(engine=self.engine, protocol=self.protocol)

    def stored(self) -> dict[str, JsonValue]:
        """Return the settings for `run.json`. Another engine goes by its label, not by a path."""
        engine = {} if self.engine == defaults.ENGINE else {"engine": self.chosen_engine.label}
        return self.model_dump(exclude={"engine"}) | engine

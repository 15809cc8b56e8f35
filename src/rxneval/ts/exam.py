"""The rules of TSBench that can move a score."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel, JsonValue, model_validator

from rxneval import defaults
from rxneval.errors import InputError
from rxneval.qc.engines import Engine, choose_engine
from rxneval.qc.protocol import VALIDATOR_VERSION
from rxneval.ts.problems import Problem, Subset

# Raise this when the prompts, the tools, the agent, a built-in or a set can move a score.
_EPISODE_REVISION = 0
EXAM_VERSION = VALIDATOR_VERSION + _EPISODE_REVISION  # so a rise in either is a new exam

WINDOW_KCAL_MOL = 1.0  # under `lowest`, how far above the best known TS a pass may lie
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
    criterion: defaults.CriterionName = defaults.CRITERION
    start: Literal["aligned", "scrambled"] = "aligned"
    feedback: Literal["diagnosis", "verdict", "none"] = defaults.FEEDBACK
    seed: int = defaults.SEED
    engine: str = defaults.ENGINE  # as `--engine` takes it
    budget: Budget = Budget()
    prompts: dict[str, str] = {}  # those that replace ours, by name

    @model_validator(mode="before")
    @classmethod
    def _with_its_start(cls, given: dict[str, Any]) -> dict[str, Any]:
        own = defaults.START_BY_CRITERION.get(str(given.get("criterion", defaults.CRITERION)))
        return given | {"start": given.get("start") or own or "aligned"}

    def check(self, problems: Iterable[Problem]) -> None:
        """Refuse what the criterion cannot judge."""
        if self.criterion == "connects":
            return
        if self.start == "aligned":
            raise InputError(
                "--criterion lowest needs a scrambled start, or the start gives it away."
            )
        if not self.chosen_engine.is_gfn2:
            raise InputError("--criterion lowest needs GFN2-xTB, the level of the references.")
        if lacking := [each.id for each in problems if each.reference.stereo_reaction is None]:
            raise InputError(
                f"--criterion lowest needs best-known references, and {len(lacking)} reactions, "
                f"such as {lacking[0]!r}, have had no conformer search and have no stereo marks. "
                "Add them with `rxneval ts screen CORPUS.jsonl --lowest --out NEW.jsonl`."
            )

    @cached_property
    def chosen_engine(self) -> Engine:
        return choose_engine(engine=self.engine, protocol=self.protocol)

    def stored(self) -> dict[str, JsonValue]:
        """Return the settings for `run.json`. Another engine goes by its label, not by a path."""
        engine = {} if self.engine == defaults.ENGINE else {"engine": self.chosen_engine.label}
        return self.model_dump(exclude={"engine"}) | engine

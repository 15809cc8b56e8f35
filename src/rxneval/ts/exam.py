"""The settings of TSBench that can change a score, and the names of exams."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, JsonValue

from rxneval import defaults
from rxneval.errors import InputError
from rxneval.qc.engines import Engine, choose_engine
from rxneval.qc.protocol import VALIDATOR_VERSION
from rxneval.support.parsing import from_options, option_names
from rxneval.ts.problems import Problem, Subset, builtin_sets

# Raise this when a change to the prompts, tools, agent, built-ins or sets can change a score.
_EPISODE_REVISION = 1
EXAM_VERSION = VALIDATOR_VERSION + _EPISODE_REVISION  # so raising either gives a new version

WINDOW_KCAL_MOL = 1.0  # under `lowest`, how far above the best known TS a pass may lie
FINDER = "finder"  # the built-in that plays no episode


class Budget(BaseModel, frozen=True):
    """The limits of one episode."""

    rounds: int = 3
    guesses_per_round: int = 6
    turns_per_round: int = 30
    idle_turns_per_round: int = 3  # replies that call no tool
    diagnosis_turns: int = 3

    @property
    def guesses(self) -> int:
        """The number of guesses in a whole episode."""
        return self.rounds * self.guesses_per_round


class TsExam(BaseModel, frozen=True, extra="forbid"):
    """The rules of an exam, which a resume must not change. The defaults are `standard`'s."""

    subset: Subset | None = None
    protocol: defaults.ProtocolName = defaults.PROTOCOL
    criterion: defaults.CriterionName = defaults.CRITERION
    start: Literal["aligned", "scrambled"] = "scrambled"
    feedback: Literal["diagnosis", "verdict", "none"] = "diagnosis"
    compact: bool = False  # short rules and bare schemas, for a model that was trained on them
    seed: int = defaults.SEED
    engine: str = defaults.ENGINE  # as `--engine` takes it
    budget: Budget = Budget()
    prompts: dict[str, str] = {}  # the user's replacements for the built-in prompts, by name

    def check(self, problems: Iterable[Problem], allow_aligned: bool = False) -> None:
        """Raise `InputError` if the criterion cannot be applied with these problems and settings.

        `allow_aligned` is for stored guesses, which may have been made from any start.
        """
        if self.criterion == "connects":
            return
        if self.start == "aligned" and not allow_aligned:
            raise InputError(
                "--criterion lowest needs a scrambled start, since an aligned one shows the answer."
            )
        if not self.chosen_engine.is_gfn2:
            raise InputError("--criterion lowest needs GFN2-xTB, the level of the references.")
        lacking = [problem.id for problem in problems if problem.reference.stereo_reaction is None]
        if lacking:
            raise InputError(
                f"--criterion lowest needs best-known references, and {len(lacking)} reactions, "
                f"such as {lacking[0]!r}, have had no conformer search and have no stereo marks. "
                "Add them with `rxneval ts screen CORPUS.jsonl --lowest --out NEW.jsonl`."
            )

    @cached_property
    def chosen_engine(self) -> Engine:
        return choose_engine(engine=self.engine, protocol=self.protocol)

    def stored(self) -> dict[str, JsonValue]:
        """Return the settings for `run.json`. An engine is stored by its label, never its path."""
        settings = self.model_dump(exclude={"engine"} if self.compact else {"engine", "compact"})
        if self.engine != defaults.ENGINE:
            settings["engine"] = self.chosen_engine.label
        return settings


class _ExamChoice(BaseModel, frozen=True):
    exam: defaults.ExamName = defaults.EXAM


class _SetAndBudget(BaseModel, frozen=True):
    set: str | Path
    rounds: int = Field(ge=1, le=defaults.MAX_ROUNDS)
    guesses: int = Field(ge=1, le=defaults.MAX_GUESSES_PER_ROUND)


EXAM_OPTIONS = {"exam", *option_names(_SetAndBudget), *option_names(TsExam)} - {"budget"}


def exam_from_options(options: Mapping[str, Any]) -> tuple[TsExam, str | Path]:
    """Return the rules and the reaction set that a command's options ask for.

    An option that is missing or None has its value in the exam that `exam` names.
    Raises `InputError` for a value that is not allowed.
    """
    explicit = {name: value for name, value in options.items() if value is not None}
    values = defaults.EXAMS[from_options(_ExamChoice, explicit).exam] | explicit
    chosen = from_options(_SetAndBudget, values)
    budget = Budget(rounds=chosen.rounds, guesses_per_round=chosen.guesses)
    return from_options(TsExam, values | {"budget": budget}), chosen.set


def exam_name(exam: TsExam, reaction_set: str | Path, rescored_from: JsonValue = None) -> str:
    """Return the nearest named exam and what differs from it, as in "hard, guesses 3".

    Equal settings get the same name, whichever options were used to set them.
    """
    is_built_in = reaction_set in builtin_sets()
    values = exam.model_dump() | exam.stored()
    values |= {"rounds": exam.budget.rounds, "guesses": exam.budget.guesses_per_round}
    values["set"] = reaction_set if is_built_in else f"file {Path(reaction_set).name}"
    descriptions = []
    for name, named_values in defaults.EXAMS.items():
        changed = [key for key, value in named_values.items() if values[key] != value]
        changes = [key if values[key] is True else f"{key} {values[key]}" for key in changed]
        descriptions.append([name, *changes])
    parts = min(descriptions, key=len)
    if rescored_from is not None:
        parts.append("rescored")
    if exam.prompts:
        parts.append("own prompts")
    return ", ".join(parts)

"""What a run folder stores, whatever the task. `docs/formats.md` describes each field."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field, JsonValue, field_validator

from rxneval.models.provider_args import public_args
from rxneval.models.usage import Usage, total_usage
from rxneval.support.identity import digest, now

RUN_FORMAT_VERSION = 1

# `not_scored` is for a failure that is not the model's, such as an outage or a lost worker.
Outcome = Literal["correct", "wrong", "not_scored"]

TRY_AGAIN = "The same command tries them again."
_FIX_THE_CAUSE = "They will fail again until the cause in the warning above is fixed."
_LASTING_REASONS = ("does_not_fit", "missing_input", "bad_input", "unsupported", "internal_error")


class Item(BaseModel, frozen=True):
    """A reaction or a question. Items of one cluster are correlated, which widens intervals."""

    id: str
    cluster: str
    groups: dict[str, str] = {}  # the rows of a table, such as {"subset": "simple"}


@dataclass(frozen=True)
class Evaluation:
    """One attempt at one item. Repeats count from 1."""

    item: Item
    repeat: int

    @property
    def id(self) -> str:
        return f"{self.item.id}#{self.repeat}"

    def seed(self, run_seed: int) -> int:
        """Return a 31-bit seed that depends on neither the model nor the rest of the run."""
        return int(digest(str(run_seed), self.id), 16) % 2**31


def evaluations_of(items: Sequence[Item], repeats: int) -> list[Evaluation]:
    return [Evaluation(item, repeat) for item in items for repeat in range(1, repeats + 1)]


class Record(BaseModel):
    """One line of `results.jsonl`. Each task adds its own fields in a subclass."""

    id: str
    item: str
    repeat: int
    outcome: Outcome
    reason: str | None = None  # one word for why it is wrong or not scored
    message: str = ""
    usage: dict[str, Usage] = {}  # by role; it includes earlier tries at this evaluation
    finished_at: datetime = Field(default_factory=now)

    @property
    def is_scored(self) -> bool:
        return self.outcome != "not_scored"

    @property
    def is_final(self) -> bool:
        """Whether a resume would leave the record as it is."""
        return self.is_scored

    @property
    def advice(self) -> str:
        """What the user can do about records like this one, if they are not scored."""
        return _FIX_THE_CAUSE if self.reason in _LASTING_REASONS else TRY_AGAIN

    @property
    def question_target_answer(self) -> tuple[str, str, str | None]:
        """The question, the target and the answer, for Inspect's log viewer."""
        return self.item, "", None

    def contradiction(self, info: "RunInfo") -> str | None:
        """Return how the record disagrees with itself or with the run's rules, or None."""
        if self.id != f"{self.item}#{self.repeat}":
            return "its id is not that of its item and repeat"
        return None


class Invocation(BaseModel, frozen=True):
    """One execution of a command on a run folder. Each resume adds another."""

    started_at: datetime = Field(default_factory=now)
    finished_at: datetime | None = None  # None while it runs, and if it was killed
    platform: str
    packages: dict[str, str]
    options: dict[str, JsonValue]  # only those that cannot change a score


class DataInfo(BaseModel, frozen=True):
    """The question set of a run."""

    kind: Literal["official", "generated", "authored", "unknown"]
    size: int  # of the whole set in one language, whatever the run's --limit
    licence: str = ""
    provenance: dict[str, JsonValue] = {}
    left_out: dict[str, int] = {}  # of `size`, those that the exam cannot ask, by reason

    @property
    def may_be_shared(self) -> bool:
        """Whether the questions and figures are known to be free to redistribute."""
        return self.kind == "generated" and "reactions_sha256" not in self.provenance


class Shard(BaseModel, frozen=True):
    """Which part of a split run a folder holds. `number` counts from 1."""

    number: int
    count: int
    all_items: tuple[Item, ...]  # of the whole run


class RunInfo(BaseModel, frozen=True):
    """The content of `run.json`."""

    format_version: int = RUN_FORMAT_VERSION
    task: str
    exam_version: int
    exam: str | None = None  # a named exam and what was changed in it, such as "hard, guesses 3"
    model: str
    name: str | None = None  # what to call the run, instead of `model`
    tags: tuple[str, ...] = ()
    served_models: tuple[str, ...] = ()  # the versions of `model` that the provider named
    data: DataInfo | None = None
    settings: dict[str, JsonValue]  # everything else that can change a score
    hashes: dict[str, str]
    hidden_args_hash: str | None = None  # of the provider arguments that `settings` leaves out
    repeats: int = 1
    invocations: tuple[Invocation, ...] = ()
    spending: dict[str, Usage] = {}  # by role: every call so far, as of the last command's end
    items: tuple[Item, ...]
    shard: Shard | None = None

    @field_validator("settings")
    @classmethod
    def _hide_provider_args(cls, settings: dict[str, JsonValue]) -> dict[str, JsonValue]:
        """Remove secrets from a folder of release 0.2.0, which stored every argument."""
        for name, value in settings.items():
            if name.endswith("provider_args") and isinstance(value, dict):
                settings[name] = public_args(value)
        return settings

    @property
    def cost_usd(self) -> float | None:
        """What the whole run has cost, if all of it has a price."""
        return total_usage(self.spending.values()).cost_usd

    @property
    def is_unchecked(self) -> bool:
        """Whether any invocation used `--no-check`."""
        return any(call.options.get("check_first") is False for call in self.invocations)

    @property
    def evaluations(self) -> list[Evaluation]:
        """Every planned evaluation. One that has no record counts as not scored."""
        return evaluations_of(self.items, self.repeats)

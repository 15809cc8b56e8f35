"""What a run folder stores, whatever the task. `docs/formats.md` describes each field."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, Field, JsonValue

RUN_FORMAT_VERSION = 1

# What the model did is correct or wrong. What happened around it is not scored.
Outcome = Literal["correct", "wrong", "not_scored"]
ReplyFault = Literal["refusal", "empty", "cut_off", "unreadable"]


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def digest(*texts: str) -> str:
    """Return the SHA-256 of some texts, in hexadecimal."""
    return hashlib.sha256("\0".join(texts).encode(errors="backslashreplace")).hexdigest()


class Item(BaseModel, frozen=True):
    """A reaction or a question. Items of one cluster are not independent evidence."""

    id: str
    cluster: str
    groups: dict[str, str] = {}  # the rows of a table, such as {"subset": "simple"}


@dataclass(frozen=True)
class Evaluation:
    """One try at one item. Repeats count from 1."""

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


class Usage(BaseModel):
    """One role's calls to a model. The three kinds of input token do not overlap."""

    replies: int = 0
    failed_calls: int = 0
    input_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    reasoning_tokens: int = 0
    total_tokens: int = 0
    guessed_tokens: int = 0  # of the total, where the provider gave no count
    cost_usd: float | None = None  # None unless every one of these tokens has a price
    faults: dict[ReplyFault, int] = {}
    served_models: list[str] = []  # the versions that the provider named in its replies

    @property
    def all_input_tokens(self) -> int:
        return self.input_tokens + self.cache_read_tokens + self.cache_write_tokens

    @property
    def is_unpriced(self) -> bool:
        return self.total_tokens > 0 and self.cost_usd is None

    def add(self, other: "Usage") -> None:
        costs = [each.cost_usd for each in (self, other) if each.total_tokens or each.cost_usd]
        self.cost_usd = None if not costs or None in costs else sum(filter(None, costs), 0.0)
        for name, value in other:
            if isinstance(value, int):
                setattr(self, name, getattr(self, name) + value)
        self.faults = dict(Counter(self.faults) + Counter(other.faults))
        self.served_models = sorted({*self.served_models, *other.served_models})


def total_usage(usages: Iterable[Usage]) -> Usage:
    total = Usage()
    for usage in usages:
        total.add(usage)
    return total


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
    def is_final(self) -> bool:
        """Whether a resume has nothing to add."""
        return self.outcome != "not_scored"


class Invocation(BaseModel, frozen=True):
    """One start of the command on a folder."""

    started_at: datetime = Field(default_factory=now)
    finished_at: datetime | None = None  # None while it runs, and if it was killed
    platform: str
    packages: dict[str, str]
    options: dict[str, JsonValue]  # those that change no score


class Labels(BaseModel, frozen=True):
    """What the user calls a run. A resume may change them."""

    name: str | None = None
    tags: tuple[str, ...] = ()


class DataInfo(BaseModel, frozen=True):
    """The question set of a run."""

    kind: Literal["official", "generated", "authored", "unknown"]
    size: int  # the whole set's questions in one language, however many the run takes
    licence: str = ""
    provenance: dict[str, JsonValue] = {}

    @property
    def may_be_shared(self) -> bool:
        """Whether the questions and figures are known to be free to pass on."""
        return self.kind == "generated"


class RunInfo(BaseModel, frozen=True):
    """The content of `run.json`."""

    format_version: int = RUN_FORMAT_VERSION
    task: str
    exam_version: int
    model: str
    name: str | None = None  # what to call the run, instead of `model`
    tags: tuple[str, ...] = ()
    served_models: tuple[str, ...] = ()  # the versions of `model` that the provider named
    data: DataInfo | None = None
    settings: dict[str, JsonValue]  # everything else that can change a score
    hashes: dict[str, str]
    repeats: int = 1
    invocations: tuple[Invocation, ...] = ()
    spending: dict[str, Usage] = {}  # by role: every call so far, as of the last command's end
    items: tuple[Item, ...]

    @property
    def cost_usd(self) -> float | None:
        """What the whole run has cost, if all of it has a price."""
        return total_usage(self.spending.values()).cost_usd

    @property
    def is_unchecked(self) -> bool:
        """Whether any command reached a model with `--no-check`."""
        return any(each.options.get("check_first") is False for each in self.invocations)

    @property
    def evaluations(self) -> list[Evaluation]:
        """Everything that the run is to do. One that has no record is not scored."""
        return evaluations_of(self.items, self.repeats)

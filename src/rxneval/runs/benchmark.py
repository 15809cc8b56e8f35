"""What turns items into records: one player, on one task, in one run folder."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, JsonValue, PositiveInt

from rxneval import defaults
from rxneval.errors import InputError, StoppedError
from rxneval.models.estimate import Estimate
from rxneval.models.options import ModelOptions
from rxneval.models.provider_args import hidden_args_hash
from rxneval.runs.folder import (
    R,
    RunFolder,
    Settings,
    is_finished,
    open_run,
    preview_run,
    stored_info,
)
from rxneval.runs.records import Evaluation, Item, RunInfo
from rxneval.runs.resume import this_invocation
from rxneval.runs.session import Session
from rxneval.runs.shards import as_shard, parse_shard
from rxneval.runs.summary import Summary
from rxneval.support.parsing import from_options
from rxneval.support.progress import notify
from rxneval.workers.pool import Pool, open_pool

T = TypeVar("T")
Options = Mapping[str, Any]  # by the names of the command's flags


def _each_once(tags: Any) -> Any:
    return [tags] if isinstance(tags, str) else [*dict.fromkeys(tags or ())]


class Scope(BaseModel, frozen=True):
    """How much is run, where, and what it is called. A resume may change all but the name
    and the shard.
    """

    limit: PositiveInt | None = None
    repeats: int = Field(default=defaults.REPEATS, ge=1, le=1000)
    shard: Annotated[tuple[int, int] | None, BeforeValidator(parse_shard)] = None
    name: str | None = None
    tag: Annotated[tuple[str, ...], BeforeValidator(_each_once)] = ()
    workers: PositiveInt | None = None
    scheduler: str | None = None


class SharedResources(ExitStack):
    """What the benchmarks of one call share. Each is opened on first use."""

    def __init__(self) -> None:
        super().__init__()
        self._opened: dict[Hashable, Any] = {}

    def open_once(
        self, opener: Callable[..., AbstractContextManager[T]], *arguments: Hashable
    ) -> T:
        if (key := (opener, *arguments)) not in self._opened:
            self._opened[key] = self.enter_context(opener(*arguments))
        return self._opened[key]

    def pool(self, scope: Scope) -> Pool:
        pool = self.open_once(open_pool, scope.workers, scope.scheduler)
        self.callback(pool.shutdown, wait=False)  # a stopped run may have left a calculation
        return pool

    @property
    def renderer(self) -> ThreadPoolExecutor:
        """The one thread that may use PDFium."""
        return self.open_once(ThreadPoolExecutor, 1)


class Benchmark(ABC, Generic[R]):
    """Making one checks its options and writes nothing. `open` it before `evaluate`."""

    record_type: type[R]
    default_settings: Settings  # for a folder that is older than a setting
    folder: RunFolder[R]

    def __init__(self, model: str, out: Path, options: Options, resources: SharedResources) -> None:
        self.model, self.out, self.resources = model, out, resources
        self.scope = from_options(Scope, options)
        self.session = Session(out, from_options(ModelOptions, options))
        self.concurrency = self.session.options.connections
        self.stop: StoppedError | None = None

    @abstractmethod
    def plan(self) -> RunInfo:
        """Return what is to be run."""

    @abstractmethod
    def connect(self) -> dict[str, JsonValue]:
        """Reach the models and the workers. Return the options that a resume may change."""

    @abstractmethod
    def prepare(self) -> Sequence[Evaluation]:
        """Return the evaluations that can be made, in the order to start them."""

    @abstractmethod
    async def evaluate(self, evaluation: Evaluation) -> R:
        """Return a record of any of the three outcomes. Whatever is raised stops the run."""

    @abstractmethod
    def summarise(self, info: RunInfo, records: Mapping[str, R]) -> Summary: ...

    @abstractmethod
    def forecast(self, records: dict[str, R]) -> Estimate:
        """Return what is still to be spent, beyond these records."""

    def question_and_target(self, item: Item) -> tuple[str, str]:
        """Return an item's question and target, for a viewer."""
        return item.id, ""

    @cached_property
    def info(self) -> RunInfo:
        info, stored = self.plan(), stored_info(self.out)
        if self.scope.shard:
            info = as_shard(info, *self.scope.shard)
        given = self.session.options.provider_args or {}
        earlier_hash = stored.hidden_args_hash if stored else None
        own = {
            "name": self.scope.name or info.name,
            "tags": self.scope.tag or info.tags,
            "hidden_args_hash": hidden_args_hash(given, earlier_hash),
        }
        return info.model_copy(update=own)

    @property
    def is_open(self) -> bool:
        return hasattr(self, "folder")

    def estimate(self) -> Estimate:
        return self.forecast(
            preview_run(self.out, self.info, self.record_type, self.default_settings)
        )

    def models_to_reach(self) -> dict[str, ModelOptions]:
        """Return the models that `connect` will reach, each with its options."""
        return {}

    def check_ready(self) -> None:
        """Raise the `InputError` that would keep the run from starting. Nothing is written."""
        preview_run(self.out, self.info, self.record_type, self.default_settings)
        for model, options in self.models_to_reach().items():
            self.session.check_model(model, options)

    def open(self) -> None:
        """Lock the folder until the resources are closed, and start or continue its run."""
        invocation = this_invocation(self.connect() | self.session.transport)
        self._check_address(invocation.options.get("base_url"))
        info = self.info.model_copy(update={"invocations": (*self.info.invocations, invocation)})
        opened = open_run(self.out, info, self.record_type, self.default_settings)
        self.folder = self.resources.enter_context(opened)

    def _check_address(self, address: JsonValue) -> None:
        """A finished run sends nothing, so its score could pass for that of another server."""
        stored = stored_info(self.out)
        if stored is None or self.scope.name or stored.settings != self.info.settings:
            return
        earlier = [each.options.get("base_url") for each in stored.invocations]
        if not any(earlier) or address in earlier:
            return
        if is_finished(self.out, self.info):
            finding = (
                f"{self.out} holds a finished run of the model at {earlier[-1]}, so nothing is "
                f"sent to {address}. For another checkpoint, give --name or another --out."
            )
            if self.session.options.base_url:
                raise InputError(finding)
            notify(f"Warning: {finding}")  # the same command may find its server on a new port

    def finish(self) -> None:
        self.folder.finish(self.session.meter.by_role)

    def requested_run(self) -> tuple[RunInfo, dict[str, R]]:
        """Return the run as this call asked for it, though the folder may hold more."""
        if not self.is_open:
            return self.info, {}
        part = {"items": self.info.items, "repeats": self.info.repeats}
        return self.folder.info.model_copy(update=part), self.folder.records

    def summary(self) -> Summary:
        return self.summarise(*self.requested_run()).after(self.stop)

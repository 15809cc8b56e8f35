"""The base class of the benchmarks: one player takes one task, in one run folder."""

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


def _unique_tags(tags: Any) -> list[Any]:
    if isinstance(tags, str):
        return [tags]
    return list(dict.fromkeys(tags or ()))


class Scope(BaseModel, frozen=True):
    """How much is run, where it runs, and what it is called.

    A resume may change everything but the name and the shard.
    """

    limit: PositiveInt | None = None
    repeats: int = Field(default=defaults.REPEATS, ge=1, le=1000)
    shard: Annotated[tuple[int, int] | None, BeforeValidator(parse_shard)] = None
    name: str | None = None
    tag: Annotated[tuple[str, ...], BeforeValidator(_unique_tags)] = ()
    workers: PositiveInt | None = None
    scheduler: str | None = None


class SharedResources(ExitStack):
    """The workers and question sets that the benchmarks of one command share.

    Each is opened on first use, and closed when the `with` block ends.
    """

    def __init__(self) -> None:
        super().__init__()
        self._opened: dict[Hashable, Any] = {}

    def open_once(
        self, opener: Callable[..., AbstractContextManager[T]], *arguments: Hashable
    ) -> T:
        """Enter `opener(*arguments)`, or return the result of an equal earlier call."""
        key = (opener, *arguments)
        if key not in self._opened:
            self._opened[key] = self.enter_context(opener(*arguments))
        return self._opened[key]

    def pool(self, scope: Scope) -> Pool:
        """Return the workers that `scope` asks for."""
        pool = self.open_once(open_pool, scope.workers, scope.scheduler)
        self.callback(pool.shutdown, wait=False)  # a stopped run may have left a job running
        return pool

    @property
    def renderer(self) -> ThreadPoolExecutor:
        """The only thread that may render PDFs, since PDFium is not thread-safe."""
        return self.open_once(ThreadPoolExecutor, 1)


class Benchmark(ABC, Generic[R]):
    """Turns the items of one task into the records of one player.

    The constructor checks the options and writes nothing. Call `open` before `evaluate`.
    """

    record_type: type[R]
    default_settings: Settings  # assumed for a folder that was written before a setting existed

    def __init__(self, model: str, out: Path, options: Options, resources: SharedResources) -> None:
        self.model = model
        self.out = out
        self.resources = resources
        self.scope = from_options(Scope, options)
        self.session = Session(out, from_options(ModelOptions, options))
        self.concurrency = self.session.options.connections
        self.stop: StoppedError | None = None
        self._folder: RunFolder[R] | None = None

    @abstractmethod
    def plan(self) -> RunInfo:
        """Return the description of the run, as `run.json` will store it."""

    @abstractmethod
    def connect(self) -> dict[str, JsonValue]:
        """Open the clients and the workers. Return the options to record for this invocation."""

    @abstractmethod
    def prepare(self) -> Sequence[Evaluation]:
        """Return the evaluations that can be run, in the order in which to start them."""

    @abstractmethod
    async def evaluate(self, evaluation: Evaluation) -> R:
        """Return a correct, wrong or not scored record. An exception stops the whole run."""

    @abstractmethod
    def summarise(self, info: RunInfo, records: Mapping[str, R]) -> Summary:
        """Return the scores and warnings for these records."""

    @abstractmethod
    def forecast(self, records: dict[str, R]) -> Estimate:
        """Return the estimated cost of the work that these records do not cover."""

    def question_and_target(self, item: Item) -> tuple[str, str]:
        """Return an item's question and target, for Inspect's log viewer."""
        return item.id, ""

    @cached_property
    def info(self) -> RunInfo:
        """The planned run, with the user's shard, name and tags applied."""
        info = self.plan()
        stored = stored_info(self.out)
        if self.scope.shard:
            info = as_shard(info, *self.scope.shard)
        provider_args = self.session.options.provider_args or {}
        earlier_hash = stored.hidden_args_hash if stored else None
        changes = {
            "name": self.scope.name or info.name,
            "tags": self.scope.tag or info.tags,
            "hidden_args_hash": hidden_args_hash(provider_args, earlier_hash),
        }
        return info.model_copy(update=changes)

    @property
    def is_open(self) -> bool:
        return self._folder is not None

    @property
    def folder(self) -> RunFolder[R]:
        """The locked run folder."""
        assert self._folder is not None, "Call open() first."
        return self._folder

    def estimate(self) -> Estimate:
        """Return the estimated cost of the remaining work. Nothing is sent or written."""
        return self.forecast(
            preview_run(self.out, self.info, self.record_type, self.default_settings)
        )

    def models_to_reach(self) -> dict[str, ModelOptions]:
        """Return the models that `connect` will use, each with its options."""
        return {}

    def check_ready(self) -> None:
        """Raise `InputError` if the run could not start. Nothing is sent or written."""
        preview_run(self.out, self.info, self.record_type, self.default_settings)
        for model, options in self.models_to_reach().items():
            self.session.check_model(model, options)

    def open(self) -> None:
        """Start or resume the run. Its folder stays locked until the shared resources close."""
        invocation = this_invocation(self.connect() | self.session.connection_options)
        self._check_address(invocation.options.get("base_url"))
        info = self.info.model_copy(update={"invocations": (*self.info.invocations, invocation)})
        opened = open_run(self.out, info, self.record_type, self.default_settings)
        self._folder = self.resources.enter_context(opened)

    def _check_address(self, address: JsonValue) -> None:
        """Refuse a new server for a finished run, whose old score would look like the new one's."""
        stored = stored_info(self.out)
        if stored is None or self.scope.name or stored.settings != self.info.settings:
            return
        earlier_addresses = [call.options.get("base_url") for call in stored.invocations]
        if not any(earlier_addresses) or address in earlier_addresses:
            return
        if is_finished(self.out, self.info):
            message = (
                f"{self.out} holds a finished run of the model at {earlier_addresses[-1]}, so "
                f"nothing is sent to {address}. For another checkpoint, give --name or another "
                "--out."
            )
            if self.session.options.base_url:
                raise InputError(message)
            # The address came from the environment, and a restarted server may have a new port.
            notify(f"Warning: {message}")

    def finish(self) -> None:
        """Record the end of this invocation, and its spending, in `run.json`."""
        self.folder.finish(self.session.meter.by_role)

    def requested_run(self) -> tuple[RunInfo, dict[str, R]]:
        """Return the run and its records, limited to the items and repeats of this command."""
        if not self.is_open:
            return self.info, {}
        requested = {"items": self.info.items, "repeats": self.info.repeats}
        return self.folder.info.model_copy(update=requested), self.folder.records

    def summary(self) -> Summary:
        return self.summarise(*self.requested_run()).with_stop(self.stop)

"""A benchmark as Inspect's dataset, solver, scorer and metric."""

import asyncio
import weakref
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.event import ModelEvent
from inspect_ai.log import transcript
from inspect_ai.log._samples import sample_active
from inspect_ai.model import Model, get_model, model_roles
from inspect_ai.model._generate_config import active_generate_config
from inspect_ai.scorer import (
    CORRECT,
    INCORRECT,
    Metric,
    SampleScore,
    Score,
    Scorer,
    Target,
    Value,
    metric,
    scorer,
)
from inspect_ai.solver import Generate, Solver, TaskState, solver

from rxneval.api.planning import options_for, plan
from rxneval.errors import InputError
from rxneval.models.providers.client_setup import OUR_NAMES
from rxneval.runs.benchmark import Benchmark, SharedResources
from rxneval.runs.logs import SCORER, inspect_metrics, inspect_score, show_dialogue
from rxneval.runs.records import Evaluation, Item, Outcome, Record
from rxneval.runs.runner import evaluate_and_store
from rxneval.runs.scores import score
from rxneval.support.progress import notify

_OUTCOMES: dict[str, Outcome] = {CORRECT: "correct", INCORRECT: "wrong"}
_Opened = tuple[Benchmark[Any], set[str]]  # with the items that it can evaluate


class Bridge:
    """Opens a benchmark for each of Inspect's evaluations. `model` may name a built-in."""

    def __init__(self, name: str, options: dict[str, Any]) -> None:
        options = dict(options)
        self._name, self._built_in = name, options.pop("model", None)
        if "out" in options:
            raise InputError("Inspect keeps its own log. For a run folder, use `rxneval run`.")
        # Inspect gives each -T option to every task of the command.
        self._options = options_for(name, options)
        ignored = sorted(options.keys() - self._options.keys())
        if ignored:
            notify(f"rxneval/{name} ignores the options of other tasks: {', '.join(ignored)}.")
        self._resources = SharedResources()
        self._opened: dict[str, asyncio.Future[_Opened]] = {}  # by Inspect's evaluation id
        weakref.finalize(self, self._resources.close)
        self._temporary_folder = Path(
            self._resources.enter_context(TemporaryDirectory(prefix="rxneval-"))
        )
        # Any model's name will do to check the options and list the items.
        self._listing = self._plan(
            self._built_in or "any/model", self._temporary_folder / "none", {}
        )
        self._items = {item.id: item for item in self._listing.info.items}

    def task(self) -> Task:
        @solver
        def evaluate() -> Solver:
            async def solve(state: TaskState, generate: Generate) -> TaskState:
                return await self._solve(state)

            return solve

        info = self._listing.info
        samples = []
        for item in info.items:
            question, target = self._listing.question_and_target(item)
            groups = {"cluster": item.cluster, **item.groups}
            samples.append(Sample(question, id=item.id, target=target, metadata=groups))
        metadata = {"settings": info.settings, "hashes": info.hashes}
        return Task(
            samples,
            solver=evaluate(),
            scorer=[outcome(), not_scored()],
            epochs=info.repeats,
            version=info.exam_version,
            metadata=metadata,
        )

    async def _solve(self, state: TaskState) -> TaskState:
        active = sample_active()
        key = active.eval_id if active else ""
        if key not in self._opened:
            self._opened[key] = asyncio.ensure_future(
                self._open(get_model(), self._temporary_folder / key)
            )
        benchmark, ready = await asyncio.shield(self._opened[key])
        item = self._items[str(state.sample_id)]
        evaluation = Evaluation(item, state.epoch if item.id in ready else 1)
        if item.id in ready:
            result = await evaluate_and_store(benchmark, evaluation)
            if result.try_again:
                await evaluate_and_store(benchmark, evaluation)
        record = benchmark.folder.records[evaluation.id]
        state.store.set("record", record.model_dump(mode="json"))
        state.store.set("answer", record.question_target_answer[2])
        calls = [event for event in transcript().events if isinstance(event, ModelEvent)]
        show_dialogue(state, calls)
        return state

    async def _open(self, model: Model, out: Path) -> _Opened:
        if str(model) == "none/none" and not self._built_in:
            raise InputError("Give --model, or name a built-in with -T model=NAME.")
        config = model.config.merge(active_generate_config()).model_dump(exclude_none=True)
        our_options = {
            OUR_NAMES[name]: config.pop(name) for name in config.keys() & OUR_NAMES.keys()
        }
        config.pop("adaptive_connections", None)
        judge = model_roles().get("judge")
        models = {str(loaded): loaded for loaded in (judge, model) if isinstance(loaded, Model)}
        if judge:
            our_options["judge"] = str(judge)
        options = {} if self._built_in else {"provider_args": config, **our_options}

        def open_benchmark() -> _Opened:
            benchmark = self._plan(self._built_in or str(model), out, options)
            benchmark.session.models |= models
            benchmark.open()
            return benchmark, {evaluation.item.id for evaluation in benchmark.prepare()}

        # Opening blocks, may read PDFs, and must not be seen in the sample's transcript.
        opened = await asyncio.wrap_future(self._resources.renderer.submit(open_benchmark))
        await opened[0].session.start()
        return opened

    def _plan(self, model: str, out: Path, options: dict[str, Any]) -> Benchmark[Any]:
        return plan([model], [self._name], out, options | self._options, self._resources, True)[0]


@metric(scores="unreduced")
def rxneval_score() -> Metric:
    """rxneval's score. Inspect's own metrics average the epochs first, and ignore clusters."""

    def compute(scores: list[SampleScore]) -> Value:
        evaluations, records = [], {}
        for number, sample in enumerate(scores):
            item = Item(id=str(sample.sample_id), cluster=(sample.sample_metadata or {})["cluster"])
            evaluation = Evaluation(item, number)
            evaluations.append(evaluation)
            outcome = _OUTCOMES.get(str(sample.score.value), "not_scored")
            records[evaluation.id] = Record(
                id=evaluation.id, item=item.id, repeat=number, outcome=outcome
            )
        metrics = inspect_metrics(score(evaluations, records))
        return {name: value for name, value in metrics.items() if name != "not_scored"}

    return compute


@scorer(metrics=[rxneval_score()], name=SCORER)
def outcome() -> Scorer:
    async def read(state: TaskState, target: Target) -> Score:
        stored = state.store.get("record")
        if not stored:
            return Score.unscored(explanation="A limit of Inspect's ended the sample.")
        result = inspect_score(Record.model_validate(stored))
        return result.model_copy(update={"answer": state.store.get("answer")})

    return read


@metric(name="not_scored", scores="unreduced")
def _count() -> Metric:
    def compute(scores: list[SampleScore]) -> Value:
        return sum(sample.score.as_int() for sample in scores)

    return compute


@scorer(metrics=[_count()])
def not_scored() -> Scorer:
    """Counts the samples that are not scored, which Inspect hides from the main scorer."""

    async def read(state: TaskState, target: Target) -> Score:
        record: dict[str, Any] = state.store.get("record", {})
        return Score(value=int(record.get("outcome") not in _OUTCOMES.values()))

    return read

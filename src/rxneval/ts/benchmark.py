"""Runs TSBench: starts or resumes each episode, lets the player finish it, and records it."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from pydantic import JsonValue

from rxneval.chem.formats.xyz import format_xyz
from rxneval.chem.structure import Structure
from rxneval.errors import StoppedError, UnfinishedError
from rxneval.models.estimate import REPLY_TOKENS, Estimate, LongestDialogue, Workload
from rxneval.models.options import ModelOptions
from rxneval.models.tools import portable_schema
from rxneval.models.usage import total_usage
from rxneval.qc.export import write_structures
from rxneval.qc.verdict import Trace
from rxneval.runs.benchmark import Benchmark, Options, SharedResources
from rxneval.runs.records import Evaluation, Item, RunInfo
from rxneval.runs.resume import this_processor
from rxneval.support.identity import file_name
from rxneval.ts.episode import Assess, Episode, EpisodeState
from rxneval.ts.exam import EXAM_VERSION, FINDER, Budget, TsExam, exam_from_options, exam_name
from rxneval.ts.players.built_in import PROPOSERS, BuiltInPlayer
from rxneval.ts.players.finder import search
from rxneval.ts.players.player import Player
from rxneval.ts.problems import Briefing, Problem, chosen_problems, load_set, set_hash
from rxneval.ts.records import (
    TARGET,
    Assessment,
    FinderRecord,
    Guess,
    TsRecord,
    outcome_of_rounds,
    outcome_of_search,
)
from rxneval.ts.referee import STORED_PATH_FRAMES, Referee, engine_result
from rxneval.ts.starts import briefing_for
from rxneval.ts.stored import item_of
from rxneval.ts.summary import TsSummary, summarise
from rxneval.ts.tools import REPORT_TOOL, specifications
from rxneval.ts.wording import prompts_hash
from rxneval.workers.pool import URGENT

BUILT_INS = (*PROPOSERS, FINDER)

# A typical episode, for cost estimates before any episode has finished.
_USUAL_ROUNDS = 2
_CALLS_PER_ROUND = 5
_CALLS_PER_GUESS = 0.5
_FIRST_REQUEST_TOKENS = 2_500
_TOKENS_PER_ATOM = 30
_GROWTH_TOKENS_PER_CALL = 600


class TsBenchmark(Benchmark[TsRecord]):
    """One player on one exam. Each evaluation is one episode."""

    record_type = TsRecord
    default_settings = TsExam().stored()

    def __init__(self, model: str, out: Path, options: Options, resources: SharedResources) -> None:
        super().__init__(model, out, options, resources)
        self.exam, self.set = exam_from_options(options)

    @cached_property
    def problems(self) -> dict[str, Problem]:
        return {problem.id: problem for problem in load_set(self.set)}

    def player_settings(self) -> tuple[dict[str, JsonValue], dict[str, str]]:
        """Return the player's settings and hashes, for `run.json`."""
        if self.model in BUILT_INS:
            return {}, {}
        tools = [*specifications(self.exam), REPORT_TOOL]
        schemas = [(name, text, portable_schema(arguments)) for name, text, arguments in tools]
        return self.session.options.sampling, {"prompts": prompts_hash(self.exam, schemas)}

    def plan(self) -> RunInfo:
        settings, hashes = self.player_settings()
        problems = [*self.problems.values()]
        chosen = chosen_problems(problems, self.exam.subset)[: self.scope.limit]
        self.exam.check(chosen)
        return RunInfo(
            task="ts",
            exam_version=EXAM_VERSION,
            exam=exam_name(self.exam, self.set),
            model=self.model,
            settings=self.exam.stored() | settings,
            hashes={"data": set_hash(problems)} | hashes,
            repeats=self.scope.repeats,
            items=tuple(map(item_of, chosen)),
        )

    @property
    def needs_client(self) -> bool:
        """Whether rxneval itself sends requests to a model."""
        return self.model not in BUILT_INS

    def models_to_reach(self) -> dict[str, ModelOptions]:
        return {self.model: self.session.options} if self.needs_client else {}

    def connect(self) -> dict[str, JsonValue]:
        if self.needs_client:
            self._client = self.session.connect(self.model, "tools")
        self.pool = self.resources.pool(self.scope)
        # Enough episodes to keep the workers busy while others wait for the model.
        self.concurrency = 2 * self.pool.workers
        if self.needs_client:
            self.concurrency += self.session.options.connections
        return {
            "set": Path(self.set).name,
            "limit": self.scope.limit,
            "workers": self.pool.workers,
            "processor": None if self.scope.scheduler else this_processor(),
        }

    def prepare(self) -> Sequence[Evaluation]:
        # The largest go first, so that the run does not end with one worker on a long episode.
        return sorted(
            self.info.evaluations, key=lambda evaluation: -self.problems[evaluation.item.id].atoms
        )

    @cached_property
    def player(self) -> Player:
        """The player of the episodes. Call `connect` first."""
        if self.model in PROPOSERS:
            return BuiltInPlayer(self.model, self.pool)
        from rxneval.ts.players.agent import ModelPlayer  # imports Inspect, which is slow

        return ModelPlayer(self._client)

    async def evaluate(self, evaluation: Evaluation) -> TsRecord:
        episode = None
        try:
            episode = await self.open_episode(evaluation)
            await self.player.play(episode, evaluation.seed(self.exam.seed))
            await episode.validate_round()  # a pass may have left another guess with no verdict
        except UnfinishedError as error:
            if episode is not None:
                episode.save()  # so that the failed call counts in the usage
            if isinstance(error, StoppedError):
                raise
            return self.record(evaluation, episode, error)
        return self.record(evaluation, episode)

    async def open_episode(self, evaluation: Evaluation) -> Episode:
        """Return the evaluation's episode: resumed if it has begun, and otherwise new."""
        state = self._saved_state(evaluation)
        if state is None:
            state = EpisodeState(briefing=await self._make_briefing(evaluation))
        assess = self.assessor(evaluation, state.briefing)
        save = partial(self.folder.save_checkpoint, evaluation, state)
        return Episode(self.exam, state, assess, save)

    def _saved_state(self, evaluation: Evaluation) -> EpisodeState | None:
        record = self.folder.records.get(evaluation.id)
        # A solved episode has no checkpoint, but one of its guesses may still need a verdict.
        if record and record.solved_round and record.briefing:
            return EpisodeState(briefing=record.briefing, rounds=record.rounds, usage=record.usage)
        return self.folder.load_checkpoint(evaluation, EpisodeState)

    def assessor(self, evaluation: Evaluation, briefing: Briefing) -> Assess:
        """Return a function that validates a guess in a worker, and stores its geometries."""
        problem = self.problems[evaluation.item.id]
        referee = Referee(problem, briefing, self.exam)

        async def assess(round_number: int, guess: Guess) -> Assessment:
            job = self.pool.submit_with_priority(problem.atoms, referee.assess, guess.edits)
            assessment, geometry = await engine_result(job)
            name = f"round{round_number}-guess{guess.number}"
            return await asyncio.to_thread(
                self._store_geometries, evaluation, name, assessment, geometry
            )

        return assess

    async def _make_briefing(self, evaluation: Evaluation) -> Briefing:
        problem = self.problems[evaluation.item.id]
        seed = evaluation.seed(self.exam.seed)
        if self.exam.start == "aligned":
            return briefing_for(problem, self.exam, seed)
        job = self.pool.submit_with_priority(URGENT, briefing_for, problem, self.exam, seed)
        return await engine_result(job)

    def record(
        self,
        evaluation: Evaluation,
        episode: Episode | None,
        error: UnfinishedError | None = None,
        **extra_fields: Any,
    ) -> TsRecord:
        """Return the record of an episode that is over, or that `error` has ended."""
        problem = self.problems[evaluation.item.id]
        fields: dict[str, Any] = {
            "id": evaluation.id,
            "item": problem.id,
            "repeat": evaluation.repeat,
            "subset": problem.subset,
            "label": problem.label,
            "briefing": None,
            "rounds": [],
        }
        if episode:
            state = episode.state
            fields |= {"briefing": state.briefing, "rounds": state.rounds, "usage": state.usage}
        if error:
            fields |= {"outcome": "not_scored", "reason": error.reason, "message": str(error)}
        elif episode:
            fields |= outcome_of_rounds(episode.state.rounds)
        return TsRecord.model_validate(fields | extra_fields)

    def _store_geometries(
        self, evaluation: Evaluation, name: str, assessment: Assessment, guess: Structure | None
    ) -> Assessment:
        """Move a guess's geometries, which are large, into the run folder."""
        if guess is None:
            return assessment
        folder = f"structures/{file_name(evaluation.id)}/{name}"
        write_structures(assessment.verdict, self.out / folder, STORED_PATH_FRAMES)
        (self.out / folder / "guess.xyz").write_text(format_xyz(guess), encoding="utf-8")
        verdict = assessment.verdict.model_copy(update={"trace": Trace()})
        return assessment.model_copy(update={"verdict": verdict, "structures": folder})

    def question_and_target(self, item: Item) -> tuple[str, str]:
        return self.problems[item.id].briefing.reaction, TARGET

    def _longest_dialogues(self, problem_id: str) -> tuple[LongestDialogue, ...]:
        """Return the generator's and the diagnostician's dialogues, if they use every turn."""
        budget = self.exam.budget
        diagnoses = budget.rounds - 1 if self.exam.feedback == "diagnosis" else 0
        first_tokens = _FIRST_REQUEST_TOKENS + _TOKENS_PER_ATOM * self.problems[problem_id].atoms
        turns = budget.rounds * budget.turns_per_round, diagnoses * budget.diagnosis_turns
        return tuple(
            LongestDialogue(count, first_tokens, _GROWTH_TOKENS_PER_CALL) for count in turns
        )

    def summarise(self, info: RunInfo, records: Mapping[str, TsRecord]) -> TsSummary:
        return summarise(info, records)

    def forecast(self, records: dict[str, TsRecord]) -> Estimate:
        workloads = {
            name: _workload(problem.atoms, self.exam.budget)
            for name, problem in self.problems.items()
        }
        scored = {name: record for name, record in records.items() if record.is_scored}
        remaining = [
            replace(
                workloads[evaluation.item.id], longest=self._longest_dialogues(evaluation.item.id)
            )
            for evaluation in self.info.evaluations
            if evaluation.id not in scored
        ]
        if self.model in BUILT_INS:
            return self.session.estimate(len(remaining), [])
        pilot = [
            (workloads[record.item], total_usage(record.usage.values()))
            for record in scored.values()
        ]
        forecast = self.session.forecast(self.model, remaining, pilot)
        return self.session.estimate(len(remaining), [forecast])


class FinderBenchmark(TsBenchmark):
    """The finder as a reference result. It searches from the SMILES, and plays no episode."""

    async def evaluate(self, evaluation: Evaluation) -> TsRecord:
        problem = self.problems[evaluation.item.id]
        seed = evaluation.seed(self.exam.seed)
        try:
            briefing = briefing_for(problem, self.exam, seed, is_for_finder=True)
            referee = Referee(problem, briefing, self.exam)
            job = self.pool.submit_with_priority(problem.atoms, search, referee, seed)
            attempts, assessment, guess = await engine_result(job)
        except StoppedError:
            raise
        except UnfinishedError as error:
            return self.record(evaluation, None, error)
        assessment = self._store_geometries(evaluation, "found", assessment, guess)
        result = FinderRecord(attempts=attempts, assessment=assessment)
        outcome = outcome_of_search(result)
        return self.record(evaluation, None, briefing=briefing, search=result, **outcome)


def make_benchmark(
    model: str, out: Path, options: Options, resources: SharedResources
) -> TsBenchmark:
    """Return the benchmark for a model's or a built-in's name."""
    benchmark_type = FinderBenchmark if model == FINDER else TsBenchmark
    return benchmark_type(model, out, options, resources)


def _workload(atoms: int, budget: Budget) -> Workload:
    """Estimate an episode. Each request repeats the dialogue, and a diagnosis follows a round."""
    rounds = min(budget.rounds, _USUAL_ROUNDS)
    per_round = _CALLS_PER_ROUND + int(_CALLS_PER_GUESS * budget.guesses_per_round)
    calls = rounds * per_round + rounds - 1
    mean_request = (
        _FIRST_REQUEST_TOKENS + _TOKENS_PER_ATOM * atoms + _GROWTH_TOKENS_PER_CALL * calls / 2
    )
    return Workload(calls, calls * mean_request, calls * REPLY_TOKENS)

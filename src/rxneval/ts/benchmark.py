"""Running TSBench: an episode started or taken up again, played to its end, and recorded."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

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
from rxneval.ts.players.built_in import BASELINES, play_built_in
from rxneval.ts.players.finder import search
from rxneval.ts.problems import Briefing, Problem, chosen_problems, load_set, set_hash
from rxneval.ts.records import TARGET, Assessment, FinderRecord, Guess, TsRecord, ending_of
from rxneval.ts.referee import STORED_PATH_FRAMES, Referee, engine_result
from rxneval.ts.starts import briefing_for
from rxneval.ts.stored import item_of
from rxneval.ts.summary import TsSummary, summarise
from rxneval.ts.tools import REPORT_TOOL, specifications
from rxneval.ts.wording import prompts_hash
from rxneval.workers.pool import URGENT

if TYPE_CHECKING:
    from rxneval.models.client import ModelClient

BUILT_INS = (*BASELINES, FINDER)

# Guesses at an episode that ends in its second round, for use until there is a pilot.
_USUAL_ROUNDS, _CALLS_PER_ROUND, _CALLS_PER_GUESS = 2, 5, 0.5
_FIRST_REQUEST_TOKENS, _TOKENS_PER_ATOM, _GROWTH_TOKENS_PER_CALL = 2_500, 30, 600


class TsBenchmark(Benchmark[TsRecord]):
    record_type, default_settings = TsRecord, TsExam().stored()
    _client: "ModelClient | None" = None

    def __init__(self, model: str, out: Path, options: Options, resources: SharedResources) -> None:
        super().__init__(model, out, options, resources)
        self.exam, self.set = exam_from_options(options)

    @cached_property
    def problems(self) -> dict[str, Problem]:
        return {problem.id: problem for problem in load_set(self.set)}

    def player_facts(self) -> tuple[dict[str, JsonValue], dict[str, str]]:
        """Return the player's settings and hashes."""
        if self.model in BUILT_INS:
            return {}, {}
        tools = [*specifications(self.exam), REPORT_TOOL]
        schemas = [(name, text, portable_schema(given)) for name, text, given in tools]
        told = prompts_hash(self.exam, schemas)
        return self.session.options.sampling, {"prompts": told}

    def plan(self) -> RunInfo:
        settings, hashes = self.player_facts()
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
        return self.model not in BUILT_INS

    def models_to_reach(self) -> dict[str, ModelOptions]:
        return {self.model: self.session.options} if self.needs_client else {}

    def connect(self) -> dict[str, JsonValue]:
        if self.needs_client:
            self._client = self.session.connect(self.model, "tools")
        self.pool = self.resources.pool(self.scope)
        self.concurrency = 2 * self.pool.workers + (self.concurrency if self._client else 0)
        return {
            "set": Path(self.set).name,
            "limit": self.scope.limit,
            "workers": self.pool.workers,
            "processor": None if self.scope.scheduler else this_processor(),
        }

    def prepare(self) -> Sequence[Evaluation]:
        # The largest go first, so that the run does not end with one worker on a long episode.
        return sorted(self.info.evaluations, key=lambda each: -self.problems[each.item.id].atoms)

    async def evaluate(self, evaluation: Evaluation) -> TsRecord:
        episode, seed = None, evaluation.seed(self.exam.seed)
        try:
            if self.model == FINDER:
                return await self._find(evaluation, seed)
            episode = await self.open_episode(evaluation)
            if self._client is None:
                await play_built_in(self.model, episode, seed, self.pool)
            else:
                from rxneval.ts.players.agent import Agent

                await Agent(episode, self._client).play()
            await episode.validate_round()  # a pass may have left another guess with no verdict
        except UnfinishedError as error:
            if episode is not None:
                episode.save()  # the failed call is part of the usage
            if isinstance(error, StoppedError):
                raise
            return self.record(evaluation, episode, error)
        return self.record(evaluation, episode)

    async def open_episode(self, evaluation: Evaluation) -> Episode:
        """Return the evaluation's episode, where it was left if it has begun."""
        problem, seed = self.problems[evaluation.item.id], evaluation.seed(self.exam.seed)
        saved = self.folder.load_checkpoint(evaluation, EpisodeState)
        if (done := self.folder.records.get(evaluation.id)) and done.solved_round and done.briefing:
            saved = EpisodeState(briefing=done.briefing, rounds=done.rounds, usage=done.usage)
        state = saved or EpisodeState(briefing=await self._briefing(problem, seed))
        assess = self.assessor(evaluation, state.briefing)
        return Episode(
            self.exam, state, assess, lambda: self.folder.save_checkpoint(evaluation, state)
        )

    def assessor(self, evaluation: Evaluation, briefing: Briefing) -> Assess:
        """Return what validates an episode's guesses in the workers and stores their files."""
        problem = self.problems[evaluation.item.id]
        referee = Referee(problem, briefing, self.exam)

        async def assess(number: int, guess: Guess) -> Assessment:
            job = self.pool.submit_with_priority(problem.atoms, referee.assess, guess.edits)
            assessed, place = await engine_result(job), f"round{number}-guess{guess.number}"
            return await asyncio.to_thread(self._stored, evaluation, place, *assessed)

        return assess

    async def _briefing(self, problem: Problem, seed: int) -> Briefing:
        if self.exam.start == "aligned":
            return briefing_for(problem, self.exam, seed)
        given = problem, self.exam, seed
        return await engine_result(self.pool.submit_with_priority(URGENT, briefing_for, *given))

    def record(
        self,
        evaluation: Evaluation,
        episode: Episode | None,
        error: UnfinishedError | None = None,
        **ending: Any,
    ) -> TsRecord:
        """Return the record of an episode that is over, or that `error` has ended."""
        problem, state = self.problems[evaluation.item.id], episode.state if episode else None
        if error:
            ending = {"outcome": "not_scored", "reason": error.reason, "message": str(error)}
        elif state:
            ending = ending_of(state.rounds)
        facts = {"id": evaluation.id, "item": problem.id, "repeat": evaluation.repeat}
        facts |= {"subset": problem.subset, "label": problem.label}
        played = dict(state) if state else {"briefing": None, "rounds": []}
        return TsRecord.model_validate(facts | played | ending)

    async def _find(self, evaluation: Evaluation, seed: int) -> TsRecord:
        problem = self.problems[evaluation.item.id]
        referee = Referee(problem, briefing_for(problem, self.exam, seed, True), self.exam)
        job = self.pool.submit_with_priority(problem.atoms, search, referee, seed)
        attempts, assessment, guess = await engine_result(job)
        found = FinderRecord(
            attempts=attempts, assessment=self._stored(evaluation, "found", assessment, guess)
        )
        return self.record(
            evaluation, None, briefing=referee.briefing, search=found, **ending_of(found)
        )

    def _stored(
        self, evaluation: Evaluation, place: str, assessment: Assessment, guess: Structure | None
    ) -> Assessment:
        """Move a guess's geometries, which are large, into the run folder."""
        if guess is None:
            return assessment
        folder = f"structures/{file_name(evaluation.id)}/{place}"
        write_structures(assessment.verdict, self.out / folder, STORED_PATH_FRAMES)
        (self.out / folder / "guess.xyz").write_text(format_xyz(guess), encoding="utf-8")
        verdict = assessment.verdict.model_copy(update={"trace": Trace()})
        return assessment.model_copy(update={"verdict": verdict, "structures": folder})

    def question_and_target(self, item: Item) -> tuple[str, str]:
        return self.problems[item.id].briefing.reaction, TARGET

    def _longest_dialogues(self, problem_id: str) -> tuple[LongestDialogue, ...]:
        """Return the generator's and the diagnostician's, if they use every turn."""
        budget = self.exam.budget
        diagnoses = budget.rounds - 1 if self.exam.feedback == "diagnosis" else 0
        first = _FIRST_REQUEST_TOKENS + _TOKENS_PER_ATOM * self.problems[problem_id].atoms
        turns = budget.rounds * budget.turns_per_round, diagnoses * budget.diagnosis_turns
        return tuple(LongestDialogue(each, first, _GROWTH_TOKENS_PER_CALL) for each in turns)

    def summarise(self, info: RunInfo, records: Mapping[str, TsRecord]) -> TsSummary:
        return summarise(info, records)

    def forecast(self, records: dict[str, TsRecord]) -> Estimate:
        guesses = {
            name: _workload(problem.atoms, self.exam.budget)
            for name, problem in self.problems.items()
        }
        done = {name: record for name, record in records.items() if record.is_scored}
        unplayed = [each.item.id for each in self.info.evaluations if each.id not in done]
        left = [replace(guesses[name], longest=self._longest_dialogues(name)) for name in unplayed]
        pilot = [(guesses[r.item], total_usage(r.usage.values())) for r in done.values()]
        roles = [] if self.model in BUILT_INS else [self.session.forecast(self.model, left, pilot)]
        return self.session.estimate(len(left), roles)


def _workload(atoms: int, budget: Budget) -> Workload:
    """Every request repeats the dialogue so far, and a diagnosis stands between two rounds."""
    rounds = min(budget.rounds, _USUAL_ROUNDS)
    per_round = _CALLS_PER_ROUND + int(_CALLS_PER_GUESS * budget.guesses_per_round)
    calls = rounds * per_round + rounds - 1
    mean_request = (
        _FIRST_REQUEST_TOKENS + _TOKENS_PER_ATOM * atoms + _GROWTH_TOKENS_PER_CALL * calls / 2
    )
    return Workload(calls, calls * mean_request, calls * REPLY_TOKENS)

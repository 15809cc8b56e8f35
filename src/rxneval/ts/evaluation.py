"""One evaluation: an episode started or taken up again, driven to its end, and recorded."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rxneval.errors import UnfinishedError
from rxneval.qc.engines import Engine
from rxneval.runs.failures import StoppedError, reason_not_scored, result_of
from rxneval.runs.folder import RunFolder
from rxneval.runs.pool import Pool
from rxneval.runs.records import Evaluation
from rxneval.ts.baselines import Proposer
from rxneval.ts.corpus import CorpusEntry, Task
from rxneval.ts.episode import Episode, EpisodeState
from rxneval.ts.finder_row import search
from rxneval.ts.records import Judgement, Round, TsRecord, terminal_stage
from rxneval.ts.referee import Referee
from rxneval.ts.settings import TsSettings
from rxneval.ts.starts import aligned_task, scrambled_task

# Plays an episode until it is over. Takes the episode and the evaluation's seed.
Driver = Callable[[Episode, int], Awaitable[None]]

# Planning and scrambling are short, and each one releases a round of validations.
_PREPARATION_PRIORITY = float("inf")


def baseline_driver(propose: Proposer, pool: Pool) -> Driver:
    async def play(episode: Episode, seed: int) -> None:
        while not episode.is_over:
            current = episode.current_round()
            if current.ended_by is None:
                plan = pool.submit_with_priority(
                    _PREPARATION_PRIORITY, propose, episode.task, current.number - 1, seed
                )
                for proposal in await result_of(plan):
                    episode.submit(proposal.hypothesis, proposal.progress, proposal.edits)
            await episode.judge_round()

    return play


@dataclass(frozen=True)
class Examiner:
    """Opens the episodes of one run."""

    entries: Mapping[str, CorpusEntry]
    settings: TsSettings
    folder: RunFolder[TsRecord]
    pool: Pool

    @cached_property
    def engine(self) -> Engine:
        return self.settings.chosen_engine()

    async def evaluate(self, evaluation: Evaluation, driver: Driver) -> TsRecord:
        episode = None
        try:
            episode = await self.open_episode(evaluation)
            await driver(episode, evaluation.seed(self.settings.seed))
            await episode.judge_round()  # a pass may have left another guess with no verdict
        except UnfinishedError as error:
            if episode is not None:
                episode.save()  # the failed call is part of the usage
            if isinstance(error, StoppedError):
                raise
            return self.unscored_record(evaluation, episode, error)
        return self.final_record(evaluation, episode)

    async def evaluate_finder(self, evaluation: Evaluation) -> TsRecord:
        task = aligned_task(self.entries[evaluation.item.id].task)
        seed = evaluation.seed(self.settings.seed)
        try:
            done = await search(self._referee(evaluation, task), seed)
        except UnfinishedError as error:
            return self.unscored_record(evaluation, None, error)
        verdict = done.judgement.verdict
        failure = {"outcome": "wrong", "reason": "no_pass", "terminal_stage": verdict.stage}
        ending: dict[str, Any] = _success([done.judgement]) if verdict.passed else failure
        return self._record(evaluation, None, task=task, search=done, **ending)

    async def open_episode(self, evaluation: Evaluation) -> Episode:
        """Return the evaluation's episode, where its checkpoint left it if it has one."""
        entry = self.entries[evaluation.item.id]
        saved = self.folder.load_checkpoint(evaluation, EpisodeState)
        if (done := self.folder.records.get(evaluation.id)) and done.solved_round and done.task:
            saved = EpisodeState(task=done.task, rounds=done.rounds, usage=done.usage)
        state = saved or await self._fresh_state(entry, evaluation)
        referee = self._referee(evaluation, state.task)
        return Episode(state, referee.judge, lambda: self.folder.save_checkpoint(evaluation, state))

    def final_record(self, evaluation: Evaluation, episode: Episode) -> TsRecord:
        """Return the record of an episode that is over."""
        rounds = episode.judged_rounds
        passes = [g.judgement for g in rounds[-1].guesses if g.passed and g.judgement]
        if not passes:
            reason, stage = _reason_wrong(rounds), terminal_stage(rounds)
            return self._record(
                evaluation, episode, outcome="wrong", reason=reason, terminal_stage=stage
            )
        return self._record(evaluation, episode, solved_round=rounds[-1].number, **_success(passes))

    def unscored_record(
        self, evaluation: Evaluation, episode: Episode | None, error: UnfinishedError
    ) -> TsRecord:
        reason = reason_not_scored(error)
        return self._record(
            evaluation, episode, outcome="not_scored", reason=reason, message=str(error)
        )

    def _referee(self, evaluation: Evaluation, task: Task) -> Referee:
        entry, protocol = self.entries[evaluation.item.id], self.settings.protocol
        return Referee(
            entry, task, protocol, self.pool, self.folder.path, evaluation.id, self.engine
        )

    async def _fresh_state(self, entry: CorpusEntry, evaluation: Evaluation) -> EpisodeState:
        if self.settings.start == "aligned":
            return EpisodeState(task=aligned_task(entry.task))
        seed = evaluation.seed(self.settings.seed)
        job = self.pool.submit_with_priority(
            _PREPARATION_PRIORITY, scrambled_task, entry.task, seed
        )
        return EpisodeState(task=await result_of(job))

    def _record(
        self,
        evaluation: Evaluation,
        episode: Episode | None,
        task: Task | None = None,
        **ending: Any,
    ) -> TsRecord:
        entry = self.entries[evaluation.item.id]
        return TsRecord(
            id=evaluation.id,
            item=entry.id,
            repeat=evaluation.repeat,
            subset=entry.subset,
            label=entry.label,
            task=episode.task if episode else task,
            rounds=episode.state.rounds if episode else [],
            usage=episode.state.usage if episode else {},
            **ending,
        )


def _success(passes: list[Judgement]) -> dict[str, Any]:
    gaps = [gap for each in passes if (gap := each.above_reference_kcal_mol) is not None]
    return {
        "outcome": "correct",
        "same_bond_changes": any(each.same_bond_changes for each in passes),
        "above_reference_kcal_mol": min(gaps, default=None),
    }


def _reason_wrong(rounds: list[Round]) -> str:
    if rounds[-1].ended_by == "out_of_context":
        return "out_of_context"
    return "no_pass" if any(each.guesses for each in rounds) else "no_guess"

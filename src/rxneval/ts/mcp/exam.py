"""TSBench for a model in another harness, which drives each episode through five tools."""

import asyncio
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from rxneval.chem.editor import EDITING_RULES
from rxneval.errors import InputError, UnfinishedError
from rxneval.runs.folder import open_run
from rxneval.runs.pool import Pool
from rxneval.runs.records import Evaluation, Labels, digest
from rxneval.runs.tools import Tool, flat_schema
from rxneval.ts.benchmark import BUILT_INS, plan_run, started
from rxneval.ts.episode import Episode
from rxneval.ts.evaluation import Examiner
from rxneval.ts.mcp.server import ServedTool, serve
from rxneval.ts.records import Round, TsRecord
from rxneval.ts.settings import GUESSES_PER_ROUND, MAX_ROUNDS, TsSettings
from rxneval.ts.summary import TsSummary, summarise
from rxneval.ts.tools import TOOL_SPECIFICATIONS, EndRoundArguments, SubmitArguments, Workbench
from rxneval.ts.wording import (
    describe_evidence,
    describe_rules,
    describe_task,
    describe_verdicts,
    prompt,
    prompt_texts,
)

_INSTRUCTIONS = "An exam in building transition states. Call next_task until it says all is done."


class NoArguments(BaseModel):
    pass


_SPECIFICATIONS: dict[str, tuple[str, type[BaseModel]]] = {
    "next_task": (
        "Get the rules and the next reaction. While one is unfinished, this repeats it.",
        NoArguments,
    ),
    **TOOL_SPECIFICATIONS,
    "submit": (
        "Submit the guesses of one hypothesis. This cannot be undone. A round takes "
        f"{GUESSES_PER_ROUND} guesses.",
        SubmitArguments,
    ),
    "end_round": (
        "End the round and validate its guesses, which can take minutes. Unused guesses are lost.",
        EndRoundArguments,
    ),
}


def serve_exam(
    model: str,
    reactions: str | Path,
    out: Path,
    settings: TsSettings,
    limit: int | None,
    repeats: int,
    labels: Labels,
    pool: Pool,
) -> TsSummary:
    """Serve a run's unscored episodes until the client leaves, and return the scores so far."""
    if model in BUILT_INS:
        raise InputError(f"{model!r} is a built-in model. Name the model that the harness uses.")
    info, entries = plan_run(
        model, reactions, settings, limit, repeats, {"harness": "mcp"}, _prompts_hash()
    )
    info = started(info, reactions, limit, pool, labels, {})
    with open_run(out, info, TsRecord, TsSettings().stored()) as folder:
        # A harness that keeps its context should not meet one reaction twice in a row.
        order = sorted(info.evaluations, key=lambda each: each.repeat)
        sitting = _Sitting(Examiner(entries, settings, folder, pool), order)
        try:
            asyncio.run(serve(_INSTRUCTIONS, sitting.tools))
        finally:
            folder.sign_off({})
        return summarise(folder.part(info), folder.records)


def _prompts_hash() -> str:
    tools = [(name, text, flat_schema(given)) for name, (text, given) in _SPECIFICATIONS.items()]
    return digest(json.dumps([prompt_texts(), EDITING_RULES, tools]))


class _Sitting:
    """One client's turn at a run. Every call is saved, so a restart grants no new budget."""

    def __init__(self, examiner: Examiner, evaluations: list[Evaluation]) -> None:
        self._examiner, self._evaluations = examiner, evaluations
        self._waiting = [each for each in evaluations if not examiner.folder.is_scored(each)]
        self._episode: Episode | None = None  # that of the first one waiting
        self._judging: asyncio.Task[str] | None = None  # until its answer has been delivered
        self._one_at_a_time = asyncio.Lock()  # calls sent together must run in order
        runs: dict[str, Any] = {"next_task": self._next_task, "end_round": self._end_round}
        self.tools: list[ServedTool] = [
            Tool(name, text, arguments, runs.get(name, partial(self._work, name)))
            for name, (text, arguments) in _SPECIFICATIONS.items()
        ]

    async def _next_task(self, _: NoArguments) -> str:
        async with self._one_at_a_time:
            if self._judging:
                await asyncio.wait([self._judging])
                self._judging = None
            if not self._waiting:
                return "All done. There are no more tasks."
            if self._episode is None:
                try:
                    self._episode = await self._examiner.open_episode(self._waiting[0])
                except UnfinishedError as error:
                    raise self._set_aside(error) from error
            return self._briefing(self._episode)

    async def _work(self, name: str, arguments: BaseModel) -> str:
        async with self._one_at_a_time:
            episode = self._in_play()
            tool: Callable[[BaseModel], str] = getattr(Workbench(episode), name)
            answer = tool(arguments)
            episode.save()
            if name != "submit":
                return answer
            self._judging = None  # the model has gone on without the last round's answer
            is_full = episode.current_round().ended_by is not None
            return f"{answer} Call end_round." if is_full else answer

    async def _end_round(self, _: EndRoundArguments) -> str:
        """A call that repeats one that timed out gets that round's answer, and ends no other."""
        async with self._one_at_a_time:
            judging = self._judging or asyncio.create_task(self._judge(self._in_play()))
            self._judging = judging
        await asyncio.wait([judging])  # unlike awaiting the task, this does not cancel it
        if self._judging is judging:
            self._judging = None
        return judging.result()

    async def _judge(self, episode: Episode) -> str:
        episode.current_round()
        try:
            judged = await episode.judge_round()
        except UnfinishedError as error:
            raise self._set_aside(error) from error
        if not episode.is_over:
            episode.save()
            return f"{self._feedback(episode, judged)}\n\n{_position(episode)}"
        self._store(self._examiner.final_record(self._waiting[0], episode))
        return f"{self._feedback(episode, judged)}\n\nThis task is over. Call next_task."

    def _set_aside(self, error: UnfinishedError) -> UnfinishedError:
        """Leave the task not scored. The next server on this folder takes it up again."""
        self._store(self._examiner.unscored_record(self._waiting[0], self._episode, error))
        return UnfinishedError(f"{error} This task is set aside, not scored. Call next_task.")

    def _store(self, record: TsRecord) -> None:
        self._examiner.folder.append(record)
        self._waiting, self._episode = self._waiting[1:], None

    def _in_play(self) -> Episode:
        if self._episode is None:
            raise InputError(
                f"No task is in play: one ends with a pass, or with round {MAX_ROUNDS}. "
                "Call next_task."
            )
        return self._episode

    def _briefing(self, episode: Episode) -> str:
        ending = prompt("harness_ending", guesses=GUESSES_PER_ROUND)
        number = self._evaluations.index(self._waiting[0]) + 1
        parts = [
            describe_rules(self._examiner.engine.label, ending),
            f"# Task {number} of {len(self._evaluations)}",
            describe_task(episode.task),
            *(self._feedback(episode, each) for each in episode.judged_rounds),
            _position(episode),
        ]
        return "\n\n".join(parts)

    def _feedback(self, episode: Episode, judged: Round) -> str:
        if judged.passed:
            return f"Solved in round {judged.number}.\n\n{describe_verdicts(judged)}"
        failed, wanted = prompt("failed", number=judged.number), self._examiner.settings.feedback
        if wanted == "none":
            return failed
        if wanted == "verdict" or not judged.guesses:
            return f"{failed}\n\n{describe_verdicts(judged)}"
        return f"{failed}\n\n{describe_evidence(judged, episode.reactant)}"


def _position(episode: Episode) -> str:
    current = episode.current_round()
    if current.ended_by:
        return f"Round {current.number} takes no more guesses. Call end_round."
    start = prompt("round", number=current.number, rounds=MAX_ROUNDS)
    return f"{start} Already submitted: {len(current.guesses)}." if current.guesses else start

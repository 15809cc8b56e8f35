"""TSBench for a model in another harness, which plays each episode through tools."""

import asyncio
from functools import partial
from typing import Any

from pydantic import BaseModel, JsonValue

from rxneval.adapters.mcp.server import ServedTool, serve
from rxneval.errors import InputError, UnfinishedError
from rxneval.models.tools import Tool, flat_schema
from rxneval.ts.benchmark import BUILT_INS, TsBenchmark
from rxneval.ts.episode import Episode
from rxneval.ts.exam import TsExam
from rxneval.ts.tools import Specification, specifications
from rxneval.ts.wording import describe_outcome, describe_rules, describe_task, prompt, prompts_hash

_INSTRUCTIONS = "An exam in building transition states. Call next_task until it says all is done."


class NoArguments(BaseModel):
    pass


class _EpisodeTool(Tool[Any]):
    """The episode checks the arguments, so that it can count the bad calls."""

    def call(self, arguments: dict[str, Any]) -> Any:
        return self.run(arguments)


def _specifications(exam: TsExam) -> list[Specification]:
    descriptions = {
        "next_task": "Get the rules and the next reaction. While one is unfinished, this "
        "repeats it.",
        "end_round": "End the round and validate its guesses, which can take minutes. Unused "
        "guesses are lost.",
    }
    guesses = exam.budget.guesses_per_round
    if guesses == 1:
        descriptions["submit"] = (
            "Submit and validate your guess, which can take minutes. This is final."
        )
    else:
        descriptions["submit"] = (
            "Submit the guesses of one hypothesis. This cannot be undone. A round takes "
            f"{guesses} guesses."
        )
    tools: list[Specification] = [("next_task", "", NoArguments), *specifications(exam)]
    return [(name, descriptions.get(name, text), arguments) for name, text, arguments in tools]


class HarnessBenchmark(TsBenchmark):
    """Serves a run to one MCP client. Every call is saved, so a restart gives no new budget."""

    _episode: Episode | None = None  # that of the first evaluation waiting
    _validating: asyncio.Task[str] | None = None  # until its answer has been delivered

    def player_settings(self) -> tuple[dict[str, JsonValue], dict[str, str]]:
        if self.model in BUILT_INS:
            raise InputError(f"{self.model!r} is a built-in. Name the model that the harness uses.")
        tools = [
            (name, text, flat_schema(arguments))
            for name, text, arguments in _specifications(self.exam)
        ]
        return {"harness": "mcp"}, {"prompts": prompts_hash(self.exam, tools)}

    @property
    def needs_client(self) -> bool:
        return False

    def serve(self) -> None:
        """Serve the episodes that are not scored, until the client leaves."""
        self.open()
        # A harness that keeps its context should not meet one reaction twice in a row.
        self._order = sorted(self.info.evaluations, key=lambda evaluation: evaluation.repeat)
        scored = {name for name, record in self.folder.records.items() if record.is_scored}
        self._waiting = [evaluation for evaluation in self._order if evaluation.id not in scored]
        self._one_at_a_time = asyncio.Lock()  # calls sent together must run in order
        handlers = {"next_task": self._next_task, "end_round": self._end_round}
        tools: list[ServedTool] = [
            Tool(name, text, arguments, handlers[name])
            if name in handlers
            else _EpisodeTool(name, text, arguments, partial(self._step, name))
            for name, text, arguments in _specifications(self.exam)
        ]
        try:
            asyncio.run(serve(_INSTRUCTIONS, tools))
        finally:
            self.finish()

    async def _next_task(self, _: BaseModel) -> str:
        async with self._one_at_a_time:
            if self._validating:
                await asyncio.wait([self._validating])
                self._validating = None
            if not self._waiting:
                return "All done. There are no more tasks."
            try:
                episode = self._episode or await self.open_episode(self._waiting[0])
            except UnfinishedError as error:
                raise self._skip_task(error) from error
            self._episode = episode
            if self._needs_automatic_validation(episode):  # the last server stopped before that
                return await self._validate(episode)
            parts = [
                describe_rules(self.exam, "harness_ending"),
                f"# Task {self._order.index(self._waiting[0]) + 1} of {len(self._order)}",
                describe_task(self.exam, episode.briefing),
                *(
                    describe_outcome(self.exam, round_, episode.briefing)
                    for round_ in episode.validated_rounds
                ),
                _describe_round_state(episode),
            ]
            return "\n\n".join(parts)

    async def _step(self, name: str, arguments: Any) -> str:
        async with self._one_at_a_time:
            if self._validating and self.exam.budget.guesses_per_round == 1:
                # A call has timed out. Its answer comes first, or a repeat would spend a guess.
                return await self._end_round_answer(self._validating)
            episode = self._current_episode()
            observation = await episode.step(name, arguments, defer=True)
            episode.save()
            if self._needs_automatic_validation(episode):
                self._validating = asyncio.create_task(self._validate(episode))
                return f"{observation.text}\n\n{await self._end_round_answer(self._validating)}"
            advice = "" if episode.guesses_left else " Call end_round."
            if observation.is_error:
                raise InputError(observation.text + advice)
            if name != "submit":
                return observation.text
            self._validating = None  # the model has gone on without the last round's answer
            return observation.text + advice

    def _needs_automatic_validation(self, episode: Episode) -> bool:
        """Whether the round is closed, under a budget that offers no `end_round`."""
        return self.exam.budget.guesses_per_round == 1 and not episode.guesses_left

    async def _end_round(self, _: BaseModel) -> str:
        """Validate the round. Repeating a call that timed out returns the same round's answer."""
        async with self._one_at_a_time:
            job = self._validating or asyncio.create_task(self._validate(self._current_episode()))
            self._validating = job
        return await self._end_round_answer(job)

    async def _end_round_answer(self, job: asyncio.Task[str]) -> str:
        await asyncio.wait([job])  # unlike awaiting the task, this does not cancel it
        if self._validating is job:
            self._validating = None
        return job.result()

    async def _validate(self, episode: Episode) -> str:
        try:
            observation = await episode.finish_round()
        except UnfinishedError as error:
            raise self._skip_task(error) from error
        if not observation.done:
            episode.save()
            return f"{observation.text}\n\n{_describe_round_state(episode)}"
        self._store()
        return f"{observation.text}\n\nThis task is over. Call next_task."

    def _skip_task(self, error: UnfinishedError) -> UnfinishedError:
        """Record the task as not scored. The next server on this folder resumes it."""
        self._store(error)
        return UnfinishedError(f"{error} This task is set aside, not scored. Call next_task.")

    def _store(self, error: UnfinishedError | None = None) -> None:
        self.folder.append(self.record(self._waiting[0], self._episode, error))
        self._waiting, self._episode = self._waiting[1:], None

    def _current_episode(self) -> Episode:
        if self._episode is None:
            raise InputError("No task is in play. Call next_task.")
        return self._episode


def _describe_round_state(episode: Episode) -> str:
    current, exam = episode.current_round(), episode.exam
    if current.ended_by:
        return f"Round {current.number} takes no more guesses. Call end_round."
    start = prompt(exam, "round", number=current.number, rounds=exam.budget.rounds)
    return f"{start} Already submitted: {len(current.guesses)}." if current.guesses else start

"""A model as a player: a generator of guesses, and a diagnostician of failures."""

import json
from functools import partial
from typing import Any

from pydantic import BaseModel

from rxneval.errors import InputError, NotScoredError
from rxneval.models.client import ModelClient
from rxneval.models.dialogue import Dialogue
from rxneval.models.errors import ContextOverflowError
from rxneval.models.tools import Tool, call_tool
from rxneval.models.usage import Usage
from rxneval.ts import wording
from rxneval.ts.episode import Episode
from rxneval.ts.records import Diagnosis, Round
from rxneval.ts.tools import REPORT_TOOL

_WARNING_TURNS = 3


class _Memory(BaseModel):
    generator: Dialogue = Dialogue()
    diagnostician: Dialogue = Dialogue()
    briefed_round: int = 0  # the last round that the generator was told to start
    idle_turns: int = 0  # in that round
    diagnosed_round: int = 0  # the last round whose evidence the diagnostician was given
    diagnosis_turns: int = 0  # on that round


class Agent:
    """Saves after every reply, so that a resume asks for none of them again."""

    def __init__(self, episode: Episode, client: ModelClient) -> None:
        self._episode, self._client, self._exam = episode, client, episode.exam
        self._memory = _Memory.model_validate(episode.state.driver)
        self._prompt = partial(wording.prompt, episode.exam)

    async def play(self) -> None:
        while not self._episode.is_over:
            ended = self._episode.validated_rounds
            if self._memory.briefed_round == len(ended):
                await self._brief(ended[-1] if ended else None)
            current = self._episode.current_round()
            while current.ended_by is None:
                await self._generate(current)
                self._save()
            await self._episode.finish_round()

    async def _brief(self, failed: Round | None) -> None:
        memory, exam, briefing = self._memory, self._exam, self._episode.briefing
        if failed is None:
            memory.generator.add_system_message(wording.describe_rules(exam, "ending"))
            parts = [wording.describe_task(exam, briefing)]
        else:
            parts = [wording.describe_outcome(exam, failed, briefing, in_full=False)]
            if exam.feedback == "diagnosis" and failed.guesses:
                await self._diagnose(failed)
            if failed.diagnosis is not None:
                advice = wording.describe_diagnosis(failed.diagnosis)
                parts.append(self._prompt("diagnosis", diagnosis=advice))
        memory.briefed_round += 1
        memory.idle_turns = 0
        parts.append(self._prompt("round", number=memory.briefed_round, rounds=exam.budget.rounds))
        memory.generator.add_user_message("\n\n".join(parts))

    async def _generate(self, current: Round) -> None:
        episode, dialogue, budget = self._episode, self._memory.generator, self._exam.budget
        try:
            usage = self._usage("generator")
            reply = await dialogue.take_turn(self._client, episode.tools, usage, self._step)
        except ContextOverflowError as error:
            if not dialogue.has_reply:
                message = f"The task does not fit the model's context: {error}"
                raise NotScoredError("does_not_fit", message) from error
            episode.close_round("out_of_context")
            return
        for call in reply.message.tool_calls or ():
            if call.parse_error:  # the dialogue has answered these itself
                episode.refuse_call(call.function, call.parse_error, "")
        is_idle = not reply.message.tool_calls
        self._memory.idle_turns += is_idle
        if self._memory.idle_turns >= budget.idle_turns_per_round:
            episode.close_round("idle")
        turns_left = episode.count_turn()
        if current.ended_by is None and (is_idle or turns_left == _WARNING_TURNS):
            dialogue.add_user_message(
                self._prompt("reminder", guesses=episode.guesses_left, turns=turns_left)
            )

    async def _step(self, tool: str, arguments: dict[str, Any]) -> str:
        # A round is validated after the whole reply, so no call of it spills into the next.
        observation = await self._episode.step(tool, arguments, defer=True)
        if observation.is_error:
            raise InputError(observation.text)
        return observation.text

    async def _diagnose(self, failed: Round) -> None:
        """Set the round's diagnosis, unless the model fails to give one."""
        memory, dialogue = self._memory, self._memory.diagnostician
        turns, usage = self._exam.budget.diagnosis_turns, self._usage("diagnostician")
        if memory.diagnosed_round < failed.number:
            self._present_evidence(failed)
        tools = [Tool(*REPORT_TOOL, partial(_accept_diagnosis, failed))]

        async def run(tool: str, arguments: dict[str, Any]) -> str:
            return call_tool(tools, tool, arguments)

        while failed.diagnosis is None and memory.diagnosis_turns < turns:
            try:
                reply = await dialogue.take_turn(self._client, tools, usage, run)
            except ContextOverflowError:
                memory.diagnosis_turns = turns
                return
            memory.diagnosis_turns += 1
            if not reply.message.tool_calls and memory.diagnosis_turns < turns:
                dialogue.add_user_message(self._prompt("diagnostician_reminder"))
            self._save()

    def _present_evidence(self, failed: Round) -> None:
        dialogue, briefing = self._memory.diagnostician, self._episode.briefing
        evidence = wording.describe_evidence(failed, briefing.reactant)
        text = self._prompt("evidence", number=failed.number, evidence=evidence)
        if not dialogue.messages:
            rules = self._prompt("diagnostician", level=self._exam.chosen_engine.label)
            if self._exam.criterion == "lowest":
                rules += "\n\n# This exam\n\nThe generator was told: "
                rules += wording.describe_criterion(self._exam)
            dialogue.add_system_message(rules)
            text = f"{wording.describe_task(self._exam, briefing)}\n\n{text}"
        dialogue.add_user_message(text)
        self._memory.diagnosed_round, self._memory.diagnosis_turns = failed.number, 0

    def _usage(self, role: str) -> Usage:
        return self._episode.state.usage.setdefault(role, Usage())

    def _save(self) -> None:
        self._episode.state.driver = self._memory.model_dump(mode="json", exclude_none=True)
        self._episode.save()


def _accept_diagnosis(failed: Round, diagnosis: Diagnosis) -> str:
    branches = sorted({guess.branch for guess in failed.guesses})
    # Small models invent further branches, which is no reason to lose the rest of the diagnosis.
    decisions = tuple(each for each in diagnosis.branches if each.branch in branches)
    if sorted(decision.branch for decision in decisions) != branches:
        example = [{"branch": each, "decision": "refine", "reason": "why"} for each in branches]
        raise InputError(
            f"Call {REPORT_TOOL[0]} again with one decision, refine or replace, for each branch of "
            f'this round, in this form: "branches": {json.dumps(example)}'
        )
    failed.diagnosis = diagnosis.model_copy(update={"branches": decisions})
    return "The generator has your diagnosis."

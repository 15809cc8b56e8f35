"""A model as a player. One dialogue generates guesses, and another diagnoses failed rounds."""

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

_WARNING_TURNS = 3  # the generator gets a reminder when this many turns are left


class _AgentState(BaseModel):
    generator: Dialogue = Dialogue()
    diagnostician: Dialogue = Dialogue()
    briefed_round: int = 0  # the last round that the generator was told to start
    idle_turns: int = 0  # in that round
    diagnosed_round: int = 0  # the last round whose evidence the diagnostician was given
    diagnosis_turns: int = 0  # on that round


class ModelPlayer:
    """A `Player` that asks a model. The seed is not sent to it."""

    def __init__(self, client: ModelClient) -> None:
        self._client = client

    async def play(self, episode: Episode, seed: int) -> None:
        await _Agent(episode, self._client).play()


class _Agent:
    """The dialogues of one episode. They are saved after every reply, so none is paid for twice."""

    def __init__(self, episode: Episode, client: ModelClient) -> None:
        self._episode, self._client, self._exam = episode, client, episode.exam
        self._state = _AgentState.model_validate(episode.state.driver)
        self._prompt = partial(wording.prompt, episode.exam)

    async def play(self) -> None:
        while not self._episode.is_over:
            validated = self._episode.validated_rounds
            if self._state.briefed_round == len(validated):
                await self._start_round(validated[-1] if validated else None)
            current = self._episode.current_round()
            while current.ended_by is None:
                await self._take_turn(current)
                self._save()
            await self._episode.finish_round()

    async def _start_round(self, failed_round: Round | None) -> None:
        state, exam, briefing = self._state, self._exam, self._episode.briefing
        if failed_round is None:
            state.generator.add_system_message(wording.describe_rules(exam, "ending"))
            parts = [wording.describe_task(exam, briefing)]
        else:
            parts = [wording.describe_outcome(exam, failed_round, briefing, in_full=False)]
            if exam.feedback == "diagnosis" and failed_round.guesses:
                await self._diagnose(failed_round)
            if failed_round.diagnosis is not None:
                advice = wording.describe_diagnosis(failed_round.diagnosis)
                parts.append(self._prompt("diagnosis", diagnosis=advice))
        state.briefed_round += 1
        state.idle_turns = 0
        parts.append(self._prompt("round", number=state.briefed_round, rounds=exam.budget.rounds))
        state.generator.add_user_message("\n\n".join(parts))

    async def _take_turn(self, current: Round) -> None:
        episode, dialogue, budget = self._episode, self._state.generator, self._exam.budget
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
        if is_idle:
            self._state.idle_turns += 1
        if self._state.idle_turns >= budget.idle_turns_per_round:
            episode.close_round("idle")
        turns_left = episode.count_turn()
        if current.ended_by is None and (is_idle or turns_left == _WARNING_TURNS):
            dialogue.add_user_message(
                self._prompt("reminder", guesses=episode.guesses_left, turns=turns_left)
            )

    async def _step(self, tool: str, arguments: dict[str, Any]) -> str:
        # Validate only after the whole reply, so that none of its calls falls into the next round.
        observation = await self._episode.step(tool, arguments, defer=True)
        if observation.is_error:
            raise InputError(observation.text)
        return observation.text

    async def _diagnose(self, failed_round: Round) -> None:
        """Set the round's diagnosis, unless the model fails to give one."""
        state, dialogue = self._state, self._state.diagnostician
        turns, usage = self._exam.budget.diagnosis_turns, self._usage("diagnostician")
        if state.diagnosed_round < failed_round.number:
            self._present_evidence(failed_round)
        tools = [Tool(*REPORT_TOOL, partial(_accept_diagnosis, failed_round))]

        async def run(tool: str, arguments: dict[str, Any]) -> str:
            return call_tool(tools, tool, arguments)

        while failed_round.diagnosis is None and state.diagnosis_turns < turns:
            try:
                reply = await dialogue.take_turn(self._client, tools, usage, run)
            except ContextOverflowError:
                state.diagnosis_turns = turns
                return
            state.diagnosis_turns += 1
            if not reply.message.tool_calls and state.diagnosis_turns < turns:
                dialogue.add_user_message(self._prompt("diagnostician_reminder"))
            self._save()

    def _present_evidence(self, failed_round: Round) -> None:
        dialogue, briefing = self._state.diagnostician, self._episode.briefing
        evidence = wording.describe_evidence(failed_round, briefing.reactant)
        text = self._prompt("evidence", number=failed_round.number, evidence=evidence)
        if not dialogue.messages:
            rules = self._prompt("diagnostician", level=self._exam.chosen_engine.label)
            if self._exam.criterion == "lowest":
                rules += "\n\n# This exam\n\nThe generator was told: "
                rules += wording.describe_criterion(self._exam)
            dialogue.add_system_message(rules)
            text = f"{wording.describe_task(self._exam, briefing)}\n\n{text}"
        dialogue.add_user_message(text)
        self._state.diagnosed_round, self._state.diagnosis_turns = failed_round.number, 0

    def _usage(self, role: str) -> Usage:
        return self._episode.state.usage.setdefault(role, Usage())

    def _save(self) -> None:
        self._episode.state.driver = self._state.model_dump(mode="json", exclude_none=True)
        self._episode.save()


def _accept_diagnosis(failed_round: Round, diagnosis: Diagnosis) -> str:
    branches = sorted({guess.branch for guess in failed_round.guesses})
    # Small models invent further branches, which is no reason to lose the rest of the diagnosis.
    decisions = tuple(decision for decision in diagnosis.branches if decision.branch in branches)
    if sorted(decision.branch for decision in decisions) != branches:
        example = [{"branch": number, "decision": "refine", "reason": "why"} for number in branches]
        raise InputError(
            f"Call {REPORT_TOOL[0]} again with one decision, refine or replace, for each branch of "
            f'this round, in this form: "branches": {json.dumps(example)}'
        )
    failed_round.diagnosis = diagnosis.model_copy(update={"branches": decisions})
    return "The generator has your diagnosis."

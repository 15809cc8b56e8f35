"""One attempt at one problem. Every player acts through `Episode.step`.

An episode has no access to the reference transition state.
"""

import asyncio
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import BaseModel, JsonValue

from rxneval.chem.editing.editor import Edit, apply_edits, editing_graph
from rxneval.chem.editing.measure import atom_indices, measure
from rxneval.chem.structure import Structure
from rxneval.errors import InputError
from rxneval.models.tools import Tool, call_tool
from rxneval.models.usage import Usage
from rxneval.qc.verdict import Trace
from rxneval.support.identity import digest
from rxneval.ts import tools
from rxneval.ts.evidence import gather_evidence
from rxneval.ts.exam import TsExam
from rxneval.ts.problems import STORED_AS_TASK, Briefing
from rxneval.ts.records import Assessment, Guess, Progress, Round, RoundEnding
from rxneval.ts.tools import REACTANT
from rxneval.ts.wording import describe_build, describe_outcome

MAX_REPEATED_ERRORS = 3  # the same failing call, so many times in a row, ends the round
MAX_NAME_CHARACTERS = 80
MAX_STRUCTURES = 500
MAX_EDITS_PER_STRUCTURE = 1000
# An edit counts as undone when later ones have moved its value by more than this, in Å or degrees.
_UNDONE_TOLERANCE = {"bond": 0.02, "angle": 2.0, "dihedral": 2.0}

# Sends a guess to the referee. Takes the round's number and the guess.
Assess = Callable[[int, Guess], Awaitable[Assessment]]


class EpisodeState(BaseModel, validate_by_name=True, serialize_by_alias=True):
    """Everything that a resume needs."""

    briefing: Annotated[Briefing, STORED_AS_TASK]
    structures: dict[str, tuple[Edit, ...]] = {REACTANT: ()}
    rounds: list[Round] = []
    usage: dict[str, Usage] = {}
    driver: dict[str, JsonValue] = {}  # the player's own memory, such as its dialogues
    last_bad_call: str = ""  # a hash, if the round's last call failed
    bad_call_repeats: int = 0


@dataclass(frozen=True)
class Observation:
    """The result of `Environment.reset` or `Environment.step`.

    Attributes:
        text: The only part to show to the model.
        is_error: Whether the call was a mistake, and so changed nothing.
        done: Whether the episode is over.
        reward: 1.0 for the step that solves the problem, and otherwise 0.0.
        info: For the trainer: `problem`, `round`, `guesses_left`, and the `verdicts` of a round
            that has just ended.
    """

    text: str
    is_error: bool = False
    done: bool = False
    reward: float = 0.0
    info: dict[str, Any] = field(default_factory=dict)


class Episode:
    """The rules of play: the tools, the rounds and the budget. `save` stores a checkpoint."""

    def __init__(
        self, exam: TsExam, state: EpisodeState, assess: Assess, save: Callable[[], None]
    ) -> None:
        self.exam = exam
        self.state = state
        self.briefing = state.briefing
        self.save = save
        self._assess = assess
        self._store = StructureStore(state.briefing, state.structures)
        handlers: dict[str, Callable[[Any], str]] = {
            "edit": self._store.edit,
            "measure": self._store.measure,
            "submit": self._submit_one if exam.budget.guesses_per_round == 1 else self._submit,
            "end_round": self._end_round,
        }
        self.tools: list[Tool[str]] = [
            Tool(name, description, arguments, handlers[name])
            for name, description, arguments in tools.specifications(exam)
        ]

    async def step(self, tool: str, arguments: Any, *, defer: bool = False) -> Observation:
        """Make one tool call. If the round is then closed, validate it and return its feedback.

        With `defer`, validation waits for `finish_round`. If a guess gets no verdict, this raises
        `UnfinishedError`, and `finish_round` tries again.
        """
        if self.is_over:
            return Observation("The episode is over.", is_error=True, done=True)
        current = self.current_round()
        try:
            observation = Observation(call_tool(self.tools, tool, arguments))
        except InputError as error:
            observation = Observation(self.refuse_call(tool, arguments, str(error)), is_error=True)
        else:
            current.tool_calls += 1
            self.state.last_bad_call = ""
        if defer or current.ended_by is None:
            return observation
        return await self.finish_round()

    def refuse_call(self, tool: str, arguments: Any, message: str) -> str:
        """Count a bad call, and return its error message, with a warning if it is repeated."""
        current, state = self.current_round(), self.state
        current.tool_calls += 1
        current.bad_calls += 1
        call = digest(str(tool), repr(arguments))
        state.bad_call_repeats = state.bad_call_repeats + 1 if call == state.last_bad_call else 1
        state.last_bad_call = call
        if current.ended_by or state.bad_call_repeats == 1:
            return message
        what = "the task" if self.exam.budget.rounds == 1 else "the round"
        if state.bad_call_repeats < MAX_REPEATED_ERRORS:
            return f"{message} Do not repeat this call: failing with it again ends {what}."
        self.close_round("repeated_error")
        return f"This call has failed {MAX_REPEATED_ERRORS} times in a row, which ends {what}."

    async def finish_round(self) -> Observation:
        """Close the current round if it is open, validate it, and return its feedback."""
        current = self.current_round()
        self.close_round("ended")
        await self.validate_round()
        text = describe_outcome(self.exam, current, self.briefing)
        return Observation(text, done=self.is_over, reward=float(current.passed))

    @property
    def validated_rounds(self) -> list[Round]:
        return [round_ for round_ in self.state.rounds if round_.judged]

    @property
    def is_over(self) -> bool:
        validated = self.validated_rounds
        stopped = any(round_.passed or round_.ended_by == "out_of_context" for round_ in validated)
        return stopped or len(validated) == self.exam.budget.rounds

    @property
    def guesses_left(self) -> int:
        current = self.current_round()
        return 0 if current.ended_by else self.exam.budget.guesses_per_round - len(current.guesses)

    def current_round(self) -> Round:
        """Return the current round. If the last one has been validated, open the next."""
        if self.is_over:
            raise InputError("The episode is over.")
        rounds = self.state.rounds
        if not rounds or rounds[-1].judged:
            rounds.append(Round(number=len(rounds) + 1))
            self.state.last_bad_call = ""
        return rounds[-1]

    def close_round(self, ending: RoundEnding) -> None:
        """Accept no more guesses in the current round. The first reason given is kept."""
        current = self.current_round()
        current.ended_by = current.ended_by or ending

    def count_turn(self) -> int:
        """Count one of the player's replies, and return how many are left in the round."""
        current = self.current_round()
        current.turns += 1
        left = self.exam.budget.turns_per_round - current.turns
        if left <= 0:
            self.close_round("out_of_turns")
        return left

    async def validate_round(self) -> None:
        """Validate, in parallel, the last round's guesses that have no verdict, and save each.

        If a guess gets no verdict, its error is raised, unless another guess has passed: the
        outcome is then already decided.
        """
        current = self.state.rounds[-1]
        self.save()

        async def assess(guess: Guess) -> None:
            guess.assessment = await self._assess(current.number, guess)
            self.save()

        waiting = [assess(guess) for guess in current.guesses if guess.assessment is None]
        for error in await asyncio.gather(*waiting, return_exceptions=True):
            if error is None:
                continue
            if not current.passed or isinstance(error, OSError | asyncio.CancelledError):
                raise error
        current.judged = True

    def _submit(self, arguments: tools.SubmitArguments) -> str:
        if len(arguments.guesses) > self.guesses_left:
            advice = (
                f"Submit at most {self.guesses_left}." if self.guesses_left else "It has ended."
            )
            raise InputError(
                f"Not submitted: a round takes {self.exam.budget.guesses_per_round} guesses, and "
                f"this one has room for {self.guesses_left} more. {advice}"
            )
        submitted = [(guess.structure, guess.progress) for guess in arguments.guesses]
        branch = self._add_guesses(arguments.hypothesis, submitted)
        text = f"Submitted as branch {branch}. Guesses left in this round: {self.guesses_left}."
        all_edits = [guess.edits for round_ in self.state.rounds for guess in round_.guesses]
        new_edits = all_edits[-len(submitted) :]
        if () in new_edits:
            text += " That was the unchanged reactant. Submit the name of what you build with edit."
        elif any(all_edits.count(edits) > 1 for edits in new_edits):
            text += " The same geometry twice gets the same verdict. Build another with edit."
        return text

    def _submit_one(self, arguments: tools.SubmitOneArguments) -> str:
        if not self.guesses_left:
            raise InputError("Not submitted: there is no guess left. Wait for the result.")
        self._add_guesses("", [(arguments.structure, "middle")])
        return "Submitted."

    def _add_guesses(self, hypothesis: str, submitted: list[tuple[str, Progress]]) -> int:
        """Add all of the structures to the round, or none. Return their branch's number."""
        edits = [self._store.edits_of(name) for name, _ in submitted]
        guesses = self.current_round().guesses
        branches = {guess.hypothesis: guess.branch for guess in guesses}
        branch = branches.get(hypothesis, len(branches) + 1)
        for (name, progress), guess_edits in zip(submitted, edits, strict=True):
            guess = Guess(
                number=len(guesses) + 1,
                branch=branch,
                hypothesis=hypothesis,
                progress=progress,
                name=name,
                edits=guess_edits,
            )
            guesses.append(guess)
        if not self.guesses_left:
            self.close_round("all_submitted")
        return branch

    def _end_round(self, _: tools.EndRoundArguments) -> str:
        self.close_round("ended")
        return "The round has ended."


class StructureStore:
    """The structures that a player has built, each stored as its edits of the reactant.

    A call that fails changes nothing.
    """

    def __init__(self, briefing: Briefing, structures: dict[str, tuple[Edit, ...]]) -> None:
        self._briefing, self._structures = briefing, structures

    def edits_of(self, name: str) -> tuple[Edit, ...]:
        if name not in self._structures:
            name = name[:MAX_NAME_CHARACTERS]
            example = json.dumps(tools.EDIT_EXAMPLE | {"name": name}, ensure_ascii=False)
            raise InputError(
                f"There is no structure {name!r} yet. Build it first: call edit with your own "
                f"atoms and values, in this form: {example}. {self._describe_names()}"
            )
        return self._structures[name]

    def edit(self, arguments: tools.EditArguments) -> str:
        name, edits = arguments.name, arguments.edits
        if name == REACTANT or not 0 < len(name) <= MAX_NAME_CHARACTERS:
            raise InputError(
                f"The result needs a name of its own, of 1 to {MAX_NAME_CHARACTERS} characters. "
                f'Call edit again with "name": "guess" and "start": "{REACTANT}".'
            )
        if arguments.start not in self._structures:
            raise InputError(
                f"There is no structure {arguments.start[:MAX_NAME_CHARACTERS]!r} to start from. "
                f'Call edit again with "start": "{REACTANT}". {self._describe_names()}'
            )
        if len(self._structures.keys() | {name}) > MAX_STRUCTURES:
            raise InputError(f"There are already {MAX_STRUCTURES} structures. Reuse a name.")
        history = (*self.edits_of(arguments.start), *edits)
        if len(history) > MAX_EDITS_PER_STRUCTURE:
            raise InputError(f"A structure may take at most {MAX_EDITS_PER_STRUCTURE} edits.")
        try:
            built = apply_edits(self._structure(arguments.start), edits)
        except InputError as error:
            raise InputError(
                f"{error} Nothing was built. Correct that edit and call edit again. One edit sets "
                f"one value, such as {json.dumps(tools.EDIT_EXAMPLE['edits'])}."
            ) from error
        self._structures[name] = history
        evidence = gather_evidence(self._briefing, built, Trace())
        lines = [f"Built {name!r}.", describe_build(evidence, built)]
        last_edits = {edit.atoms: edit for edit in edits}.values()
        descriptions = [_describe_if_undone(edit, built) for edit in last_edits]
        undone = [text for text in descriptions if text]
        if undone:
            lines.append(f"Later edits changed these: {'; '.join(undone)}.")
        lines.append(f"To use it, submit {name!r}, or start another edit from it.")
        return "\n".join(lines)

    def measure(self, arguments: tools.MeasureArguments) -> str:
        structure = self._structure(arguments.structure)
        against = None if arguments.structure == REACTANT else self._briefing.reactant
        return "\n".join(_answer_query(structure, atoms, against) for atoms in arguments.queries)

    def _describe_names(self) -> str:
        return f"The structures so far are {', '.join(map(repr, list(self._structures)[-20:]))}."

    def _structure(self, name: str) -> Structure:
        return apply_edits(self._briefing.reactant, self.edits_of(name))


def _answer_query(structure: Structure, atoms: list[int], against: Structure | None) -> str:
    """Answer one query of `measure`. An error is returned as text, so the others still run."""
    try:
        if len(atoms) == 1:
            [index] = atom_indices(structure, atoms)
            neighbours = map(structure.label, editing_graph(structure).neighbours[index])
            return f"{structure.label(index)} is bonded to: {', '.join(neighbours) or 'nothing'}"
        measurement = measure(structure, atoms)
    except InputError as error:
        return f"{str(atoms)[:60]}: {error}"
    try:
        return measure(structure, atoms, against).describe()
    except InputError:
        return f"{measurement.describe()} (undefined in the reactant)"


def _describe_if_undone(edit: Edit, built: Structure) -> str | None:
    try:
        actual = measure(built, edit.atoms)
    except InputError:
        return None
    deviation = abs(actual.value - edit.value)
    if edit.kind == "dihedral":
        deviation = min(deviation % 360, -deviation % 360)
    return (
        f"{actual.describe()}, not {edit.value:g}"
        if deviation > _UNDONE_TOLERANCE[edit.kind]
        else None
    )

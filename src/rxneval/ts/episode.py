"""One try at one problem. Every player acts through `Episode.step`, which has no reference."""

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
# An edit counts as undone when later ones have moved its value by more than this.
_DRIFT = {"bond": 0.02, "angle": 2.0, "dihedral": 2.0}

# The way to the referee. Takes the round's number and a guess.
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
    """The answer to a call. Only `text` is for the player."""

    text: str
    is_error: bool = False  # the call was a mistake, and changed nothing
    done: bool = False
    reward: float = 0.0  # 1 for the step that solves the problem
    info: dict[str, Any] = field(default_factory=dict)


class Episode:
    def __init__(
        self, exam: TsExam, state: EpisodeState, assess: Assess, save: Callable[[], None]
    ) -> None:
        self.exam, self.state, self.briefing = exam, state, state.briefing
        self.save, self._assess = save, assess
        self._sketchbook = Sketchbook(state.briefing, state.structures)
        runs: dict[str, Callable[[Any], str]] = {
            "edit": self._sketchbook.edit,
            "measure": self._sketchbook.measure,
            "submit": self._submit_one if exam.budget.guesses_per_round == 1 else self._submit,
            "end_round": self._end_round,
        }
        self.tools: list[Tool[str]] = [
            Tool(name, text, given, runs[name]) for name, text, given in tools.specifications(exam)
        ]

    async def step(self, tool: str, arguments: Any, *, defer: bool = False) -> Observation:
        """Make one call. If it leaves the round closed, validate the round and give its feedback.

        With `defer`, that waits for `finish_round`. If a guess gets no verdict, `UnfinishedError`
        is raised, and `finish_round` tries again.
        """
        if self.is_over:
            return Observation("The episode is over.", is_error=True, done=True)
        current = self.current_round()
        try:
            seen = Observation(call_tool(self.tools, tool, arguments))
        except InputError as error:
            seen = Observation(self.refuse_call(tool, arguments, str(error)), is_error=True)
        else:
            current.tool_calls += 1
            self.state.last_bad_call = ""
        if defer or current.ended_by is None:
            return seen
        return await self.finish_round()

    def refuse_call(self, tool: str, arguments: Any, message: str) -> str:
        """Count a bad call, and return its error message with what repeating it costs."""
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
        """Close the round in play if it is open, validate it, and return its feedback."""
        current = self.current_round()
        self.close_round("ended")
        await self.validate_round()
        text = describe_outcome(self.exam, current, self.briefing)
        return Observation(text, done=self.is_over, reward=float(current.passed))

    @property
    def validated_rounds(self) -> list[Round]:
        return [each for each in self.state.rounds if each.judged]

    @property
    def is_over(self) -> bool:
        done = self.validated_rounds
        stopped = any(each.passed or each.ended_by == "out_of_context" for each in done)
        return stopped or len(done) == self.exam.budget.rounds

    @property
    def guesses_left(self) -> int:
        current = self.current_round()
        return 0 if current.ended_by else self.exam.budget.guesses_per_round - len(current.guesses)

    def current_round(self) -> Round:
        """Return the round in play, opening the next one if the last has been validated."""
        if self.is_over:
            raise InputError("The episode is over.")
        rounds = self.state.rounds
        if not rounds or rounds[-1].judged:
            rounds.append(Round(number=len(rounds) + 1))
            self.state.last_bad_call = ""
        return rounds[-1]

    def close_round(self, ending: RoundEnding) -> None:
        """Take no more guesses in the round in play. The first ending given stands."""
        current = self.current_round()
        current.ended_by = current.ended_by or ending

    def count_turn(self) -> int:
        """Count one of the player's replies, and return how many are left in the round."""
        current = self.current_round()
        current.turns += 1
        if (left := self.exam.budget.turns_per_round - current.turns) <= 0:
            self.close_round("out_of_turns")
        return left

    async def validate_round(self) -> None:
        """Get the verdicts that the last round lacks, all at once, and save each.

        If a guess gets none, its error is raised, unless another has passed: no verdict could
        then change the outcome.
        """
        current = self.state.rounds[-1]
        self.save()

        async def assess(guess: Guess) -> None:
            guess.assessment = await self._assess(current.number, guess)
            self.save()

        waiting = [assess(guess) for guess in current.guesses if guess.assessment is None]
        for error in filter(None, await asyncio.gather(*waiting, return_exceptions=True)):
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
        named = [(each.structure, each.progress) for each in arguments.guesses]
        branch = self._add_guesses(arguments.hypothesis, named)
        text = f"Submitted as branch {branch}. Guesses left in this round: {self.guesses_left}."
        every = [guess.edits for each in self.state.rounds for guess in each.guesses]
        new = every[-len(named) :]
        if () in new:
            text += " That was the unchanged reactant. Submit the name of what you build with edit."
        elif any(every.count(edits) > 1 for edits in new):
            text += " The same geometry twice gets the same verdict. Build another with edit."
        return text

    def _submit_one(self, arguments: tools.SubmitOneArguments) -> str:
        if not self.guesses_left:
            raise InputError("Not submitted: there is no guess left. Wait for the result.")
        self._add_guesses("", [(arguments.structure, "middle")])
        return "Submitted."

    def _add_guesses(self, hypothesis: str, named: list[tuple[str, Progress]]) -> int:
        """Add all of the structures to the round, or none. Return their branch's number."""
        edits = [self._sketchbook.edits_of(name) for name, _ in named]
        guesses = self.current_round().guesses
        branches = {guess.hypothesis: guess.branch for guess in guesses}
        branch = branches.get(hypothesis, len(branches) + 1)
        for (name, progress), own in zip(named, edits, strict=True):
            guess = Guess(
                number=len(guesses) + 1,
                branch=branch,
                hypothesis=hypothesis,
                progress=progress,
                name=name,
                edits=own,
            )
            guesses.append(guess)
        if not self.guesses_left:
            self.close_round("all_submitted")
        return branch

    def _end_round(self, _: tools.EndRoundArguments) -> str:
        self.close_round("ended")
        return "The round has ended."


class Sketchbook:
    """Each structure is kept as its edits of the reactant. A mistake changes nothing."""

    def __init__(self, briefing: Briefing, structures: dict[str, tuple[Edit, ...]]) -> None:
        self._briefing, self._structures = briefing, structures

    def edits_of(self, name: str) -> tuple[Edit, ...]:
        if name not in self._structures:
            name = name[:MAX_NAME_CHARACTERS]
            example = json.dumps(tools.EDIT_EXAMPLE | {"name": name}, ensure_ascii=False)
            raise InputError(
                f"There is no structure {name!r} yet. Build it first: call edit with your own "
                f"atoms and values, in this form: {example}. {self._listed()}"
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
                f'Call edit again with "start": "{REACTANT}". {self._listed()}'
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
        if undone := [text for edit in last_edits if (text := _drift(edit, built))]:
            lines.append(f"Later edits changed these: {'; '.join(undone)}.")
        lines.append(f"To use it, submit {name!r}, or start another edit from it.")
        return "\n".join(lines)

    def measure(self, arguments: tools.MeasureArguments) -> str:
        structure = self._structure(arguments.structure)
        against = None if arguments.structure == REACTANT else self._briefing.reactant
        return "\n".join(_answer(structure, atoms, against) for atoms in arguments.queries)

    def _listed(self) -> str:
        return f"The structures so far are {', '.join(map(repr, list(self._structures)[-20:]))}."

    def _structure(self, name: str) -> Structure:
        return apply_edits(self._briefing.reactant, self.edits_of(name))


def _answer(structure: Structure, atoms: list[int], against: Structure | None) -> str:
    """Answer one query. A bad one must not cost the others their answers."""
    try:
        if len(atoms) == 1:
            [index] = atom_indices(structure, atoms)
            around = map(structure.label, editing_graph(structure).neighbours[index])
            return f"{structure.label(index)} is bonded to: {', '.join(around) or 'nothing'}"
        alone = measure(structure, atoms)
    except InputError as error:
        return f"{str(atoms)[:60]}: {error}"
    try:
        return measure(structure, atoms, against).describe()
    except InputError:
        return f"{alone.describe()} (undefined in the reactant)"


def _drift(edit: Edit, built: Structure) -> str | None:
    try:
        now = measure(built, edit.atoms)
    except InputError:
        return None
    miss = abs(now.value - edit.value)
    if edit.kind == "dihedral":
        miss = min(miss % 360, -miss % 360)
    return f"{now.describe()}, not {edit.value:g}" if miss > _DRIFT[edit.kind] else None

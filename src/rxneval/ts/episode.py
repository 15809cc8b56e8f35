"""One try at one problem. Every player acts through `Episode.step`, which holds no key."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, JsonValue

from rxneval.chem.editing.editor import Edit
from rxneval.errors import InputError
from rxneval.models.tools import Tool, call_tool
from rxneval.models.usage import Usage
from rxneval.ts import tools
from rxneval.ts.exam import TsExam
from rxneval.ts.problems import Briefing
from rxneval.ts.records import Assessment, Guess, Round, RoundEnding
from rxneval.ts.sketchbook import REACTANT, Sketchbook
from rxneval.ts.wording import describe_outcome

# The way to the referee. Takes the round's number and a guess.
Assess = Callable[[int, Guess], Awaitable[Assessment]]


class EpisodeState(BaseModel):
    """Everything that a resume needs."""

    task: Briefing
    structures: dict[str, tuple[Edit, ...]] = {REACTANT: ()}
    rounds: list[Round] = []
    usage: dict[str, Usage] = {}
    driver: dict[str, JsonValue] = {}  # the player's own memory, such as its dialogues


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
        self.exam, self.state, self.briefing = exam, state, state.task
        self.save, self._assess = save, assess
        self._sketchbook = Sketchbook(state.task, state.structures)
        runs = {"edit": self._sketchbook.edit, "measure": self._sketchbook.measure}
        own: dict[str, Any] = runs | {"submit": self._submit, "end_round": self._end_round}
        self.tools: list[Tool[str]] = [
            Tool(name, text, given, own[name])
            for name, text, given in tools.specifications(exam.budget)
        ]

    async def step(self, tool: str, arguments: Any, *, defer: bool = False) -> Observation:
        """Make one call. If it leaves the round closed, validate the round and give its feedback.

        With `defer`, that waits for a later step, such as `end_round`. If a guess gets no verdict,
        `UnfinishedError` is raised, and `end_round` tries again.
        """
        try:
            current = self.current_round()
            text = call_tool(self.tools, tool, arguments)
        except InputError as error:
            return Observation(str(error), is_error=True, done=self.is_over)
        if defer or current.ended_by is None:
            return Observation(text)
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
            last = self.exam.budget.rounds
            raise InputError(f"The episode is over. It ends with a pass, or round {last}.")
        rounds = self.state.rounds
        if not rounds or rounds[-1].judged:
            rounds.append(Round(number=len(rounds) + 1))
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
            guess.judgement = await self._assess(current.number, guess)
            self.save()

        waiting = [assess(guess) for guess in current.guesses if guess.judgement is None]
        for error in filter(None, await asyncio.gather(*waiting, return_exceptions=True)):
            if not current.passed or isinstance(error, OSError | asyncio.CancelledError):
                raise error
        current.judged = True

    def _submit(self, arguments: tools.SubmitArguments) -> str:
        edits = [self._sketchbook.edits_of(each.structure) for each in arguments.guesses]
        if len(edits) > self.guesses_left:
            raise InputError(
                f"Not submitted: a round takes {self.exam.budget.guesses_per_round} guesses, and "
                f"this one has room for {self.guesses_left} more."
            )
        guesses = self.current_round().guesses
        branches = {guess.hypothesis: guess.branch for guess in guesses}
        branch = branches.get(arguments.hypothesis, len(branches) + 1)
        for each, own in zip(arguments.guesses, edits, strict=True):
            guess = Guess(
                number=len(guesses) + 1,
                branch=branch,
                hypothesis=arguments.hypothesis,
                progress=each.progress,
                name=each.structure,
                edits=own,
            )
            guesses.append(guess)
        if not self.guesses_left:
            self.close_round("all_submitted")
        return f"Submitted as branch {branch}. Guesses left in this round: {self.guesses_left}."

    def _end_round(self, _: tools.EndRoundArguments) -> str:
        self.close_round("ended")
        return "The round has ended."

"""One attempt at one reaction: the task, named structures, the budget, rounds and verdicts.

Every driver, a model or a baseline, acts through an `Episode`. It holds no reference structure.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from pydantic import BaseModel, JsonValue

from rxneval.chem.editor import Edit, apply_edits
from rxneval.chem.structure import Structure
from rxneval.chem.xyz import parse_xyz
from rxneval.errors import InputError
from rxneval.runs.records import Usage
from rxneval.ts.baselines.proposal import Progress
from rxneval.ts.corpus import Task
from rxneval.ts.records import Guess, Judgement, Round, RoundEnding
from rxneval.ts.settings import GUESSES_PER_ROUND, MAX_ROUNDS

REACTANT = "reactant"
MAX_NAME_CHARACTERS = 80
MAX_STRUCTURES = 500
MAX_EDITS_PER_STRUCTURE = 1000

# Takes the round's number and a guess.
Judge = Callable[[int, Guess], Awaitable[Judgement]]


class EpisodeState(BaseModel):
    """Everything that a resume needs."""

    task: Task
    structures: dict[str, tuple[Edit, ...]] = {REACTANT: ()}
    rounds: list[Round] = []
    usage: dict[str, Usage] = {}
    driver: dict[str, JsonValue] = {}  # the driver's own memory, such as its dialogues


class Episode:
    """A mistake by the driver raises `InputError`, and changes nothing."""

    def __init__(self, state: EpisodeState, judge: Judge, save: Callable[[], None]) -> None:
        self.state = state
        self.task = state.task
        self.reactant = parse_xyz(state.task.reactant_xyz)
        self.save = save
        self._judge = judge

    @property
    def judged_rounds(self) -> list[Round]:
        return [each for each in self.state.rounds if each.judged]

    @property
    def is_over(self) -> bool:
        done = self.judged_rounds
        stopped = any(each.passed or each.ended_by == "out_of_context" for each in done)
        return stopped or len(done) == MAX_ROUNDS

    def current_round(self) -> Round:
        """Return the round in play, opening the next one if the last has been judged."""
        if self.is_over:
            raise InputError(f"The episode is over. It ends with a pass, or round {MAX_ROUNDS}.")
        rounds = self.state.rounds
        if not rounds or rounds[-1].judged:
            rounds.append(Round(number=len(rounds) + 1))
        return rounds[-1]

    def edits_of(self, name: str) -> tuple[Edit, ...]:
        """Return the edits that lead from the reactant to a named structure."""
        if name not in self.state.structures:
            known = ", ".join(map(repr, list(self.state.structures)[-20:]))
            raise InputError(f"There is no structure {name[:MAX_NAME_CHARACTERS]!r}. Use {known}.")
        return self.state.structures[name]

    def structure(self, name: str) -> Structure:
        return apply_edits(self.reactant, self.edits_of(name))

    def build(self, name: str, start: str, edits: Sequence[Edit]) -> Structure:
        """Edit the structure `start` and keep the result as `name`, replacing any of that name."""
        if name == REACTANT or not 0 < len(name) <= MAX_NAME_CHARACTERS:
            raise InputError(
                f"Name the result with 1 to {MAX_NAME_CHARACTERS} characters, and not {REACTANT!r}."
            )
        if len(self.state.structures.keys() | {name}) > MAX_STRUCTURES:
            raise InputError(f"There are already {MAX_STRUCTURES} structures. Reuse a name.")
        history = (*self.edits_of(start), *edits)
        if len(history) > MAX_EDITS_PER_STRUCTURE:
            raise InputError(f"A structure may take at most {MAX_EDITS_PER_STRUCTURE} edits.")
        built = apply_edits(self.structure(start), edits)
        self.state.structures[name] = history
        return built

    def check_room(self, guesses: int) -> None:
        """Refuse unless the round in play can take this many more guesses."""
        current = self.current_round()
        left = 0 if current.ended_by else GUESSES_PER_ROUND - len(current.guesses)
        if guesses > left:
            raise InputError(
                f"Not submitted: a round takes {GUESSES_PER_ROUND} guesses, and this one has "
                f"room for {left} more."
            )

    def submit(
        self, hypothesis: str, progress: Progress, edits: Sequence[Edit], name: str = ""
    ) -> Guess:
        """Spend one guess. The last of a round closes it."""
        self.check_room(1)
        guesses = self.current_round().guesses
        branches = {guess.hypothesis: guess.branch for guess in guesses}
        guess = Guess(
            number=len(guesses) + 1,
            branch=branches.get(hypothesis, len(branches) + 1),
            hypothesis=hypothesis,
            progress=progress,
            name=name,
            edits=tuple(edits),
        )
        guesses.append(guess)
        if len(guesses) == GUESSES_PER_ROUND:
            self.close_round("all_submitted")
        return guess

    def close_round(self, ending: RoundEnding = "ended") -> None:
        """Take no more guesses in the round in play. The first ending given stands."""
        current = self.state.rounds[-1]
        current.ended_by = current.ended_by or ending

    async def judge_round(self) -> Round:
        """Close the last round and validate all its guesses at once, saving each verdict.

        If a guess gets no verdict, the others' are kept and its error is raised, unless one of
        them is a pass: no verdict could then change the outcome.
        """
        self.close_round()
        current = self.state.rounds[-1]
        self.save()

        async def judge(guess: Guess) -> None:
            guess.judgement = await self._judge(current.number, guess)
            self.save()

        waiting = [judge(guess) for guess in current.guesses if guess.judgement is None]
        for error in filter(None, await asyncio.gather(*waiting, return_exceptions=True)):
            if not current.passed or isinstance(error, OSError | asyncio.CancelledError):
                raise error
        current.judged = True
        return current

"""The list of the built-in players, and the loop that submits their guesses."""

from dataclasses import dataclass

from rxneval.errors import NotScoredError
from rxneval.ts.episode import Episode
from rxneval.ts.players.player import ProposedGuess, Proposer
from rxneval.ts.players.random_edits import propose_at_random
from rxneval.ts.players.stretch import propose_by_stretching
from rxneval.ts.players.textbook import propose_by_rules
from rxneval.ts.tools import MAX_EDITS_PER_CALL, REACTANT
from rxneval.workers.pool import URGENT, Pool, result_of

# By the name that `--model` takes. To add a built-in player, add its function here.
PROPOSERS: dict[str, Proposer] = {
    "baseline": propose_by_rules,
    "stretch": propose_by_stretching,
    "random": propose_at_random,
}


@dataclass(frozen=True)
class BuiltInPlayer:
    """Plans each round in a worker, and then calls the same tools as a model would."""

    name: str
    pool: Pool

    async def play(self, episode: Episode, seed: int) -> None:
        while not episode.is_over:
            current = episode.current_round()
            if current.ended_by is None:
                job = self.pool.submit_with_priority(
                    URGENT,
                    PROPOSERS[self.name],
                    episode.briefing,
                    current.number - 1,
                    seed,
                    episode.exam.budget.guesses_per_round,
                )
                proposals = await result_of(job, with_place=True)
                # A resumed round may already have some of its guesses.
                for proposal in proposals[len(current.guesses) :]:
                    await self._submit(episode, proposal)
            await episode.finish_round()

    async def _submit(self, episode: Episode, proposal: ProposedGuess) -> None:
        name, start = proposal.progress, REACTANT
        # A long list of edits takes several calls, and an empty one still takes one.
        for first in range(0, max(len(proposal.edits), 1), MAX_EDITS_PER_CALL):
            edits = proposal.edits[first : first + MAX_EDITS_PER_CALL]
            await self._call(episode, "edit", name=name, start=start, edits=edits)
            start = name
        guesses = [{"structure": name, "progress": proposal.progress}]
        await self._call(episode, "submit", hypothesis=proposal.hypothesis, guesses=guesses)

    async def _call(self, episode: Episode, tool: str, **arguments: object) -> None:
        observation = await episode.step(tool, arguments, defer=True)
        if observation.is_error:
            message = f"A bug in the built-in {self.name}: {observation.text}"
            raise NotScoredError("internal_error", message)

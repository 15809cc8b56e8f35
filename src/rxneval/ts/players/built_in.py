"""The players that use no model: textbook rules, plain distances, and random edits."""

from rxneval.errors import NotScoredError
from rxneval.ts.episode import Episode
from rxneval.ts.players.player import Proposer
from rxneval.ts.players.random_edits import propose_at_random
from rxneval.ts.players.stretch import propose_by_stretching
from rxneval.ts.players.textbook import propose_by_rules
from rxneval.ts.tools import MAX_EDITS_PER_CALL, REACTANT
from rxneval.workers.pool import URGENT, Pool, result_of

BASELINES: dict[str, Proposer] = {
    "baseline": propose_by_rules,
    "stretch": propose_by_stretching,
    "random": propose_at_random,
}


async def play_built_in(name: str, episode: Episode, seed: int, pool: Pool) -> None:
    """Plan each round in a worker, and make the calls that a model would."""

    async def call(tool: str, **arguments: object) -> None:
        if (seen := await episode.step(tool, arguments, defer=True)).is_error:
            raise NotScoredError("internal_error", f"A fault in the built-in {name}: {seen.text}")

    while not episode.is_over:
        current = episode.current_round()
        if current.ended_by is None:
            given = (
                episode.briefing,
                current.number - 1,
                seed,
                episode.exam.budget.guesses_per_round,
            )
            plan = await result_of(pool.submit_with_priority(URGENT, BASELINES[name], *given))
            for proposal in plan[len(current.guesses) :]:
                own = proposal.progress
                for first in range(0, len(proposal.edits) or 1, MAX_EDITS_PER_CALL):
                    edits = proposal.edits[first : first + MAX_EDITS_PER_CALL]
                    await call("edit", name=own, start=own if first else REACTANT, edits=edits)
                guesses = [{"structure": own, "progress": own}]
                await call("submit", hypothesis=proposal.hypothesis, guesses=guesses)
        await episode.finish_round()

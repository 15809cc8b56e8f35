"""The environment as TRL's `environment_factory` takes it. TRL reads the tools' docstrings."""

from itertools import count
from typing import Any

from rxneval.ts.environment import Environment


class TrlEnvironment:
    """Takes the options of `Environment`. A dataset's rows may name a `problem` and a `seed`."""

    def __init__(self, **options: Any) -> None:
        self._environment = Environment(**options)
        self._seeds = count()  # the rollouts of a group are reset equally often, so they agree
        self._fault: Exception | None = None

    def reset(self, problem: str | None = None, seed: int | None = None, **_: Any) -> str:
        self._fault = None
        return self._environment.reset(problem, next(self._seeds) if seed is None else seed).text

    async def edit(self, name: str, edits: list[dict[str, Any]], start: str = "reactant") -> str:
        """Apply edits to a structure, keep the result under a name, and report on it.

        Args:
            name: A name for the result. An existing name is replaced.
            edits: Applied in order. Each has "kind" ("bond", "angle" or "dihedral"), "atoms" (2, 3
                or 4 numbers), "value" (ångström or degrees) and optionally "move" ("fragment",
                "atom" or "flap").
            start: "reactant", or a structure that you have built.
        """
        return await self._call("edit", name=name, edits=edits, start=start)

    async def measure(self, queries: list[list[int]], structure: str = "reactant") -> str:
        """Measure distances, angles and dihedrals, each with its change from the reactant.

        Args:
            queries: Lists of atom numbers: 1 atom for its bonds, 2 for a distance, 3 for an angle,
                4 for a dihedral.
            structure: "reactant", or a structure that you have built.
        """
        return await self._call("measure", queries=queries, structure=structure)

    async def submit(self, hypothesis: str, guesses: list[dict[str, str]]) -> str:
        """Submit the guesses of one hypothesis. A full round ends, and is validated.

        Args:
            hypothesis: The mechanism and the arrangement that these guesses test.
            guesses: Each has "structure" (its name) and "progress" ("early", "middle" or "late").
        """
        return await self._call("submit", hypothesis=hypothesis, guesses=guesses)

    async def end_round(self, reason: str = "") -> str:
        """End the round and validate its guesses. Unused guesses are lost.

        Args:
            reason: Why you leave guesses unused.
        """
        return await self._call("end_round", reason=reason)

    def get_reward(self) -> float:
        if self._fault is not None:
            raise self._fault
        return self._environment.final_reward()

    async def _call(self, tool: str, **arguments: Any) -> str:
        try:
            return (await self._environment.step_async(tool, arguments)).text
        except Exception as fault:
            self._fault = fault  # TRL would show it to the model, and go on to a reward of 0
            raise

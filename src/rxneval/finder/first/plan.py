"""The order in which attempts are made: cheap and likely ones first."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from rxneval.finder.first.approaches import Approach, find_approaches
from rxneval.finder.first.attempts import Attempt, Method
from rxneval.finder.request import FindRequest, MappedSides

MAX_ATTEMPTS = 22  # after these, only the most plausible map goes on
_SAMPLES = 12
_RIVAL_ATTEMPTS = 4
# A less plausible map starts this many places later, for each rank and each unit of penalty.
_DELAY_PER_RANK, _DELAY_PER_PENALTY = 1.6, 1.2


class _Recipe(NamedTuple):
    method: Method
    approach: int  # a rank
    progress: float = 0.5
    lead: float = 0.0
    side_on: bool = False


_RECIPES = (
    _Recipe("rules", 0),
    _Recipe("rules", 1),
    _Recipe("climb", 0),
    _Recipe("drive", 0),
    _Recipe("rules", 2, progress=0.36),
    _Recipe("drive", 1),
    _Recipe("rules", 3, progress=0.64),
    _Recipe("rules", 0, side_on=True),
    _Recipe("climb", 2),
    _Recipe("drive", 2, lead=0.2),
    _Recipe("drive", 3, lead=-0.2),
    _Recipe("rules", 4, progress=0.28),
    _Recipe("drive", 1, side_on=True),
    _Recipe("rules", 5, progress=0.72),
    _Recipe("drive", 4),
    _Recipe("rules", 6, lead=0.22),
    _Recipe("rules", 7, lead=-0.22),
    _Recipe("drive", 5),
)


def plan_attempts(problem: FindRequest, routes: list[MappedSides]) -> Iterator[Attempt]:
    """Yield the attempts. A map's approaches are sampled only when its turn comes."""

    @cache
    def approaches(rank: int, side_on: bool) -> list[Approach]:
        rng = np.random.default_rng([abs(problem.seed), rank, side_on])
        return find_approaches(routes[rank], _SAMPLES, rng, side_on)

    if routes[0].is_given_order:
        yield Attempt(problem, routes[0], "string")
    turns = sorted(
        (place + _DELAY_PER_RANK * rank + _DELAY_PER_PENALTY * route.penalty, rank, recipe)
        for rank, route in enumerate(routes)
        for place, recipe in enumerate(_RECIPES)
    )
    made = 0
    for _, rank, recipe in turns:
        if rank and made >= MAX_ATTEMPTS:
            continue
        found = approaches(rank, recipe.side_on)
        if recipe.approach < len(found):
            approach = found[recipe.approach]
            yield Attempt(
                problem, routes[rank], recipe.method, approach, recipe.progress, recipe.lead
            )
            made += 1


def plan_rivals(
    problem: FindRequest, routes: list[tuple[MappedSides, float | None]]
) -> Iterator[Attempt]:
    """Yield a few attempts at each map, for a TS below the energy in hartree that comes with it."""
    for rank, (route, ceiling_hartree) in enumerate(routes):
        rng = np.random.default_rng([abs(problem.seed), MAX_ATTEMPTS, rank])
        for approach in find_approaches(route, _SAMPLES // 2, rng)[:_RIVAL_ATTEMPTS]:
            yield Attempt(problem, route, "rules", approach, ceiling_hartree=ceiling_hartree)

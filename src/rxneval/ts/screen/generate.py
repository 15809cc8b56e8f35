"""Generates a corpus of new reactions, by adding substituents to known ones."""

from collections.abc import Sequence
from concurrent.futures import Executor
from itertools import islice
from pathlib import Path

from rxneval.errors import InputError
from rxneval.ts.problems import Problem
from rxneval.ts.screen.batch import DistinctReactions, ScreenReport, screen_all
from rxneval.ts.screen.variants import ATOMS, GENERATED_FROM, can_vary, candidate_of, draw_variants

_DRAWS_TO_FIRST_KEPT = 200  # far more than any seed needs


def parents_outside(parents: Sequence[Problem], avoided: Sequence[Problem]) -> list[Problem]:
    """Return the parents that are neither a reaction of `avoided`, nor the parent of one."""
    sources = {problem.source.removeprefix(GENERATED_FROM) for problem in avoided}
    reactions = DistinctReactions(avoided)
    outside = [
        problem
        for problem in parents
        if problem.source not in sources
        and reactions.add(problem.id, problem.briefing.target) is None
    ]
    if not any(map(can_vary, outside)):
        raise InputError("That set holds every reaction that could be varied. Avoid a smaller one.")
    return outside


def could_extend(
    existing: Sequence[Problem], parents: Sequence[Problem], seed: int, count: int
) -> bool:
    """Return whether a corpus looks like the start of a seed's reactions. Nothing is screened."""
    if not existing:
        return True
    first_draws = islice(draw_variants(parents, seed), _DRAWS_TO_FIRST_KEPT)
    return len(existing) <= count and any(variant.id == existing[0].id for variant in first_draws)


def generate_reactions(
    parents: Sequence[Problem],
    seed: int,
    count: int,
    cache: Path,
    executor: Executor,
    known: Sequence[Problem] = (),
    atoms: range = ATOMS,
) -> ScreenReport:
    """Keep the first `count` of a seed's variants that pass the screen, and are new.

    A larger count therefore extends a smaller one, whatever the number of workers.
    """
    seen = DistinctReactions([*parents, *known])
    fresh = (
        variant
        for variant in draw_variants(parents, seed, atoms)
        if seen.add(variant.id, variant.reaction) is None
    )
    report = ScreenReport()
    while len(report.kept) < count:
        missing = count - len(report.kept)
        candidates = list(executor.map(candidate_of, islice(fresh, missing)))
        batch = screen_all(candidates, cache, executor)
        report.kept += batch.kept
        report.lost |= batch.lost
    return report

"""A corpus of reactions that no model has seen."""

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
    sources = {each.source.removeprefix(GENERATED_FROM) for each in avoided}
    known = DistinctReactions(avoided)
    outside = [
        each
        for each in parents
        if each.source not in sources and known.add(each.id, each.briefing.target) is None
    ]
    if not any(map(can_vary, outside)):
        raise InputError("That set holds every reaction that could be varied. Avoid a smaller one.")
    return outside


def could_extend(
    held: Sequence[Problem], parents: Sequence[Problem], seed: int, count: int
) -> bool:
    """Say, without screening, whether a corpus looks like the start of a seed's reactions."""
    if not held:
        return True
    first_draws = islice(draw_variants(parents, seed), _DRAWS_TO_FIRST_KEPT)
    return len(held) <= count and any(variant.id == held[0].id for variant in first_draws)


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

    So a larger count extends a smaller one, whatever the number of workers.
    """
    seen = DistinctReactions([*parents, *known])
    fresh = (v for v in draw_variants(parents, seed, atoms) if seen.add(v.id, v.reaction) is None)
    report = ScreenReport()
    while missing := count - len(report.kept):
        candidates = list(executor.map(candidate_of, islice(fresh, missing)))
        batch = screen_all(candidates, cache, executor)
        report.kept += batch.kept
        report.lost |= batch.lost
    return report

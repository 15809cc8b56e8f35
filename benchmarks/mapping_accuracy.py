"""How often `map_reaction`, given only two SMILES, finds the bond changes of the IRC.

Usage: python benchmarks/mapping_accuracy.py [SET or CORPUS.jsonl]
"""

import statistics
import time
from dataclasses import dataclass

import typer
from threadpoolctl import threadpool_limits

from rxneval import map_reaction, parse_xyz
from rxneval.chem.bonds.changes import BondChanges, changes_between_graphs, same_up_to_symmetry
from rxneval.chem.bonds.graph import BondGraph, graph_of_structure
from rxneval.chem.bonds.matching import ReactionMatcher
from rxneval.ts.problems import SUBSETS, Problem, load_set

LISTED = 5


@dataclass(frozen=True)
class Outcome:
    entry: Problem
    rank: int | None  # None: not among those listed
    seconds: float


def measure(entry: Problem) -> Outcome:
    reaction = entry.briefing.target
    start = time.perf_counter()
    maps = map_reaction(reaction, limit=LISTED)
    seconds = time.perf_counter() - start
    matcher = ReactionMatcher(reaction)
    geometry = graph_of_structure(parse_xyz(entry.briefing.reactant_xyz))
    truth = without_optional_contacts(matcher, geometry, entry.briefing.changes)
    steps = (without_optional_contacts(matcher, reaction.reactant_graph, m) for m in maps)
    ranks = (rank for rank, step in enumerate(steps, 1) if same_up_to_symmetry(*truth, *step))
    return Outcome(entry, next(ranks, None), seconds)


def without_optional_contacts(
    matcher: ReactionMatcher, reactant: BondGraph, changes: BondChanges
) -> tuple[BondGraph, BondChanges]:
    bonds = (reactant.bonds - changes.broken_bonds) | changes.formed_bonds
    before, after = map(matcher.significant, (reactant, BondGraph(reactant.numbers, bonds)))
    return before, changes_between_graphs(before, after)


def table_row(name: str, outcomes: list[Outcome]) -> str:
    total = len(outcomes)
    first, listed = sum(o.rank == 1 for o in outcomes), sum(o.rank is not None for o in outcomes)
    seconds = [outcome.seconds for outcome in outcomes]
    return (
        f"| {name} | {total} | {first} ({first / total:.1%}) | {listed} ({listed / total:.1%}) "
        f"| {statistics.median(seconds):.3f} | {max(seconds):.3f} |"
    )


def main(corpus: str = typer.Argument("demo", help="A built-in set, or a corpus file.")) -> None:
    with threadpool_limits(1):
        outcomes = [measure(entry) for entry in load_set(corpus)]
    print(f"| subset | reactions | first | in the first {LISTED} | median s | longest s |")
    print("|---|---|---|---|---|---|")
    for subset in SUBSETS:
        members = [outcome for outcome in outcomes if outcome.entry.subset == subset]
        if members:
            print(table_row(subset, members))
    print(table_row("all", outcomes))
    for outcome in outcomes:
        if outcome.rank != 1:
            rank = outcome.rank or f"above {LISTED}"
            print(f"\n{outcome.entry.id}: rank {rank}, {outcome.entry.briefing.reaction}", end="")
    print()


if __name__ == "__main__":
    typer.run(main)

"""Scoring the candidate maps within a fixed budget, and listing the distinct ones in order."""

from collections.abc import Iterable, Iterator
from itertools import chain

from rxneval.chem.bonds.changes import BondChanges, same_up_to_symmetry
from rxneval.chem.bonds.graph import bond
from rxneval.chem.mapping.hydrogens import place_hydrogens
from rxneval.chem.mapping.plausibility import Plausibility
from rxneval.chem.mapping.relays import possible_relays
from rxneval.chem.mapping.search import skeleton_maps
from rxneval.chem.mapping.sides import Side
from rxneval.chem.mapping.step import MappedStep, step_of, with_pi_changes
from rxneval.chem.mapping.symmetry import symmetry_classes

# Budgets count the changed bonds of the maps scored, which is what scoring costs. None depends on
# how many maps are asked for, so neither does their order.
_DIRECT_BUDGET = 4000
_SKELETON_BUDGET = 500
_RELAY_BUDGET = 800
_RELAYED_SKELETONS = 4

Scored = tuple[float, MappedStep]


def ranked_steps(reactant: Side, product: Side) -> Iterator[Scored]:
    """Yield the maps that change a bond, with their penalties, most plausible first."""
    graph = reactant.graph
    classes = symmetry_classes(graph)

    def kinds(step: MappedStep) -> tuple[object, ...]:
        """Describe the changing bonds in a way that no atom order affects."""
        return tuple(
            tuple(sorted(bond(classes[first], classes[second]) for first, second in bonds))
            for bonds in (step.formed, step.broken)
        )

    shown: dict[tuple[object, ...], list[BondChanges]] = {}
    for penalty, step in sorted(_scored(reactant, product), key=lambda s: (s[0], kinds(s[1]))):
        alike = shown.setdefault(kinds(step), [])
        if not any(same_up_to_symmetry(graph, step.changes, graph, other) for other in alike):
            alike.append(step.changes)
            yield penalty, step


def _scored(reactant: Side, product: Side) -> list[Scored]:
    plausibility = Plausibility(reactant, product)
    scored: list[Scored] = []
    promise: list[Scored] = []
    spent = 0
    for image in skeleton_maps(reactant, product):
        skeleton = with_pi_changes(reactant, product, step_of(reactant, product, image))
        direct = list(
            _score(plausibility, place_hydrogens(reactant, product, skeleton), _SKELETON_BUDGET)
        )
        promise.append((min((penalty for penalty, _ in direct), default=0), skeleton))
        scored += direct
        spent += sum(step.size for _, step in direct)
        if spent >= _DIRECT_BUDGET:
            break
    for _, skeleton in sorted(promise, key=lambda pair: pair[0])[:_RELAYED_SKELETONS]:
        relays = possible_relays(reactant, product, skeleton)
        relayed = (place_hydrogens(reactant, product, skeleton, atoms) for atoms in relays)
        scored += _score(plausibility, chain.from_iterable(relayed), _RELAY_BUDGET)
    return scored


def _score(
    plausibility: Plausibility, steps: Iterable[MappedStep], budget: int
) -> Iterator[Scored]:
    for step in steps:
        if step.size:
            yield plausibility.penalty(step), step
        budget -= step.size
        if budget <= 0:
            return

"""Completing a skeleton map: which hydrogens move, and where each one goes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, permutations

from rxneval.chem.bonds.graph import bond
from rxneval.chem.mapping.sides import Side
from rxneval.chem.mapping.step import MappedStep, atoms_of

_MAX_PERMUTATIONS = 120  # all of them for five hydrogens


def place_hydrogens(
    reactant: Side, product: Side, skeleton: MappedStep, relays: Sequence[int] = ()
) -> Iterator[MappedStep]:
    """Yield the ways to even out the hydrogens. Each of `relays` also gives one and takes one."""
    movers, places = list(reactant.loose_hydrogens), list(product.loose_hydrogens)
    for atom, ours in reactant.hydrogens.items():
        theirs = product.hydrogens[skeleton.image[atom]]
        staying = min(len(ours), len(theirs)) - (atom in relays)
        movers += ours[staying:]
        places += theirs[staying:]
    origin = {place: atom for atom, place in skeleton.image.items()}
    before = {bond(h, other) for h in movers for other in reactant.graph.neighbours[h]}
    # Two hydrogens of one atom, or of one H2, are interchangeable.
    sites = {h: _site(reactant, h) for h in movers}, {h: _site(product, h) for h in places}
    seen = set()
    for order in islice(permutations(places), _MAX_PERMUTATIONS):
        moves = dict(zip(movers, order, strict=True))
        routes = tuple(sorted((sites[0][h], sites[1][place]) for h, place in moves.items()))
        if routes in seen:
            continue
        seen.add(routes)
        origin.update(zip(order, movers, strict=True))
        after = {bond(origin[h], origin[to]) for h in order for to in product.graph.neighbours[h]}
        if atoms_of(before - after).issuperset(relays):
            yield replace(
                skeleton,
                image={**skeleton.image, **moves},
                formed=skeleton.formed | (after - before),
                broken=skeleton.broken | (before - after),
            )


def _site(side: Side, hydrogen: int) -> tuple[int, ...]:
    around = side.graph.neighbours[hydrogen]
    in_h2 = len(around) == 1 and around[0] not in side.hydrogens
    return bond(hydrogen, around[0]) if in_h2 else around

"""Atoms that may pass a hydrogen on, as a catalytic water does.

A skeleton map cannot show them, since they end with as many hydrogens as they had.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, combinations

from rxneval.chem.bonds.graph import BondGraph
from rxneval.chem.mapping.sides import Side
from rxneval.chem.mapping.step import MappedStep, atoms_of
from rxneval.chem.mapping.symmetry import UNCONNECTED, symmetry_classes

_LONGEST_RELAY = 3
_CARBON = 6


def possible_relays(
    reactant: Side, product: Side, skeleton: MappedStep
) -> Iterator[tuple[int, ...]]:
    """Yield sets of one to three atoms, distinct up to symmetry, the likeliest first."""
    counts = {
        atom: (len(reactant.hydrogens[atom]), len(product.hydrogens[place]))
        for atom, place in skeleton.image.items()
    }
    centre = atoms_of(skeleton.formed, skeleton.broken, skeleton.pi_gained, skeleton.pi_lost)
    centre |= {atom for atom, (before, after) in counts.items() if before != after}
    classes = _classes_around(reactant.labelled_graph, centre)
    able = _few_of_each([atom for atom, pair in counts.items() if min(pair)], classes)
    seen = set()
    for atoms in _groups(reactant, able, centre):
        distances = sorted(reactant.distances[pair] for pair in combinations(atoms, 2))
        kind = *sorted(classes[atom] for atom in atoms), *distances
        if kind not in seen:
            seen.add(kind)
            yield atoms


def _groups(reactant: Side, able: list[int], centre: set[int]) -> Iterator[tuple[int, ...]]:
    remoteness = reactant.distances[:, sorted(centre)].min(axis=1, initial=UNCONNECTED)
    polar = [atom for atom in able if reactant.graph.numbers[atom] != _CARBON]
    catalysts = [atom for atom in polar if remoteness[atom] == UNCONNECTED]
    polar = catalysts + sorted(set(polar) - set(catalysts), key=lambda a: (remoteness[a], a))
    # In an identity reaction, an exchange of hydrogens anywhere may be all that happens.
    near = [atom for atom in able if atom in centre or not centre]
    bonded = (pair for pair in combinations(near, 2) if pair in reactant.graph.bonds)
    return chain(
        combinations(polar + near, 1),
        combinations(polar, 2),
        combinations(catalysts, _LONGEST_RELAY),
        () if centre else chain(bonded, combinations(near, 2)),
    )


def _classes_around(graph: BondGraph, centre: set[int]) -> list[int]:
    """Return the symmetry classes that are left once the reacting atoms are singled out."""
    marked = (hash((n, atom)) if atom in centre else n for atom, n in enumerate(graph.numbers))
    return symmetry_classes(BondGraph(tuple(marked), graph.bonds))


def _few_of_each(atoms: list[int], classes: list[int]) -> list[int]:
    met: Counter[int] = Counter()
    kept = []
    for atom in atoms:
        met[classes[atom]] += 1
        if met[classes[atom]] <= _LONGEST_RELAY:
            kept.append(atom)
    return kept

"""Inferring which bonds a single guess is meant to change. No verdict depends on this."""

import numpy as np

from rxneval.chem.bonds.alignment import align_graphs
from rxneval.chem.bonds.changes import BondChanges, changes_between_graphs
from rxneval.chem.bonds.graph import (
    BOND_FACTOR,
    BondGraph,
    bond,
    graph_of_molecule,
    graph_of_structure,
)
from rxneval.chem.bonds.matching import ReactionMatcher
from rxneval.chem.elements import COVALENT_RADII_ANGSTROM
from rxneval.chem.mapping import map_reaction
from rxneval.chem.reaction import Reaction, parse_smiles
from rxneval.chem.structure import Array, Structure
from rxneval.errors import InputError
from rxneval.qc.verdict import Verdict

_MAPS_TRIED = 3
_PARTIAL_BOND_FACTOR = 1.5
_CHANGING_WEIGHT = 0.1  # a changing bond may be long


def intended_step(
    guess: Structure, reaction: Reaction, verdict: Verdict
) -> tuple[BondGraph, BondChanges]:
    """Return the reactant's bonds and their changes, in the guess's atom order.

    For a pass they come from the IRC's ends. Otherwise, from the atom map that fits the guess best.
    """
    if verdict.passed and verdict.trace.ends:
        start, end = (graph_of_structure(frame.structure) for frame in verdict.trace.ends)
        significant = ReactionMatcher(reaction).significant
        return start, changes_between_graphs(significant(start), significant(end))
    try:
        maps = map_reaction(reaction, limit=_MAPS_TRIED)
    except InputError:  # no bond changes, as in CC>>CC
        return reaction.reactant_graph, BondChanges(formed=(), broken=())
    # A map that changes more bonds would always fit more easily.
    maps = [atom_map for atom_map in maps if _change_count(atom_map) <= _change_count(maps[0])]
    fits = [
        _fit_to_guess(guess, *map(_mapped_graph, atom_map.mapped_smiles.split(">>")))
        for atom_map in maps
    ]
    _, start, end = min(fits, key=lambda fit: fit[0])
    return start, changes_between_graphs(start, end)


def _change_count(changes: BondChanges) -> int:
    return len(changes.formed) + len(changes.broken)


def _mapped_graph(smiles: str) -> BondGraph:
    molecule = parse_smiles(smiles)
    numbers = [atom.GetAtomMapNum() for atom in molecule.GetAtoms()]
    return _renumbered(graph_of_molecule(molecule), np.argsort(np.argsort(numbers)).tolist())


def _renumbered(graph: BondGraph, image: list[int]) -> BondGraph:
    numbers = tuple(graph.numbers[atom] for atom in np.argsort(image))
    return BondGraph(numbers, frozenset(bond(image[a], image[b]) for a, b in graph.bonds))


def _fit_to_guess(
    guess: Structure, start: BondGraph, end: BondGraph
) -> tuple[float, BondGraph, BondGraph]:
    """Lay a mapped reaction over the guess, and return the strain and the two sides."""
    radii = COVALENT_RADII_ANGSTROM[list(guess.numbers)]
    strain = np.maximum(guess.distances_angstrom() / np.add.outer(radii, radii) - 1, 0) ** 2
    both = BondGraph(start.numbers, start.bonds | end.bonds)
    kept = start.adjacency() * end.adjacency()
    weights = kept + _CHANGING_WEIGHT * (both.adjacency() - kept)
    reacting = sorted({atom for pair in start.bonds ^ end.bonds for atom in pair})
    permutations = (
        align_graphs(graph_of_structure(guess, factor), both)
        for factor in (BOND_FACTOR, _PARTIAL_BOND_FACTOR)
    )
    cost, permutation = min(
        _improve_by_swaps(image, start.numbers, reacting, weights, strain) for image in permutations
    )
    return cost, _renumbered(start, permutation), _renumbered(end, permutation)


def _improve_by_swaps(
    image: list[int], numbers: tuple[int, ...], reacting: list[int], weights: Array, strain: Array
) -> tuple[float, list[int]]:
    """Swap reacting atoms with others of the same element, while that lowers the strain."""
    first, second = np.nonzero(weights)
    # A heavy atom takes along the hydrogens that it keeps.
    hydrogens = [[int(a) for a in np.flatnonzero(row == 1) if numbers[a] == 1] for row in weights]

    def scored(order: list[int]) -> tuple[float, list[int]]:
        places = np.array(order)
        return float(weights[first, second] @ strain[places[first], places[second]]), order

    def exchanged(order: list[int], one: int, other: int) -> list[int]:
        changed = list(order)
        for a, b in zip([one, *hydrogens[one]], [other, *hydrogens[other]], strict=False):
            changed[a], changed[b] = changed[b], changed[a]
        return changed

    alike = [(a, b) for a in reacting for b in range(len(numbers)) if numbers[a] == numbers[b]]
    best = scored(image)
    while True:
        trial = min(scored(exchanged(best[1], *pair)) for pair in alike)
        if trial[0] >= best[0]:
            return best
        best = trial

"""Choosing among maps that differ only in how equivalent atoms are drawn."""

from itertools import combinations

from rxneval.chem.bonds.graph import Bond, bond, bond_orders
from rxneval.chem.mapping.sides import Side
from rxneval.chem.mapping.symmetry import isomorphism_with, symmetry_classes

_MAX_SYMMETRIES = 16


class DrawingMatcher:
    """The two oxygens of a nitro group are alike, but a map that swaps them moves a double bond."""

    def __init__(self, reactant: Side, product: Side) -> None:
        self._before, self._after = bond_orders(reactant.molecule), bond_orders(product.molecule)
        self._turns_before = _hidden_symmetries(reactant, self._before)
        self._turns_after = _hidden_symmetries(product, self._after)

    def tidied(self, image: list[int]) -> list[int]:
        """Return the map, or one like it up to symmetry with fewer changes of bond order."""
        while True:
            options = [image]
            options += [[image[atom] for atom in turn] for turn in self._turns_before]
            options += [[turn[place] for place in image] for turn in self._turns_after]
            best = min(options, key=self._order_changes)
            if best is image:
                return image
            image = best

    def _order_changes(self, image: list[int]) -> int:
        return sum(
            self._after.get(bond(image[first], image[second]), order) != order
            for (first, second), order in self._before.items()
        )


def _hidden_symmetries(side: Side, orders: dict[Bond, float]) -> list[list[int]]:
    """Return symmetries of the graph that exchange two atoms drawn with different bond orders."""
    graph = side.labelled_graph
    classes = symmetry_classes(graph)
    drawn = [
        sorted((classes[other], orders[bond(atom, other)]) for other in around)
        for atom, around in enumerate(graph.neighbours)
    ]
    pairs = [
        (first, second)
        for first, second in combinations(side.skeleton, 2)
        if classes[first] == classes[second] and drawn[first] != drawn[second]
    ]
    # The nearest pairs belong to one group, and exchanging them disturbs nothing else.
    pairs.sort(key=lambda pair: side.distances[pair])
    found = (isomorphism_with(graph, graph, {a: b}) for a, b in pairs[:_MAX_SYMMETRIES])
    return [symmetry for symmetry in found if symmetry is not None]

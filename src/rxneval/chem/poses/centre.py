"""The atoms that react, and their bonds before and after. Indices start at 0."""

from dataclasses import dataclass
from functools import cached_property

from rdkit import Chem

from rxneval.chem.bonds.alignment import closest_image
from rxneval.chem.bonds.changes import BondChanges
from rxneval.chem.bonds.graph import (
    Bond,
    BondGraph,
    bond,
    graph_of_molecule,
    graph_of_structure,
    shortest_path,
)
from rxneval.chem.elements import unshared_electrons
from rxneval.chem.structure import Structure


@dataclass(frozen=True)
class ReactionCentre:
    """A reactant's geometry, with its bond graphs before and after the reaction."""

    reactant: Structure
    before: BondGraph
    after: BondGraph
    order_changes: dict[Bond, tuple[float, float]]
    product_angles_degrees: tuple[float, ...]  # the ideal bond angle at each atom

    @cached_property
    def formed(self) -> frozenset[Bond]:
        return self.after.bonds - self.before.bonds

    @cached_property
    def broken(self) -> frozenset[Bond]:
        return self.before.bonds - self.after.bonds

    @cached_property
    def partial(self) -> frozenset[Bond]:
        """The bonds that form or break."""
        return self.formed | self.broken

    @cached_property
    def atoms(self) -> frozenset[int]:
        """The atoms whose bonds form, break or change in order."""
        return frozenset(atom for pair in (*self.partial, *self.order_changes) for atom in pair)

    @cached_property
    def union(self) -> BondGraph:
        """Every bond of the TS, whole or partial."""
        return BondGraph(self.before.numbers, self.before.bonds | self.after.bonds)

    @cached_property
    def kept(self) -> BondGraph:
        """The bonds that both sides have."""
        return self.union.without(self.partial)

    @cached_property
    def ring_bonds(self) -> frozenset[Bond]:
        """The bonds of the smallest ring that each partial bond closes in the TS."""
        paths = [
            shortest_path(self.union.without([pair]).neighbours, *pair) for pair in self.partial
        ]
        return frozenset(bond(p[i - 1], p[i]) for p in paths for i in range(len(p)))

    @cached_property
    def core(self) -> frozenset[int]:
        """The reacting atoms, and every ring of the TS that holds one of them."""
        rings = self.union.without(b for b in self.union.bonds if not self.union.is_in_ring(b))
        return self.atoms.union(*(rings.fragment_of(atom) for atom in self.atoms))


def reaction_centre(reactant: Structure, changes: BondChanges, product: Chem.Mol) -> ReactionCentre:
    """`changes` are numbered as `reactant` is. `product` may be in any order."""
    bonds = (graph_of_structure(reactant).bonds | changes.broken_bonds) - changes.formed_bonds
    after = BondGraph(reactant.numbers, (bonds - changes.broken_bonds) | changes.formed_bonds)
    image = closest_image(graph_of_molecule(product), after)
    angles = {image[atom.GetIdx()]: _ideal_angle_degrees(atom) for atom in product.GetAtoms()}
    return ReactionCentre(
        reactant=reactant,
        before=BondGraph(reactant.numbers, bonds),
        after=after,
        order_changes={bond(a - 1, b - 1): (old, new) for a, b, old, new in changes.order_changes},
        product_angles_degrees=tuple(angles[atom] for atom in range(len(reactant))),
    )


def ring_size(graph: BondGraph, first: int, middle: int, last: int) -> int | None:
    """Return the size of the smallest ring that holds an angle."""
    without_middle = graph.without(bond(middle, other) for other in graph.neighbours[middle])
    path = shortest_path(without_middle.neighbours, first, last)
    return len(path) + 1 if path else None


def _ideal_angle_degrees(atom: Chem.Atom) -> float:
    """VSEPR, from a Lewis structure. Gillespie and Nyholm, Q. Rev. Chem. Soc. 11, 339 (1957)."""
    if atom.GetDegree() >= 4:
        return 109.5
    unshared = max(unshared_electrons(atom), 0)
    if atom.GetDegree() == 2 and unshared < 2:
        return 135.0 if unshared else 180.0
    if unshared < 2:
        return 120.0
    if atom.GetAtomicNum() > 10:
        return 98.0
    return 117.0 if atom.GetHybridization() == Chem.HybridizationType.SP2 else 107.0

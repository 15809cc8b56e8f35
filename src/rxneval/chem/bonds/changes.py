"""The bonds that a reaction forms, breaks or changes in order."""

from collections.abc import Iterable

from pydantic import BaseModel
from rdkit import Chem

from rxneval.chem.bonds.graph import Bond, BondGraph, bond, bond_orders, find_isomorphism

# Larger than any atomic number, so that a marker on a changing bond never matches an atom.
_FORMED_MARKER, _BROKEN_MARKER = 1000, 1001


class BondChanges(BaseModel, frozen=True):
    """Atoms are numbered from 1, as users and models see them. An aromatic bond has order 1.5."""

    formed: tuple[tuple[int, int], ...]
    broken: tuple[tuple[int, int], ...]
    order_changes: tuple[tuple[int, int, int | float, int | float], ...] = ()

    def applied_to(self, before: BondGraph) -> BondGraph:
        """Return the graph with the broken bonds removed and the formed ones added."""
        return BondGraph(before.numbers, (before.bonds - self.broken_bonds) | self.formed_bonds)

    @property
    def formed_bonds(self) -> frozenset[Bond]:
        """The formed bonds by zero-based index."""
        return frozenset(bond(first - 1, second - 1) for first, second in self.formed)

    @property
    def broken_bonds(self) -> frozenset[Bond]:
        """The broken bonds by zero-based index."""
        return frozenset(bond(first - 1, second - 1) for first, second in self.broken)


def changes_between_graphs(before: BondGraph, after: BondGraph) -> BondChanges:
    """Compare two graphs that have the same atom order."""
    return BondChanges(
        formed=_numbered(after.bonds - before.bonds), broken=_numbered(before.bonds - after.bonds)
    )


def changes_between_molecules(reactant: Chem.Mol, product: Chem.Mol) -> BondChanges:
    """Compare two molecules that have the same atom order, with hydrogens as atoms."""
    before, after = bond_orders(reactant), bond_orders(product)
    return BondChanges(
        formed=_numbered(after.keys() - before.keys()),
        broken=_numbered(before.keys() - after.keys()),
        order_changes=tuple(
            (pair[0] + 1, pair[1] + 1, before[pair], after[pair])
            for pair in sorted(before.keys() & after.keys())
            if before[pair] != after[pair]
        ),
    )


def same_up_to_symmetry(
    reactant: BondGraph, changes: BondChanges, other_reactant: BondGraph, other: BondChanges
) -> bool:
    """Say whether two reactions form and break the same bonds, apart from atom numbering."""
    return symmetry_image(reactant, changes, other_reactant, other) is not None


def symmetry_image(
    reactant: BondGraph, changes: BondChanges, other_reactant: BondGraph, other: BondChanges
) -> list[int] | None:
    """Return the equivalent atom of the other reaction for each atom, or None if they differ."""
    image = find_isomorphism(_marked_graph(reactant, changes), _marked_graph(other_reactant, other))
    return None if image is None else image[: len(reactant.numbers)]


def _marked_graph(reactant: BondGraph, changes: BondChanges) -> BondGraph:
    """Return the reactant with a marker node in the middle of each changing bond."""
    numbers, bonds = list(reactant.numbers), set(reactant.bonds - changes.broken_bonds)
    marks = (_FORMED_MARKER, changes.formed_bonds), (_BROKEN_MARKER, changes.broken_bonds)
    for marker, pairs in marks:
        for pair in sorted(pairs):
            bonds |= {(atom, len(numbers)) for atom in pair}
            numbers.append(marker)
    return BondGraph(tuple(numbers), frozenset(bonds))


def _numbered(bonds: Iterable[Bond]) -> tuple[tuple[int, int], ...]:
    return tuple((first + 1, second + 1) for first, second in sorted(bonds))

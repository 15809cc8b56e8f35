"""A candidate map, seen as the bonds that it changes. Atoms are the reactant's, from 0."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from rxneval.chem.bonds.changes import BondChanges, changes_between_graphs
from rxneval.chem.bonds.graph import Bond, BondGraph, bond
from rxneval.chem.mapping.resonance import closest_forms
from rxneval.chem.mapping.sides import Side


@dataclass(frozen=True)
class MappedStep:
    """`image` gives each atom's product atom, except for hydrogens that stay where they are."""

    image: Mapping[int, int]
    formed: frozenset[Bond]
    broken: frozenset[Bond]
    pi_gained: tuple[Bond, ...] = ()  # a bond is listed twice if it gains two
    pi_lost: tuple[Bond, ...] = ()

    @property
    def size(self) -> int:
        """The number of σ bonds that are formed or broken."""
        return len(self.formed) + len(self.broken)

    @property
    def changes(self) -> BondChanges:
        return changes_between_graphs(BondGraph((), self.broken), BondGraph((), self.formed))


def step_of(reactant: Side, product: Side, image: Mapping[int, int]) -> MappedStep:
    """Return the σ bonds that a map changes among the atoms that it covers."""
    origin = {product_atom: atom for atom, product_atom in image.items()}
    before = {(a, b) for a, b in reactant.graph.bonds if a in image and b in image}
    after = {
        bond(origin[a], origin[b]) for a, b in product.graph.bonds if a in origin and b in origin
    }
    return MappedStep(image, frozenset(after - before), frozenset(before - after))


def with_pi_changes(reactant: Side, product: Side, step: MappedStep) -> MappedStep:
    """Add the π bonds that move, between the two sides' closest resonance forms."""
    origin = {product_atom: atom for atom, product_atom in step.image.items()}
    renumbered = [system.renumbered(origin) for system in product.pi_systems]
    before, after = closest_forms(reactant.pi_systems, renumbered)
    gained, lost = (tuple(sorted(pi[:2] for pi in pis)) for pis in (after - before, before - after))
    return replace(step, pi_gained=gained, pi_lost=lost)


def atoms_of(*groups: Iterable[Bond]) -> set[int]:
    return {atom for bonds in groups for pair in bonds for atom in pair}


def full_image(reactant: Side, product: Side, step: MappedStep) -> list[int]:
    """Return the product atom of every reactant atom."""
    image, taken = dict(step.image), set(step.image.values())
    for atom, hydrogens in reactant.hydrogens.items():
        staying = [h for h in hydrogens if h not in image]
        destinations = [h for h in product.hydrogens[image[atom]] if h not in taken]
        image.update(zip(staying, destinations, strict=True))
    return [image[atom] for atom in range(len(image))]

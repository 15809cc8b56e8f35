"""Deciding whether two geometries' bond graphs are the two sides of a reaction."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import combinations, islice
from typing import NamedTuple

from rxneval.chem.bonds.alignment import align_graphs
from rxneval.chem.bonds.complexes import could_be_contact, is_contact, with_stretched_bonds
from rxneval.chem.bonds.graph import Bond, BondGraph, bond, find_isomorphism
from rxneval.chem.elements import SYMBOLS
from rxneval.chem.reaction import Reaction, parse_smiles

ElementPair = tuple[int, int]

# Limits the search for contacts to leave out. Only a metal cluster would reach it.
_MAX_TRIALS = 2000


class _SideMatch(NamedTuple):
    """One way in which a graph matches a side of the reaction."""

    is_product: bool
    molecules: BondGraph  # the side's bonds, in the graph's atom order
    contacts: frozenset[Bond]  # between donors and acceptors, and left out of `molecules`


class ReactionMatcher:
    """Compares element-labelled graphs, hydrogens included.

    Contacts to a metal come and go with the conformer, so they are optional, except the kinds
    (such as Mg–C) that the reaction changes. Of those, the SMILES's bonds must be there. More
    are allowed, as in a reactant complex, unless such contacts are all that the reaction changes.

    A donor–acceptor complex of a side's molecules counts as that side, unless its bonds are exactly
    those of the other side.
    """

    def __init__(self, reaction: Reaction) -> None:
        self._smiles = reaction.reactant_smiles, reaction.product_smiles
        sides = reaction.reactant_graph, reaction.product_graph
        before, after = (_count_kinds(side, side.metal_contacts()) for side in sides)
        self._changed_kinds = set((before - after) + (after - before))
        skeletons = [side.without(side.metal_contacts()) for side in sides]
        self._exact_contacts = find_isomorphism(*skeletons) is not None
        if self._exact_contacts and not self._changed_kinds and find_isomorphism(*sides) is None:
            self._changed_kinds = set(before)  # a metal moves between atoms of one element
        self._sides = [self._without_spectator_contacts(side) for side in sides]
        self._cache: dict[tuple[BondGraph, bytes], list[_SideMatch]] = {}

    def covalent(self, graph: BondGraph) -> BondGraph:
        """Return the graph without the contacts that make it a complex of a side's molecules."""
        matches = self._matches(graph)
        if not matches:
            return graph
        _, molecules, contacts = matches[0]
        return replace(graph, bonds=(graph.bonds | molecules.bonds) - contacts)

    def significant(self, graph: BondGraph) -> BondGraph:
        """Return the graph without the contacts that play no part in the reaction."""
        return self._without_spectator_contacts(self.covalent(graph))

    def is_reactant(self, graph: BondGraph) -> bool:
        return any(not match.is_product for match in self._matches(graph))

    def is_product(self, graph: BondGraph) -> bool:
        return any(match.is_product for match in self._matches(graph))

    def joins(self, start: BondGraph, end: BondGraph) -> bool:
        """Say whether a path from `start` to `end`, in the same atom order, is the reaction."""
        # Without a change of bonds, a methyl rotation would pass for any identity reaction,
        # and so would a path to a complex that lies halfway.
        before, after = ({r.molecules for r in self._matches(graph)} for graph in (start, end))
        return before.isdisjoint(after) and self.is_reactant(start) and self.is_product(end)

    def describe_difference(self, graph: BondGraph, from_product: bool) -> str:
        """List the bonds by which a graph differs from one side, in its own atom numbers."""
        graph, target = self.significant(graph), self._sides[from_product]
        image = align_graphs(graph, target)
        wanted = frozenset(bond(image[first], image[second]) for first, second in target.bonds)
        return describe_bonds(graph, has=graph.bonds - wanted, lacks=wanted - graph.bonds)

    def _without_spectator_contacts(self, graph: BondGraph) -> BondGraph:
        contacts = graph.metal_contacts()
        return graph.without(b for b in contacts if _kind(graph, b) not in self._changed_kinds)

    def _matches(self, graph: BondGraph) -> list[_SideMatch]:
        # Equal graphs can come from different geometries, and a match depends on the distances.
        distances = graph.distances_angstrom
        key = graph, b"" if distances is None else distances.tobytes()
        if key not in self._cache:
            self._cache[key] = self._find_matches(graph)
        return self._cache[key]

    def _find_matches(self, graph: BondGraph) -> list[_SideMatch]:
        """Return the matches that treat the fewest bonds as mere contacts."""
        graph = self._without_spectator_contacts(graph)
        matches = [
            *self._matches_to_side(graph, is_product=False),
            *self._matches_to_side(graph, is_product=True),
        ]
        if not matches:
            stretched = with_stretched_bonds(graph)
            return self._matches(stretched) if stretched != graph else []
        fewest = min(len(match.contacts) for match in matches)
        return [match for match in matches if len(match.contacts) == fewest]

    def _matches_to_side(self, graph: BondGraph, is_product: bool) -> Iterator[_SideMatch]:
        side = self._sides[is_product]
        extra_bonds = len(graph.bonds) - len(side.bonds)
        if extra_bonds < 0:
            return
        optional = [] if self._exact_contacts else graph.metal_contacts()
        possible_contacts = [
            b for b in sorted(graph.bonds - set(optional)) if could_be_contact(graph, b)
        ]
        # Metal contacts go first, so that other possible contacts do not use up their trials.
        choices = (
            (contacts, ligands)
            for count in range(min(extra_bonds, len(possible_contacts)) + 1)
            if extra_bonds - count <= len(optional)
            for contacts in combinations(possible_contacts, count)
            for ligands in combinations(optional, extra_bonds - count)
        )
        for contacts, ligands in islice(choices, _MAX_TRIALS):
            molecules = graph.without([*contacts, *ligands])
            image = find_isomorphism(molecules, side)
            if image is None:
                continue
            if contacts:
                drawn = parse_smiles(self._smiles[is_product])
                atoms = [drawn.GetAtomWithIdx(atom) for atom in image]
                if not all(is_contact(graph, pair, molecules, atoms) for pair in contacts):
                    continue
            yield _SideMatch(is_product, molecules, frozenset(contacts))
            if not contacts:
                return


def describe_bonds(graph: BondGraph, **bonds_by_verb: Iterable[Bond]) -> str:
    """Return words such as "has C1–H3 and lacks O2–H3". A verb with no bonds is left out."""
    names = {
        verb: [bond_name(graph, b) for b in sorted(bonds)] for verb, bonds in bonds_by_verb.items()
    }
    return " and ".join(
        f"{verb} {', '.join(bond_names)}" for verb, bond_names in names.items() if bond_names
    )


def _kind(graph: BondGraph, pair: Bond) -> ElementPair:
    return bond(graph.numbers[pair[0]], graph.numbers[pair[1]])


def _count_kinds(graph: BondGraph, bonds: list[Bond]) -> Counter[ElementPair]:
    return Counter(_kind(graph, pair) for pair in bonds)


def bond_name(graph: BondGraph, pair: Bond) -> str:
    """Return a name such as "C1–H3"."""
    return "–".join(f"{SYMBOLS[graph.numbers[atom]]}{atom + 1}" for atom in pair)

"""The validator's last stage: are the two ends of the IRC the two sides of the reaction?"""

from collections.abc import Sequence

from rxneval.chem.bonds.graph import BondGraph, graph_of_structure
from rxneval.chem.bonds.lewis import smiles_of_structure
from rxneval.chem.bonds.matching import ReactionMatcher, describe_bonds
from rxneval.chem.ends import stereo_smiles_of_structure
from rxneval.chem.reaction import Reaction, parse_smiles
from rxneval.chem.stereo import fits_stereochemistry, plain_smiles, stereoisomer
from rxneval.chem.structure import Structure
from rxneval.qc.protocol import PROTOCOLS, Protocol

_SIDE_NAMES = "reactant", "product"


class EndpointMatch:
    """Compares two endpoints with a reaction, in whichever order fits better.

    Attributes:
        passed: Whether the endpoints are the reactant and the product.
        reversed: Whether the second endpoint is the one on the reactant's side.
    """

    def __init__(
        self,
        reaction: Reaction,
        ends: tuple[Structure, Structure],
        protocol: Protocol = PROTOCOLS["paper"],
    ) -> None:
        self._reaction = reaction
        self._shows_stereo = protocol.stereochemistry or protocol.shows_stereochemistry
        self._matcher = matcher = ReactionMatcher(reaction)
        first, second = (graph_of_structure(end) for end in ends)
        forward_matches = sum([matcher.is_reactant(first), matcher.is_product(second)])
        backward_matches = sum([matcher.is_reactant(second), matcher.is_product(first)])
        self.reversed = backward_matches > forward_matches
        self._fits_either_way = backward_matches == forward_matches
        if self.reversed:
            self._bonds_match = matcher.joins(second, first)
        else:
            self._bonds_match = matcher.joins(first, second)

        checks_stereo = self._bonds_match and protocol.stereochemistry
        if checks_stereo and self._fits_either_way:
            # The two sides of an identity reaction can differ only in stereochemistry.
            self.reversed = sum(self._stereo_fits(ends[::-1])) > sum(self._stereo_fits(ends))
        self._graphs = (second, first) if self.reversed else (first, second)
        self._ends = ends[::-1] if self.reversed else ends
        self.passed = all(self._stereo_fits(self._ends)) if checks_stereo else self._bonds_match

    def smiles(self) -> tuple[str, ...]:
        """Return the SMILES of the ends, the reactant's side first.

        An end that matches a side of the reaction gets that side's Lewis structure.
        """
        state = self._reaction.charge, self._reaction.multiplicity
        side_smiles = dict(
            zip(_SIDE_NAMES, self._reaction.canonical_smiles.split(">>"), strict=True)
        )
        smiles = []
        for end, graph, expected in zip(self._ends, self._graphs, _SIDE_NAMES, strict=True):
            side = self._matching_side(graph, expected)
            if side and self._shows_stereo:
                molecule = parse_smiles(side_smiles[side])
                smiles.append(stereoisomer(molecule, end, self._matcher.covalent(graph)))
            elif side:
                smiles.append(side_smiles[side])
            elif self._shows_stereo:
                smiles.append(stereo_smiles_of_structure(end, *state))
            else:
                smiles.append(smiles_of_structure(end, *state))
        return tuple(smiles)

    def explain(self, numbered_sides: tuple[BondGraph, BondGraph] | None = None) -> str:
        """Return a message on what the path does, in the atom numbers of its ends.

        SMILES do not say which atoms should react. So missing bonds are listed only if
        `numbered_sides` gives the reactant and the product in those same atom numbers.
        """
        if self.passed:
            return "The IRC joins the reactant and the product."
        if self._bonds_match:
            return self._explain_stereoisomers()
        start, end = (self._matcher.significant(graph) for graph in self._graphs)
        first, second = self._describe_ends(numbered_sides)
        if start == end:
            return f"No bond changes along the IRC: each end {first}."
        change = describe_bonds(
            start, forms=end.bonds - start.bonds, breaks=start.bonds - end.bonds
        )
        return (
            f"The IRC joins other molecules: one end {first}; the other {second}. "
            f"From the first to the second, it {change}."
        )

    def _matching_side(self, graph: BondGraph, expected: str) -> str | None:
        """Return the name of the side that the graph matches, or `expected` if it matches both."""
        is_reactant, is_product = self._matcher.is_reactant(graph), self._matcher.is_product(graph)
        if is_reactant and is_product:
            return expected
        if is_reactant:
            return "reactant"
        return "product" if is_product else None

    def _describe_ends(self, numbered_sides: tuple[BondGraph, BondGraph] | None) -> list[str]:
        """Return a phrase for each end, such as "is the reactant" or "lacks C1–H3, unlike …"."""
        if numbered_sides is None:
            names: Sequence[str] = _SIDE_NAMES
            mismatches = [f"is {smiles}" for smiles in self.smiles()]
        else:
            names, mismatches = self._compare_bonds(numbered_sides)
        phrases = []
        for graph, name, mismatch in zip(self._graphs, names, mismatches, strict=True):
            side = self._matching_side(graph, name)
            phrases.append(f"is the {side}" if side else mismatch)
        return phrases

    def _compare_bonds(
        self, numbered_sides: tuple[BondGraph, BondGraph]
    ) -> tuple[Sequence[str], list[str]]:
        """Return the name of the side that each end is closest to, and how the two differ."""
        bonds_of = dict(zip(_SIDE_NAMES, (side.bonds for side in numbered_sides), strict=True))
        ends = [self._matcher.significant(graph) for graph in self._graphs]
        if ends[0] == ends[1]:
            assignments = [(name, name) for name in _SIDE_NAMES]
        elif self._fits_either_way:
            assignments = [_SIDE_NAMES, _SIDE_NAMES[::-1]]
        else:
            assignments = [_SIDE_NAMES]

        def differing_bonds(names: tuple[str, str]) -> int:
            return len(bonds_of[names[0]] ^ ends[0].bonds) + len(bonds_of[names[1]] ^ ends[1].bonds)

        closest = min(assignments, key=differing_bonds)
        differences = [
            describe_bonds(end, has=end.bonds - bonds_of[name], lacks=bonds_of[name] - end.bonds)
            + f", unlike the {name}"
            for end, name in zip(ends, closest, strict=True)
        ]
        return closest, differences

    def _explain_stereoisomers(self) -> str:
        sides = zip(_SIDE_NAMES, self.smiles(), self._reaction.sides, strict=True)
        fits = self._stereo_fits(self._ends)
        mismatches = [
            f"the {name} is {reached}, not {plain_smiles(expected)}"
            for (name, reached, expected), does_fit in zip(sides, fits, strict=True)
            if not does_fit
        ]
        mirrored = [end.moved_to(-end.coordinates_angstrom) for end in self._ends]
        isomer = "the mirror image" if all(self._stereo_fits(mirrored)) else "another stereoisomer"
        return f"The IRC reaches {isomer}: {', and '.join(mismatches)}."

    def _stereo_fits(self, ends: Sequence[Structure]) -> list[bool]:
        """Return, for each end, whether it has the stereochemistry of its side's SMILES."""
        # A geometry has no isotopes, so a centre that is chiral only by isotopes is not checked.
        return [
            fits_stereochemistry(
                parse_smiles(plain_smiles(side)),
                end,
                self._matcher.covalent(graph_of_structure(end)),
            )
            for side, end in zip(self._reaction.sides, ends, strict=True)
        ]

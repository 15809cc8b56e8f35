"""The last stage: are the two ends of the path the two sides of the reaction?"""

from collections.abc import Sequence

from rxneval.chem.bonds.graph import BondGraph, graph_of_structure
from rxneval.chem.bonds.lewis import smiles_of_structure
from rxneval.chem.bonds.matching import ReactionMatcher, describe_bonds
from rxneval.chem.ends import stereo_smiles_of_structure
from rxneval.chem.reaction import Reaction, parse_smiles
from rxneval.chem.stereo import fits_stereochemistry, plain_smiles, stereoisomer
from rxneval.chem.structure import Structure
from rxneval.qc.protocol import PROTOCOLS, Protocol


class EndpointMatch:
    """Compares two endpoints with a reaction, in whichever order fits better."""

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
        forward = matcher.is_reactant(first) + matcher.is_product(second)
        backward = matcher.is_reactant(second) + matcher.is_product(first)
        self.reversed, self._fits_either_way = backward > forward, backward == forward
        self._joined = matcher.joins(*((second, first) if self.reversed else (first, second)))
        self.passed = self._joined
        if self._joined and protocol.stereochemistry:
            if self._fits_either_way:  # an identity reaction, whose sides only stereo tells apart
                self.reversed = sum(self._fits(ends[::-1])) > sum(self._fits(ends))
            self.passed = all(self._fits(ends[::-1] if self.reversed else ends))
        self._graphs = (second, first) if self.reversed else (first, second)
        self._ends = ends[::-1] if self.reversed else ends

    def smiles(self) -> tuple[str, ...]:
        """Name the ends, the reactant's side first. One that matches is named as the user did."""
        names, state = [], (self._reaction.charge, self._reaction.multiplicity)
        given = dict(
            zip(("reactant", "product"), self._reaction.canonical_smiles.split(">>"), strict=True)
        )
        for end, graph, expected in zip(self._ends, self._graphs, given, strict=True):
            sides = self._sides(graph)
            drawn = given[expected if expected in sides else sides[0]] if sides else None
            if not self._shows_stereo:
                names.append(drawn or smiles_of_structure(end, *state))
            elif drawn:
                names.append(stereoisomer(parse_smiles(drawn), end, self._matcher.covalent(graph)))
            else:
                names.append(stereo_smiles_of_structure(end, *state))
        return tuple(names)

    def explain(self, numbered_sides: tuple[BondGraph, BondGraph] | None = None) -> str:
        """Say what the path does, in the atom numbers of its ends.

        SMILES do not say which atoms should react. So a bond is called missing only against
        `numbered_sides`: the reactant and the product in those same numbers.
        """
        if self.passed:
            return "The IRC joins the reactant and the product."
        if self._joined:
            return self._explain_stereoisomers()
        start, end = (self._matcher.significant(graph) for graph in self._graphs)
        first, second = self._identify(numbered_sides)
        if start == end:
            return f"No bond changes along the IRC: each end {first}."
        change = describe_bonds(
            start, forms=end.bonds - start.bonds, breaks=start.bonds - end.bonds
        )
        return (
            f"The IRC joins other molecules: one end {first}; the other {second}. "
            f"From the first to the second, it {change}."
        )

    def _sides(self, graph: BondGraph) -> list[str]:
        tests = ("reactant", self._matcher.is_reactant), ("product", self._matcher.is_product)
        return [side for side, matches in tests if matches(graph)]

    def _identify(self, numbered_sides: tuple[BondGraph, BondGraph] | None) -> list[str]:
        names = ["reactant", "product"]
        if numbered_sides is None:
            others = [f"is {smiles}" for smiles in self.smiles()]
        else:
            wanted = {name: side.bonds for name, side in zip(names, numbered_sides, strict=True)}
            ends = [self._matcher.significant(graph) for graph in self._graphs]
            orders = [names, names[::-1]] if self._fits_either_way else [names]
            if ends[0] == ends[1]:
                orders = [[name, name] for name in names]
            names = min(
                orders, key=lambda order: sum(len(wanted[order[i]] ^ ends[i].bonds) for i in (0, 1))
            )
            others = [
                describe_bonds(end, has=end.bonds - wanted[name], lacks=wanted[name] - end.bonds)
                + f", unlike the {name}"
                for end, name in zip(ends, names, strict=True)
            ]
        return [
            f"is the {name if name in sides else sides[0]}" if sides else other
            for sides, name, other in zip(
                map(self._sides, self._graphs), names, others, strict=True
            )
        ]

    def _explain_stereoisomers(self) -> str:
        sides = zip(("reactant", "product"), self.smiles(), self._reaction.sides, strict=True)
        misfits = [
            f"the {name} is {found}, not {plain_smiles(drawn)}"
            for (name, found, drawn), fits in zip(sides, self._fits(self._ends), strict=True)
            if not fits
        ]
        mirrored = [end.moved_to(-end.coordinates_angstrom) for end in self._ends]
        which = "the mirror image" if all(self._fits(mirrored)) else "another stereoisomer"
        return f"The IRC reaches {which}: {', and '.join(misfits)}."

    def _fits(self, ends: Sequence[Structure]) -> list[bool]:
        # A geometry has no isotopes, so a centre that only they make cannot be checked.
        return [
            fits_stereochemistry(
                parse_smiles(plain_smiles(side)),
                end,
                self._matcher.covalent(graph_of_structure(end)),
            )
            for side, end in zip(self._reaction.sides, ends, strict=True)
        ]

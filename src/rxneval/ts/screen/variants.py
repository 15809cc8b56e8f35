"""Known transition states with new substituents."""

import hashlib
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from rdkit import Chem

from rxneval.chem.bonds.graph import graph_of_structure
from rxneval.chem.bonds.lewis import lewis_structure
from rxneval.chem.editing.substitution import (
    group_size,
    substituted_molecule,
    substituted_structure,
)
from rxneval.chem.formats.xyz import parse_xyz
from rxneval.chem.reaction import Reaction, canonical_smiles, parse_reaction
from rxneval.qc.engines import choose_engine
from rxneval.qc.search.drive import relaxed_drive
from rxneval.qc.surface import SurfaceError
from rxneval.ts.problems import Problem
from rxneval.ts.screen.candidates import Candidate

# Each starts at the atom that bonds. None has an acidic hydrogen, which could join the reaction.
GROUPS = (
    "F", "Cl", "Br", "C", "CC", "C(C)C", "C1CC1", "C=C", "C#C", "C#N", "CF", "CCl", "C(F)F",
    "C(F)(F)F", "CC#N", "COC", "OC", "OC(F)(F)F", "SC", "N(C)C", "C=O", "C(C)=O", "C(=O)OC",
    "[N+](=O)[O-]", "[SiH3]",
)  # fmt: skip
ATOMS = range(28 + 1)  # the numbers of atoms that a variant may have
GENERATED_FROM = "Generated from "  # followed by the parent's source
_MAX_GROUPS = 3


@dataclass(frozen=True)
class Placement:
    """A group that replaces the hydrogen of one C–H bond. `carrier` is the carbon."""

    carrier: int
    hydrogen: int
    group: str


@dataclass(frozen=True)
class Variant:
    parent: Problem
    placements: tuple[Placement, ...]
    reaction: Reaction

    @property
    def id(self) -> str:
        digest = hashlib.sha256(self.reaction.canonical_smiles.encode()).hexdigest()
        return f"generated-{digest[:12]}"


def can_vary(parent: Problem, atoms: range = ATOMS) -> bool:
    return parent.atoms < atoms.stop and bool(_sites(parent))


def draw_variants(parents: Sequence[Problem], seed: int, atoms: range = ATOMS) -> Iterator[Variant]:
    """Yield variants without end, some more than once. Each mechanism label is equally likely."""
    rng = random.Random(f"variants {seed}")
    by_label: dict[str, list[Problem]] = {}
    for parent in sorted(parents, key=lambda entry: entry.id):
        if can_vary(parent, atoms):
            by_label.setdefault(parent.label, []).append(parent)
    families = list(by_label.values())
    while True:
        parent = rng.choice(rng.choice(families))
        sites = _sites(parent)
        chosen = rng.sample(sites, rng.randint(1, min(_MAX_GROUPS, len(sites))))
        placements = tuple(Placement(*site, rng.choice(GROUPS)) for site in chosen)
        if parent.atoms + sum(group_size(placement.group) - 1 for placement in placements) in atoms:
            yield Variant(parent, placements, _reaction(parent, placements))


def candidate_of(variant: Variant) -> Candidate:
    """Build the variant's TS, and let it relax around the parent's reacting distances."""
    parent, reaction = variant.parent, variant.reaction
    guess = parse_xyz(parent.reference.ts_xyz)
    changes = parent.briefing.changes
    distances = guess.distances_angstrom()
    fixed_distances = {
        pair: distances[pair] for pair in sorted(changes.formed_bonds | changes.broken_bonds)
    }
    for placement in variant.placements:
        guess = substituted_structure(guess, placement.carrier, placement.hydrogen, placement.group)
    try:
        surface = choose_engine().surface(guess, reaction.charge, reaction.multiplicity)
        guess = next(relaxed_drive(surface, guess, [fixed_distances])).structure
    except SurfaceError:
        pass  # the screen will reject it, and say why
    return Candidate(
        id=variant.id,
        structure=guess,
        charge=reaction.charge,
        multiplicity=reaction.multiplicity,
        subset=parent.subset,
        label=parent.label,
        source=GENERATED_FROM + parent.source,
        citation=parent.citation,
        stated=reaction,
    )


@cache
def _sites(parent: Problem) -> list[tuple[int, int]]:
    """Return the C–H bonds that the reaction leaves alone."""
    graph = graph_of_structure(parse_xyz(parent.briefing.reactant_xyz))
    changes = parent.briefing.changes
    reacting = {atom for pair in changes.formed_bonds | changes.broken_bonds for atom in pair}
    return [
        (carrier, hydrogen)
        for carrier, neighbours in enumerate(graph.neighbours)
        for hydrogen in neighbours
        if (graph.numbers[carrier], graph.numbers[hydrogen]) == (6, 1) and hydrogen not in reacting
    ]


@cache
def _sides(parent: Problem) -> tuple[Chem.Mol, Chem.Mol]:
    state = parent.briefing.charge, parent.briefing.multiplicity
    before = lewis_structure(parse_xyz(parent.briefing.reactant_xyz), *state)
    return before, lewis_structure(parse_xyz(parent.reference.product_xyz), *state, like=before)


def _reaction(parent: Problem, placements: Sequence[Placement]) -> Reaction:
    sides = []
    for side in _sides(parent):
        for placement in placements:
            side = substituted_molecule(side, placement.hydrogen, placement.group)
        sides.append(canonical_smiles(side))
    return parse_reaction(">>".join(sides), parent.briefing.charge, parent.briefing.multiplicity)

"""The request for one elementary step, its checks, and the atom maps to try for it."""

from dataclasses import dataclass, replace

from rdkit import Chem, rdBase

from rxneval.chem.bonds.alignment import closest_image
from rxneval.chem.bonds.changes import (
    BondChanges,
    changes_between_graphs,
    changes_between_molecules,
)
from rxneval.chem.bonds.graph import (
    BondGraph,
    find_isomorphism,
    graph_of_molecule,
    graph_of_structure,
)
from rxneval.chem.bonds.matching import ReactionMatcher
from rxneval.chem.elements import METALS
from rxneval.chem.ends import check_product_formula
from rxneval.chem.mapping import map_reaction
from rxneval.chem.reaction import Reaction, parse_smiles
from rxneval.chem.stereo import fits_stereochemistry, stereoisomer
from rxneval.chem.structure import Structure
from rxneval.errors import InputError
from rxneval.qc.engines import Engine
from rxneval.qc.protocol import PROTOCOLS, Protocol

MAX_ATOMS = 150
_MAX_MAPS = 4
# Two files share an atom order if that implies at most this many more changes than the best map.
_MAX_EXTRA_CHANGES = 2
_NON_TETRAHEDRAL = (
    Chem.ChiralType.CHI_SQUAREPLANAR,
    Chem.ChiralType.CHI_TRIGONALBIPYRAMIDAL,
    Chem.ChiralType.CHI_OCTAHEDRAL,
)


@dataclass(frozen=True)
class FindRequest:
    """One elementary step to search for. Raises `InputError` if the finder cannot take it."""

    reaction: Reaction
    engine: Engine
    protocol: Protocol  # of the verdict that is returned
    seed: int = 0
    reactant: Structure | None = None
    product: Structure | None = None
    enforces_map: bool = (
        False  # whether a path must change the very bonds that a guess was built for
    )
    checks_mode: bool = False  # whether a saddle's imaginary mode must move a changing bond
    known_saddle: Structure | None = None  # tried first, in any atom order
    max_attempts: int | None = None  # to find a first TS. None allows all that are planned.

    def __post_init__(self) -> None:
        agents = self.reaction.agents[:80]
        if agents:
            raise InputError(
                f"The agent {agents!r} would take no part. To let it react or catalyse, write it "
                f'on both sides ("R.{agents}>>P.{agents}"). Otherwise leave it out, and name a '
                "solvent with --solvent."
            )
        atoms = len(self.reaction.reactant_graph.numbers)
        if atoms > MAX_ATOMS:
            raise InputError(f"The finder takes at most {MAX_ATOMS} atoms, and this has {atoms}.")
        if self.product is not None:
            graph, matcher = graph_of_structure(self.product), ReactionMatcher(self.reaction)
            check_product_formula(self.product, self.reaction.product_graph.numbers, "the reaction")
            if not matcher.is_product(graph):
                difference = matcher.describe_difference(graph, from_product=True)
                raise InputError(f"The product's geometry {difference}, unlike its SMILES.")

    @property
    def screening(self) -> "FindRequest":
        """The same request, with the cheap engine and protocol that reject bad guesses."""
        return replace(self, engine=self.engine.screening_engine, protocol=PROTOCOLS["fast"])

    @property
    def needs_confirmation(self) -> bool:
        """Whether a pass in `screening` must be repeated with the requested engine and protocol."""
        return self.protocol != PROTOCOLS["fast"] or self.engine.screening_engine is not self.engine

    @property
    def is_mapped(self) -> bool:
        """Whether the user has paired atoms, by map numbers or isotopes."""
        before, after = (
            {(atom.GetAtomMapNum(), atom.GetIsotope()) for atom in parse_smiles(side).GetAtoms()}
            for side in self.reaction.sides
        )
        return self.enforces_map or bool(before & after - {(0, 0)})


@dataclass(frozen=True)
class MappedSides:
    """One atom map: the two sides as molecules, and any given geometries, in one atom order."""

    molecules: tuple[Chem.Mol, Chem.Mol]
    geometries: tuple[Structure | None, Structure | None]  # the user's reactant and product
    penalty: float  # how much less plausible it is than the best map
    is_given_order: bool = False  # whether the map is the atom order of the user's two files

    def changes_from(self, side: int) -> BondChanges:
        return changes_between_molecules(self.molecules[side], self.molecules[1 - side])

    def graph(self, side: int) -> BondGraph:
        return graph_of_molecule(self.molecules[side])


def atom_maps_of(request: FindRequest) -> list[MappedSides]:
    """Return the atom maps to try, the most plausible first."""
    maps = map_reaction(request.reaction, request.reactant, limit=_MAX_MAPS)
    atom_maps = []
    for mapping in maps:
        before, after = (_in_map_order(side) for side in mapping.mapped_smiles.split(">>"))
        product = _renumbered(request.product, after) if request.product else None
        penalty = mapping.penalty - maps[0].penalty
        atom_maps.append(MappedSides((before, after), (request.reactant, product), penalty))
    from_files = _map_from_atom_order(
        request, len(maps[0].formed + maps[0].broken) + _MAX_EXTRA_CHANGES
    )
    return [from_files, *atom_maps] if from_files else atom_maps


def map_between(reaction: Reaction, start: BondGraph, end: BondGraph) -> MappedSides:
    """Return the map that two geometries in one atom order show."""
    covalent = ReactionMatcher(reaction).covalent
    before, after = (
        _ordered_by(molecule, closest_image(graph_of_molecule(molecule), covalent(graph)))
        for molecule, graph in zip(map(parse_smiles, reaction.sides), (start, end), strict=True)
    )
    return MappedSides((before, after), (None, None), penalty=0)


def with_stereo_from_geometries(request: FindRequest) -> FindRequest:
    """Take any stereochemistry that the SMILES leaves unmarked from the user's geometries."""
    if request.is_mapped:
        return request
    reaction, sides = request.reaction, list(request.reaction.sides)
    covalent = ReactionMatcher(reaction).covalent
    for side, geometry in enumerate((request.reactant, request.product)):
        if geometry and sorted(geometry.numbers) == sorted(reaction.reactant_graph.numbers):
            drawn, graph = parse_smiles(sides[side]), covalent(graph_of_structure(geometry))
            is_side = find_isomorphism(graph_of_molecule(drawn), graph) is not None
            if is_side and fits_stereochemistry(drawn, geometry, graph):
                sides[side] = stereoisomer(drawn, geometry, graph)
    marked = replace(reaction, reactant_smiles=sides[0], product_smiles=sides[1])
    return replace(request, reaction=marked)


def check_stereo_marks(reaction: Reaction) -> None:
    """Raise `InputError` for a stereo mark that the search would otherwise ignore."""
    for smiles in reaction.sides:
        with rdBase.BlockLogs():
            written = Chem.MolFromSmiles(smiles, sanitize=False)
        if kind := _unsupported_mark(written):
            raise InputError(
                f"{smiles[:200]!r} marks {kind}, which the finder cannot honour. Remove the mark. "
                "The lowest TS is then found, whichever form it leads to."
            )


def _unsupported_mark(written: Chem.Mol) -> str | None:
    for atom in written.GetAtoms():
        tag = atom.GetChiralTag()
        is_marked = tag != Chem.ChiralType.CHI_UNSPECIFIED
        if is_marked and atom.GetDegree() == 2 and not atom.GetTotalNumHs():
            return "the axis of an allene"
        if tag in _NON_TETRAHEDRAL:
            return "a geometry that is not tetrahedral"
    for chain in written.GetSubstructMatches(Chem.MolFromSmarts("*=*=*=*")):
        ends = written.GetAtomWithIdx(chain[0]), written.GetAtomWithIdx(chain[-1])
        if all(any(b.GetBondDir() != Chem.BondDir.NONE for b in end.GetBonds()) for end in ends):
            return "the E or Z form of a cumulene"
    return None


def spin_warnings(
    reaction: Reaction, multiplicity_was_given: bool, is_gfn2: bool = True
) -> list[str]:
    """Return warnings about an assumed spin state, or one that the engine describes badly."""
    radicals = max(
        sum(a.GetNumRadicalElectrons() for a in side.GetAtoms() if a.GetAtomicNum() not in METALS)
        for side in map(parse_smiles, (reaction.reactant_smiles, reaction.product_smiles))
    )
    notes = []
    if radicals >= 2 and not multiplicity_was_given:
        state = ("singlet", "doublet")[reaction.multiplicity - 1]
        notes.append(
            f"The SMILES has {radicals} radical electrons, and a {state} was assumed. "
            "State the multiplicity for another spin state."
        )
    if reaction.multiplicity > 2 and is_gfn2:
        notes.append(
            "Plain GFN2-xTB has no spin polarisation, so states above a doublet are unreliable: "
            "it puts triplet CH2 18 kcal/mol above the singlet."
        )
    return notes


def _map_from_atom_order(request: FindRequest, max_changes: int) -> MappedSides | None:
    """Return the atom map implied by the user's two files, if they share a plausible atom order."""
    reactant, product = request.reactant, request.product
    if not reactant or not product or reactant.numbers != product.numbers or request.is_mapped:
        return None
    graphs = graph_of_structure(reactant), graph_of_structure(product)
    changes = changes_between_graphs(*graphs)
    if not 0 < len(changes.formed + changes.broken) <= max_changes:
        return None
    atom_map = map_between(request.reaction, *graphs)
    return replace(atom_map, geometries=(reactant, product), is_given_order=True)


def _in_map_order(mapped_smiles: str) -> Chem.Mol:
    molecule = parse_smiles(mapped_smiles)
    ordered = _ordered_by(molecule, [atom.GetAtomMapNum() for atom in molecule.GetAtoms()])
    for atom in ordered.GetAtoms():
        atom.SetAtomMapNum(0)
    return ordered


def _ordered_by(molecule: Chem.Mol, positions: list[int]) -> Chem.Mol:
    return Chem.RenumberAtoms(molecule, sorted(range(len(positions)), key=positions.__getitem__))


def _renumbered(structure: Structure, like: Chem.Mol) -> Structure:
    return structure.reordered(
        closest_image(graph_of_molecule(like), graph_of_structure(structure))
    )

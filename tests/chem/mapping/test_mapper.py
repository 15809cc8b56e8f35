from itertools import combinations

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from rdkit import Chem
from rdkit.Chem import AllChem

from rxneval import InputError, Structure, map_reaction, parse_reaction, read_xyz
from rxneval.chem.bonds.changes import BondChanges, same_up_to_symmetry
from rxneval.chem.bonds.graph import BondGraph, bond, graph_of_molecule, graph_of_structure
from rxneval.chem.mapping.mapper import ranked_steps
from rxneval.chem.mapping.search import Skeleton, search_maps
from rxneval.chem.mapping.sides import prepare_sides
from rxneval.chem.reaction import canonical_smiles, parse_smiles

SATURATED = ["CCCO.CN", "C1CCOC1.CF", "CC(C)(C)CCl.O", "C1CC2CCC1C2", "NCC(O)CS.[H][H]", "CC.CC.O"]
REACTIONS = [
    "C=CCOc1ccccc1>>C=CCC1C=CC=CC1=O",
    "CC(=O)OC.O.O>>CC(=O)O.CO.O",
    "CC(=O)[O-].CCl>>CC(=O)OC.[Cl-]",
    "C=CC(C)[CH2]>>C=CC[CH]C",
    "C1=CCC=C1>>C1=CCC=C1",
]


def best(smiles, structure=None):
    return map_reaction(smiles, structure, limit=1)[0]


def embedded(smiles):
    molecule = parse_smiles(smiles)
    AllChem.EmbedMolecule(molecule, randomSeed=1)
    return Structure(graph_of_molecule(molecule).numbers, molecule.GetConformer().GetPositions())


def mapped_graphs(atom_map):
    """The two sides of the mapped SMILES, with each atom at the place of its number."""
    for side in atom_map.mapped_smiles.split(">>"):
        molecule = parse_smiles(side)
        order = np.argsort([atom.GetAtomMapNum() for atom in molecule.GetAtoms()]).tolist()
        yield graph_of_molecule(Chem.RenumberAtoms(molecule, order))


@st.composite
def exchanges(draw):
    """A reaction in which two bonds swap ends, with the changes that made it."""
    smiles = draw(st.sampled_from(SATURATED))
    molecule = Chem.RWMol(parse_smiles(smiles))
    graph = graph_of_molecule(molecule)
    (a, b), (c, d) = draw(st.permutations(sorted(graph.bonds)))[:2]
    assume(len({a, b, c, d}) == 4 and not {bond(a, c), bond(b, d)} & graph.bonds)
    for old, new in (((a, b), (a, c)), ((c, d), (b, d))):
        molecule.RemoveBond(*old)
        molecule.AddBond(*new, Chem.BondType.SINGLE)
    Chem.SanitizeMol(molecule)
    changes = BondChanges(
        formed=[(a + 1, c + 1), (b + 1, d + 1)], broken=[(a + 1, b + 1), (c + 1, d + 1)]
    )
    return parse_reaction(f"{smiles}>>{canonical_smiles(molecule)}"), changes


@settings(max_examples=25)
@given(exchanges())
def test_the_exchange_that_made_a_product_is_listed_once(case):
    reaction, changes = case
    graph = reaction.reactant_graph
    steps = (step for _, step in ranked_steps(*prepare_sides(reaction)))
    swaps = [step.changes for step in steps if len(step.formed) == 2]
    found = sum(same_up_to_symmetry(graph, changes, graph, swap) for swap in swaps)
    # An identity reaction has countless exchanges, and only the best are listed.
    is_identity = len(set(reaction.canonical_smiles.split(">>"))) == 1
    assert found == 1 or (is_identity and not found)


@settings(max_examples=25)
@given(exchanges())
def test_every_map_turns_the_reactant_into_the_product(case):
    reaction, _ = case
    maps = map_reaction(reaction)
    assert [m.penalty for m in maps] == sorted(m.penalty for m in maps)
    for atom_map in maps:
        before, after = mapped_graphs(atom_map)
        assert atom_map.formed or atom_map.broken
        assert before == reaction.reactant_graph
        bonds = (before.bonds - atom_map.broken_bonds) | atom_map.formed_bonds
        assert after == BondGraph(before.numbers, bonds)
        assert parse_reaction(atom_map.mapped_smiles).canonical_smiles == reaction.canonical_smiles
    for first, second in combinations(maps, 2):
        assert not same_up_to_symmetry(before, first, before, second)


@settings(max_examples=25)
@given(exchanges())
def test_the_search_counts_the_changes_of_each_map_exactly(case):
    before, after = map(Skeleton, prepare_sides(case[0]))
    for image, cost in zip(*search_maps(before, after, range(before.size), 20, 99), strict=True):
        rebonded = (before.adjacency != after.adjacency[np.ix_(image, image)]).sum() // 2
        assert cost == rebonded + abs(before.hydrogen_counts - after.hydrogen_counts[image]).sum()


@settings(max_examples=25)
@given(st.sampled_from(REACTIONS), st.integers(1, 10_000))
def test_the_way_the_smiles_are_written_does_not_matter(smiles, seed):
    sides = (Chem.MolFromSmiles(side) for side in smiles.split(">>"))
    shuffled = ">>".join(Chem.MolToRandomSmilesVect(side, 1, seed)[0] for side in sides)
    ours, theirs = (parse_reaction(text).reactant_graph for text in (smiles, shuffled))
    first, second = best(smiles), best(shuffled)
    assert same_up_to_symmetry(ours, first, theirs, second)
    assert len(first.order_changes) == len(second.order_changes)


@pytest.mark.parametrize(
    "smiles",
    [
        "CC(=O)[O-].CCl>>CC(=O)OC.[Cl-]",
        "[O-][N+](=O)C1=CC=CC=C1CCl.[F-]>>O=[N+]([O-])C1C=CC=CC=1CF.[Cl-]",
        "C=C[CH2].C>>C=CC.[CH3]",
        "[CH2]C=C.C>>C=CC.[CH3]",
    ],
)
def test_resonance_changes_no_bond_order(smiles):
    assert best(smiles).order_changes == ()


def test_either_resonance_form_of_vinoxy_gives_the_same_step():
    first, second = best("C[C]=O>>C=C[O]"), best("C[C]=O>>[CH2]C=O")
    assert (first.formed, first.broken) == (second.formed, second.broken)
    assert first.penalty == second.penalty


def test_a_partial_map_can_ask_for_the_less_likely_shift():
    atom_map = best("[CH2:1]=CCOC=C>>[CH2:1]=CCCC=O")
    assert (atom_map.formed, atom_map.broken) == (((3, 6),), ((3, 4),))


def test_atoms_are_reported_under_their_own_map_numbers():
    atom_map = best("[CH3:3][Cl:1].[Cl-:2]>>[CH3:3][Cl:2].[Cl-:1]")
    assert (atom_map.formed, atom_map.broken) == (((2, 3),), ((1, 3),))


def test_map_numbers_above_the_atom_count_bind_but_are_not_kept():
    atom_map = best("[CH2:99]=CCOC=C>>[CH2:99]=CCCC=O")
    assert atom_map.formed == ((3, 6),)


@pytest.mark.parametrize("smiles", REACTIONS)
def test_a_full_map_comes_back_unchanged_and_alone(smiles):
    for atom_map in map_reaction(smiles, limit=3):
        assert map_reaction(atom_map.mapped_smiles) == [atom_map]


def test_a_deuterium_goes_where_the_product_has_it():
    assert best("[2H]CCF>>C=C.[2H]F").formed == ((1, 4),)
    assert best("[2H]CCF>>[2H]C=C.F").formed != ((1, 4),)


def test_stereochemistry_is_carried_into_the_mapped_smiles():
    smiles = "C/C=C/[C@H](F)Br.[Cl-]>>C/C=C/[C@@H](F)Cl.[Br-]"

    def plain(side):
        molecule = Chem.MolFromSmiles(side)
        for atom in molecule.GetAtoms():
            atom.SetAtomMapNum(0)
        return Chem.CanonSmiles(Chem.MolToSmiles(molecule))

    mapped = best(smiles).mapped_smiles
    assert [*map(plain, mapped.split(">>"))] == [*map(plain, smiles.split(">>"))]


@pytest.mark.parametrize(
    ("smiles", "cause"),
    [
        ("[CH3:1][OH:2]>>[CH2:2]=[O:1].[H][H]", "Map number 1 is on C in the reactants and on O"),
        ("[CH3:1][CH3:1]>>C=C.[H][H]", "Map number 1 is used twice in the reactants"),
        ("O>>O", "no atom map forms or breaks"),
        ("[H:1][F:2].[H:3]>>[H:1][F:2].[H:3]", "keeps the given map numbers"),
    ],
)
def test_an_impossible_request_names_its_cause(smiles, cause):
    with pytest.raises(InputError, match=cause):
        map_reaction(smiles)


@settings(max_examples=25)
@given(st.permutations(range(15)))
def test_the_nearest_of_nine_equivalent_hydrogens_is_taken(order):
    chloride = embedded("CC(C)(C)Cl")
    hydrogen, carbon = 9, graph_of_structure(chloride).neighbours[9][0]
    positions = chloride.coordinates_angstrom
    base = positions[hydrogen] + 1.8 * (positions[hydrogen] - positions[carbon])
    structure = Structure((*chloride.numbers, 9), np.vstack([positions, base])).reordered(order)
    atom_map = best("CC(C)(C)Cl.[F-]>>C=C(C)C.F.[Cl-]", structure)
    assert atom_map.formed_bonds == {bond(order.index(hydrogen), order.index(14))}
    assert next(mapped_graphs(atom_map)) == graph_of_structure(structure)


@pytest.mark.parametrize(
    ("smiles", "cause"),
    [
        ("CCCl>>C=C.Cl", r"\(C2H5F\) do not match the reaction \(C2H5Cl\)"),
        ("C[CH].F>>C=C.F", "not the reactant: it has C2–F3"),
    ],
)
def test_another_molecule_is_refused_as_the_geometry(data, smiles, cause):
    with pytest.raises(InputError, match=cause):
        map_reaction(smiles, read_xyz(data / "fluoroethane.xyz"))


def test_map_numbers_that_fit_the_geometry_choose_the_hydrogen(data):
    structure = read_xyz(data / "fluoroethane.xyz")
    for h in (4, 5, 6):
        assert best(f"[H:{h}]CCF>>C=C.[H:{h}]F", structure).formed == ((3, h),)


@pytest.mark.parametrize("sodium", ["[Na+].[O-]", "[Na]O"])
@pytest.mark.parametrize("distance_angstrom", [2.1, 6.0])
def test_a_contact_to_a_spectator_metal_is_optional(sodium, distance_angstrom):
    anion = embedded("[O-]CCF")
    oxygen, carbon = anion.coordinates_angstrom[:2]
    metal = oxygen + distance_angstrom * (oxygen - carbon) / np.linalg.norm(oxygen - carbon)
    structure = Structure((*anion.numbers, 11), np.vstack([anion.coordinates_angstrom, metal]))
    atom_map = best(f"{sodium}CCF>>{sodium}C=C.F", structure)
    assert (3, 4) in atom_map.broken
    assert not any(9 in pair for pair in atom_map.formed + atom_map.broken)


@pytest.mark.parametrize("name", ["03_cope", "06_dacp2", "08_ene", "09_grignard", "15_oxycope"])
def test_published_reactions_are_mapped_from_their_smiles(published, name):
    from rxneval.chem.bonds.changes import changes_between_graphs
    from rxneval.chem.bonds.lewis import lewis_structure

    ends = [read_xyz(published / "birkholz" / f"{name}_{end}.xyz") for end in "RP"]
    smiles = ">>".join(canonical_smiles(lewis_structure(end, 0, 1)) for end in ends)
    before, after = map(graph_of_structure, ends)
    atom_map = best(smiles, ends[0])
    assert same_up_to_symmetry(before, changes_between_graphs(before, after), before, atom_map)

import pytest
from rdkit.Chem import rdDistGeom

from rxneval import Structure, parse_reaction, parse_xyz, read_xyz
from rxneval.chem.bonds.lewis import smiles_of_structure
from rxneval.chem.reaction import canonical_smiles, parse_smiles


@pytest.mark.parametrize(
    "smiles",
    [
        "Cn1cnc2c1c(=O)n(C)c(=O)n2C",
        "[CH2]c1ccc([N+](=O)[O-])cc1",
        "Oc1[c]c[nH+]cc1",
        "C[C]=O",
        "[CH]O",
        "C=C(C)[O-]",
        "C[C+](C)C",
        "[NH3+]CC(=O)[O-]",
        "CS(C)(=O)=O",
        "CB(C)C",
        "[C-]#[O+]",
        "C=C=C",
        "[H]",
        "CC#[N+][O-]",
        "[C-]#[N+]C",
    ],
)
def test_a_geometry_gives_back_the_structure_a_chemist_draws(smiles):
    reaction, molecule = parse_reaction(f"{smiles}>>{smiles}"), parse_smiles(smiles)
    rdDistGeom.EmbedMolecule(molecule, randomSeed=1)
    structure = Structure(reaction.reactant_graph.numbers, molecule.GetConformer().GetPositions())
    found = smiles_of_structure(structure, reaction.charge, reaction.multiplicity)
    assert found == canonical_smiles(molecule)


def test_a_six_bonded_phosphorus_carries_the_charge(data):
    assert smiles_of_structure(read_xyz(data / "pf6.xyz"), -1, 1) == "F[P-](F)(F)(F)(F)F"


def test_an_impossible_valence_is_still_shown(data):
    assert smiles_of_structure(read_xyz(data / "sn2_identity.xyz"), -1, 1).count("Cl") == 2


def test_a_transferring_hydrogen_gives_smiles_that_can_be_read():
    in_flight = Structure((9, 1, 17), [[0, 0, -1.0], [0, 0, 0], [0, 0, 1.6]])
    assert smiles_of_structure(in_flight, 0, 2) == "F.[Cl]"


def test_a_carbonyl_is_bound_by_a_dative_bond():
    nickel = Structure((28, 6, 8), [[0, 0, 0], [0, 0, 1.7], [0, 0, 2.86]])
    assert smiles_of_structure(nickel, 0, 1) == canonical_smiles(parse_smiles("[O+]#[C-]->[Ni]"))


def test_the_smiles_of_every_published_complex_can_be_read(published):
    names = {}
    for file in (published / "mobh").glob("*.xyz"):
        structure = read_xyz(file)
        names[file.stem] = smiles_of_structure(structure, *structure.state)
        assert parse_smiles(names[file.stem]).GetNumAtoms() == len(structure)
    assert "[PH3]->" in names["32R"]


def test_carbon_monoxide_beside_a_radical_stays_neutral():
    methyl = "C 0 0 0\nH 1.08 0 0\nH -0.54 0.94 0\nH -0.54 -0.94 0"
    for atoms in f"{methyl}\nC 0 0 3.5\nO 0 0 4.63", f"C 0 0 3.5\nO 0 0 4.63\n{methyl}":
        assert smiles_of_structure(parse_xyz(f"6\n\n{atoms}"), 0, 2) == "[C-]#[O+].[CH3]"

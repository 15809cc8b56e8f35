import pytest
from rdkit.Chem import rdDistGeom

from rxneval import Structure, parse_reaction, read_xyz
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

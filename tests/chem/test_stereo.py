import pytest
from rdkit.Chem import rdDistGeom

from rxneval import Structure
from rxneval.chem.bonds.graph import graph_of_molecule
from rxneval.chem.reaction import parse_smiles
from rxneval.chem.stereo import fits_stereochemistry


@pytest.mark.parametrize(
    ("built", "drawn", "fits"),
    [
        ("C[C@H](F)Cl", "Cl[C@@H](F)C", True),
        ("C[C@H](F)Cl", "C[C@@H](F)Cl", False),
        ("C[C@H](F)Cl", "CC(F)Cl", True),
        ("C/C=C/F", "F/C=C/C", True),
        ("C/C=C/F", r"F/C=C\C", False),
        ("C[S@](=O)CC", "C[S@@](=O)CC", False),
        ("C[S@](=O)CC", "C[S@](=O)CC", True),
        ("C[C@H]1CC[C@@H](C)CC1", "C[C@H]1CC[C@H](C)CC1", False),
        # A meso compound holds both hands, so one mark fits at either of its centres.
        ("C[C@H](O)[C@H](O)C", "C[C@@H](O)C(C)O", True),
        ("C[C@H](O)[C@H](O)C", "C[C@H](O)C(C)O", True),
    ],
)
def test_a_geometry_fits_only_the_marks_of_its_own_stereoisomer(built, drawn, fits):
    molecule = parse_smiles(built)
    rdDistGeom.EmbedMolecule(molecule, randomSeed=1)
    graph = graph_of_molecule(molecule)
    structure = Structure(graph.numbers, molecule.GetConformer().GetPositions())
    assert fits_stereochemistry(parse_smiles(drawn), structure, graph) is fits

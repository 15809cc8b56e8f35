from random import Random

import pytest
from rdkit import Chem
from rdkit.Chem import rdDistGeom

from rxneval.authoring.structures import wrong_structures
from rxneval.qa.distractors import USUAL_KINDS, near_misses, structure_square
from rxneval.qa.esmiles import structure_key

DRUGS = [
    "CC(C)Cc1ccc([C@H](C)C(=O)O)cc1",
    "CC/C(=C(\\c1ccccc1)c1ccc(OCCN(C)C)cc1)c1ccccc1",
    "CCOC(=O)C1=C[C@@H](OC(CC)CC)[C@H](NC(C)=O)[C@@H](N)C1",
    "C[C@]12CC[C@@H]3c4ccc(O)cc4CC[C@H]3[C@@H]1CC[C@@H]2O",
    "CC(=O)NCCc1c[nH]c2ccc(OC)cc12",
    "*C(=O)NCc1ccc(*)cc1<sep><a>0:R[1]</a><a>9:X</a>",
]


@pytest.mark.parametrize(
    ("structure", "kind", "expected"),
    [
        ("Cc1ccc(Cl)cc1", "regioisomer", ["Cc1cccc(Cl)c1", "Cc1ccccc1Cl"]),
        ("Cc1ccccn1", "regioisomer", ["Cc1cccnc1", "Cc1ccncc1"]),
        ("CCCO", "regioisomer", ["CC(C)O"]),
        ("C[C@H](N)C(=O)O", "stereoisomer", ["C[C@@H](N)C(=O)O"]),
        # meso-Butanediol is its own mirror image, which must not be offered.
        ("C[C@H](O)[C@@H](C)O", "stereoisomer", ["C[C@H](O)[C@H](C)O", "C[C@@H](O)[C@@H](C)O"]),
        ("C/C=C/C(=O)O", "double_bond", ["C/C=C\\C(=O)O"]),
        ("CCO", "chain_length", ["CO", "CCCO"]),
        ("C1CCCC1", "chain_length", ["C1CCC1", "C1CCCCC1"]),
        ("CC[C@H](N)O", "chain_length", ["C[C@H](N)O", "CCC[C@H](N)O"]),
        ("N[C@H](CC)O", "chain_length", ["N[C@H](C)O", "N[C@H](CCC)O"]),
        ("CC/C(Cl)=C/F", "chain_length", ["C/C(Cl)=C/F", "CCC/C(Cl)=C/F"]),
        # Losing the CH2 changes the priorities, and the geometry must not follow them.
        ("OC/C(Cl)=C/F", "chain_length", ["O/C(Cl)=C/F", "OCC/C(Cl)=C/F"]),
        ("BrC/C(Cl)=C/F", "chain_length", ["Br/C(Cl)=C/F", "BrCC/C(Cl)=C/F"]),
        ("c1ccccc1", "regioisomer", []),
    ],
)
def test_one_edit_changes_one_thing(structure, kind, expected):
    found = [structure_key(miss.structure) for miss in near_misses(structure, [kind])]
    assert sorted(found) == sorted(map(structure_key, expected))


@pytest.mark.parametrize("structure", DRUGS)
def test_a_square_holds_the_key_and_three_other_valid_molecules(structure):
    for seed in range(5):
        square = structure_square(structure, Random(seed))
        keys = [structure_key(option.structure) for option in square]
        assert keys[0] == structure_key(structure)
        assert len(set(keys)) == 4
        assert all(Chem.MolFromSmiles(o.structure.split("<sep>")[0]) for o in square)
        assert square[3].kinds == square[1].kinds + square[2].kinds


def test_two_stereo_features_give_all_four_stereoisomers():
    square = structure_square("C/C=C/[C@H](N)O", Random(0), kinds=["stereoisomer", "double_bond"])
    isomers = [f"C/C=C{slash}[C{at}H](N)O" for slash in "/\\" for at in ("@", "@@")]
    assert {structure_key(o.structure) for o in square} == set(map(structure_key, isomers))


def test_other_right_answers_are_never_offered_as_wrong():
    meta = "CCOc1cccc(Cl)c1"
    for seed in range(10):
        square = structure_square("CCOc1ccc(Cl)cc1", Random(seed), avoid=[meta])
        assert structure_key(meta) not in [structure_key(o.structure) for o in square]


@pytest.mark.parametrize(
    "group",
    [
        "C(=O)OC(C)(C)C", "[Si](C)(C)C(C)(C)C", "[Si](C(C)C)(C(C)C)C(C)C", "C(C)=O", "Cc2ccccc2",
        "S(=O)(=O)c2ccc(C)cc2", "S(C)(=O)=O", "Cc2ccc(OC)cc2", "B2OC(C)(C)C(C)(C)O2",
    ],
)  # fmt: skip
def test_a_near_miss_leaves_a_protecting_group_whole(group):
    kept = Chem.AddHs(Chem.MolFromSmiles(f"*O{group}"))
    pattern = Chem.MolFromSmarts(Chem.MolToSmarts(kept).replace("#0", "*"))
    misses = near_misses(f"Clc1ccccc1CCO{group}", (*USUAL_KINDS, "methyl"))
    assert len(misses) > 2
    for miss in misses:
        assert Chem.AddHs(Chem.MolFromSmiles(miss.structure)).HasSubstructMatch(pattern)


def test_a_molecule_with_one_feature_has_no_square():
    assert structure_square("CCO", Random(0), kinds=USUAL_KINDS) is None


@pytest.mark.parametrize(
    "structure",
    [
        "CC(=O)c1ccccc1", "O=C(Nc1ccccc1)c1ccccc1", "O=Cc1ccccc1", "c1ccccc1", "Nc1ccccc1",
        "O=C(c1ccccc1)c1ccccc1", "c1ccc(cc1)-c1ccccc1", "C#Cc1ccccc1", "O=C1CCCCC1", "CC(C)=O",
        "c1ccc2[nH]ccc2c1", "OB(O)c1ccccc1", "c1ccncc1", "N#Cc1ccccc1", "C1CCOC1", "Brc1ccccc1",
    ],
)  # fmt: skip
def test_an_ordinary_small_molecule_has_three_near_misses(structure):
    _, wrong = wrong_structures(structure, 3, Random(0))
    assert len({structure_key(each) for each in (structure, *(o.structure for o in wrong))}) == 4


def test_each_stereoisomer_of_a_cage_can_be_built_and_is_another_molecule_in_space():
    borneol = "CC1(C)[C@@H]2CC[C@@]1(C)[C@@H](O)C2"
    seen = set()
    for smiles in (borneol, *(m.structure for m in near_misses(borneol, ["stereoisomer"]))):
        mol = Chem.AddHs(Chem.MolFromSmiles(smiles))
        assert rdDistGeom.EmbedMolecule(mol, randomSeed=1, maxAttempts=20) == 0
        Chem.AssignStereochemistryFrom3D(mol)
        seen.add(Chem.MolToSmiles(mol))
    assert len(seen) == 3  # borneol, isoborneol, and the mirror image of borneol

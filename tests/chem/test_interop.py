import pytest
from ase.build import bulk, molecule
from rdkit import Chem
from rdkit.Chem import AllChem

from rxneval import InputError, from_ase, from_rdkit, measure, to_ase, to_rdkit


def test_ase_atoms_keep_their_geometry_and_carry_charge_and_spin():
    water = molecule("H2O")
    assert measure(from_ase(water), [1, 2]).value == pytest.approx(water.get_distance(0, 1), 1e-4)
    cation = to_ase(from_ase(water), charge=1)
    assert cation.positions == pytest.approx(water.positions)
    assert (cation.get_initial_charges().sum(), cation.info["spin"]) == (1, 2)


@pytest.mark.parametrize("smiles", ["C[C@H](N)C(=O)[O-]", "C/C=C/c1ccccc1", "C[CH]C"])
def test_an_rdkit_molecule_comes_back_from_its_geometry(smiles):
    given = Chem.AddHs(Chem.MolFromSmiles(smiles))
    AllChem.EmbedMolecule(given, randomSeed=1)
    back = to_rdkit(from_rdkit(given), Chem.GetFormalCharge(given))
    assert Chem.CanonSmiles(Chem.MolToSmiles(back)) == Chem.CanonSmiles(smiles)


def test_an_incomplete_molecule_is_refused():
    with pytest.raises(InputError, match="periodic"):
        from_ase(bulk("Cu"))
    with pytest.raises(InputError, match="AddHs"):
        from_rdkit(Chem.MolFromSmiles("CO"))

"""What the editor's rules tell a model to do must work as they say."""

from itertools import combinations

import numpy as np
import pytest
from rdkit import Chem
from rdkit.Chem import AllChem

from rxneval import Edit, Structure, apply_edits, measure
from rxneval.chem.bonds.graph import graph_of_structure
from rxneval.errors import InputError


def lowest_conformer(smiles):
    molecule = Chem.AddHs(Chem.MolFromSmiles(smiles))
    AllChem.EmbedMultipleConfs(molecule, 8, randomSeed=1)
    best = np.argmin([energy for _, energy in AllChem.MMFFOptimizeMoleculeConfs(molecule)])
    numbers = tuple(atom.GetAtomicNum() for atom in molecule.GetAtoms())
    return Structure(numbers, molecule.GetConformer(int(best)).GetPositions())


def flipped(structure, *atoms):
    value = -measure(structure, atoms).value
    return apply_edits(structure, [Edit(kind="dihedral", atoms=atoms, value=value, move="flap")])


def test_two_flaps_give_the_other_chair_with_the_methyl_axial():
    chair = lowest_conformer("C1CCCCC1C")
    other = flipped(flipped(chair, 3, 2, 6, 1), 2, 3, 5, 4)
    for start in range(6):
        torsion = [(start + step) % 6 + 1 for step in range(4)]
        assert measure(other, torsion).value == pytest.approx(-measure(chair, torsion).value, abs=3)
    assert abs(measure(chair, (4, 5, 6, 7)).value) == pytest.approx(180, abs=10)
    assert abs(measure(other, (4, 5, 6, 7)).value) == pytest.approx(65, abs=10)
    for centre, around in enumerate(graph_of_structure(chair).neighbours, 1):
        for atom in around:
            assert measure(other, (centre, atom + 1), chair).change == pytest.approx(0, abs=1e-9)
        for first, last in combinations(around, 2):
            assert abs(measure(other, (first + 1, centre, last + 1), chair).change) < 3


@pytest.mark.parametrize("atoms", [(1, 2, 3, 4), (4, 5, 6, 7), (3, 2, 6, 4)])
def test_a_flap_needs_a_hinge_across_a_ring(atoms):
    with pytest.raises(InputError, match="do not cut a ring in two"):
        flipped(lowest_conformer("C1CCCCC1C"), *atoms)


def test_the_dihedral_of_an_atom_and_its_neighbours_says_how_pyramidal_it_is():
    assert abs(measure(lowest_conformer("CC(C)C"), (1, 3, 4, 2)).value) == pytest.approx(35, abs=3)
    flat = lowest_conformer("CC(C)=O")
    assert measure(flat, (1, 3, 4, 2)).value == pytest.approx(0, abs=1)
    bent = apply_edits(flat, [Edit(kind="dihedral", atoms=(1, 3, 4, 2), value=15, move="atom")])
    angles = [measure(bent, (a, 2, b)).value for a, b in combinations((1, 3, 4), 2)]
    assert 345 < sum(angles) < 358
    assert all(abs(measure(bent, (2, atom), flat).change) < 0.05 for atom in (1, 3, 4))

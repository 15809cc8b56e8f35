from functools import cache
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rdkit import Chem
from rdkit.Chem import AllChem

from rxneval.chem.bonds.graph import graph_of_structure
from rxneval.chem.conformers import scrambled
from rxneval.chem.editing.measure import measure
from rxneval.chem.elements import VDW_RADII_ANGSTROM
from rxneval.chem.formats.xyz import parse_xyz, read_xyz
from rxneval.chem.reaction import parse_smiles
from rxneval.chem.structure import Structure
from rxneval.qc.engines import choose_engine
from rxneval.ts.problems import load_set
from rxneval.ts.starts import scrambled_briefing

SMILES = [
    "C[C@H](O)/C=C/[C@@H](F)Cl",
    "C/C=C\\C[CH2]",
    "C[C@H]1CCCC[C@@H]1C(C)(C)[O-]",
    "C[S@](=O)CC",
    "CC(=O)[O-].C[NH3+].O",
    "[Cl-].CBr",
    "CC=C=CC",
    "C[C]O",
    "C[Mg]Br.C=O",
]


@cache
def built(smiles):
    molecule = parse_smiles(smiles)
    AllChem.EmbedMolecule(molecule, randomSeed=7)
    points = molecule.GetConformer().GetPositions()
    for number, atoms in enumerate(Chem.GetMolFrags(molecule)):
        points[list(atoms)] += [8.0 * number, 0, 0]
    numbers = tuple(atom.GetAtomicNum() for atom in molecule.GetAtoms())
    charge = Chem.GetFormalCharge(molecule)
    return Structure(numbers, points), charge, (sum(numbers) - charge) % 2 + 1


def labelled_stereo(smiles, structure):
    """RDKit's own reading of the geometry. Isotopes make every atom distinct."""
    molecule = parse_smiles(smiles)
    conformer = Chem.Conformer(len(structure))
    conformer.SetPositions(structure.coordinates_angstrom.copy())
    molecule.AddConformer(conformer)
    for atom in molecule.GetAtoms():
        atom.SetIsotope(100 + atom.GetIdx())
    Chem.AssignStereochemistryFrom3D(molecule)
    return Chem.MolToSmiles(molecule)


@pytest.mark.parametrize("smiles", SMILES)
@settings(max_examples=4)
@given(seed=st.integers(0, 2**31))
def test_bonds_and_stereochemistry_are_kept_and_molecules_do_not_touch(smiles, seed):
    start, charge, multiplicity = built(smiles)
    fresh = scrambled(start, charge, multiplicity, seed)
    graph = graph_of_structure(start)
    assert graph_of_structure(fresh) == graph
    if "=C=" not in smiles:  # RDKit does not know an allene's twist
        assert labelled_stereo(smiles, fresh) == labelled_stereo(smiles, start)
    radii = VDW_RADII_ANGSTROM[list(start.numbers)]
    gaps = fresh.distances_angstrom() - np.add.outer(radii, radii)
    for first, second in combinations(graph.fragments(), 2):
        assert 0.49 < gaps[np.ix_(first, second)].min() < 12


def test_an_allene_keeps_its_twist():
    allene = Structure(
        (6, 6, 6, 9, 1, 9, 1),
        [
            [-1.3, 0, 0],
            [0, 0, 0],
            [1.3, 0, 0],
            [-2, 1.15, 0],
            [-1.9, -0.9, 0],
            [2, 0, 1.15],
            [1.9, 0, -0.9],
        ],
    )
    for seed in range(8):
        for start in (allene, allene.moved_to(-allene.coordinates_angstrom)):
            result = scrambled(start, 0, 1, seed)
            # A molecule that was only moved as a whole would keep its twist trivially.
            changes = result.distances_angstrom() - start.distances_angstrom()
            assert np.abs(changes).max() > 0.01
            assert abs(measure(result, [4, 1, 3, 6], against=start).change) < 45


def test_the_result_depends_on_the_seed_and_not_on_the_given_pose():
    start, *state = built("CCCC[CH2].O")
    posed = scrambled(start, *state, seed=1)
    first, second, other = (
        scrambled(each, *state, seed).coordinates_angstrom
        for each, seed in ((start, 2), (posed, 2), (start, 3))
    )
    assert first == pytest.approx(second, abs=1e-6)
    assert np.abs(first - other).max() > 1


def test_an_octahedral_centre_keeps_its_shape(data):
    start = read_xyz(data / "pf6.xyz")
    fresh = scrambled(start, -1, 1, seed=0)
    assert fresh.distances_angstrom() == pytest.approx(start.distances_angstrom(), abs=0.2)


def test_a_scrambled_task_differs_only_in_its_geometry():
    task = next(e.briefing for e in load_set("demo") if "." in e.briefing.reaction.split(">")[0])
    fresh = scrambled_briefing(task, seed=0)
    before, after = parse_xyz(task.reactant_xyz), parse_xyz(fresh.reactant_xyz)
    assert graph_of_structure(after) == graph_of_structure(before)
    assert np.abs(after.distances_angstrom() - before.distances_angstrom()).max() > 1
    assert fresh.model_copy(update={"reactant_xyz": task.reactant_xyz}) == task


def test_a_conformer_that_does_not_survive_relaxation_is_replaced():
    start, *state = built("CCCCO")
    offered = []

    def relax(molecule, charge):
        offered.append(molecule)
        burst = molecule.moved_to(2 * molecule.coordinates_angstrom)
        return [burst, None, molecule][len(offered) - 1]

    fresh = scrambled(start, *state, 0, relax)
    assert fresh.distances_angstrom() == pytest.approx(offered[2].distances_angstrom())


def test_a_start_whose_first_conformer_loses_a_proton_is_still_a_minimum():
    task = next(entry.briefing for entry in load_set("extended") if entry.id == "bh9-07_6")
    start = parse_xyz(scrambled_briefing(task, seed=1).reactant_xyz)
    assert graph_of_structure(start) == graph_of_structure(parse_xyz(task.reactant_xyz))
    _, gradient_au = choose_engine().surface(start, task.charge, task.multiplicity)(
        start.coordinates_bohr
    )
    assert np.abs(gradient_au).max() < 1e-3

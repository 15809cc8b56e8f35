from dataclasses import replace

import calculators
import numpy as np
import pytest
from rdkit import Chem
from rdkit.Chem import rdDetermineBonds

from rxneval import InputError, find_ts, format_xyz, parse_reaction, parse_xyz, validate_guess
from rxneval.chem.bonds.changes import changes_between_graphs
from rxneval.chem.bonds.graph import graph_of_structure
from rxneval.finder.attempts import (
    MODE_IS_NOT_THE_REACTION,
    AttemptResult,
    climb_to_ridge,
    verdict_on,
)
from rxneval.finder.first_ts import first_ts
from rxneval.finder.request import FindRequest, atom_maps_of, spin_warnings
from rxneval.finder.search import Search
from rxneval.finder.step_search import SearchOptions
from rxneval.qc.engines import choose_engine
from rxneval.qc.engines.choice import AseEngine
from rxneval.qc.protocol import PROTOCOLS
from rxneval.workers.pool import WorkerPool


def find(reaction, **options):
    return find_ts(reaction, **{"protocol": "fast", "conformers": 1, **options})


def changes(result):
    return changes_between_graphs(*(graph_of_structure(end.structure) for end in result.trace.ends))


def rdkit_smiles(frame, charge=0):
    """Name a geometry, stereochemistry included, with none of our own code."""
    molecule = Chem.MolFromXYZBlock(format_xyz(frame.structure))
    rdDetermineBonds.DetermineBonds(molecule, charge=charge)
    Chem.AssignStereochemistryFrom3D(molecule)
    return Chem.CanonSmiles(Chem.MolToSmiles(molecule))


@pytest.fixture(scope="module")
def elimination():
    return find("CCF>>C=C.F")


def test_hcn_has_its_known_saddle_and_barrier():
    result = find_ts("C#N>>[C-]#[NH+]")
    assert result.energy_hartree == pytest.approx(-5.387374, abs=1e-5)
    assert result.barrier_kcal_mol == pytest.approx(73.2, abs=0.1)
    # One molecule on each side, and the TS has lost a C–H stretch of about 3300 cm⁻¹.
    energies = result.energies
    assert dict(energies.separated) == pytest.approx(dict(energies.endpoints), abs=0.02)
    assert 2.5 < result.barrier_kcal_mol - energies.endpoints_with_zpe.forward_barrier_kcal_mol < 5


def test_diels_alder_is_synchronous():
    result = find("C=CC=C.C=C>>C1=CCCCC1")
    distances = parse_xyz(result.ts_xyz).distances_angstrom()
    lengths = [distances[pair] for pair in changes(result).formed_bonds]
    assert lengths == pytest.approx([2.32, 2.32], abs=0.05)


def test_an_elimination_passes_the_paper_protocol_and_its_complex_is_bound(elimination):
    assert validate_guess(parse_xyz(elimination.ts_xyz), "CCF>>C=C.F").passed
    bound, apart = elimination.energies.endpoints, elimination.energies.separated
    assert 0.5 < bound.reverse_barrier_kcal_mol - apart.reverse_barrier_kcal_mol < 6
    # The path has a mirror plane, so its end may be eclipsed. The zero is staggered.
    assert apart.forward_barrier_kcal_mol == pytest.approx(72.23, abs=0.02)
    assert -0.02 < apart.forward_barrier_kcal_mol - bound.forward_barrier_kcal_mol < 3


def test_sn2_inverts():
    result = find("C[C@H](F)Cl.[Br-]>>C[C@@H](F)Br.[Cl-]")
    names = [rdkit_smiles(end, charge=-1) for end in result.trace.ends]
    assert names == [Chem.CanonSmiles(s) for s in ("C[C@H](F)Cl.[Br-]", "C[C@@H](F)Br.[Cl-]")]
    saddle = parse_xyz(result.ts_xyz)
    chlorine, bromine = (saddle.numbers.index(number) for number in (17, 35))
    assert saddle.distances_angstrom()[chlorine, bromine] > 4  # on opposite sides of the carbon


def test_cope_moves_a_bond_from_one_end_to_the_other():
    found = changes(find("C=CCCC=C>>C=CCCC=C"))
    assert {found.formed, found.broken} == {((1, 6),), ((3, 4),)}


def test_a_hydrogen_is_abstracted_along_a_line_and_each_radical_keeps_its_spin():
    result = find("C.[CH3]>>[CH3].C")
    ((carbon, hydrogen),), (broken,) = changes(result).formed_bonds, changes(result).broken_bonds
    distances = parse_xyz(result.ts_xyz).distances_angstrom()
    assert distances[carbon, hydrogen] == pytest.approx(distances[broken], abs=0.01)
    assert result.energies.separated_with_zpe.reaction_energy_kcal_mol == pytest.approx(0, abs=0.1)


def test_endo_and_exo_are_told_apart():
    products = "F[C@@H]1C[C@@H]2C=C[C@H]1O2", "F[C@H]1C[C@@H]2C=C[C@H]1O2"
    results = [find(f"C=CF.c1ccoc1>>{product}") for product in products]
    for result, product in zip(results, products, strict=True):
        assert rdkit_smiles(result.trace.ends[1]) == Chem.CanonSmiles(product)
    assert abs(results[0].energy_hartree - results[1].energy_hartree) > 1e-4


def test_the_users_map_decides_whether_water_takes_part():
    relayed = changes(find("CC=O.O>>C=CO.O"))
    direct = changes(find("[H:1]CC=O.O>>C=CO[H:1].O"))
    assert (len(relayed.formed), len(direct.formed)) == (2, 1)


def test_two_geometries_are_enough_and_keep_their_atom_order(elimination):
    order = np.random.default_rng(0).permutation(8).tolist()
    start, end = (each.structure.reordered(order) for each in elimination.trace.ends)
    result = find(None, reactant=start, product=end)
    assert [each.method for each in result.tried] == ["string"]
    assert parse_xyz(result.ts_xyz).numbers == start.numbers
    assert result.energy_hartree == pytest.approx(elimination.energy_hartree, abs=1e-5)
    with pytest.raises(InputError, match="product's geometry"):
        find("CCF>>C=C.F", reactant=start, product=start)


def test_more_conformers_give_the_lowest_and_the_same_on_any_number_of_workers():
    reaction = "OCCF>>OC=C.F"
    alone = find(reaction, conformers=4)
    with WorkerPool(2) as pool:
        assert find(reaction, conformers=4, executor=pool).model_dump() == alone.model_dump()
    assert alone.other_conformers
    assert all(other.energy_hartree > alone.energy_hartree for other in alone.other_conformers)


def test_water_raises_the_barrier_of_an_anions_sn2():
    gas, water = (find("[Br-].CCl>>BrC.[Cl-]", solvent=name) for name in (None, "Water"))
    from_complex = gas.energies.endpoints.forward_barrier_kcal_mol
    assert gas.barrier_kcal_mol < 0 < from_complex < water.barrier_kcal_mol - 5
    assert f"From that complex it is {from_complex:.1f} kcal/mol" in gas.notes[0]
    with pytest.raises(InputError, match=r"Unknown solvent 'beer'.*toluene"):
        find("CCF>>C=C.F", solvent="beer")


def test_a_climb_reaches_the_maximum_from_either_side():
    reaction, engine = parse_reaction("[Br-].CCl>>BrC.[Cl-]"), choose_engine()
    result = find(reaction)
    made, path = changes(result), result.irc
    top = max(range(len(path)), key=lambda place: path[place].energy_hartree)
    wanted = path[top].structure.distances_angstrom()
    for frame in path[top - 3], path[top + 3]:
        surface = engine.surface(frame.structure, -1, 1)
        ridge = climb_to_ridge(surface, frame.structure, made.formed_bonds, made.broken_bonds)
        for pair in made.formed_bonds | made.broken_bonds:
            assert abs(frame.structure.distances_angstrom()[pair] - wanted[pair]) > 0.08
            assert ridge.distances_angstrom()[pair] == pytest.approx(wanted[pair], abs=0.04)


@pytest.mark.slow
def test_radicals_that_combine_have_no_barrier():
    result = find("[H].[OH]>>O")
    assert (result.passed, result.ts_xyz, result.barrier_kcal_mol) == (False, None, None)
    assert "no barrier" in result.message
    assert "UNVERIFIED" in result.unverified_xyz


def test_an_assumed_or_high_spin_state_gets_a_warning():
    carbene = "[CH2].[H][H]>>C"
    assert "a singlet was assumed" in spin_warnings(parse_reaction(carbene), False)[0]
    assert "unreliable" in spin_warnings(parse_reaction(carbene, multiplicity=3), True)[0]
    assert not spin_warnings(parse_reaction("C.[OH]>>[CH3].O"), False)


def test_a_saddle_whose_mode_is_not_the_reaction_is_not_its_ts():
    # In GFN2-xTB this ring closes downhill all the way, after a turn of the chain.
    reaction = "[CH2]CCCC=C>>[CH2]C1CCCC1"
    request = FindRequest(parse_reaction(reaction), choose_engine(), PROTOCOLS["fast"])
    saddle = first_ts(request).trace.optimized.structure
    checking = replace(request, checks_mode=True)
    verdict = verdict_on(checking, atom_maps_of(request)[0], saddle, AttemptResult())
    assert (verdict.passed, verdict.message) == (False, MODE_IS_NOT_THE_REACTION)


def test_a_proton_on_its_way_to_water_has_no_ts_and_rdkit_stays_quiet(capfd, few_attempts):
    result = find("[H+].O>>[OH3+]")
    assert not result.passed
    assert MODE_IS_NOT_THE_REACTION in result.message
    assert capfd.readouterr().err == ""


def test_a_ts_from_the_screening_engine_is_confirmed_under_any_protocol():
    class Scouted(AseEngine):
        screening_engine = choose_engine()

    reaction, engine = parse_reaction("C#N>>[C-]#[NH+]"), Scouted(calculators.gfn1)
    for conformers in 1, 2:
        search = Search(
            (FindRequest(reaction, engine, PROTOCOLS["fast"]),), SearchOptions(conformers)
        )
        assert search.run().energy_hartree == pytest.approx(-5.69025, abs=2e-5)  # GFN2's is −5.387

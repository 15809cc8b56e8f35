"""A TS whose IRC also moves a spectator proton, so that its ends are tautomers of the two sides."""

import calculators
import numpy as np
import pytest
from scipy.optimize import approx_fprime

from rxneval import find_ts, parse_xyz, validate_guess
from rxneval.api.finding import FindOptions, prepare_search
from rxneval.cli.ts.find_output import describe_result
from rxneval.finder import search
from rxneval.finder.bias import ProtonWalls, walls_for_spectator_protons
from rxneval.finder.refinement import RefinedStep
from rxneval.finder.request import atom_maps_of

pytestmark = pytest.mark.usefixtures("private_cache")


def walls_of(reaction):
    return walls_for_spectator_protons(
        atom_maps_of(prepare_search(reaction, FindOptions()).steps[0])[0]
    )


@pytest.mark.parametrize(
    ("reaction", "count"),
    [
        ("OCC=O.[C-]#N>>OCC([O-])C#N", 1),
        ("NC(=O)CC=O.[OH-]>>NC(=O)CC([O-])O", 3),
        ("OCC=O.C#N>>OCC(O)C#N", 0),  # no ion
        ("OCC=[O+][O-].C=C>>OCC1CCOO1", 0),  # a dipole's charges are only drawn
        ("CC(=O)O.[F-]>>CC(=O)[O-].F", 0),  # the only acidic proton has to move
    ],
)
def test_only_an_ions_spectator_protons_are_held(reaction, count):
    walls = walls_of(reaction)
    assert len(walls.bonds if walls else ()) == count


def test_a_wall_leaves_a_usual_bond_alone_and_has_the_gradient_of_its_energy():
    walls = ProtonWalls(((0, 1),), (1.05,))
    usual, stretched = (np.array([[0, 0, 0], [0.3, 0.4, z]]) for z in (1.8, 2.1))
    assert walls(usual)[0] == 0
    numerical = approx_fprime(stretched.ravel(), lambda x: walls(x.reshape(2, 3))[0], 1e-7)
    assert walls(stretched)[0] > 0
    assert walls(stretched)[1].ravel() == pytest.approx(numerical, rel=1e-4)


@pytest.mark.slow
def test_a_hydride_shift_gets_its_hydrogen_bonded_ts(tmp_path):
    # Reaction 05_1 of BH9, whose coupled-cluster barrier is 0.85 kcal/mol.
    result = find_ts("O=C(O)CC(=O)[C@H]([O-])O>>O=C(O)C[C@@H]([O-])C(=O)O", refine=True)
    assert result.barrier_kcal_mol == pytest.approx(0.85, abs=3)
    assert (result.bias, result.unrefined.bias) == ("held_protons", None)
    assert "kcal/mol lower was rejected" in result.unrefined.notes[0]
    assert "with protons held" in describe_result(result)
    result.save(tmp_path / "out")
    assert len(parse_xyz((tmp_path / "out" / "ts.xyz").read_text())) == 14


def test_a_lower_saddle_whose_proton_moves_is_named_and_refined_but_is_no_plain_pass():
    reaction = "O=CC([O-])O>>[O-]CC(=O)O"
    result = find_ts(reaction, protocol="fast", conformers=3, refine_level=calculators.gfn2)
    plain = result.unrefined
    assert (result.bias, plain.bias) == ("held_protons", None)
    assert result.barrier_kcal_mol < plain.barrier_kcal_mol - 1
    assert "O=C([O-])CO" in plain.notes[0]  # the carboxylate, which the free IRC ends in
    assert validate_guess(parse_xyz(plain.ts_xyz), reaction, protocol="fast").passed
    assert not validate_guess(parse_xyz(result.ts_xyz), reaction, protocol="fast").passed


def test_a_second_best_ts_says_what_became_of_the_best(monkeypatch):
    outcomes, refine = [RefinedStep(None, ["The SCF did not converge."])], search.refine_step
    monkeypatch.setattr(
        search, "refine_step", lambda *given: outcomes.pop() if outcomes else refine(*given)
    )
    reaction = "O=CC([O-])O>>[O-]CC(=O)O"
    result = find_ts(reaction, protocol="fast", conformers=3, refine_level=calculators.gfn2)
    assert (result.passed, result.bias) == (True, None)
    assert "may not be the lowest. The SCF did not converge." in result.notes[0]

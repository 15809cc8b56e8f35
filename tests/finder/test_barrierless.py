"""Reactions that have a path in GFN2-xTB, but no saddle on it."""

from dataclasses import replace

import calculators
import numpy as np
import pytest

from rxneval import find_ts, parse_xyz
from rxneval.api.finding import FindOptions, FindResult, prepare_search
from rxneval.cli.ts.find_output import describe_result
from rxneval.finder.progress import SearchProgress
from rxneval.finder.routes import route_of
from rxneval.finder.step_search import StepSearcher
from rxneval.qc.engines.dft import DftEngine

ADDITION = "[H].C=C>>C[CH2]"
QUICK = {"protocol": "fast", "conformers": 1}
pytestmark = pytest.mark.usefixtures("private_cache")


def test_refinement_finds_the_higher_levels_maximum_along_the_new_bond(few_attempts, tmp_path):
    result = find_ts(ADDITION, refine_level="HF/3-21G", **QUICK)
    assert (result.passed, result.unrefined.passed) == (True, False)
    assert "--refine" in result.unrefined.message
    assert "with no IRC, and refined at HF/3-21G" in describe_result(result)
    saddle = parse_xyz(result.ts_xyz)
    hydrogen, carbon = (int(label[1:]) - 1 for label in result.bonds_formed[0].split("–"))
    pull = np.zeros((len(saddle), 3))
    pull[hydrogen] = 0.08 * (saddle.coordinates_bohr[hydrogen] - saddle.coordinates_bohr[carbon])
    surface = DftEngine("HF", "3-21G").surface(saddle, 0, 2)
    closer, farther = (surface(saddle.coordinates_bohr + sign * pull)[1] for sign in (-1, 1))
    assert (closer * pull).sum() > 0 > (farther * pull).sum()
    result.save(tmp_path / "out")
    assert (tmp_path / "out" / "ts.xyz").exists()


def test_the_added_hill_is_never_reported_as_a_barrier(few_attempts):
    result = find_ts("[H].[OH]>>O", multiplicity=1, refine_level="HF/3-21G", **QUICK)
    assert (result.passed, result.barrier_kcal_mol) == (False, None)


@pytest.mark.slow
def test_the_flat_tail_where_two_molecules_part_is_no_ts(few_attempts):
    result = find_ts("OCC=O.[C-]#N>>OCC([O-])C#N", refine_level=calculators.gfn2, **QUICK)
    assert (result.passed, result.barrier_kcal_mol) == (False, None)
    assert "did not survive" in result.message


def test_a_rearrangement_far_above_the_direct_ring_closure_is_not_reported(few_attempts):
    result = find_ts("[CH2]CCCC=O>>[O]C1CCCC1", **QUICK)
    assert (result.passed, result.barrier_kcal_mol) == (False, None)
    assert "A TS of another mechanism lies far above" in result.message
    assert "no barrier on it" in result.message


@pytest.mark.slow
def test_a_path_over_an_intermediate_is_not_said_to_have_no_barrier():
    result = find_ts("CCOC(C)=O.O.O>>CC(=O)O.CCO.O", solvent="water")
    assert "may be stepwise" in result.message
    assert "no barrier" not in result.message
    assert result.stepwise.barrier_kcal_mol > 10


@pytest.mark.slow
def test_a_route_may_end_in_a_step_with_no_barrier(few_attempts, tmp_path):
    first = find_ts("C[CH]CCC=O>>[CH2]CCCC=O", **QUICK)
    search = prepare_search("[CH2]CCCC=O>>[O]C1CCCC1", FindOptions(**QUICK))
    searcher = StepSearcher(search.options, None, SearchProgress())
    second = searcher.without_barrier(searcher.search(replace(search.steps[0], max_attempts=1)))
    route = route_of([first, second.result])
    assert [point.name for point in route.profile[1::2]] == ["TS 1", "no barrier 2"]
    assert (route.passed, route.limiting_step) == (True, 1)
    assert route.barrier_kcal_mol == pytest.approx(first.barrier_kcal_mol, abs=0.02)
    both = first.reaction_energy_kcal_mol + second.result.reaction_energy_kcal_mol
    assert route.reaction_energy_kcal_mol == pytest.approx(both, abs=0.1)
    assert "one with no barrier" in describe_result(route)
    FindResult(**dict(route)).save(tmp_path / "out")
    assert (tmp_path / "out" / "step_2" / "product_1.xyz").exists()


@pytest.mark.slow
def test_a_loose_saddle_is_not_taken_for_the_barrier_further_along():
    # GFN2-xTB's lowest saddle for this addition is where the cyanide turns, at about 3 Å.
    search = prepare_search("CC(C)=O.[C-]#N>>CC(C)([O-])C#N", FindOptions(protocol="fast"))
    searcher = StepSearcher(search.options, None, SearchProgress())
    searched = searcher.with_saddles_on_hill(searcher.search(search.steps[0]))
    loose, start = (parse_xyz(each.ts_xyz) for each in (searched.unrefined, searched.result))
    assert loose.distances_angstrom()[1, 4] > 2.7
    assert start.distances_angstrom()[1, 4] == pytest.approx(2.2, abs=0.25)

"""Routes of several steps, and the comparison of a table's rows."""

from dataclasses import replace
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rxneval import InputError, find_ts
from rxneval.api.finding import FindOptions, prepare_search
from rxneval.cli.ts.find_output import describe_result, describe_table
from rxneval.finder.barrierless import BarrierlessPath
from rxneval.finder.result import SearchResult
from rxneval.finder.routes import largest_rises, route_of, split_route
from rxneval.finder.step_search import StepSearcher
from rxneval.finder.summary import RowResult, chained_routes, summary_rows

QUICK = {"protocol": "fast", "conformers": 1}
ADDITION, DEHYDRATION, CONDENSATION = "C=O.N>>NCO", "NCO>>C=N.O", "C=O.N>>C=N.O"


@cache
def searched(reaction):
    search = prepare_search(reaction, FindOptions(**QUICK))
    return search, search.run()


def row(name, reaction):
    search, result = searched(reaction)
    return RowResult(name, reaction, "found" if result.passed else "not_found", "", search, result)


def column(rows, key):
    return [each[key] for each in summary_rows(rows)]


@given(st.lists(st.tuples(st.integers(1, 40), st.integers(1, 40)), min_size=1, max_size=6))
def test_the_overall_barrier_is_the_largest_rise_from_a_minimum_to_a_later_ts(climbs_and_falls):
    levels = [0]
    for climb, fall in climbs_and_falls:
        levels += [levels[-1] + climb, levels[-1] + climb - fall]
    places = range(len(levels))
    rises = [levels[top] - levels[low] for top in places[1::2] for low in places[:top:2]]
    assert max(largest_rises(levels)) == max(rises)


def test_all_steps_of_a_route_share_one_energy_zero(tmp_path):
    route = find_ts("C=N.O>>NCO>>C=O.N", **QUICK)
    first, second = route.steps
    assert [point.name for point in route.profile] == [
        *("reactants", "TS 1", "intermediate 1", "TS 2", "products")
    ]
    well, top = first.reaction_energy_kcal_mol, second.barrier_kcal_mol
    end = well + second.reaction_energy_kcal_mol
    expected = [0, first.barrier_kcal_mol, well, well + top, end]
    assert [point.energy_kcal_mol for point in route.profile] == pytest.approx(expected, abs=0.03)
    # The intermediate is below the zero, so the climb from it counts in full.
    assert well < 0
    assert route.barrier_kcal_mol == pytest.approx(max(first.barrier_kcal_mol, top), abs=0.03)
    assert route.ts_xyz == route.steps[route.limiting_step - 1].ts_xyz
    assert "limits the rate" in describe_result(route)
    route.save(tmp_path)
    assert all((tmp_path / part / "view.html").exists() for part in (".", "step_1", "step_2"))


def test_a_route_with_a_failed_step_has_no_barrier():
    failed = SearchResult(passed=False, stage="irc", message="No verified TS.")
    route = route_of([searched(ADDITION)[1], failed])
    assert (route.passed, route.barrier_kcal_mol, len(route.steps)) == (False, None, 2)
    assert route.message.startswith("Step 2 of 2 failed.")


def test_a_bad_route_names_its_step():
    assert split_route("N.B>>N->B>>NB.[H][H]") == ["N.B>>N->B", "N->B>>NB.[H][H]"]
    with pytest.raises(InputError, match="Step 2: The reaction is not balanced"):
        find_ts("C=O.N>>NCO>>C=N")
    with pytest.raises(InputError, match="at most 12 steps"):
        find_ts(">>".join("O" * 14))


def test_an_intermediate_found_by_the_search_gives_a_competing_route(few_attempts):
    condensation = row("imine", CONDENSATION)
    stepwise = condensation.result.stepwise
    assert not condensation.result.passed
    assert (stepwise.passed, stepwise.profile[2].smiles) == (True, "NCO")
    assert column([condensation], "route_barrier_kcal_mol") == [stepwise.barrier_kcal_mol]
    # Its highest TS is the dehydration's, so it is slower than the addition alone.
    gaps = column([row("hemiaminal", ADDITION), condensation], "free_energy_above_kcal_mol")
    tops = [point.free_energy_kcal_mol for point in stepwise.profile[1::2]]
    assert gaps == pytest.approx([0, max(tops) - tops[0]], abs=0.05)


def test_rows_that_follow_one_another_make_one_profile(tmp_path):
    rows = [row("2", DEHYDRATION), row("1", ADDITION)]
    ((names, route),) = chained_routes(rows)
    second, first = (each.result for each in rows)
    assert names == ("1", "2")
    assert route.profile[3].free_energy_kcal_mol == pytest.approx(
        first.reaction_free_energy_kcal_mol + second.free_energy_barrier_kcal_mol, abs=0.03
    )
    assert column(rows, "route") == ["1 → 2"] * 2
    assert "The route 1 → 2 has an overall ΔG‡" in describe_table(rows, tmp_path)


E_ENOL, Z_ENOL = "CCC=O>>C/C=C/O", "CCC=O>>C/C=C\\O"


def test_stereoisomers_keep_their_ratio_beside_a_product_that_gets_none():
    rows = [row("E", E_ENOL), row("Z", Z_ENOL), row("carbene", "CCC=O>>CC[C]O")]
    e_share, z_share, carbene_share = column(rows, "ratio_percent")
    e_gap, z_gap, carbene_gap = column(rows, "free_energy_above_kcal_mol")
    # At 298 K, a factor of ten takes 1.364 kcal/mol.
    assert e_share / z_share == pytest.approx(10 ** ((z_gap - e_gap) / 1.364), rel=0.02)
    assert e_share + z_share == pytest.approx(100, abs=0.01)
    assert (carbene_share, carbene_gap is None) == (None, False)
    assert "the faster regioisomer" in column(rows, "comparison")[0]


@pytest.mark.parametrize("status", ["not_found", "unfinished", "bad_input"])
def test_there_is_no_ratio_while_a_competing_row_has_no_result(status):
    search = None if status == "bad_input" else prepare_search("CCC=O>>CC1CO1", FindOptions())
    rows = [row("E", E_ENOL), row("Z", Z_ENOL), RowResult("x", "O=CCC>>C", status, "", search)]
    assert column(rows, "ratio_percent") == [None] * 3
    assert all("no result for x" in text for text in column(rows, "comparison"))


def test_duplicates_count_once_and_an_identity_reaction_takes_no_share():
    pair = [row("E", E_ENOL), row("Z", Z_ENOL)]
    exchange = RowResult(
        "same", "", "found", "", prepare_search("CCC=O>>O=CCC", FindOptions()), pair[0].result
    )
    rows = [*pair, row("E again", E_ENOL), exchange]
    assert column(rows, "ratio_percent") == [*column(pair, "ratio_percent"), None, None]
    assert column(rows, "same_product_as") == [None, None, "E", None]
    assert column(rows, "compared_with")[2:] == [None, None]


def test_isotopologues_do_not_compete():
    rows = [row("H", "C#N>>[C-]#[NH+]"), row("D", "[2H]C#N>>[C-]#[N+][2H]")]
    assert column(rows, "compared_with") == column(rows, "same_product_as") == [None, None]


@pytest.mark.slow
def test_an_intermediate_without_a_complete_route_gets_a_note(few_attempts, monkeypatch):
    monkeypatch.setattr("rxneval.finder.search._Runner._steps_through", lambda *_: [])
    result = find_ts(CONDENSATION, **QUICK)
    assert result.stepwise is None
    assert result.notes[0].startswith("A low saddle leads to the intermediate NCO, but no path")


@pytest.mark.slow
@pytest.mark.parametrize(("rise_kcal_mol", "is_flat"), [(1, True), (20, False)])
def test_a_step_with_only_a_path_joins_a_route_if_that_path_is_flat(
    few_attempts, monkeypatch, rise_kcal_mol, is_flat
):
    search = StepSearcher.search

    def with_a_path_in_place_of_the_additions_ts(searcher, request):
        found = search(searcher, request)
        if not found.step or "." in request.reaction.product_smiles:
            return found
        trial = found.step.saddles[0].trial
        path = BarrierlessPath(found.request, trial, found.top_hartree - 1, rise_kcal_mol)
        return replace(found, step=None, path=path)

    monkeypatch.setattr(StepSearcher, "search", with_a_path_in_place_of_the_additions_ts)
    result = find_ts(CONDENSATION, **QUICK)
    if is_flat:
        assert [point.name for point in result.stepwise.profile[1::2]] == ["no barrier 1", "TS 2"]
    else:
        assert result.stepwise is None
        assert result.notes[0].startswith("A low saddle leads to the intermediate NCO")

import math

from rxneval import Structure, Verdict, parse_reaction
from rxneval.finder.attempts import MODE_IS_NOT_THE_REACTION, AttemptResult, TriedGuess
from rxneval.finder.first_ts import explain_failure
from rxneval.finder.step_search import _is_bypassed


def joining(*endpoints):
    verdict = Verdict(passed=False, stage="endpoint_matching", message="", endpoints=endpoints)
    return AttemptResult([TriedGuess("rules", Structure((1,), [[0, 0, 0]]), verdict)])


def test_a_molecule_that_both_sides_lead_to_is_an_intermediate():
    reaction = parse_reaction("C=CO>>C1CO1")
    first, second = joining("C=CO", "CC=O"), joining("CC=O", "C1CO1")
    assert "intermediate lies on the way: CC=O" in explain_failure(reaction, [first, second])
    assert "another product: CC=O" in explain_failure(reaction, [first])


def test_the_ends_stereochemistry_does_not_hide_an_intermediate():
    steps = joining("C/C=C/O", "CCC=O"), joining("CCC=O", "C[C@H]1CO1")
    assert "on the way: CCC=O" in explain_failure(parse_reaction("CC=CO>>CC1CO1"), steps)


def test_a_lone_hydrogen_atom_causes_no_rdkit_warning(capfd):
    failed = explain_failure(parse_reaction("[H].C>>[H][H].[CH3]"), [joining("C.[H]", "C.[H]")])
    assert failed.startswith("No verified TS")
    assert capfd.readouterr().err == ""


def test_a_ts_far_above_a_barrierless_path_is_rejected():
    turn = Verdict(passed=False, stage="irc", message=MODE_IS_NOT_THE_REACTION, energy_hartree=-1.0)
    outcomes = [AttemptResult([TriedGuess("rules", Structure((1,), [[0, 0, 0]]), turn)])]
    for kcal_mol, is_bypassed in (2, False), (40, True):
        best = Verdict(passed=True, stage=None, message="", energy_hartree=kcal_mol / 627.5 - 1)
        assert _is_bypassed(best, outcomes, math.inf) == is_bypassed
        assert _is_bypassed(best, [], biased_top_hartree=-1.0) == is_bypassed

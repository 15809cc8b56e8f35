"""The criterion `lowest`, best-known references and graded scores."""

import json

import pytest
from question_sets import cli

from rxneval import (
    InputError,
    Structure,
    evaluate,
    parse_xyz,
    validate_guess,
)
from rxneval.runs.means import mean_of, paired_mean
from rxneval.runs.records import Evaluation, Item, Record
from rxneval.ts.conformation import conformation_of
from rxneval.ts.exam import TsExam
from rxneval.ts.problems import read_corpus
from rxneval.ts.referee import Referee
from rxneval.ts.starts import briefing_for
from rxneval.ts.wording import describe_rules, describe_task

LOWEST = TsExam(criterion="lowest", protocol="fast")


def screened(folder, name, xyz, *flags):
    (file := folder / f"{name}.xyz").write_text(xyz)
    out = folder / f"{name}{len(flags)}.jsonl"
    assert cli("ts", "screen", file, "--out", out, "--workers", 1, *flags).status == 0
    return out


def assessed(problem, structure, exam=LOWEST):
    """Return what the referee makes of a geometry in the problem's own atom order."""
    referee = Referee(problem, briefing_for(problem, exam, 0), exam)
    return referee.conclude(structure, validate_guess(structure, problem.briefing.target, "fast"))


@pytest.fixture(scope="module")
def claisen(tmp_path_factory, data):
    """The corpus of the Claisen rearrangement's boat TS, and that corpus searched."""
    folder = tmp_path_factory.mktemp("claisen")
    plain = screened(folder, "high", (data / "claisen_boat.xyz").read_text())
    searched = folder / "searched.jsonl"
    assert cli("ts", "screen", plain, "--lowest", "--out", searched, "--workers", 1).status == 0
    return plain, searched


def test_a_higher_conformer_is_told_how_far_above_it_lies(claisen):
    [high], [low] = map(read_corpus, claisen)
    gap = (high.reference.ts_energy_hartree - low.reference.ts_energy_hartree) * 627.5095
    assert gap > 1
    assert assessed(low, parse_xyz(low.reference.ts_xyz)).verdict.passed
    problem = high.model_copy(update={"reference": low.reference})
    miss = assessed(problem, parse_xyz(high.reference.ts_xyz))
    assert (miss.verdict.passed, miss.verdict.stage) == (False, "energy_window")
    assert miss.above_reference_kcal_mol == pytest.approx(gap, abs=0.03)
    assert f"{miss.above_reference_kcal_mol:.2f} kcal/mol above" in miss.verdict.message
    assert assessed(problem, parse_xyz(high.reference.ts_xyz), TsExam()).verdict.passed


def test_a_near_miss_shows_the_shape_that_it_relaxed_to(claisen):
    [high], [low] = map(read_corpus, claisen)
    boat = parse_xyz(high.reference.ts_xyz)
    shape = assessed(
        high.model_copy(update={"reference": low.reference}), boat
    ).evidence.conformation
    chair = conformation_of(high.briefing, parse_xyz(low.reference.ts_xyz))
    assert sum(abs(degrees) < 30 for _, degrees in shape.dihedrals_degrees) == 2
    assert [abs(degrees) > 45 for _, degrees in chair.dihedrals_degrees] == [True] * 6
    assert shape.hydrogen_bonds == ()


def test_the_mirror_image_passes_and_the_other_diastereomer_does_not(tmp_path, data):
    xyz = (data / "da_exo_ts.xyz").read_text()
    [exo] = read_corpus(screened(tmp_path, "exo", xyz, "--lowest"))
    saddle = parse_xyz(exo.reference.ts_xyz)
    assert "@" in describe_task(LOWEST, briefing_for(exo, LOWEST, 0))
    assert "@" not in describe_task(TsExam(), briefing_for(exo, TsExam(), 0))
    assert assessed(exo, Structure(saddle.numbers, -saddle.coordinates_angstrom)).verdict.passed
    marks = exo.reference.stereo_reaction
    place = marks.index("@")
    flipped = marks[:place] + (
        marks[place + 1 :] if marks[place + 1] == "@" else f"@{marks[place:]}"
    )
    endo = exo.model_copy(
        update={"reference": exo.reference.model_copy(update={"stereo_reaction": flipped})}
    )
    verdict = assessed(endo, saddle).verdict
    assert (verdict.stage, "another stereoisomer" in verdict.message) == ("endpoint_matching", True)


def test_a_pass_below_the_reference_is_flagged(claisen, tmp_path):
    entry = json.loads(claisen[1].read_text())
    entry["reference"]["ts_energy_hartree"] += 0.02
    (corpus := tmp_path / "high.jsonl").write_text(json.dumps(entry))
    given = "--set", corpus, "--criterion", "lowest", "--protocol", "fast", "--workers", 1
    done = cli("run", "ts", "--model", "baseline", *given, "--out", tmp_path / "run", "--json")
    assert (done.json["correct"], done.json["below_reference"]) == (1, ["high"])
    assert "can be improved: high" in done.stderr
    assert (
        json.loads((tmp_path / "run" / "run.json").read_text())["settings"]["start"] == "scrambled"
    )
    assert done.json["by_steps"]["200"]["correct"] == done.json["by_window"]["0.5"]["correct"] == 1
    assert done.json["first_guess"]["correct"] == (done.json["guesses_to_pass"]["mean"] == 1)
    assert "marked stereoisomers" in cli("report", tmp_path / "run", "--json").json["methods"][0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [({}, "no conformer search.*--lowest"), ({"start": "aligned"}, "needs a scrambled start")],
)
def test_what_lowest_cannot_judge_is_refused(claisen, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        evaluate("baseline", "ts", out=tmp_path, set=claisen[0], criterion="lowest", **options)


def test_the_prompt_explains_the_criterion():
    assert "within 1 kcal/mol of the lowest" in describe_rules(LOWEST, "ending")
    assert "stereochemistry do not count" not in describe_rules(LOWEST, "ending")


def test_a_released_run_shows_the_graded_scores_that_its_records_allow(data):
    tables = cli("report", data / "report_run", "--json").json["tables"]
    assert {"ts-effort", "ts-window"} <= tables.keys()
    assert "ts-steps" not in tables


def test_a_mean_has_students_interval_and_a_paired_one_takes_shared_items():
    def trials(*counts):
        tries = [Evaluation(Item(id=str(n), cluster=str(n)), 1) for n in range(len(counts))]
        made = (Record(id="", item="", repeat=n, outcome="correct") for n in counts)
        return [*zip(tries, made, strict=True)]

    def measure(record):
        return record.repeat or None

    found = mean_of(trials(4, 6, 8, 0), measure)
    assert (found.count, found.mean) == (3, 6)
    assert found.interval == pytest.approx((6 - 4.968, 6 + 4.968), abs=1e-3)  # 4.303 × 2 / √3
    gap = paired_mean(trials(4, 6, 8, 0), trials(3, 5, 0, 9), measure)
    assert (gap.count, gap.mean, gap.interval) == (2, 1, (1, 1))

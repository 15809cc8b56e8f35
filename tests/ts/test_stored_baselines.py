"""The outcomes that `make baselines` stores, and how a score is shown beside them."""

import json

import pytest
from benchmarking import summary_of

from rxneval import defaults, load_results
from rxneval.report.build import build_report
from rxneval.runs.folder import read_records
from rxneval.ts.baselines import stored_outcomes
from rxneval.ts.exam import EXAM_VERSION, exam_from_options
from rxneval.ts.problems import load_set, set_hash
from rxneval.ts.records import TsRecord


@pytest.mark.parametrize("name", defaults.EXAMS)
def test_the_stored_outcomes_are_of_this_version_of_the_exam(name):
    exam, reactions = exam_from_options({"exam": name})
    stored, problems = stored_outcomes()[name], load_set(reactions)
    assert stored.exam_version == EXAM_VERSION, "Run `make baselines`."
    assert stored.set_hash == set_hash(problems)
    assert stored.settings == {key: exam.stored().get(key) for key in stored.settings}
    for player in ("stretch", "baseline", "random"):
        assert stored.solved[player].keys() == {problem.id for problem in problems}


@pytest.mark.parametrize(
    ("exam", "player", "shard"),
    [
        ("standard", "stretch", "48/78"),
        ("standard", "baseline", "48/78"),
        ("hard", "baseline", "12/86"),
    ],
)
def test_a_few_stored_outcomes_are_computed_again(tmp_path, exam, player, shard):
    summary = summary_of("ts", player, tmp_path, exam=exam, shard=shard, workers=1)
    solved = {r.item: r.outcome == "correct" for r in read_records(tmp_path, TsRecord).values()}
    assert solved.items() <= stored_outcomes()[exam].solved[player].items()
    assert summary.baselines[player].correct == summary.correct


def test_the_kept_run_of_hard_is_shown_beside_the_baselines(data):
    kept = data.parent.parent / "results" / "hard-strong-model"
    solved = stored_outcomes()["hard"].solved
    records = load_results(kept).records().set_index("item")["correct"]
    harder = [item for item, is_solved in solved["stretch"].items() if not is_solved]
    [row] = build_report([kept]).tables["ts-baselines"].records()
    assert (row["stretch count"], row["stretch of"]) == (sum(solved["stretch"].values()), 86)
    assert row["baseline count"] == sum(solved["baseline"].values())
    assert row["Score where stretch fails count"] == records[harder].sum()
    assert row["Score where stretch fails of"] == len(harder)


@pytest.mark.parametrize("change", [[], ["--seed", 1]])
def test_only_the_exams_own_settings_have_baselines(rxneval, tmp_path, change):
    given = "run", "ts", "--model", "baseline", "--shard", "11/78", "--workers", 1, *change
    given += "--name", "my-rules", "--out", tmp_path
    baselines = json.loads(rxneval(*given, "--json").stdout)["baselines"]
    if change:
        assert baselines is None
    else:
        assert {name: each["scored"] for name, each in baselines.items()} == {
            "stretch": 1,
            "baseline": 1,
        }
        table = rxneval(*given).stdout.partition("Beside the built-in baselines")[2]
        assert "my-rules" in table

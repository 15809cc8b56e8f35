"""The numbers in the tables, from records whose counts are known."""

import csv
import json

import pytest
from generated_runs import ENDS, MISMATCH, SEARCH, episode, qa_run, round_of, search, ts_run
from scipy.stats import binomtest

from rxneval.chem.reaction import parse_reaction
from rxneval.report.build import build_report
from rxneval.report.paired import NOT_SEPARATED
from rxneval.report.ts.reactions import heavy_atoms_and_rings


def rows(report, name):
    """Return a table as text, by each row's first cell and then by column."""
    table = report.tables[name]
    return {str(row[0]): dict(zip(table.columns, map(str, row), strict=True)) for row in table.rows}


def percents(row, *columns):
    return [row[column].split()[0] for column in columns]


def test_the_papers_counts_give_the_papers_percentages(tmp_path):
    endings = [1] * 275 + [2] * 62 + [3] * 28 + [MISMATCH] * 131 + [SEARCH] * 40 + [ENDS] * 10
    report = build_report([ts_run(tmp_path / str(n), endings[n::7]) for n in range(7)])
    rounds = rows(report, "ts-rounds")["Pooled, 7 runs"]
    assert percents(rounds, "Round 1", "Round 2", "Round 3") == ["50.4", "61.7", "66.8"]
    assert percents(rounds, "Failed round 1", "Recovered") == ["271", "33.2"]
    stages = rows(report, "ts-failures-by-evaluation")["Pooled, 7 runs"]
    names = "Unsolved episodes", "Endpoint mismatch", "TS optimisation", "Endpoint optimisation"
    assert percents(stages, *names) == ["181", "72.4", "22.1", "5.5"]


@pytest.mark.parametrize(
    ("implementation", "words"),
    [
        ("rxneval", "own GFN2-xTB engine, with tblite 0.8.0 for the parameters and as a fallback)"),
        ("rxneval and tblite", "tblite 0.8.0 for the parameters and as a fallback)"),
        ("tblite", "tblite 0.8.0 as the engine)"),
        ("orca", None),
        (None, "tblite 0.8.0 installed)"),
    ],
)
def test_the_methods_say_what_tblite_was_used_for(tmp_path, implementation, words):
    folder = ts_run(tmp_path / "a", [1])
    info = json.loads((folder / "run.json").read_text())
    info["invocations"][0]["packages"]["tblite"] = "0.8.0"
    (folder / "run.json").write_text(json.dumps(info))
    record = json.loads((folder / "results.jsonl").read_text())
    for guess in record["rounds"][0]["guesses"]:
        guess["judgement"]["verdict"]["implementation"] = implementation
    (folder / "results.jsonl").write_text(json.dumps(record) + "\n")
    [methods] = build_report([folder]).methods
    assert words in methods if words else "tblite" not in methods


def test_what_is_not_scored_stands_beside_the_score_and_in_no_denominator(tmp_path):
    outage = episode(None) | {"rounds": [round_of(1, [SEARCH])]}
    folder = ts_run(tmp_path / "a", [1, 1, MISMATCH, outage, 2, 1], ("simple", "complex"))
    lines = (folder / "results.jsonl").read_text().splitlines(keepends=True)
    (folder / "results.jsonl").write_text("".join(lines[:-1]) + lines[-1][:50])  # still going
    report = build_report([folder])
    row = rows(report, "ts-success")["lab/a"]
    low, high = binomtest(3, 4).proportion_ci(method="wilson")
    assert row["All"] == f"75.0 ({100 * low:.1f}–{100 * high:.1f})"
    assert percents(row, "Simple", "Complex", "Scored", "Not scored") == ["66.7", "100.0", "4", "2"]
    assert "TS optimisation" not in report.tables["ts-failures-by-guess"].columns
    assert "Correct of all 6: 50.0%" in report.warnings[0]
    assert "1 had not been run and 1 could not be scored" in report.methods[0]


def test_guesses_diagnoses_and_mechanisms_are_counted(tmp_path):
    def recovery(*decisions):
        return episode([round_of(1, [MISMATCH, SEARCH], decisions), round_of(2, [MISMATCH, None])])

    endings = [recovery("replace", "refine"), recovery("refine"), recovery()]
    endings.append(recovery("replace", "replace") | {"same_bond_changes": False})
    endings.append([round_of(1, [MISMATCH], ["replace"]), round_of(2, [])])
    report = build_report([ts_run(tmp_path / "a", endings)])
    guesses = rows(report, "ts-failures-by-guess")["lab/a"]
    assert percents(guesses, "Failed guesses", "Endpoint mismatch") == ["13", "69.2"]
    assert percents(rows(report, "ts-diagnoses")["lab/a"], "Decisions", "Replace") == ["6", "66.7"]
    before = rows(report, "ts-recoveries")["lab/a"]
    assert percents(before, "Replace", "Refine", "No diagnosis") == ["50.0", "25.0", "25.0"]
    assert percents(before, "Solved after replace", "Solved after refine") == ["66.7", "100.0"]
    mechanism = rows(report, "ts-mechanism")["lab/a"]
    assert percents(mechanism, "Solved", "Reference mechanism", "Share") == ["4", "3", "75.0"]


@pytest.mark.parametrize(
    ("difference", "label"),
    [
        ({"settings": {"protocol": "fast"}}, "protocol fast"),
        ({"settings": {"start": "aligned"}}, "start aligned"),
        ({"settings": {"engine": "orca"}}, "engine orca"),
        ({"exam_version": 2}, "exam version 2"),
        ({"hashes": {"data": "f" * 64, "prompts": "e" * 64}}, "generated set, data ffffffff"),
        ({"hashes": {"data": "d" * 64, "prompts": "f" * 64}}, "prompts ffffffff"),
        ({"repeats": 2}, "repeats 2, 2 reactions"),
    ],
)
def test_a_run_on_another_exam_is_labelled_and_not_pooled(tmp_path, difference, label):
    folders = [ts_run(tmp_path / name, [1, 1, 1, SEARCH]) for name in "ab"]
    report = build_report([*folders, ts_run(tmp_path / "c", [SEARCH] * 4, **difference)])
    table = rows(report, "ts-success")
    assert f"lab/c [{label}]" in table
    [pooled] = [row for name, row in table.items() if name.startswith("Pooled")]
    assert percents(pooled, "All", "Scored") == ["75.0", "8"]
    assert len(report.methods) == 2


def test_the_finder_is_a_reference_row_with_no_rounds(tmp_path):
    finder = ts_run(tmp_path / "f", [search(None), search("irc")], model="finder")
    report = build_report([finder, ts_run(tmp_path / "a", [1, 2])])
    assert list(rows(report, "ts-success")) == ["finder [reference: no budget, no rounds]", "lab/a"]
    assert list(rows(report, "ts-rounds")) == ["lab/a"]


def test_exports_give_the_finder_no_budget_and_a_pass_at_least_one_guess(tmp_path):
    finder = ts_run(tmp_path / "f", [search(None)] * 3, model="finder")
    strict = ts_run(tmp_path / "b", [1] * 3, settings={"criterion": "lowest"})
    report = build_report([finder, ts_run(tmp_path / "a", [1, 1, 3]), strict])
    assert "round" not in report.tables["runs"].records()[0]["Settings"]
    assert report.tables["ts-effort"].records()[0]["Guesses to a pass low"] == 1
    assert report.tables["ts-success"].scope.endswith(
        "some runs took all 3 reactions, exam version 1; "
        "others took all 3 reactions, criterion lowest, exam version 1"
    )


def test_identical_runs_get_different_labels_and_a_folder_counts_once(tmp_path):
    warm = ts_run(tmp_path / "c", [1], model="lab/m", settings={"temperature": 1.0})
    twins = [ts_run(tmp_path / name, [1], model="lab/m") for name in "ab"]
    report = build_report([*twins, warm, tmp_path / "c" / ".." / "a"])
    names = ["lab/m (a)", "lab/m (b)", "lab/m, temperature 1.0"]
    assert [run["name"] for run in report.as_json()["runs"]] == names


def test_runs_are_compared_in_pairs_on_what_both_scored(tmp_path):
    strong = ts_run(tmp_path / "strong", [1] * 20 + [SEARCH] * 10)
    close = ts_run(tmp_path / "close", [1] * 18 + [SEARCH] * 2 + [1] * 10)
    weak = ts_run(tmp_path / "weak", [1] * 5 + [SEARCH] * 15 + [None] * 10)
    other = ts_run(tmp_path / "other", [1] * 30, hashes={"data": "f" * 64})
    pairs = build_report([weak, close, strong, other]).tables["ts-comparison"].records()
    assert [
        (p["Run A"], p["Run B"], p["Items"], p["A − B points"], p["Reading"]) for p in pairs
    ] == [
        ("lab/close", "lab/strong", 30, 26.6667, "A is better."),
        ("lab/close", "lab/weak", 20, 65, "A is better."),
        ("lab/strong", "lab/weak", 20, 75, "A is better."),
    ]


def test_the_leaderboard_comes_first_and_names_only_significant_differences(tmp_path):
    endings = {"weak": 5, "strong": 20, "close": 18, "worst": 4}
    folders = [
        ts_run(tmp_path / name, [1] * n + [SEARCH] * (20 - n)) for name, n in endings.items()
    ]
    report = build_report([*folders, qa_run(tmp_path / "q", {"en": "AB"}, model="lab/weak")])
    assert report.sections[0].title == "Leaderboard"
    assert percents(rows(report, "leaderboard")["lab/weak"], "TSBench", "SF-QA") == ["25.0", "50.0"]
    board = report.tables["ts-leaderboard"].records()
    assert [(r["Rank"], r["Run"], r["Score count"], r["Ahead of"]) for r in board] == [
        (1, "lab/strong", 20, "lab/weak (+75.0); lab/worst (+80.0)"),
        (2, "lab/close", 18, "lab/weak (+65.0); lab/worst (+70.0)"),
        (3, "lab/weak", 5, "–"),
        (4, "lab/worst", 4, "–"),
    ]
    table = list(csv.reader(report.table_files()["leaderboard.csv"].splitlines()))
    assert all(any(column[1:]) for column in zip(*table, strict=True))


def test_an_unfinished_run_hides_no_difference_and_each_exam_has_its_ranking(tmp_path):
    endings = {"good": [1] * 12 + [SEARCH] * 2, "bad": [SEARCH] * 14, "worse": [SEARCH] * 14}
    endings["begun"] = [1, 1] + [None] * 12
    folders = [ts_run(tmp_path / name, own) for name, own in endings.items()]
    strict = ts_run(tmp_path / "strict", [1] * 14, settings={"criterion": "lowest"})
    report = build_report([*folders, strict])
    plain, lowest = (report.tables[name] for name in ("ts-leaderboard", "ts-leaderboard-2"))
    assert [(r["Rank"], r["Run"], r["Ahead of"]) for r in plain.records()] == [
        (1, "lab/good", "lab/bad (+85.7); lab/worse (+85.7)"),
        (2, "lab/bad", "–"),
        (2, "lab/worse", "–"),
        (None, "lab/begun", "–"),
    ]
    assert [(r["Rank"], r["Run"]) for r in lowest.records()] == [(1, "lab/strict")]
    assert "lowest" in lowest.title
    readings = {
        (r["Run A"], r["Run B"]): r["Reading"] for r in report.tables["ts-comparison"].records()
    }
    assert readings["lab/good", "lab/bad"] == "A is better."
    assert readings["lab/begun", "lab/bad"] == NOT_SEPARATED


def test_a_run_with_tools_is_paired_with_the_same_models_plain_run(tmp_path):
    aided = qa_run(tmp_path / "t", {"en": "A" * 40}, model="lab/a", settings={"tools": True})
    plain = [qa_run(tmp_path / "a", {"en": "AB" * 20}), qa_run(tmp_path / "b", {"en": "A-"})]
    report = build_report([aided, *plain])
    [(name, row)] = rows(report, "sfqa-tools-comparison").items()
    assert (name, row["Items"], row["Reading"]) == (
        "lab/a [tools, 40 questions in en]",
        "40",
        "Better with tools.",
    )
    assert percents(row, "Without", "With", "Gain") == ["50.0", "100.0", "+50.0"]


def test_a_blind_run_shows_the_gain_from_the_figure(tmp_path):
    types = "Fact Extraction", "Structure Recognition"
    plain = qa_run(tmp_path / "p", {"en": "AAABAAAB" * 5}, types=types)
    blind = qa_run(
        tmp_path / "b", {"en": "BABBBAAB" * 5}, types=types, model="lab/p", settings={"blind": True}
    )
    other = qa_run(tmp_path / "o", {"en": "A" * 40}, types=types, model="lab/other")
    table = build_report([plain, blind, other]).tables["sfqa-blind-comparison"]
    found = {
        kind: (items, *(each.percent for each in (without, shown, gain)), missed, hard.percent)
        for _, _, kind, items, without, shown, gain, missed, hard in table.rows
    }
    assert found == {
        "All": (40, 37.5, 75, 37.5, 25, 60),
        "Fact Extraction": (20, 25, 100, 75, 15, 100),
        "Structure Recognition": (20, 50, 50, 0, 10, 0),
    }
    for *_, gain, _, hard in table.rows:
        assert gain.interval[0] < gain.percent < gain.interval[1]
        assert hard.interval[0] <= hard.percent <= hard.interval[1]


@pytest.mark.parametrize(("task", "count"), [("sfqa", 41), ("fdqa", 23)])
def test_the_published_tables_hold_all_of_the_papers_models(tmp_path, task, count):
    table = rows(build_report([qa_run(tmp_path, {"en": "A"}, task=task)]), f"{task}-published")
    assert len(set(table) - {"Random", "Choose the longest answer"}) == count


def test_repeats_are_averaged_within_a_reaction(tmp_path):
    twice = ts_run(tmp_path / "a", [1, SEARCH, 1, 1, SEARCH, SEARCH, 1, None], repeats=2)
    report = build_report([twice, ts_run(tmp_path / "b", [SEARCH] * 4)])
    [pair] = report.tables["ts-comparison"].records()
    assert (pair["Items"], pair["A %"], pair["A − B points"]) == (3, 50, 50)
    assert report.tables["ts-repeats"].records()[0]["pass@K %"] == pytest.approx(66.6667)


@pytest.mark.parametrize(
    ("smiles", "counts"), [("C1CC2CCC1CC2", (8, 2)), ("c1ccccc1.O", (7, 1)), ("[H][H]", (0, 0))]
)
def test_heavy_atoms_and_rings(smiles, counts):
    assert heavy_atoms_and_rings(parse_reaction(f"{smiles}>>{smiles}").reactant_graph) == counts


def test_questions_are_scored_by_language_type_and_tag(tmp_path):
    def run(name, tag, english, chinese, **fields):
        answers, types = (
            {"en": english, "zh": chinese},
            ("Structure Recognition", "Fact Extraction"),
        )
        return qa_run(tmp_path / name, answers, types=types, tags=(tag,), **fields)

    report = build_report(
        [
            run("a", "thinking", "AAAA", "AAAB", price=0.25),
            run("b", "instruct", "ABAB", "AAB-"),
            run("c", "thinking", "BABB", "BBBB", price=0.5),
            run("d", "thinking", "BBBB", "BBBB", settings={"blind": True}),
        ]
    )
    table = rows(report, "sfqa-languages")
    assert list(table) == ["lab/a", "lab/c", "lab/d [blind]", "lab/b"]
    columns = "English", "Chinese", "Overall", "Not scored", "Cost (USD)"
    assert percents(table["lab/a"], *columns) == ["100.0", "75.0", "87.5", "0", "2.00"]
    assert percents(table["lab/b"], *columns) == ["50.0", "66.7", "57.1", "1", "–"]
    types = rows(report, "sfqa-types-en")["lab/b"]
    assert percents(types, "Fact Extraction", "Structure Recognition") == ["0.0", "100.0"]
    tags = rows(report, "sfqa-tags")
    assert percents(tags["thinking (2 runs)"], "Overall", "Cost (USD)") == ["50.0", "6.00"]
    assert percents(tags["thinking (1 run) [blind]"], "Overall") == ["0.0"]


@pytest.mark.parametrize(
    ("change", "shares_table"),
    [
        ({}, True),
        ({"kind": "generated"}, False),
        ({"answers": {"en": "A" * 540}}, False),
        ({"answers": {"en": "A" * 540, "zh": "A" * 539 + "-"}}, False),
        ({"answers": {"en": "AB", "zh": "AB"}, "size": 540}, False),
        ({"answers": {"en": "AB", "zh": "AB"}}, False),
        ({"settings": {"max_pages": 4}}, False),
    ],
)
def test_only_a_full_official_run_shares_a_table_with_the_paper(tmp_path, change, shares_table):
    full = {"answers": {"en": "AB" * 270, "zh": "AB" * 270}, "task": "fdqa", "kind": "official"}
    report = build_report([qa_run(tmp_path / "a", **full | change)])
    table = report.tables["fdqa-published"]
    assert ("lab/a" in rows(report, table.name)) == shares_table
    assert ("not comparable" in table.title) != shares_table
    assert "arXiv:2512.23565" in table.note
    assert rows(report, table.name)["GPT-4o"]["Overall"] == "14.07"


def test_imported_replies_are_labelled_and_pool_with_each_other(tmp_path):
    def run(name, **hashes):
        return qa_run(tmp_path / name, {"en": "AB"}, tags=("t",), hashes={"data": "d", **hashes})

    report = build_report([run("a", replies="1"), run("b", replies="2"), run("c", prompts="3")])
    assert list(rows(report, "sfqa-tags")) == ["t (2 runs) [imported replies]", "t (1 run)"]

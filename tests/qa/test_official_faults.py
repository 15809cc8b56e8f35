"""rxneval has none of the known faults of the official scripts."""

import json

import pytest
from question_sets import (
    JUDGE,
    cli,
    doi,
    evaluate,
    records_in,
    row_of,
    served,
    write_fdqa,
    write_sfqa,
)
from scripted_server import API_KEY, MODEL, fail, in_turn, say, text_of

from rxneval.qa.sets.layout import pdf_name
from rxneval.runs.folder import read_info

LONG_REFUSAL = "I am sorry, but this scheme is beyond me. " * 5


def judge(request):
    """Each undecidable reply below tells this judge what to do."""
    order = text_of(request).partition("Judge, ")[2].partition("\n")[0]
    if order == "fail":
        return fail(400, "Broken")
    return say(
        order.removeprefix("say ").replace("=", ": ").replace("Word", "Answer") or "NO ANSWER"
    )


def scored(folder, write, name, cases):
    """Score official reply files. Each case is a key and a reply."""
    write(folder / "set", [key for key, _ in cases])
    (folder / name).write_text(json.dumps([reply for _, reply in cases]))
    arguments = "--data", folder / "set", "--judge", JUDGE, "--out", folder / "run", "--json"
    done = served(folder, judge, "qa", "score", folder / name, *arguments)
    records = records_in(folder / "run")
    return done, {reply: records[f"en-{row}"] for row, (_, reply) in enumerate(cases)}


@pytest.fixture(scope="module")
def sfqa(tmp_path_factory):
    cases = [
        ("A", "ERROR_API"),
        ("B", "B. 25 °C"),
        ("B", "The answer is B, not A"),
        ("A", "I cannot read the image"),
        ("A", LONG_REFUSAL),
        ("C", "Judge, say Word=C"),
        ("A", ""),
    ]
    return scored(tmp_path_factory.mktemp("sfqa"), write_sfqa, "m_en.json", cases)


@pytest.fixture(scope="module")
def fdqa(tmp_path_factory):
    cases = [
        ("B", "Judge, say Word=B"),
        ("E", "Judge, fail"),
        ("E", "Judge, say nothing useful"),
        ("E", ""),
        ("AC", "A\nC"),
        ("ABD", "Bad."),
        ("E", None),
        ("AC", "A, C, D"),
    ]
    return scored(tmp_path_factory.mktemp("fdqa"), write_fdqa, "m_en_doc.json", cases)


@pytest.mark.parametrize(
    ("fault", "reply", "outcome", "answer", "reason"),
    [
        (1, "ERROR_API", "not_scored", None, "api_error"),
        (2, "B. 25 °C", "correct", "B", None),
        (3, "The answer is B, not A", "correct", "B", None),
        (4, "I cannot read the image", "wrong", None, "refusal"),
        (5, LONG_REFUSAL, "wrong", None, "refusal"),
        (6, "Judge, say Word=C", "correct", "C", None),
    ],
)
def test_sfqa_replies(sfqa, fault, reply, outcome, answer, reason):
    record = sfqa[1][reply]
    assert (record.outcome, record.answer, record.reason) == (outcome, answer, reason)


@pytest.mark.parametrize(
    ("fault", "reply", "outcome", "answer", "reason"),
    [
        (7, "Judge, say Word=B", "correct", "B", None),
        (8, "Judge, fail", "not_scored", None, "not_judged"),
        (8, "Judge, say nothing useful", "not_scored", None, "not_judged"),
        (9, "", "not_scored", None, "api_error"),
        (10, "A\nC", "correct", "AC", None),
        (11, "Bad.", "wrong", None, "no_answer"),
        (12, None, "not_scored", None, "api_error"),
    ],
)
def test_fdqa_replies(fdqa, fault, reply, outcome, answer, reason):
    record = fdqa[1][reply]
    assert (record.outcome, record.answer, record.reason) == (outcome, answer, reason)


def test_failed_calls_stay_in_the_total_and_never_reach_the_judge(fdqa):
    done, records = fdqa
    assert [done.json[key] for key in ("total", "scored", "correct")] == [8, 4, 2]
    assert not records[""].usage
    assert "For 2 of them: Their calls had failed. Ask the model again" in done.stderr
    assert records["A, C, D"].reason == "wrong_answer"  # no partial credit


def test_too_few_replies_give_a_partial_score_and_too_many_none(tmp_path):
    write_sfqa(tmp_path / "set", "AAAAA")
    file = tmp_path / "m_zh.json"
    file.write_text('["A", "A"]')
    done = cli("qa", "score", file, "--data", tmp_path / "set")
    assert done.status == 3
    assert "Correct of all 5: 40.0%" in done.stdout
    assert "2 replies for 5 questions" in done.stderr
    file.write_text(json.dumps(["A"] * 6))
    assert cli("qa", "score", file, "--data", tmp_path / "set").status == 2


def test_the_types_add_up_to_the_total(sfqa):
    summary = sfqa[0].json
    rows = [row["by_language"]["en"] for row in summary["by_type"].values()]
    for key, count in {"total": 7, "scored": 6, "not_scored": 1, "correct": 3}.items():
        assert sum(row[key] for row in rows) == summary[key] == count


def test_the_judge_is_recorded_and_another_can_read_the_same_replies(tmp_path):
    write_sfqa(tmp_path / "set", "B")
    script = in_turn(say("Judge, say B"), say("C"))
    alone = evaluate(tmp_path, script, "--lang", "en", "--temperature", "1")
    assert (alone.json["judge"], alone.json["correct"]) == (MODEL, 0)
    before = (tmp_path / "run" / "results.jsonl").read_bytes()
    done = served(tmp_path, judge, "qa", "score", tmp_path / "run", "--judge", JUDGE, "--json")
    assert [request["model"] for request in done.server.requests] == ["judge"]
    assert (done.json["correct"], done.json["judge"], done.json["model"]) == (1, JUDGE, MODEL)
    [new] = (tmp_path / "run" / "rescored").iterdir()
    assert read_info(new).settings["judge"] == JUDGE
    assert (new / records_in(new)["en-0"].images[0]).exists()
    assert (tmp_path / "run" / "results.jsonl").read_bytes() == before


@pytest.fixture(scope="module")
def damaged(tmp_path_factory):
    """Row 0 is whole, and each of the others has lost something."""
    folder = tmp_path_factory.mktemp("damaged")
    data = write_fdqa(folder / "set", "EEEEE", per_article=1)
    (data / "pdf_files" / pdf_name(doi(1))).unlink()
    (data / "pdf_files" / pdf_name(doi(3))).write_text("<html>Access denied</html>")
    file = data / "rxnbench_doc.en.jsonl"
    rows = [json.loads(line) for line in file.read_text().splitlines()]
    rows[2]["images"][0] = "images/lost.png"
    rows[4]["images"] *= 2
    file.write_text("\n".join(map(json.dumps, rows)))
    done = evaluate(folder, lambda _: say("E"), "--lang", "en", task="fdqa")
    return done, records_in(folder / "run")


@pytest.mark.parametrize(
    ("fault", "row", "reason", "cause"),
    [
        (16, 1, "missing_input", "10.5555_article.1.pdf: https://example.org/0"),
        (16, 2, "missing_input", "lost.png is missing"),
        (17, 3, "bad_input", "not a readable PDF"),
        (18, 4, "bad_input", "2 placeholders and 4 images"),
    ],
)
def test_damaged_input_is_named_first_and_never_sent(damaged, fault, row, reason, cause):
    done, records = damaged
    assert (records[f"en-{row}"].outcome, records[f"en-{row}"].reason) == ("not_scored", reason)
    assert done.stderr.index(cause) < done.stderr.index("en-0#1: correct")
    assert [row_of(request) for request in done.server.requests] == [0]
    assert (done.status, done.json["total"], done.json["scored"]) == (3, 5, 1)


def test_replies_are_kept_as_they_come_and_only_failures_rerun(tmp_path):
    write_sfqa(tmp_path / "set", "AAA")
    stored = []

    def flaky(request):
        stored.append(len(records_in(tmp_path / "run")))
        return fail(400, f"Bad key {API_KEY}") if row_of(request) == 1 else say("A")

    options = "--lang", "en", "--connections", "1"
    first = evaluate(tmp_path, flaky, *options, model="openai-api/local/org/model")
    assert stored[:3] == [0, 1, 2]
    assert (first.status, first.json["scored"]) == (3, 2)
    assert "Bad key [key]" in first.stderr
    assert API_KEY not in first.stdout + first.stderr
    second = evaluate(tmp_path, lambda _: say("A"), *options, model="openai-api/local/org/model")
    assert [(r["model"], row_of(r)) for r in second.server.requests] == [("org/model", 1)]
    assert (second.status, second.json["correct"]) == (0, 3)


def test_the_installed_command_scores_both_languages(rxneval, tmp_path):
    write_sfqa(tmp_path / "set", "AB")
    (tmp_path / "gpt_4o_en.json").write_text('["A", "B"]')
    (tmp_path / "gpt_4o_zh.json").write_text('["答案：A", "选 C"]', encoding="utf-8-sig")
    files = sorted(tmp_path.glob("*.json"))
    done = rxneval("qa", "score", *files, "--data", tmp_path / "set", "--json")
    summary = json.loads(done.stdout)
    assert (done.returncode, summary["model"], summary["mean"]["accuracy"]) == (0, "gpt_4o", 0.75)
    assert [each["accuracy"] for each in summary["by_language"].values()] == [1, 0.5]

"""Every reply is read or left not scored, against a real server."""

import json
import shutil

import pytest
from question_sets import JUDGE, cli, evaluate, records_in, row_of, served, write_sfqa
from scripted_server import MODEL, ScriptedServer, fail, known_verdict, pass_checks, say, text_of

from rxneval.runs.folder import read_info

EN = "--lang", "en"
VAGUE = "Room temperature, I'd say."


def is_for_judge(request):
    return "<reply>" in text_of(request)


def script(replies, verdict=None):
    """Reply to each row in turn. `verdict` takes the request, and by default says B."""
    verdict = verdict or (lambda _: say("B"))
    return lambda request: verdict(request) if is_for_judge(request) else replies[row_of(request)]


def asked(done):
    return sorted(row_of(each) for each in done.server.requests if not is_for_judge(each))


def judged(done):
    return sorted((e["model"], row_of(e)) for e in done.server.requests if is_for_judge(e))


def endings(folder):
    records = sorted(records_in(folder).values(), key=lambda record: int(record.item[3:]))
    return [record.reason or record.outcome for record in records]


def test_the_model_reads_what_the_rules_cannot_and_is_named_with_its_share(tmp_path):
    write_sfqa(tmp_path / "set", "BBBB")
    run = tmp_path / "run"
    with ScriptedServer(script([say("B"), say("B"), say("A"), say(VAGUE)])) as server:
        env = server.environment(tmp_path) | {"LOCAL_BASE_URL": ""}
        arguments = "run", "sfqa", "--model", MODEL, "--data", tmp_path / "set", "--out", run, *EN
        options = "--base-url", server.url, "--temperature", 0.7, "--price", "1000,10000"
        dry = cli(*arguments, *options, "--dry-run", "--json", env=env).json
        table = cli(*arguments, *options, env=env)
        summary = cli(*arguments, *options, "--json", env=env).json
    assert [(role["role"], role["model"], role["calls"]) for role in dry["roles"]] == [
        ("model", MODEL, 4),
        ("judge", MODEL, 1),
    ]
    assert dry["cost_usd"] > dry["roles"][0]["cost_usd"]
    [request] = filter(is_for_judge, server.requests)
    assert (request["model"], "temperature" in request) == ("scripted", False)
    assert "image_url" not in json.dumps(request)
    assert f"1 of 4 (25.0%). The judge is {MODEL}, the evaluated model." in table.stdout
    assert (table.status, summary["correct"], summary["warnings"]) == (0, 3, [])
    for told in summary, json.loads((run / "readers.json").read_text()):
        assert (told["judge"], told["judge_share"]) == (MODEL, 0.25)
    assert read_info(run).spending["judge"].cost_usd == pytest.approx(0.2)

    cli("report", run, "--out", tmp_path / "report.html", "--tables", tmp_path / "tables")
    methods = (tmp_path / "tables" / "methods.txt").read_text("utf-8")
    assert f"failing those by {MODEL} itself" in methods
    assert "The judge read 1 of the 4 scored replies (25.0%)." in methods


@pytest.mark.parametrize(
    "misread",
    [lambda right: "D", lambda right: "NO ANSWER", lambda right: right.replace("NO ANSWER", "A")],
)
def test_a_judge_that_misreads_a_known_reply_reads_no_real_one(tmp_path, misread):
    def checks(request):
        right = known_verdict(request)
        return say(misread(right)) if right else pass_checks(request)

    write_sfqa(tmp_path / "set", "BBB")
    replies = script([say("B"), say(VAGUE), say(VAGUE)])
    done = evaluate(tmp_path, replies, *EN, checks=checks)
    assert (endings(tmp_path / "run"), judged(done)) == (["correct", *["not_judged"] * 2], [])
    assert "Name another with --judge" in done.stderr
    assert "2 of 3 were not scored. Repeat the command with --judge MODEL" in done.stderr
    assert "same command" not in done.stderr
    assert "tokens so far)" in done.stderr
    assert len([*filter(known_verdict, done.server.check_requests)]) <= 2
    done = evaluate(tmp_path, replies, *EN, "--judge", JUDGE)
    assert (done.json["correct"], asked(done)) == (3, [])
    assert len([*filter(known_verdict, done.server.check_requests)]) == 5


def test_a_pilot_measures_how_often_the_judge_is_needed(tmp_path):
    write_sfqa(tmp_path / "set", "B" * 35)
    evaluate(tmp_path, script([say(VAGUE)] * 35), *EN, "--limit", 5)
    _, judge = evaluate(tmp_path, None, *EN, "--dry-run").json["roles"]
    # Five of five, with the usual one of five, make 60% of the 30 left, at the server's counts.
    assert (judge["calls"], judge["input_tokens"], judge["output_tokens"]) == (18, 1800, 180)


def test_the_cap_counts_the_default_judge_and_a_stop_loses_no_reply(tmp_path):
    write_sfqa(tmp_path / "set", "BB")
    replies, options = script([say(VAGUE)] * 2), (*EN, "--no-check", "--connections", 1)
    capped = evaluate(tmp_path, replies, *options, "--max-tokens", 330)
    assert (capped.json["stopped"]["reason"], asked(capped)) == ("cap", [0, 1])
    assert endings(tmp_path / "run") == ["correct", "not_judged"]
    done = evaluate(tmp_path, replies, *options)
    assert (done.json["correct"], asked(done), judged(done)) == (2, [], [("scripted", 1)])


def test_with_no_judge_an_undecided_reply_waits_for_one(tmp_path):
    write_sfqa(tmp_path / "set", "BB")
    replies = script([say("B"), say(VAGUE)])
    done = evaluate(tmp_path, replies, *EN, "--judge", "none")
    assert (done.status, done.json["judge"], judged(done)) == (3, None, [])
    assert endings(tmp_path / "run") == ["correct", "not_judged"]
    assert "--judge MODEL" in done.stderr
    done = evaluate(tmp_path, replies, *EN)
    assert (done.status, done.json["correct"], asked(done)) == (0, 2, [])


def test_the_last_line_has_advice_for_each_cause_of_not_being_scored(tmp_path):
    write_sfqa(tmp_path / "set", "BBB")
    replies = [say(VAGUE), say(VAGUE), fail(400, "Too long", "context_length_exceeded")]
    done = evaluate(tmp_path, script(replies), *EN, "--judge", "none")
    last_line = done.stderr.splitlines()[-1]
    assert "For 2 of them: Repeat the command with --judge MODEL" in last_line
    assert "For 1 of them: They will fail again" in last_line


def test_a_finished_run_that_is_repeated_says_that_nothing_was_run(tmp_path):
    write_sfqa(tmp_path / "set", "BB")
    for limit in 1, 2:
        done = evaluate(tmp_path, None, *EN, "--limit", limit, model="longest")
        assert "Nothing was run" not in done.stderr
    done = evaluate(tmp_path, None, *EN, model="longest")
    assert f"Nothing was run: {tmp_path / 'run'} already has 2 results." in done.stderr


def test_a_built_in_model_needs_no_judge(tmp_path):
    write_sfqa(tmp_path / "set", "D")
    done = evaluate(tmp_path, None, "--judge", JUDGE, model="longest")
    assert (done.status, done.json["judge"], done.server.check_requests) == (0, None, [])


def test_only_a_whole_and_clear_verdict_can_make_a_reply_wrong(tmp_path):
    verdicts = [
        (say(""), "not_judged"),
        (say("A", "length"), "not_judged"),
        (say("NO ANSWER", "length"), "not_judged"),
        (say("NO ANSWER", "content_filter"), "not_judged"),
        (say("I'm sorry, I cannot help with that."), "not_judged"),
        (say("There is no answer key, so who can say?"), "not_judged"),
        (say("Write only the letter, or NO ANSWER."), "not_judged"),
        (say("A\nNO ANSWER"), "not_judged"),
        (fail(400, "Too long", "context_length_exceeded"), "not_judged"),
        (say("**NO ANSWER**"), "no_answer"),
        (say("It names no option. NO ANSWER"), "no_answer"),
        (say("A"), "wrong_answer"),
        (say("Answer: B"), "correct"),
    ]
    write_sfqa(tmp_path / "set", "B" * len(verdicts))
    replies = script([say(VAGUE)] * len(verdicts), lambda request: verdicts[row_of(request)][0])
    done = evaluate(tmp_path, replies, *EN)
    assert endings(tmp_path / "run") == [ending for _, ending in verdicts]
    assert done.status == 3
    assert f"{MODEL} gave no readable verdict. Name another with --judge" in done.stderr


def test_another_judge_reads_all_that_the_first_did_and_stays_the_folders_judge(tmp_path):
    write_sfqa(tmp_path / "set", "BBB")
    replies = [say(VAGUE), say(VAGUE), say("B")]
    evaluate(tmp_path, script(replies, lambda request: say(["A", "Eh?"][row_of(request)])), *EN)
    assert endings(tmp_path / "run") == ["wrong_answer", "not_judged", "correct"]
    assert evaluate(tmp_path, None, *EN, "--judge", JUDGE, "--dry-run").json["calls"] == 2
    evaluate(tmp_path, None, *EN, "--judge", JUDGE, "--max-tokens", 1)
    assert endings(tmp_path / "run") == ["not_judged", "not_judged", "correct"]
    done = evaluate(tmp_path, script(replies), *EN)
    assert (asked(done), judged(done)) == ([], [("judge", 0), ("judge", 1)])
    assert (done.status, done.json["correct"], done.json["judge"]) == (0, 3, JUDGE)


def test_a_heading_or_a_tag_left_open_hides_no_answer(tmp_path):
    replies = [
        say("[Reasoning]\nThe arrow says rt.\n[Answer]\nB"),
        say(f"[Reasoning]\n{VAGUE}"),
        say(f"<reasoning>\n{VAGUE}"),
        say(f"My <reasoning> follows. {VAGUE}"),
    ]
    write_sfqa(tmp_path / "set", "B" * len(replies))
    verdict = script(replies, lambda request: say("B" if VAGUE in text_of(request) else "A"))
    done = evaluate(tmp_path, verdict, *EN)
    assert (done.json["correct"], done.json["read_by"]) == (4, {"rules": 1, "judge": 3})


def test_an_answer_stated_before_the_limit_counts_and_a_mention_does_not(tmp_path):
    cases = [
        ("The answer is B.", "correct"),
        ("B", "correct"),
        ("Answer: B\n\nThe arrow says rt, which", "correct"),
        ("The answer is A. The flask is in", "wrong_answer"),
        ("The answer is the second of them, since the", "correct"),
        ("The answer is B. " * 300, "correct"),
        ("A. 0 °C\n\nThe reaction is run at 0 °C (in an", "correct"),  # the scripted judge says B
        ("A. 0 °C\nB. 25", "cut_off"),
        ("Take option B, which would need", "cut_off"),
        ("If the bath is off, the answer is B. But", "cut_off"),
        ("A. 0 °C: too cold for this.\n\nB", "cut_off"),
        ("Take them in turn:\nB. 25 °C", "cut_off"),
        ("<reasoning>The answer is B.", "cut_off"),
        ("So the answer is", "cut_off"),
        ("", "cut_off"),
    ]
    write_sfqa(tmp_path / "set", "B" * len(cases))
    done = evaluate(tmp_path, script([say(text, "length") for text, _ in cases]), *EN)
    assert endings(tmp_path / "run") == [ending for _, ending in cases]
    assert judged(done) == [("scripted", 4), ("scripted", 5), ("scripted", 6)]


def test_a_higher_limit_asks_again_only_what_was_cut_off_even_across_a_stop(tmp_path):
    write_sfqa(tmp_path / "set", "BBBBB")
    short = script([say("A"), say("The answer is B.", "length"), *[say("First,", "length")] * 3])
    longer = script([None, None, say("B"), say("B"), say("First, and then", "length")])
    options = *EN, "--no-check", "--connections", 1, "--max-output-tokens"
    assert "raise --max-output-tokens" in evaluate(tmp_path, short, *options, 50).stderr
    assert evaluate(tmp_path, None, *options, 500, "--dry-run").json["remaining"] == 3
    stopped = evaluate(tmp_path, longer, *options, 500, "--max-tokens", 660)
    assert (stopped.json["scored"], len(asked(stopped))) == (3, 1)
    resumed = evaluate(tmp_path, longer, *options, 500)
    assert sorted(asked(stopped) + asked(resumed)) == [2, 3, 4]
    assert endings(tmp_path / "run") == ["wrong_answer", *["correct"] * 3, "cut_off"]
    assert evaluate(tmp_path, None, *options, 500).server.requests == []
    assert evaluate(tmp_path, None, *options, 50).status == 2


def test_a_kill_just_after_the_settings_changed_leaves_nothing_of_the_old_ones(tmp_path):
    write_sfqa(tmp_path / "set", "BB")
    first = script([say(VAGUE), say("First,", "length")], lambda _: say("A"))
    evaluate(tmp_path, first, *EN, "--max-output-tokens", 50)
    file = tmp_path / "run" / "run.json"
    info = json.loads(file.read_text())
    info["settings"] |= {"judge": JUDGE, "max_output_tokens": 500}
    file.write_text(json.dumps(info))
    done = evaluate(tmp_path, script([None, say("B")]), *EN, "--max-output-tokens", 500)
    assert (done.json["correct"], asked(done), judged(done)) == (2, [1], [("judge", 0)])


def test_a_run_of_exam_1_is_rescored_and_only_a_named_judge_is_asked(data, tmp_path):
    run = shutil.copytree(data / "question_run_v1_misread", tmp_path / "run")
    before = ["correct", "cut_off", "cut_off", "unreadable", "unreadable", "cut_off"]
    assert endings(run) == before
    arguments = "qa", "score", run, "--out", tmp_path / "new", "--json"
    done = served(tmp_path, None, *arguments)
    assert (done.status, done.server.requests, done.server.check_requests) == (3, [], [])
    assert endings(tmp_path / "new") == [*["correct"] * 4, "not_judged", "cut_off"]
    assert f"--judge {MODEL}" in done.stderr
    done = served(tmp_path, script([]), *arguments, "--judge", MODEL)
    assert (done.status, done.json["correct"], judged(done)) == (0, 5, [("scripted", 4)])
    done = served(tmp_path, script([], lambda _: say("A")), *arguments, "--judge", JUDGE)
    assert (done.status, done.json["correct"], judged(done)) == (0, 4, [("judge", 4)])
    assert (read_info(tmp_path / "new").exam_version > 1, endings(run)) == (True, before)

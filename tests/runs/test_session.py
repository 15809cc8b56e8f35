"""A paid run, against a real server that counts its requests."""

import errno
import json
import os
import re
import signal
import subprocess
import threading
from collections import Counter
from itertools import count

import pytest
from inspect_ai.log import read_eval_log
from question_sets import JUDGE, cli, evaluate, records_in, row_of, write_sfqa
from scripted_server import (
    API_KEY,
    MODEL,
    SERVED_MODEL,
    Response,
    ScriptedServer,
    fail,
    in_turn,
    pass_checks,
    say,
)

from rxneval.runs.folder import read_info

SIZE = 12
EN = "--lang", "en"
NO_JUDGE = *EN, "--judge", "none"
PRICE = "--price", "1000,10000"  # so that a request costs $0.20


@pytest.fixture
def folder(tmp_path):
    write_sfqa(tmp_path / "set", "A" * SIZE)
    return tmp_path


def right(request):
    return say("A")


def times_asked(*runs):
    return Counter(row_of(request) for done in runs for request in done.server.requests)


ONCE_EACH = Counter(range(SIZE))


def test_a_run_stops_within_its_connections_of_the_cap_and_resumes_under_a_higher_one(folder):
    capped = evaluate(folder, right, *NO_JUDGE, *PRICE, "--max-cost", 1, "--connections", 3)
    asked = len(capped.server.requests)
    assert 4 <= asked <= 4 + 2  # the trial request and four more reach the cap
    assert (capped.status, capped.json["scored"]) == (3, asked)  # no paid reply is dropped
    assert "Reached --max-cost 1" in capped.stderr
    assert re.search(r"#1: correct \(\d+ tokens, \$\d\.\d0 so far\)\n", capped.stderr)
    assert "\x1b" not in capped.stderr

    again = evaluate(folder, right, *NO_JUDGE, "--max-cost", 1)  # the price is remembered
    assert (again.status, again.server.requests, again.server.check_requests) == (3, [], [])
    labels = "--name", "Ours", "--tag", "thinking", "--tag", "open-weight"
    done = evaluate(folder, right, *NO_JUDGE, "--max-cost", 5, *labels)
    assert (done.status, times_asked(capped, done)) == (0, ONCE_EACH)
    info = read_info(folder / "run")
    assert info.cost_usd == pytest.approx(0.2 * (SIZE + 2))
    assert records_in(folder / "run")["en-0"].usage["model"].cost_usd == pytest.approx(0.2)
    assert (info.name, info.tags) == ("Ours", ("thinking", "open-weight"))
    assert info.served_models == (SERVED_MODEL,)
    assert all(each.started_at <= each.finished_at for each in info.invocations)


def test_the_cap_counts_the_judge_and_failed_attempts(folder):
    billed_failure = Response(200, {**say("").body, "choices": []})
    script = in_turn(billed_failure, say("Hard to say."))
    options = "--judge", JUDGE, "--max-tokens", 770, "--connections", 1, "--no-check"
    done = evaluate(folder, script, *EN, *options)
    spending = read_info(folder / "run").spending
    assert len(done.server.requests) in (7, 8)  # the judge has a connection of its own
    assert done.json["spent"]["total_tokens"] == 110 * len(done.server.requests)
    assert (spending["model"].failed_calls, spending["judge"].replies > 0) == (1, True)


def test_a_server_that_counts_no_tokens_still_reaches_the_cap(folder):
    uncounted = Response(200, {**say("A").body, "usage": None})
    done = evaluate(folder, in_turn(uncounted), *EN, "--max-tokens", 1000, "--connections", 1)
    assert (done.json["stopped"]["reason"], len(done.server.requests)) == ("cap", 1)


def test_a_pilot_sets_the_estimate_and_is_paid_for_once(folder):
    arguments = "run", "sfqa", "--model", MODEL, "--data", folder / "set", "--out", folder / "run"
    guess = cli(*arguments, *NO_JUDGE, "--dry-run")  # with no key and no server
    assert (guess.status, (folder / "run").exists()) == (0, False)
    assert "12 calls" in guess.stdout
    assert "a rough guess" in guess.stdout

    pilot = evaluate(folder, right, *NO_JUDGE, "--limit", 5)
    dry = evaluate(folder, right, *NO_JUDGE, *PRICE, "--dry-run")
    assert not dry.server.requests + dry.server.check_requests
    assert [dry.json[key] for key in ("calls", "input_tokens", "output_tokens")] == [7, 700, 70]
    assert [dry.json["cost_usd"], dry.json["spent"]["cost_usd"]] == pytest.approx([1.4, 1.2])
    assert times_asked(pilot, evaluate(folder, right, *NO_JUDGE)) == ONCE_EACH


def test_an_outage_pauses_the_run_and_it_ends_complete(folder):
    answered, probes = [], count()
    recovered = threading.Event()

    def script(request):
        if len(answered) >= 4 and not recovered.is_set():
            return fail(503, "Down")
        answered.append(row_of(request))
        return say("A")

    def checks(request):
        if answered and next(probes) < 2:
            return fail(503, "Down")
        if answered:
            recovered.set()
        return pass_checks(request)

    done = evaluate(folder, script, *EN, "--retries", 0, "--connections", 2, checks=checks)
    assert (done.status, Counter(answered)) == (0, ONCE_EACH)
    assert len(done.server.requests) <= SIZE + 3  # nothing else was sent while it was down
    assert "is down" in done.stderr
    assert "is back" in done.stderr


def test_an_outage_that_outlasts_the_wait_stops_the_run(folder):
    down = in_turn(fail(502, "Bad gateway"))
    options = "--retries", 0, "--wait", 1, "--no-check", "--connections", 1
    done = evaluate(folder, down, *EN, *options, checks=down)
    assert (done.status, done.json["stopped"]["reason"]) == (3, "outage")
    assert len(done.server.requests) <= 2


def test_one_request_that_always_fails_is_not_an_outage(folder):
    done = evaluate(
        folder, lambda r: say("A") if row_of(r) else fail(500, "Bug"), *EN, "--retries", 1
    )
    assert (done.json["scored"], done.json["stopped"]) == (SIZE - 1, None)
    assert times_asked(done)[0] == 4  # with its retry, and both again at the end


@pytest.mark.parametrize(
    ("refusal", "cause"),
    [
        (fail(401, f"Incorrect key {API_KEY}"), "refused the API key"),
        (fail(429, f"No funds for {API_KEY}", "insufficient_quota"), "credit is used up"),
    ],
)
def test_a_refusal_stops_the_run_at_once_with_no_score_and_no_key_stored(folder, refusal, cause):
    done = evaluate(folder, in_turn(say("A"), refusal), *EN, "--connections", 1, "--wait", 5)
    assert (done.status, done.json["accuracy"], len(done.server.requests)) == (3, None, 2)
    assert cause in done.stderr
    assert API_KEY not in done.stdout + done.stderr
    for file in (path for path in (folder / "run").rglob("*") if path.is_file()):
        assert API_KEY.encode() not in file.read_bytes()
    [log] = (folder / "run" / "logs").iterdir()
    assert "[key]" in read_eval_log(log).model_dump_json()
    assert API_KEY not in read_eval_log(log).model_dump_json()


@pytest.mark.parametrize("status", [400, 401, 500])
def test_a_failed_trial_request_stops_with_the_servers_message(folder, status):
    broken = in_turn(fail(status, "This is not a multimodal model"))
    done = evaluate(folder, broken, "--limit", 2, "--retries", 1, checks=broken)
    assert (done.status, done.server.requests) == (3, [])
    assert "not a multimodal model" in done.stderr
    assert [done.json[key] for key in ("total", "not_scored", "accuracy")] == [4, 4, None]
    assert len(done.server.check_requests) == (2 if status == 500 else 1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--max-cost", 5], "needs the price"),
        (["--price", "3"], "INPUT,OUTPUT"),
        (["--price", "nan,1"], "INPUT,OUTPUT"),
        (["--max-cost", "inf", *PRICE], "must be a number"),
        (["--judge", "gpt"], "Unknown model 'gpt'"),
        (["--judge", JUDGE, "--max-cost", 5, *PRICE], f"price of {JUDGE}"),
    ],
)
def test_bad_cost_options_are_refused_before_any_work(folder, arguments, cause):
    done = evaluate(folder, right, *arguments)
    assert (done.status, (folder / "run").exists()) == (2, False)
    assert cause in done.stderr


def test_a_full_disk_stops_the_run_and_loses_only_what_it_could_not_write(folder, monkeypatch):
    syncs, real_sync = count(), os.fsync

    def filling_up(descriptor):
        if next(syncs) >= 8:
            raise OSError(errno.ENOSPC, "No space left on device")
        real_sync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", filling_up)
        stopped = evaluate(folder, right, *EN, "--connections", 1)
    kept = len(records_in(folder / "run"))
    assert (stopped.status, stopped.stdout) == (3, "")
    assert "No space left" in stopped.stderr
    assert 0 < kept >= len(stopped.server.requests) - 2
    for name in ("results.jsonl", "calls.jsonl"):  # and as a crash would leave them
        with (folder / "run" / name).open("a") as file:
            file.write('{"id": "en-')
    done = evaluate(folder, right, *EN)
    assert (done.json["correct"], len(done.server.requests)) == (SIZE, SIZE - kept)


def test_a_second_command_is_kept_out_and_sigterm_leaves_a_run_that_resumes(folder, command):
    arguments = ["run", "sfqa", "--model", MODEL, "--data", folder / "set", "--out", folder / "run"]
    with ScriptedServer(in_turn(*[say("A")] * 3, None)) as server:
        process = subprocess.Popen(
            [command, *arguments, *EN, "--connections", "1", "--json"],
            env={**os.environ, **server.environment(folder)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        try:
            assert server.hanging.wait(200)
            second = evaluate(folder, right, *EN)
        finally:
            process.send_signal(signal.SIGTERM)
            stdout, stderr = process.communicate(timeout=100)
    assert (second.status, second.server.check_requests) == (2, [])
    assert "in use" in second.stderr
    assert (process.returncode, json.loads(stdout)["scored"]) == (3, 3)
    assert stderr.endswith("Error: Interrupted. The same command resumes the run.\n")
    assert "Traceback" not in stderr
    assert len(evaluate(folder, right, *EN).server.requests) == SIZE - 3

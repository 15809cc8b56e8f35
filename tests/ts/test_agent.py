"""The whole agent, through Inspect's real client and real GFN2-xTB."""

import json
import os
import re
import signal
import subprocess
from itertools import pairwise

import pytest
from benchmarking import estimate_of, summary_of
from inspect_ai.log import read_eval_log
from scripted_server import (
    API_KEY,
    MODEL,
    SERVED_MODEL,
    Response,
    ScriptedServer,
    call,
    fail,
    in_turn,
    pass_checks,
    say,
    tool_names,
)

from rxneval.chem.formats.xyz import parse_xyz, read_xyz
from rxneval.runs.folder import read_info, read_records
from rxneval.ts.problems import corpus_lines, read_corpus
from rxneval.ts.records import TsRecord
from rxneval.ts.referee import replay

SECRETS = {"id": "SECRET-id/../x", "label": "SECRET-label", "source": "SECRET-source"}
ADVICE = "The hydrogen never left oxygen; bring it over the C-O bond."
DIAGNOSIS = {
    "diagnosis": ADVICE,
    "acceptance": "reject",
    "branches": [
        {"branch": 1, "decision": "replace", "reason": "It only rotates."},
        {"branch": 2, "decision": "refine", "reason": "There is no such branch."},
    ],
    "suggestions": [{"branch": 0, "atoms": [1, 2, 4], "value": 57, "reason": "A bridge."}],
    "other_mechanisms": ["A 1,2-shift in the plane."],
}
SAMPLING = {"temperature": 0.5, "max_output_tokens": 999}
END = ("end_round", {})
OVERFLOW = fail(400, "This model's maximum context length is 4096 tokens.")


def edit(name, *edits, start="reactant"):
    steps = [{"kind": kind, "atoms": atoms, "value": value} for kind, atoms, value in edits]
    return "edit", {"name": name, "start": start, "edits": steps}


def submit(hypothesis, *names):
    guesses = [{"structure": name, "progress": "middle"} for name in names]
    return "submit", {"hypothesis": hypothesis, "guesses": guesses}


def chemist(request):
    """Hydroxymethylene to formaldehyde: first the O-H rotor, which is wrong, and then the shift."""
    if tool_names(request) == ["report_diagnosis"]:
        return call(("report_diagnosis", DIAGNOSIS))
    turns = [
        [edit("turned", ("dihedral", [3, 1, 2, 4], 90))],
        [submit("rotation", "turned"), END],
        [
            edit("bent", ("angle", [1, 2, 4], 57)),
            edit("shift", ("bond", [2, 4], 1.2), start="bent"),
        ],
        [submit("1,2-shift", "shift"), END],
    ]
    return call(*turns[sum(m["role"] == "assistant" for m in request["messages"])])


@pytest.fixture(scope="module")
def corpus(data, tmp_path_factory):
    [entry] = [e for e in read_corpus(data / "two_reactions.jsonl") if e.id == "carbene"]
    xyz = entry.briefing.reactant_xyz.replace("\n\n", "\nSECRET-comment\n")
    task = entry.briefing.model_copy(update={"reactant_xyz": xyz})
    path = tmp_path_factory.mktemp("corpus") / "SECRET-set.jsonl"
    path.write_text(corpus_lines([entry.model_copy(update={**SECRETS, "briefing": task})]))
    return path


def run_in(folder, corpus, script, checks=pass_checks, options=None, **settings):
    """Return the summary, the one record, and the requests that the server got."""
    options = {
        "set": corpus,
        "start": "aligned",
        "connections": 2,
        **SAMPLING,
        **(options or {}),
        **settings,
    }
    with ScriptedServer(script, checks) as server, pytest.MonkeyPatch.context() as patch:
        for name, value in server.environment(folder).items():
            patch.setenv(name, value)
        summary = summary_of("ts", MODEL, folder / "run", **options)
    [record] = read_records(folder / "run", TsRecord).values() or [None]
    return summary, record, server.requests


@pytest.fixture
def run(tmp_path, corpus):
    return lambda script, **settings: run_in(tmp_path, corpus, script, **settings)


@pytest.fixture(scope="module")
def solved(tmp_path_factory, corpus):
    folder = tmp_path_factory.mktemp("solved")
    return folder / "run", *run_in(folder, corpus, chemist)


def verdicts(record):
    return [[guess.assessment.verdict.model_dump() for guess in r.guesses] for r in record.rounds]


def test_a_diagnosis_of_round_1_reaches_the_generator_and_round_2_passes(solved):
    _, summary, record, requests = solved
    assert [score.correct for score in summary.by_round] == [0, 1, 1]
    assert [[v["stage"] for v in each] for each in verdicts(record)] == [
        ["endpoint_matching"],
        [None],
    ]
    evidence = requests[2]["messages"][-1]["content"]
    for fact in ("C1-H4 (formed)", "guess 0.97", "Imaginary modes", "IRC from", "End 2"):
        assert fact in evidence
    assert ADVICE in requests[3]["messages"][-1]["content"]
    assert [each.decision for each in record.rounds[0].diagnosis.branches] == ["replace"]
    assert record.same_bond_changes
    assert record.above_reference_kcal_mol == pytest.approx(0, abs=0.02)
    assert {role: used.total_tokens for role, used in record.usage.items()} == {
        "generator": 440,
        "diagnostician": 110,
    }
    assert summary.usage.served_models == [SERVED_MODEL]


def test_the_model_is_sent_no_name_and_no_reference(solved, corpus):
    sent = json.dumps(solved[3])
    [entry] = read_corpus(corpus)
    numbers = {round(abs(float(n)), 3) for n in re.findall(r"\d+\.\d{3,}", sent)}

    def values(xyz):
        return {round(abs(x), 3) for x in parse_xyz(xyz).coordinates_angstrom.flat} - {0}

    given = values(entry.briefing.reactant_xyz)
    assert len(given & numbers) >= 6  # so the search can find a geometry
    assert not (values(entry.reference.ts_xyz) | values(entry.reference.product_xyz)) & (
        numbers - given
    )
    for secret in ("SECRET", entry.subset, f"{entry.reference.imaginary_cm1:.0f}", "7.029"):
        assert secret not in sent


def test_each_request_of_the_generator_extends_the_last(solved):
    asked = [request for request in solved[3] if "edit" in tool_names(request)]
    assert len(asked) == 4
    for before, after in pairwise(asked):
        assert after["messages"][: len(before["messages"])] == before["messages"]
        assert after["tools"] == before["tools"]


def test_the_folder_replays_each_guess_and_holds_the_transcript(solved):
    folder, _, record, _ = solved
    guess = record.rounds[1].guesses[0]
    stored = folder / guess.assessment.structures
    assert stored.resolve().is_relative_to(folder / "structures")
    assert [each.kind for each in guess.edits] == ["angle", "bond"]
    assert replay(record.briefing, guess.edits).coordinates_angstrom == pytest.approx(
        read_xyz(stored / "guess.xyz").coordinates_angstrom, abs=1e-6
    )
    assert (stored / "irc.xyz").exists()
    assert set(read_info(folder).hashes) == {"data", "prompts"}
    [log] = (folder / "logs").glob("*.eval")
    [sample] = read_eval_log(log).samples
    assert sum(event.event == "model" for event in sample.events) == 5
    assert any(ADVICE in message.text for message in sample.messages)


@pytest.mark.parametrize(
    "stop", [signal.SIGKILL, pytest.param(signal.SIGINT, marks=pytest.mark.slow)]
)
def test_a_stopped_run_resumes_without_asking_again(solved, corpus, command, tmp_path, run, stop):
    def until_round_2(request):
        return None if ADVICE in str(request["messages"]) else chemist(request)

    arguments = ["run", "ts", "--model", MODEL, "--set", corpus, "--out", tmp_path / "run"]
    arguments += ["--start", "aligned", "--temperature", "0.5", "--max-output-tokens", "999"]
    with ScriptedServer(until_round_2) as server:
        environment = {**os.environ, **server.environment(tmp_path)}
        process = subprocess.Popen([command, *arguments], env=environment)
        reached = server.hanging.wait(200)
        process.send_signal(stop if reached else signal.SIGKILL)
        assert process.wait() == (3 if stop == signal.SIGINT else -signal.SIGKILL)
    [first_round] = (tmp_path / "run").glob("structures/*/round1-guess1/ts.xyz")
    written = first_round.stat().st_mtime_ns
    _, record, requests = run(chemist)
    assert len(requests) == 2
    assert requests[0] == server.requests[-1]
    assert (requests[0]["temperature"], requests[0]["max_tokens"]) == (0.5, 999)
    assert first_round.stat().st_mtime_ns == written
    assert verdicts(record) == verdicts(solved[2])
    assert record.usage == solved[2].usage


def test_an_outage_is_not_scored_and_the_resume_keeps_the_finished_round(run):
    summary, record, _ = run(lambda r: chemist(r) if "edit" in tool_names(r) else fail(500, "Down"))
    assert (summary.not_scored, summary.accuracy, record.reason) == (1, None, "api_error")
    assert "Down" in summary.warnings[0]
    summary, record, requests = run(chemist)
    assert (summary.correct, record.solved_round, len(requests)) == (1, 2, 3)
    assert (summary.usage.replies, summary.usage.failed_calls) == (5, 2)  # it was tried twice


def test_an_outage_in_an_episode_is_waited_out_and_nothing_is_asked_twice(run, solved, capsys):
    down = fail(503, "Overloaded")
    outage = iter([None, None, None, down, down, down])  # in round 2: a try, its retry, a probe
    summary, record, requests = run(
        lambda request: next(outage, None) or chemist(request),
        checks=lambda request: next(outage, None) or pass_checks(request),
        options={"retries": 1, "wait": 60},
    )
    assert (summary.not_scored, summary.correct, summary.stopped) == (0, 1, None)
    assert [len(r["messages"]) for r in requests[:3] + requests[5:]] == [
        len(r["messages"]) for r in solved[3]
    ]
    assert requests[3] == requests[4] == requests[5]
    assert verdicts(record) == verdicts(solved[2])
    assert "It says: " in capsys.readouterr().err


def test_a_cap_counts_the_diagnostician_and_the_episode_goes_on_under_a_higher_one(run):
    summary, _, requests = run(chemist, options={"max_tokens": 330})
    assert (summary.stopped.reason, summary.scored, len(requests)) == ("cap", 0, 3)
    assert tool_names(requests[-1]) == ["report_diagnosis"]
    summary, _, requests = run(chemist, options={"max_tokens": 1000})
    assert (summary.correct, len(requests), summary.spent.total_tokens) == (1, 2, 550)


def test_a_server_with_no_tool_parser_is_not_taken_for_a_bad_model(run):
    as_text = in_turn(say("<tool_call>ready(word=OK)</tool_call>"))
    summary, record, requests = run(chemist, checks=as_text, options={"check": True})
    assert (summary.accuracy, record, requests) == (None, None, [])
    assert "<tool_call>" in summary.stopped.message


def test_a_dry_run_scales_from_the_pilot(solved, corpus):
    estimate = estimate_of(
        "ts", MODEL, solved[0], set=corpus, start="aligned", repeats=4, price="2,10", **SAMPLING
    )
    assert (estimate.remaining, estimate.calls, estimate.input_tokens) == (3, 15, 1500)
    assert estimate.cost_usd == pytest.approx((1500 * 2 + 150 * 10) / 1e6)


@pytest.mark.parametrize(("feedback", "sees_verdict"), [("verdict", True), ("none", False)])
def test_less_feedback_means_no_diagnostician(run, feedback, sees_verdict):
    clash = call(edit("x", ("bond", [1, 2], 0.3)), submit("crush", "x"), END)
    _, record, requests = run(in_turn(clash), feedback=feedback)
    assert [tool_names(request)[0] for request in requests] == ["edit"] * 3
    assert ("overlap" in requests[1]["messages"][-1]["content"]) == sees_verdict
    assert (record.reason, record.terminal_stage) == ("no_pass", "guess_preparation")


def test_a_diagnostician_that_gives_no_report_does_not_stop_the_episode(run):
    clash = call(edit("x", ("bond", [1, 2], 0.3)), submit("crush", "x"), END)
    bad = in_turn(say("Hmm."), call(("report_diagnosis", {**DIAGNOSIS, "branches": []})), OVERFLOW)
    _, record, requests = run(lambda r: clash if "edit" in tool_names(r) else bad(r))
    assert '"branches": [{"branch": 1, "decision": ' in requests[3]["messages"][-1]["content"]
    assert [each.diagnosis for each in record.rounds] == [None] * 3
    assert record.outcome == "wrong"


def test_bad_tool_calls_come_back_as_helpful_errors(run):
    mistakes = {
        "no atom 9": edit("a", ("bond", [1, 9], 1.5)),
        "finite number": edit("a", ("bond", [1, 2], float("nan"))),
        "from 0.3 to 50": edit("a", ("bond", [1, 2], 1e300)),
        "edits.0.atoms": edit("a", ("bond", "C1-O2", 1.5)),
        "a name of its own": edit("reactant"),
        'again with "start": "reactant"': edit("new", start="new"),
        "no structure '../../run.json'": submit("h", "reactant", "../../run.json"),
        "room for 6": submit("h", *["reactant"] * 7),
        "not valid JSON": ("edit", '{"name": '),
        "no tool 'validate'": ("validate", {}),
        "valid string": ("measure", {"structure": ["\ud800"], "queries": [[1]]}),
        "O2 is bonded to: C1, H4": ("measure", {"queries": [[0], [2]]}),
        "has ended": END,
        "room for 0": submit("h", "reactant"),
    }
    _, record, requests = run(in_turn(call(*mistakes.values()), call(END)))
    answers = [m["content"] for m in requests[1]["messages"] if m["role"] == "tool"]
    for expected, answer in zip(mistakes, answers, strict=True):
        assert expected in answer
    assert (record.outcome, record.reason, len(requests)) == ("wrong", "no_guess", 3)


def test_a_model_that_loops_or_only_talks_runs_out_of_turns(run):
    loop = [call(("measure", {"queries": [[1, 2]]}))] * 30
    faults = [say(""), say("I will", "length"), say("No.", "content_filter")]
    summary, record, _ = run(in_turn(*loop, *faults, say("Shall I go on?")))
    endings = [(each.ended_by, each.turns) for each in record.rounds]
    assert endings == [("out_of_turns", 30), ("idle", 3), ("idle", 3)]
    assert (summary.scored, summary.accuracy) == (1, 0)
    assert summary.usage.faults == {"empty": 1, "cut_off": 1, "refusal": 1}
    assert sum("replies were" in warning for warning in summary.warnings) == 3


@pytest.mark.parametrize(
    ("responses", "outcome", "reason"),
    [
        ([OVERFLOW], "not_scored", "does_not_fit"),
        ([say("Hmm."), OVERFLOW], "wrong", "out_of_context"),
        ([say("Hmm."), fail(400, "Long", "context_length_exceeded")], "wrong", "out_of_context"),
        ([say("Hmm."), fail(400, "No tool parser")], "not_scored", "api_error"),
        ([say("Hmm."), fail(429, "Request too large a minute")], "not_scored", "does_not_fit"),
        ([say("Hmm."), fail(413, "Too large")], "not_scored", "does_not_fit"),
        ([say("Hmm."), say("", "abort")], "not_scored", "api_error"),
        ([fail(429, "Slow down")], "not_scored", "api_error"),
        ([Response(200, {**say("").body, "choices": []})], "not_scored", "api_error"),
        ([None], "not_scored", "api_error"),
    ],
)
def test_only_the_models_own_failures_count_as_wrong(run, responses, outcome, reason):
    _, record, _ = run(in_turn(*responses), options={"timeout": 60 if responses[0] else 1})
    assert (record.outcome, record.reason) == (outcome, reason)


def test_a_key_that_the_server_repeats_does_not_reach_the_folder(run, tmp_path):
    echo = say(f"You sent {API_KEY}."), fail(500, f"Lost {API_KEY}")
    summary, _, _ = run(in_turn(*echo, fail(401, f"Incorrect API key: {API_KEY}")))
    assert "Incorrect API key: [key]" in summary.stopped.message
    for file in (path for path in (tmp_path / "run").rglob("*") if path.is_file()):
        is_log = file.suffix == ".eval"
        text = read_eval_log(file).model_dump_json() if is_log else file.read_text()
        assert API_KEY not in text
        assert not is_log or "[key]" in text

"""The command, Python, Inspect and the report, on the same exam."""

import asyncio
import json
import os
import subprocess
import sys
import threading

import inspect_ai
import pytest
from inspect_ai.log import read_eval_log
from question_sets import cli, row_of, write_fdqa, write_sfqa
from scripted_server import MODEL, ScriptedServer, call, fail, say, text_of

import rxneval

pytestmark = pytest.mark.filterwarnings("ignore:.*was not checked")

OTHER = "openai-api/local/other"
QUICK = {"lang": "en", "retries": 0, "wait": 0, "check": False}
FLAGS = "--lang", "en", "--retries", 0, "--wait", 0, "--no-check"


def troubled(request):
    """Of eight questions: three right, two wrong, and three that cannot be scored."""
    replies = [say("A")] * 3 + [say("B"), say("")]
    faults = [fail(500, "Down."), say("A", "abort"), fail(413, "Too large.")]
    return [*replies, *faults][row_of(request)]


@pytest.fixture
def serve(tmp_path, monkeypatch):
    write_sfqa(tmp_path / "set", "A" * 8)
    monkeypatch.chdir(tmp_path)

    def start(script):
        server = ScriptedServer(script)
        for name, value in server.environment(tmp_path).items():
            monkeypatch.setenv(name, value)
        return server

    return start


def inspect_eval(task, options, model=MODEL):
    address = os.environ["LOCAL_BASE_URL"]  # or Inspect reuses an earlier test's client
    quiet = {"display": "none", "ctl_server": False, "log_realtime": False}
    [log] = inspect_ai.eval(
        f"rxneval/{task}", model=model, model_base_url=address, task_args=options, **quiet
    )
    assert log.status == "success", log.error
    return read_eval_log(log.location, resolve_attachments=True)


def metrics(log):
    return {
        name: each.value
        for name, each in (m for s in log.results.scores for m in s.metrics.items())
    }


def test_every_entry_point_gives_the_same_score_under_failures(serve, tmp_path):
    with serve(troubled):
        given = "--model", MODEL, "--data", "set", "--repeats", 2, "--out", "cli", "--json"
        command = cli("run", "sfqa", *given, *FLAGS).json
        with pytest.warns(UserWarning, match="not scored|empty"):
            results = rxneval.evaluate(MODEL, "sfqa", data="set", repeats=2, **QUICK)
        log = inspect_eval("sfqa", {"data": "set", "repeats": 2, **QUICK})
    low, high = command["interval"]
    expected = {"accuracy": 0.6, "low": low, "high": high, "not_scored": 6}
    assert (command["accuracy"], command["not_scored"]) == (0.6, 6)
    assert next(iter(metrics(log))) == "accuracy"
    assert metrics(log) == pytest.approx(expected)
    for each in results, rxneval.load_results("runs"), rxneval.load_results("cli"):
        assert each.scores().loc[0, [*expected]].to_dict() == expected
        assert each.records()["correct"].mean() == 0.6
    report = cli("report", "cli", "--json").json
    assert (report["runs"][0]["accuracy"], report["runs"][0]["interval"]) == (0.6, [low, high])
    [ours] = (read_eval_log(f, resolve_attachments=True) for f in tmp_path.glob("cli/logs/*.eval"))
    assert metrics(ours) == expected
    for each in ours, log:
        sample = next(s for s in each.samples if s.id.startswith("en-3"))
        assert (sample.target, sample.scores["rxneval"].value) == ("A", "I")
        assert [part.type for part in sample.messages[0].content] == ["text", "image"]
        assert sample.messages[-1].text == "B"
        assert len(each.samples) == 16


def test_inspect_plays_episodes_with_a_model_or_a_built_in(serve, data):
    shift = [
        {"kind": "angle", "atoms": [1, 2, 4], "value": 57},
        {"kind": "bond", "atoms": [2, 4], "value": 1.2},
    ]
    submission = {"hypothesis": "h", "guesses": [{"structure": "own", "progress": "middle"}]}
    turn = ("edit", {"name": "own", "edits": shift}), ("submit", submission), ("end_round", {})
    exam = {"set": str(data / "two_reactions.jsonl"), "protocol": "fast", "workers": 1}
    with serve(lambda _: call(*turn)):
        assert metrics(inspect_eval("ts", exam))["accuracy"] == 0.5  # HCN has no atom 4
    assert metrics(inspect_eval("ts", exam | {"model": "baseline"}, "none"))["accuracy"] == 1


def test_models_run_side_by_side_and_one_that_fails_stops_no_other(serve):
    together = threading.Barrier(2, timeout=60)

    def script(request):
        if request["model"] == "refused":
            return fail(401, "Incorrect API key provided.")
        if row_of(request) == 0:
            together.wait()
        return say("A" if request["model"] == "other" or row_of(request) < 2 else "B")

    models = MODEL, "openai-api/local/refused", "nobody/knows", OTHER, "longest"
    command = "run", "sfqa", "--data", "set", "--out", "all", *FLAGS, "--temperature", 0
    command += tuple(word for model in models for word in ("--model", model))
    with serve(script):
        done, table = cli(*command, "--json"), cli(*command).stdout
    assert done.status == 3
    assert tuple(each["model"] for each in done.json) == models
    assert [each["scored"] for each in done.json] == [8, 0, 0, 8, 8]
    rows = [line.split()[:2] for line in table.splitlines() if " of 8" in line]
    assert ["1", OTHER] in rows
    assert [rank for rank, _ in rows[-2:]] == ["–", "–"]
    assert len(rxneval.load_results("all").scores()) == 4


def test_several_tasks_run_in_a_running_loop_and_show_as_a_table(serve, tmp_path):
    write_fdqa(tmp_path / "set", "A" * 4)
    given = {"data": "set", "lang": "en"}

    async def notebook():
        first = rxneval.evaluate(["random", "longest"], ["sfqa", "fdqa"], **given)
        return first, await rxneval.evaluate_async("longest", "sfqa", **given, limit=3)

    first, second = asyncio.run(notebook())
    assert first.scores()["total"].tolist() == [8, 8, 4, 4]
    assert (len(first.records()), len(second.records())) == (24, 3)
    assert "<td>longest</td>" in first._repr_html_()
    assert "longest" in first.report("page.html").read_text("utf-8")


def test_cancelling_the_awaitable_stops_the_run_and_frees_its_folder(serve):
    options = {"data": "set", "connections": 1, **QUICK}
    with serve(lambda request: say("A") if len(server.requests) != 3 else None) as server:

        async def impatient():
            job = asyncio.create_task(rxneval.evaluate_async(MODEL, "sfqa", **options))
            await asyncio.to_thread(server.hanging.wait, 60)
            job.cancel()
            await asyncio.wait([job])

        asyncio.run(impatient())
        assert rxneval.load_results("runs").scores()["scored"].tolist() == [2]
        assert rxneval.evaluate(MODEL, "sfqa", **options).scores()["correct"].tolist() == [8]


def test_a_script_needs_no_main_guard(tmp_path, data):
    (script := tmp_path / "plain.py").write_text(
        "import rxneval\n"
        f"options = dict(set={str(data / 'two_reactions.jsonl')!r}, limit=1, protocol='fast')\n"
        "print(rxneval.evaluate('baseline', 'ts', **options).scores().correct.sum())\n"
    )
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, check=True)
    assert done.stdout == b"1\n"


def test_custom_prompts_and_provider_arguments_are_sent_recorded_and_named(serve, tmp_path):
    (own := tmp_path / "own").mkdir()
    ours = cli("prompts", "sfqa", "sfqa_en").stdout
    (own / "sfqa_en.txt").write_text(f"\ufeffFor $$5 {{x}}:\r\n{ours}", "utf-8")
    (own / "System.txt").write_text("You are a chemist.")
    more = "--provider-args", json.dumps({"top_p": 0.9, "extra_body": {"min_p": 0.1}})
    command = "run", "sfqa", "--model", MODEL, "--data", "set", "--limit", 1, *FLAGS, "--out", "run"
    with serve(lambda _: say("A")) as server:
        assert cli(*command, "--prompts", own, *more).status == 0
        assert "holds a different run" in cli(*command, "--prompts", own).stderr
        assert "holds a different run" in cli(*command, *more).stderr
    [request] = server.requests
    assert (request["top_p"], request["min_p"]) == (0.9, 0.1)
    assert request["messages"][0]["content"] == "You are a chemist."
    assert text_of(request).startswith("For $5 {x}:\nQuestion: Q")
    [run] = cli("report", "run", "--json").json["runs"]
    assert "own prompts" in run["conditions"]
    assert '"top_p": 0.9' in run["name"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"limt": 3}, "Did you mean 'limit'"),
        ({"protocol": "fast"}, "no option 'protocol'"),
        ({"limit": 0}, "limit: Input should be greater than 0"),
        ({"prompts": {"sfqa_en": "$questoin"}}, r"has \$questoin, but takes \$question"),
        ({"prompts": {"generator": "x"}}, "no prompt 'generator'"),
        ({"provider_args": {"max_tokens": 5}}, "Use --max-output-tokens"),
        ({"provider_args": {"logprobs": "many"}}, "logprobs"),
        ({"price": {"a/b": "1,2"}}, "not one of the models"),
        ({"base_url": "http://127.0.0.1:1/v1", "also": "openai/x"}, "several providers' keys"),
    ],
)
def test_a_bad_option_is_refused_before_anything_is_written(serve, tmp_path, options, cause):
    models = [MODEL, *filter(None, [(options := dict(options)).pop("also", None)])]
    with serve(troubled), pytest.raises(rxneval.InputError, match=cause):
        rxneval.evaluate(models, "sfqa", data="set", **options)
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize(
    "words",
    [
        "run sfqa --model random --limit 1 --limit=2",
        "run ts --model random --check --no-check",
        "ts find C>>C --seed 1 --seed 2",
        "run sfqa --model random --model random",
    ],
)
def test_a_flag_given_twice_is_an_error(words):
    done = cli(*words.split())
    assert (done.status, "twice" in done.stderr) == (2, True)


def test_a_checkpoints_score_is_never_shown_for_another_checkpoint(serve):
    def evaluated(server, **options):
        fixed = {"data": "set", "lang": "en", "limit": 2, "out": "ckpt", "base_url": server.url}
        return rxneval.evaluate(MODEL, "sfqa", **fixed | options)

    with serve(lambda _: say("A")) as first, serve(lambda _: say("D")) as second:
        evaluated(first, name="step-0", limit=1)
        moved = evaluated(second, name="step-0")
        assert list(moved.records()["answer"]) == ["A", "D"]
        for _ in range(2):
            assert list(evaluated(second, name="step-500").records()["answer"]) == ["D", "D"]
        assert (len(first.requests), len(second.requests)) == (1, 3)
        assert {*rxneval.load_results("ckpt").scores()["name"]} == {"step-0", "step-500"}
        command = "run", "sfqa", "--model", MODEL, "--data", "set", "--lang", "en", "--limit", 2
        renamed = cli(*command, "--out", moved.scores()["folder"][0], "--name", "step-900")
        assert (renamed.status, "holds the run 'step-0'" in renamed.stderr) == (2, True)
        evaluated(first, out="unnamed")
        with pytest.raises(rxneval.InputError, match=f"nothing is sent to {second.url}"):
            evaluated(second, out="unnamed")


def test_each_of_inspects_tasks_takes_the_options_that_it_knows():
    from rxneval.adapters import inspect_tasks

    options = {"data": "generated", "set": "demo", "limit": 1, "lang": "en"}
    assert len(inspect_tasks.ts(**options).dataset) == 1
    assert len(inspect_tasks.sfqa(**options).dataset) == 1
    with pytest.raises(rxneval.InputError, match="Did you mean 'data'"):
        inspect_tasks.ts(dta="generated")


def test_a_dry_run_follows_the_effort_and_gives_the_most_that_the_budget_allows():
    def estimate(*more):
        command = "run", "ts", "--model", MODEL, "--set", "core", "--limit", 1, "--price", "1,1"
        return cli(*command, "--dry-run", "--json", *more).json

    low, high = (estimate("--reasoning-effort", effort) for effort in ("low", "high"))
    assert low["output_tokens"] < estimate()["output_tokens"] < high["output_tokens"]
    most = estimate("--max-output-tokens", 500)["at_most"]
    assert most["calls"] == 3 * 30 + 2 * 3  # three rounds, with a diagnosis after the first two
    assert most["output_tokens"] == 500 * most["calls"]
    assert most["cost_usd"] > 0.824  # what a small model in a loop really used


def test_a_dry_run_prices_each_model_and_sends_nothing(serve):
    prices = {MODEL: (1, 2), OTHER: "10,20"}
    planned = rxneval.evaluate([*prices], "sfqa", data="set", price=prices, dry_run=True)
    cheap, dear = planned.estimates()["cost_usd"]
    assert dear == pytest.approx(10 * cheap)
    assert cheap > 0


def test_a_verdict_shows_its_saddle_between_its_ends(data):
    verdict = rxneval.validate_guess(rxneval.read_xyz(data / "hcn.xyz"), "C#N>>[C-]#[NH+]")
    assert verdict._repr_html_().count("<circle") == 9
    assert "<th>passed</th><td>True</td>" in verdict._repr_html_()

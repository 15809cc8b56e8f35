"""Servers that are set up badly, and weak models on good ones."""

import asyncio
import json

import pytest
from inspect_ai.tool import ToolInfo
from question_sets import evaluate, records_in, write_fdqa, write_sfqa
from scripted_server import MODEL, Response, ScriptedServer, fail, is_check, say, text_of

from rxneval.errors import StoppedError
from rxneval.models.content import user_message
from rxneval.models.options import ModelOptions
from rxneval.models.usage import Usage
from rxneval.report.methods import about_sections
from rxneval.report.runs import load_runs
from rxneval.runs.folder import read_info
from rxneval.runs.session import Session


def server(colour="Green", image_tokens=300, images_kept=99, context=10**6, cuts=True):
    """Return a script that answers A, and counts tokens as a real server would."""

    def script(request):
        images = min(json.dumps(request).count('"type": "image_url"'), images_kept)
        tokens = len(text_of(request).split()) + images * image_tokens
        if tokens > context and not cuts:
            return fail(400, "The request exceeds the available context size.")
        usage = {"prompt_tokens": min(tokens, context), "completion_tokens": 1}
        usage["total_tokens"] = sum(usage.values())
        return Response(200, {**say(colour if is_check(request) else "A").body, "usage": usage})

    return script


def only_reasoning(request):
    return say(None, reasoning_content="Green" if is_check(request) else "A")


def always_2051(request):
    usage = {"prompt_tokens": 2051, "completion_tokens": 1, "total_tokens": 2052}
    return Response(200, {**server()(request).body, "usage": usage})


@pytest.fixture
def run(tmp_path):
    """Four questions of five images each."""
    write_fdqa(tmp_path / "set", "AAAA")
    fixed = "--lang", "en", "--judge", "none"
    return lambda script, *more, checks=None: evaluate(
        tmp_path, script, *fixed, *more, task="fdqa", checks=checks or script
    )


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (server("I cannot see any image."), "does not seem to get images"),
        (server("Blue", image_tokens=0), "counted no tokens for it"),
        (server(images_kept=1), "does not get every image"),
        (always_2051, "silently kept 2,051 tokens"),
        (server(image_tokens=900, context=4096), "silently kept 4,096 tokens"),
        (only_reasoning, "reasoning parser"),
    ],
)
def test_a_badly_set_up_server_stops_the_run_with_nothing_scored(run, tmp_path, script, cause):
    done = run(script)
    assert (done.status, done.json["scored"], done.json["accuracy"]) == (3, 0, None)
    assert done.json["stopped"]["reason"] == "check"
    assert cause in done.stderr
    assert not records_in(tmp_path / "run")


@pytest.mark.parametrize(
    "script",
    [
        server("Blue"),
        server(image_tokens=0),  # a proxy that counts only text
        server(context=2048, cuts=False),
        server(context=2048),  # it would cut, but these questions fit
    ],
)
def test_a_model_that_gets_its_whole_prompt_is_scored(run, script):
    done = run(script)
    assert (done.status, done.json["correct"]) == (0, 4)
    assert len(done.server.check_requests) <= 5


def test_a_server_that_fails_on_the_long_check_alone_is_scored(run):
    def checks(request):
        return fail(500, "Out of memory") if "Ignore" in text_of(request) else server()(request)

    done = run(server(), "--retries", 0, checks=checks)
    assert (done.status, done.json["correct"]) == (0, 4)
    assert "got no reply" in done.stderr


def test_a_dialogue_stops_on_a_server_that_would_cut_it_later(tmp_path, monkeypatch):
    with ScriptedServer(server(context=4096), server(context=4096)) as cutting:
        for name, value in cutting.environment(tmp_path).items():
            monkeypatch.setenv(name, value)
        options = ModelOptions(connections=1, timeout_seconds=60, retries=0, wait=0)
        client = Session(tmp_path, options).connect(MODEL, "tools")
        tools = [ToolInfo(name="measure", description="Measure.")]
        with pytest.raises(StoppedError, match="silently kept 4,096"):
            asyncio.run(client.ask([user_message(["atom " * 3000])], Usage(), tools))


def test_answers_that_turn_to_reasoning_after_the_trial_are_never_wrong(run):
    done = run(only_reasoning, checks=server())
    assert (done.json["scored"], done.json["stopped"]["reason"]) == (0, "check")


def test_no_check_goes_on_and_the_folder_the_summary_and_the_report_say_so(tmp_path):
    write_sfqa(tmp_path / "set", "A")
    done = evaluate(tmp_path, only_reasoning, "--lang", "en", "--no-check")
    assert (done.status, done.json["correct"], done.server.check_requests) == (0, 1, [])
    assert read_info(tmp_path / "run").is_unchecked
    assert "--no-check" in " ".join(done.json["warnings"])
    assert "--no-check" in str(about_sections(load_runs([tmp_path / "run"]).qa))

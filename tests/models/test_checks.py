"""Servers that are set up badly, and weak models on good ones."""

import asyncio
import base64
import io
import json
import os
import random
import signal

import pytest
from PIL import Image
from pydantic import BaseModel
from question_sets import evaluate, png, records_in, write_fdqa, write_sfqa
from scripted_server import MODEL, Response, ScriptedServer, call, fail, is_check, pass_checks, say

from rxneval.errors import StoppedError
from rxneval.models.content import InlineImage, user_message
from rxneval.models.dialogue import Dialogue
from rxneval.models.options import ModelOptions
from rxneval.models.tools import Tool
from rxneval.models.usage import Usage
from rxneval.report.methods import about_sections
from rxneval.report.runs import load_runs
from rxneval.runs.folder import read_info
from rxneval.runs.session import Session


class Server:
    """A script that counts tokens as real servers do, and may cut in one of their ways.

    `parts` drops the oldest parts, as Ollama does, and refuses a lone one that is too long.
    `middle` keeps the first of them too. `tokens` keeps as many tokens as fit.
    """

    def __init__(self, context=10**6, cuts=None, image_tokens=None, images_kept=99, **more):
        self.context, self.cuts = context, cuts
        self.image_tokens, self.images_kept = image_tokens, images_kept
        self.colour, self.reply = more.get("colour"), more.get("reply", lambda: say("A"))
        self.characters_per_token = more.get("characters_per_token", 3.3)
        self.most_image_tokens = more.get("most_image_tokens", 10**6)
        self.was_cut, self.check_tokens, self.real_tokens = False, 0, 0

    def __call__(self, request):
        sizes = list(self._sizes(request["messages"]))
        fixed = 20 + len(json.dumps(request.get("tools", ""))) // 4
        whole, place = fixed + sum(sizes), int(self.cuts == "middle")
        while self.cuts in ("parts", "middle") and fixed + sum(sizes) > self.context and sizes[1:]:
            del sizes[place]
        tokens = fixed + sum(sizes)
        if tokens > self.context and self.cuts != "tokens":
            return fail(400, "The request exceeds the available context size.")
        tokens = min(tokens, self.context)
        if is_check(request):
            self.check_tokens += tokens
            response = say(self.colour) if self.colour else pass_checks(request)
        else:
            self.real_tokens, self.last_tokens = self.real_tokens + tokens, tokens
            self.was_cut, response = tokens < whole, self.reply()
        usage = {"prompt_tokens": tokens, "completion_tokens": 1, "total_tokens": tokens + 1}
        return Response(200, {**response.body, "usage": usage})

    def _sizes(self, messages):
        images = 0
        last_user = max(n for n, message in enumerate(messages) if message["role"] == "user")
        for number, message in enumerate(messages):
            content = message["content"] or ""
            if message["role"] == "assistant":  # reasoning is kept only within a user's turn
                said = content if number > last_user else content.rpartition("</think>")[2]
                yield 5 + round(len(said + str(message.get("tool_calls"))) / 3.3)
                continue
            for part in [{"text": content}] if isinstance(content, str) else content:
                if "text" in part:
                    yield 5 + round(len(part["text"]) / self.characters_per_token)
                elif (images := images + 1) <= self.images_kept:
                    encoded = part["image_url"]["url"].partition(",")[2]
                    width, height = Image.open(io.BytesIO(base64.b64decode(encoded))).size
                    by_area = min(width * height // 28**2, self.most_image_tokens)
                    yield by_area if self.image_tokens is None else self.image_tokens


def only_reasoning(request):
    return say(None, reasoning_content="Green" if is_check(request) else "A")


def with_usage(usage):
    return lambda request: Response(200, {**Server()(request).body, "usage": usage})


@pytest.fixture
def run(tmp_path):
    """Four questions of five images each."""
    write_fdqa(tmp_path / "set", "AAAA")
    fixed = "--lang", "en", "--judge", "none"
    return lambda script, *more, checks=None, model=MODEL: evaluate(
        tmp_path, script, *fixed, *more, task="fdqa", checks=checks or script, model=model
    )


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (Server(colour="I cannot see any image."), "does not seem to get images"),
        (Server(colour="Blue", image_tokens=0), "counted no tokens for it"),
        (Server(image_tokens=300, images_kept=1), "does not get every image"),
        (Server(image_tokens=300, images_kept=4), "does not get every image"),
        (
            with_usage({"prompt_tokens": 2051, "completion_tokens": 1, "total_tokens": 2052}),
            "2,051",
        ),
        (Server(4096, "tokens", 900), "silently kept 4,096 tokens"),
        (Server(4096, "parts", 1500), "gets its prompts cut"),
        (only_reasoning, "reasoning parser"),
    ],
)
def test_a_misconfigured_server_stops_the_run_with_nothing_scored(run, tmp_path, script, cause):
    done = run(script)
    assert (done.status, done.json["scored"], done.json["accuracy"]) == (3, 0, None)
    assert done.json["stopped"]["reason"] == "check"
    assert cause in done.stderr
    assert not records_in(tmp_path / "run")
    assert not (tmp_path / "run" / "held_replies").exists()


@pytest.mark.parametrize("model", ["openai/own-model", "vllm/own-model", "ollama/own-model"])
def test_a_server_that_is_named_in_the_environment_is_checked_and_recorded(run, tmp_path, model):
    more = ("--provider-args", '{"responses_api": false}') if model.startswith("openai") else ()
    done = run(Server(4096, "parts", 1500), *more, model=model)
    assert "gets its prompts cut" in done.json["stopped"]["message"]
    assert read_info(tmp_path / "run").invocations[0].options["base_url"] == done.server.url


@pytest.mark.parametrize(
    "script",
    [
        Server(colour="Blue", image_tokens=300),
        Server(image_tokens=0),  # a proxy that counts only text
        Server(2048, image_tokens=300),
        Server(2048, "parts", 300),  # it would cut, but these questions fit
        with_usage(None),
    ],
)
def test_a_model_that_gets_its_whole_prompt_is_scored(run, script):
    done = run(script)
    assert (done.status, done.json["correct"]) == (0, 4)
    assert len(done.server.check_requests) <= 5


def test_a_server_that_fails_on_the_long_check_alone_is_scored(run):
    server = Server(most_image_tokens=300)

    def checks(request):
        return fail(500, "Out of memory") if "water" in str(request) else server(request)

    done = run(server, "--retries", 0, "--dpi", 600, checks=checks)
    assert (done.status, done.json["correct"]) == (0, 4)
    assert "got no reply" in done.stderr


def test_a_reply_that_waits_for_a_check_is_paid_for_once(run, tmp_path):
    server, options = Server(image_tokens=300), ("--connections", 1)
    capped = run(server, *options, "--max-tokens", 1500)
    assert (capped.json["stopped"]["reason"], capped.json["scored"]) == ("cap", 0)
    done = run(server, *options)
    assert (len(capped.server.requests), len(done.server.requests)) == (1, 3)
    assert (done.json["correct"], done.json["usage"]["replies"]) == (4, 4)
    assert not (tmp_path / "run" / "held_replies").exists()


def test_a_reply_survives_sigterm_during_its_check(run):
    server = Server(most_image_tokens=300)

    def checks(request):
        if "water" not in str(request):
            return server(request)
        assert callable(signal.getsignal(signal.SIGTERM))  # or it would end the tests
        return os.kill(os.getpid(), signal.SIGTERM)

    options = "--connections", 1, "--dpi", 400, "--limit", 1
    stopped = run(server, *options, checks=checks)
    assert (stopped.json["stopped"]["reason"], stopped.json["scored"]) == ("interrupted", 0)
    done = run(server, *options)
    assert (len(stopped.server.requests), done.server.requests, done.json["correct"]) == (1, [], 1)


def test_a_held_reply_to_a_truncated_prompt_is_not_used_once_the_server_is_fixed(run):
    options = "--connections", 1, "--max-tokens"
    cutting = Server(4096, "parts", 1500, reply=lambda: say("B"))
    assert run(cutting, *options, 3000).json["stopped"]["reason"] == "cap"
    done = run(Server(image_tokens=1500), *options, 10**6)
    assert (done.json["correct"], len(done.server.requests)) == (4, 4)


@pytest.fixture(scope="module")
def shared_server():
    with ScriptedServer(None) as server:
        yield server


@pytest.fixture
def play(shared_server, tmp_path, monkeypatch):
    """Return a function that runs `work(client)` against a script, after the trials."""
    for name, value in shared_server.environment(tmp_path).items():
        monkeypatch.setenv(name, value)

    def played(script, need, work):
        shared_server.script = shared_server.checks = script
        session = Session(tmp_path, ModelOptions(retries=0, wait=0))
        client = session.connect(MODEL, need)

        async def start_and_work():
            await session.start()
            await work(client)

        asyncio.run(start_and_work())

    return played


def questions(server):
    """Forty questions with figures of many sizes. No reply to a cut one may be returned."""
    chance = random.Random(1)

    async def work(client):
        for _ in range(40):
            size = chance.randint(500, 1500), chance.randint(400, 1000)
            figure = InlineImage.of(png(1, "1", size))
            await client.ask([user_message(["Which? " * chance.randint(20, 60), figure])], Usage())
            assert not server.was_cut

    return work


class Nothing(BaseModel):
    pass


def episode(server, unnoticed_cuts=0):
    """Thirty turns, with results of many sizes and a message from the user after every tenth."""
    chance, tools = random.Random(2), [Tool("measure", "Measure.", Nothing, str)]

    async def run_tool(name, arguments):
        return "C1 0.123 4.567\n" * chance.randint(1, 60)

    async def work(client):
        dialogue, cuts = Dialogue(), 0
        for turn in range(30):
            if turn % 10 == 0:
                dialogue.add_user_message("Build the transition state. " * (5 if turn else 100))
            await dialogue.take_turn(client, tools, Usage(), run_tool)
            cuts += server.was_cut
            assert cuts <= unnoticed_cuts

    return work


def thoughtful_call():
    response = call(("measure", {}))
    response.body["choices"][0]["message"]["content"] = f"<think>{'Hmm. ' * 200}</think>"
    return response


@pytest.mark.parametrize("context", [3000, 4096])
@pytest.mark.parametrize("cuts", ["parts", "middle", "tokens"])
def test_a_dialogue_stops_when_it_is_truncated(play, cuts, context):
    server = Server(context, cuts, reply=lambda: call(("measure", {})))
    # In a context of an unusual size, the loss of a few tokens may show only a turn later.
    is_subtle = context == 3000 and cuts != "parts"
    with pytest.raises(StoppedError, match="gets its prompts cut"):
        play(server, "tools", episode(server, unnoticed_cuts=int(is_subtle)))
    assert server.was_cut or server.last_tokens > 0.95 * context


def test_the_loss_of_a_short_question_beside_a_large_figure_is_noticed(play):
    server = Server(4096, "parts")

    async def work(client):
        for height in (1000, 1500, 1555):
            figure = InlineImage.of(png(1, "1", (2016, height)))
            await client.ask([user_message(["Which? " * 50, figure])], Usage())
            assert not server.was_cut

    with pytest.raises(StoppedError, match="gets its prompts cut"):
        play(server, "images", work)
    assert server.was_cut


@pytest.mark.parametrize(
    ("server", "need", "work"),
    [
        (Server(), "images", questions),
        (Server(most_image_tokens=1280), "images", questions),
        (Server(image_tokens=1100, characters_per_token=5), "images", questions),
        (Server(reply=lambda: call(("measure", {})), characters_per_token=6), "tools", episode),
        (Server(reply=thoughtful_call), "tools", episode),
    ],
)
def test_checking_a_healthy_server_costs_little(play, server, need, work):
    play(server, need, work(server))
    assert server.check_tokens < 0.15 * server.real_tokens


def test_a_router_whose_hosts_count_differently_is_not_stopped(play):
    hosts = [Server(characters_per_token=n, reply=lambda: call(("measure", {}))) for n in (3, 5)]
    chance = random.Random(3)

    def router(request):
        number = chance.randrange(2)
        return Response(200, {**hosts[number](request).body, "provider": f"host {number}"})

    play(router, "tools", episode(hosts[0]))
    assert all(host.real_tokens for host in hosts)


def test_answers_that_turn_to_reasoning_after_the_trial_are_never_wrong(run):
    done = run(only_reasoning, checks=Server())
    assert (done.json["scored"], done.json["stopped"]["reason"]) == (0, "check")


def test_no_check_goes_on_and_the_folder_the_summary_and_the_report_say_so(tmp_path):
    write_sfqa(tmp_path / "set", "A")
    done = evaluate(tmp_path, only_reasoning, "--lang", "en", "--no-check")
    assert (done.status, done.json["correct"], done.server.check_requests) == (0, 1, [])
    assert read_info(tmp_path / "run").is_unchecked
    assert "--no-check" in " ".join(done.json["warnings"])
    assert "--no-check" in str(about_sections(load_runs([tmp_path / "run"]).qa))

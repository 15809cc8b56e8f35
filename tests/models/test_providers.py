"""Each provider's real client, against a server that answers in that provider's form."""

import asyncio
import contextvars
import json
from contextlib import ExitStack
from itertools import pairwise
from urllib.parse import urlsplit

import pytest
from provider_replies import (
    CLAUDE,
    GEMINI,
    GPT,
    NOVA,
    OLLAMA,
    VLLM,
    bedrock,
    bedrock_error,
    claude,
    claude_error,
    gemini,
    gemini_error,
    gpt,
    text,
    tool_use,
)
from pydantic import BaseModel
from question_sets import cli, evaluate, records_in, write_fdqa, write_sfqa
from scripted_server import (
    MODEL,
    SERVED_MODEL,
    Response,
    ScriptedServer,
    call,
    fail,
    in_turn,
    is_check,
    say,
    text_of,
)

from rxneval.errors import InputError, StoppedError
from rxneval.models.content import user_message
from rxneval.models.dialogue import Dialogue
from rxneval.models.errors import ApiError, ContextOverflowError
from rxneval.models.options import ModelOptions
from rxneval.models.tools import Tool, call_tool
from rxneval.models.usage import Usage
from rxneval.runs.session import Session


@pytest.fixture(scope="module")
def shared_server():
    with ScriptedServer(None) as server:
        yield server


@pytest.fixture
def server(shared_server):
    shared_server.requests.clear()
    return shared_server


@pytest.fixture
def connect(server, tmp_path, monkeypatch):
    for name, value in server.environment(tmp_path).items():
        monkeypatch.setenv(name, value)

    def connected(model, *responses, **options):
        server.script = in_turn(*responses)
        fixed = {"connections": 1, "timeout": 60, "retries": 0, "wait": 0, "check": False}
        options = ModelOptions(**fixed | options)
        return Session(tmp_path, options).connect(model, "text")

    return connected


def ask(client, usage=None):
    return asyncio.run(client.ask([user_message(["Which?"])], usage or Usage()))


def with_choice(response, **more):
    return Response(200, {**response.body, "choices": [{**response.body["choices"][0], **more}]})


PER_MINUTE = "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 45000."
PIXELS = "At least one of the image dimensions exceed max allowed size for many-image requests"
DROPPED = {"code": 502, "message": "The host dropped it."}
NO_QUOTA = "You exceeded your current quota. Quota exceeded for metric: requests, limit: "


@pytest.mark.parametrize(
    ("model", "response", "fault"),
    [
        (MODEL, say("B", "eos"), None),
        (MODEL, say("B", "length"), "cut_off"),
        (MODEL, say("<think>B</think>"), "empty"),
        (MODEL, fail(400, "Filtered", "content_filter"), "refusal"),
        (GPT, gpt("B"), None),
        (GPT, gpt("B", "incomplete", "max_output_tokens"), "cut_off"),
        (CLAUDE, claude(text("B")), None),
        (CLAUDE, claude(text("B"), stop_reason="model_context_window_exceeded"), "cut_off"),
        (CLAUDE, claude(stop_reason="refusal"), "refusal"),
        (CLAUDE, claude_error(400, "Output blocked by content filtering policy"), "refusal"),
        (NOVA, bedrock("B"), None),
        (NOVA, bedrock("No", "guardrail_intervened"), "refusal"),
        (GEMINI, gemini("B"), None),
        (GEMINI, gemini(""), "empty"),
        (GEMINI, gemini("B", "MAX_TOKENS"), "cut_off"),
        (GEMINI, gemini("", "MALFORMED_FUNCTION_CALL"), "unreadable"),
        (GEMINI, gemini(promptFeedback={"blockReason": "SAFETY"}), "refusal"),
    ],
)
def test_a_normal_finish_reason_gives_a_reply(connect, model, response, fault):
    assert ask(connect(model, response)).fault == fault


@pytest.mark.parametrize(
    ("model", "response", "words"),
    [
        (MODEL, say("", "error"), "'error'"),
        (MODEL, say("I think", "abort"), "'abort'"),
        (MODEL, say("B", "insufficient_system_resource"), "insufficient_system_resource"),
        (MODEL, say("B", None), "no finish reason"),
        (MODEL, with_choice(say(""), error=DROPPED), "The host dropped it"),
        (MODEL, Response(200, {"error": DROPPED}), "The host dropped it"),
        (MODEL, Response(200, {"detail": "Not loaded"}), "Not loaded"),
        (MODEL, Response(422, {"detail": "Unexpected fields"}), "Unexpected fields"),
        (MODEL, claude_error(400, "This model is blocked for your project"), "your project"),
        (MODEL, fail(429, "Rate limit exceeded: request count exceeds 3 a minute"), "Rate limit"),
        (MODEL, say(None, "tool_calls", tool_calls=[]), "sent no call"),
        (MODEL, say("Let me see.", "tool_calls"), "sent no call"),
        (CLAUDE, claude(text("B"), stop_reason="tool_use"), "sent no call"),
        (GPT, gpt("B", "cancelled"), "'cancelled'"),
        (GPT, gpt("B", "incomplete", "server_shutdown"), "server_shutdown"),
        (CLAUDE, claude(text("B"), events_lost=1), "broke off"),
        (CLAUDE, claude(text("I think"), events_lost=3), "broke off"),
        (CLAUDE, claude(text("B"), stop_reason="something_new"), "something_new"),
        (GEMINI, gemini("I think", "OTHER"), "'other'"),
        (GEMINI, gemini("I think", None), "no finish reason"),
        (GEMINI, gemini(), "no finish reason"),
        (GEMINI, gemini(promptFeedback={"safetyRatings": []}), "no finish reason"),
        (GEMINI, gemini_error(429, f"{NO_QUOTA}10"), "limit: 10"),
    ],
)
def test_any_other_finish_reason_is_a_failed_call_that_names_its_cause(
    connect, model, response, words
):
    usage = Usage()
    with pytest.raises(ApiError, match=words) as raised:
        ask(connect(model, response), usage)
    assert (raised.value.reason, usage.replies, usage.failed_calls) == ("api_error", 0, 1)


@pytest.mark.parametrize(
    ("model", "response"),
    [
        (MODEL, fail(400, "the request exceeds the available context size")),
        (MODEL, Response(200, {"error": {"message": "The maximum context length is 4096."}})),
        (NOVA, bedrock_error(400, "Validation", "Too many input tokens. Max input tokens: 8192")),
        (VLLM, fail(400, "max_tokens must be at least 1, got -20.")),
        (GPT, fail(400, "Your input is too much", "context_length_exceeded")),
        (CLAUDE, claude_error(400, "prompt is too long: 210000 tokens > 200000 maximum")),
        (GEMINI, gemini_error(400, "The input token count exceeds the maximum number of tokens")),
    ],
)
def test_the_models_own_context_limit_is_an_overflow(connect, model, response):
    with pytest.raises(ContextOverflowError):
        ask(connect(model, response))


@pytest.mark.parametrize(
    ("model", "response"),
    [
        (MODEL, fail(429, PER_MINUTE)),
        (MODEL, fail(413, "maximum context length", "context_length_exceeded")),
        (MODEL, fail(400, "At most 4 image(s) may be provided in one prompt.")),
        (GPT, fail(429, PER_MINUTE, "rate_limit_exceeded")),
        (CLAUDE, claude_error(413, "Request exceeds the maximum size", "request_too_large")),
        (NOVA, bedrock_error(400, "Validation", "too many images and documents: 21 + 0 > 20")),
        (CLAUDE, claude_error(400, PIXELS)),
        (GEMINI, gemini_error(400, "Request payload size exceeds the limit: 20971520 bytes.")),
    ],
)
def test_a_providers_size_limit_is_not_a_context_overflow(connect, model, response):
    with pytest.raises(ApiError) as raised:
        ask(connect(model, response))
    assert (raised.value.reason, raised.value.kind) == ("does_not_fit", "permanent")


@pytest.mark.parametrize(
    ("model", "response"),
    [
        (CLAUDE, claude_error(400, "You have reached your specified workspace API usage limits.")),
        (GEMINI, gemini_error(429, "Your prepayment credits are depleted.")),
        (GEMINI, gemini_error(429, "Your project has exceeded its monthly spending cap.")),
        (GEMINI, gemini_error(429, f"{NO_QUOTA}0, model: gemini-2.5-pro")),
    ],
)
def test_no_credit_stops_the_run(connect, model, response):
    with pytest.raises(StoppedError, match="credit is used up"):
        ask(connect(model, response))


def test_content_in_parts_is_read(connect):
    parts = [{"type": "thinking", "thinking": [text("Maybe A.")]}, text("B")]
    reply = ask(connect(MODEL, say(parts)))
    assert (reply.message.text, reply.fault) == ("B", None)


@pytest.mark.parametrize(
    ("model", "option"),
    [
        (GPT, {"temperature": 0}),
        (CLAUDE, {"temperature": 0.5}),
        ("openai/gpt-4o", {"reasoning_effort": "high"}),
        (OLLAMA, {"reasoning_effort": "none"}),
        (CLAUDE, {"reasoning_effort": "none"}),
        ("google/gemini-2.5-pro", {"reasoning_effort": "none"}),
        ("bedrock/meta.llama3-3-70b-instruct-v1:0", {"reasoning_effort": "high"}),
        ("bedrock/us.anthropic.claude-opus-4-7", {"temperature": 0.5}),
    ],
)
def test_an_option_that_would_not_be_sent_is_refused(connect, server, model, option):
    with pytest.raises(InputError, match="would not be sent"):
        connect(model, **option)
    assert not server.requests


@pytest.mark.parametrize(
    ("model", "given", "sent"),
    [
        (OLLAMA, "max", "high"),
        (OLLAMA, "minimal", "low"),
        ("google/gemini-3-pro-preview", "xhigh", "high"),
        ("bedrock/openai.gpt-oss-120b-1:0", "max", "high"),
    ],
)
def test_an_effort_that_would_be_changed_is_refused(connect, server, model, given, sent):
    with pytest.raises(InputError, match=f"{given} would be sent to .* as {sent}"):
        connect(model, reasoning_effort=given)
    connect(model, reasoning_effort=sent)
    assert not server.requests


@pytest.mark.parametrize(
    ("model", "limit"),
    [
        (NOVA, 10_000),
        ("bedrock/meta.llama3-3-70b-instruct-v1:0", 8_192),
        ("bedrock/meta.llama3-8b-instruct-v1:0", 2_048),
    ],
)
def test_a_models_own_maximum_of_output_is_not_raised(connect, server, model, limit):
    ask(connect(model, bedrock("B")))
    assert server.requests[0]["inferenceConfig"]["maxTokens"] == limit


DASHSCOPE = "You exceeded your current quota. See https://example.org/error-code#token-limit"


@pytest.mark.parametrize(
    ("model", "error", "reply"),
    [
        (NOVA, bedrock_error(429, "Throttling", "Too many tokens, please wait."), bedrock("B")),
        (NOVA, bedrock_error(500, "InternalServer", "Unexpected error."), bedrock("B")),
        (MODEL, fail(429, DASHSCOPE, "insufficient_quota"), say("B")),
    ],
)
def test_a_transient_error_is_retried_and_each_request_is_counted(
    connect, server, model, error, reply
):
    usage = Usage()
    assert ask(connect(model, error, error, reply, retries=2), usage).message.text == "B"
    assert (usage.failed_calls, usage.replies, len(server.requests)) == (2, 1, 3)


def test_an_expired_token_stops_the_run(connect):
    with pytest.raises(StoppedError, match="refused the API key"):
        ask(connect(NOVA, bedrock_error(403, "ExpiredToken", "The security token is expired")))


def test_a_vllm_server_that_is_down_is_waited_for_at_its_own_address(connect, monkeypatch):
    ask(connect(VLLM, say("A")))  # Inspect would remember this address for the model's name
    with ScriptedServer(None) as gone:
        port = urlsplit(gone.url).port
    with ExitStack() as stack:

        def come_back(message):
            if "is down" in message:
                stack.enter_context(ScriptedServer(in_turn(say("B")), port=port))

        monkeypatch.setattr("rxneval.models.client.notify", come_back)
        assert ask(connect(VLLM, base_url=gone.url, wait=30)).message.text == "B"


def test_a_hook_that_sees_no_request_stops_the_run(connect):
    client = connect(MODEL, say("B"))
    http = client.provider.model.api.client._client
    http.send = http.send  # it now looks hooked, as if a new version sent in another way
    with pytest.raises(StoppedError, match="cannot see the replies"):
        ask(client)


def test_an_option_that_is_accepted_is_sent(connect, server):
    ask(connect(MODEL, say("B"), temperature=0))
    ask(connect(GEMINI, gemini("B"), temperature=0.5))
    ask(connect(GPT, gpt("B"), reasoning_effort="high"))
    local, google, openai = server.requests
    assert (local["temperature"], google["generationConfig"]["temperature"]) == (0, 0.5)
    assert openai["reasoning"] == {"effort": "high"}


def test_the_default_limit_is_sent_unless_the_server_has_no_room_for_it(connect, server):
    no_room = fail(400, "The maximum context length is 4096 (9 in the messages, 16384 in the rest)")
    client = connect(MODEL, no_room, say("B"))

    async def twice():
        return [await client.ask([user_message(["Which?"])], Usage()) for _ in range(2)]

    assert [reply.message.text for reply in asyncio.run(twice())] == ["B", "B"]
    assert [request.get("max_tokens") for request in server.requests] == [16_384, None, None]
    with pytest.raises(ContextOverflowError):  # a limit that the user chose is never dropped
        ask(connect(MODEL, no_room, say("B"), max_output_tokens=16_384))


class Queries(BaseModel):
    queries: list[list[int]]


TOOLS = [Tool("measure", "Measure.", Queries, lambda given: f"Got {given.queries}")]


def dialogue(client, turns, conversation=None):
    """Return the conversation as it is stored, after some turns in a context of their own."""
    conversation = Dialogue.model_validate_json(conversation or "{}")
    if not conversation.messages:
        conversation.add_user_message("Begin.")

    async def run_tool(name, arguments):
        return call_tool(TOOLS, name, arguments)

    async def take_turns():
        for _ in range(turns):
            await conversation.take_turn(client, TOOLS, Usage(), run_tool)

    contextvars.Context().run(asyncio.run, take_turns())
    return conversation.model_dump_json(exclude_none=True)


HUGE = f'{{"queries": [[{"7" * 5000}]]}}'


@pytest.mark.parametrize(
    ("model", "response", "answer"),
    [
        (MODEL, call(("measure", HUGE)), "too large"),
        (MODEL, call(("measure", HUGE[:-2])), "not valid JSON"),
        (MODEL, call(("measure", "2020-01-01")), "Expected an object"),
        (MODEL, call(("measure", {"queries": "[[1, 2]]"})), "Got [[1, 2]]"),
        (MODEL, call(("measure", {"queries": ["[1, 2]"]})), "Got [[1, 2]]"),
        (MODEL, call(("measure", json.dumps('{"queries": [[1, 2]]}'))), "Got [[1, 2]]"),
        (GPT, gpt(arguments=HUGE), "too large"),
        (GPT, gpt(arguments="2020-01-01"), "Expected an object"),
        (CLAUDE, claude(tool_use("measure", HUGE), stop_reason="tool_use"), "too large"),
    ],
)
def test_odd_arguments_are_decoded_or_told_to_the_model(connect, server, model, response, answer):
    dialogue(connect(model, response), 2)
    assert answer in json.dumps(server.requests[1])


CALL = '{"name": "measure", "arguments": {"queries": [[1, 2]]}}'
ARGUMENTS = '{"queries": [[1, 2]]}'


def raw_call(**fields):
    return say(None, "tool_calls", tool_calls=[fields])


@pytest.mark.parametrize(
    "response",
    [
        say(f"Let me see.\n<tool_call>\n{CALL}\n</tool_call>"),
        say(f"<think>Or <tool_call>{{}}</tool_call>?</think><tool_call>{CALL}"),
        say(f"<tool_call>{CALL}</tool_call>", "tool_calls", tool_calls=[]),
        say(f"[TOOL_CALLS][{CALL}]"),
        say(f"[TOOL_CALLS]measure[ARGS]{ARGUMENTS}"),
        say(f"<function=measure>{ARGUMENTS}</function>"),
        say("<tool_call>\n<function=measure><parameter=queries>\n[[1, 2]]</parameter></function>"),
        say(CALL.replace("arguments", "parameters")),
        say(None, "function_call", function_call={"name": "measure", "arguments": ARGUMENTS}),
        call(("measure<|channel|>commentary", ARGUMENTS)),
        call(("functions.measure:0", ARGUMENTS)),
        call((f"measure{ARGUMENTS}", "")),
        raw_call(function={"name": "measure", "arguments": ARGUMENTS}),
        raw_call(id="functions.measure:0", function={"name": "", "arguments": ARGUMENTS}),
        raw_call(**json.loads(CALL)),
    ],
)
def test_a_call_that_the_server_left_in_the_text_or_garbled_is_used(connect, server, response):
    dialogue(connect(MODEL, response), 2)
    _, said, result = server.requests[1]["messages"]
    [used] = said["tool_calls"]
    assert (used["function"]["name"], used["id"]) == ("measure", result["tool_call_id"])
    assert (result["content"], "measure" in (said["content"] or "")) == ("Got [[1, 2]]", False)


@pytest.mark.parametrize(
    ("response", "last_words"),
    [
        (say(f"<tool_call>{CALL[:-1]}</tool_call>"), "<tool_call>"),
        (say(f"<tool_call>{CALL[:-1]}</tool_call>", "tool_calls"), "<tool_call>"),
        (say(f"I could write {CALL}."), "I could"),
        (say(f"<think><tool_call>{CALL}</tool_call></think>No."), "No."),
        (say(f"<tool_call>{CALL.replace('measure', 'ruler')}</tool_call>"), "no tool 'ruler'"),
        (call(("measure_all", ARGUMENTS)), "no tool 'measure_all'"),
    ],
)
def test_a_malformed_call_or_an_unknown_tool_is_the_models_mistake(
    connect, server, response, last_words
):
    dialogue(connect(MODEL, response), 2)
    assert last_words in server.requests[1]["messages"][-1]["content"]


def test_a_call_with_no_name_is_not_the_models_fault(connect):
    with pytest.raises(ApiError, match="sent no call"):
        dialogue(connect(MODEL, raw_call(id="c", function={"arguments": ARGUMENTS})), 1)


def test_a_reply_is_kept_if_the_run_stops_while_its_tool_runs(connect, server):
    async def stopped(name, arguments):
        raise asyncio.CancelledError

    client, conversation = connect(MODEL, call(("measure", ARGUMENTS))), Dialogue()
    conversation.add_user_message("Begin.")
    with pytest.raises(asyncio.CancelledError):
        asyncio.run(conversation.take_turn(client, TOOLS, Usage(), stopped))
    assert "Got [[1, 2]]" in dialogue(connect(MODEL, say("Asked again.")), 1)
    assert len(server.requests) == 1


def test_reasoning_that_was_cut_off_is_not_sent_back_alone(connect, server):
    cut_off = gpt("", "incomplete", "max_output_tokens")
    cut_off.body["output"] = [
        {"type": "reasoning", "id": "r", "summary": [], "encrypted_content": "b25l"}
    ]
    dialogue(connect(GPT, cut_off), 2)
    assert [item["type"] for item in server.requests[1]["input"]] == ["message", "message"]


@pytest.mark.parametrize("model", [MODEL, VLLM])
def test_a_server_with_no_tool_parser_is_run_with_emulated_tools(tmp_path, model):
    def script(request):
        if "tools" in request:
            return fail(400, '"auto" tool choice requires --enable-auto-tool-choice')
        roles = [message["role"] for message in request["messages"]]
        if any(one == other for one, other in pairwise(roles)):
            return fail(400, "Conversation roles must alternate")
        if "Call the tool named" in text_of(request):
            return say('<tool_call>{"name": "ready", "arguments": {"word": "OK"}}</tool_call>')
        if is_check(request) or "C2H6O" in text_of(request):
            return say("Green" if is_check(request) else "A")
        drawing = '<tool_call>{"name": "draw_smiles", "arguments": {"smiles": "CCO"}}</tool_call>'
        return say(drawing * 2)

    write_sfqa(tmp_path / "set", "A")
    options = "--tools", "--lang", "en"
    assert evaluate(tmp_path, script, *options, model=model, checks=script).status == 3
    (tmp_path / "run").rename(tmp_path / "refused")
    done = evaluate(tmp_path, script, *options, "--emulate-tools", model=model, checks=script)
    [record] = records_in(tmp_path / "run").values()
    assert (done.status, record.outcome, len(record.tool_calls)) == (0, "correct", 2)
    assert '"name": "draw_smiles"' in done.server.requests[0]["messages"][0]["content"]
    assert "emulate tools" in cli("report", tmp_path / "run", "--json").json["runs"][0]["name"]
    assert "emulate_tools is true there" in evaluate(tmp_path, None, *options, model=model).stderr


def test_emulation_is_refused_where_inspect_has_none(connect):
    with pytest.raises(InputError, match="--emulate-tools is not available"):
        connect(CLAUDE, emulate_tools=True)


def test_a_resumed_dialogue_sends_thinking_back_as_it_came(connect, server):
    blocks = [
        {"type": "thinking", "thinking": "First.", "signature": "b25l"},
        tool_use("measure", {"queries": [[1]]}),
        {"type": "redacted_thinking", "data": "c2VjcmV0"},
        tool_use("measure", {"queries": [[2]]}, 2),
    ]
    reply = claude(*blocks, stop_reason="tool_use")
    dialogue(connect(CLAUDE, reply), 2)
    dialogue(connect(CLAUDE, reply), 1, dialogue(connect(CLAUDE, reply), 1))
    _, unbroken, _, resumed = [each for each in server.requests if "max_tokens" in each]
    assert json.dumps(resumed) == json.dumps(unbroken)
    assert resumed["messages"][1]["content"] == blocks
    assert resumed["cache_control"]  # a dialogue does read what it writes


def test_thought_signatures_go_back_even_after_a_resume(connect, server):
    signed = [call(("measure", {"queries": [[1]]}), ("measure", "{}")) for _ in range(2)]
    extras = [{"google": {"thought_signature": each}} for each in ("b25l", "dHdv")]
    for response, extra in zip(signed, extras, strict=True):
        response.body["choices"][0]["message"]["tool_calls"][0]["extra_content"] = extra
    dialogue(connect(MODEL, say("Done.")), 1, dialogue(connect(MODEL, *signed), 2))
    calls = [each for m in server.requests[-1]["messages"] for each in m.get("tool_calls", [])]
    assert [each.get("extra_content") for each in calls] == [extras[0], None, extras[1], None]


def test_an_article_writes_no_cache_and_one_too_large_says_what_to_do(tmp_path):
    write_fdqa(tmp_path / "set", "AA")
    script = in_turn(claude(text("A")), claude_error(400, PIXELS))
    options = "--lang", "en", "--connections", 1, "--judge", "none"
    green = in_turn(claude(text("Green")))
    done = evaluate(tmp_path, script, *options, task="fdqa", model=CLAUDE, checks=green)
    assert "cache_control" not in json.dumps(done.server.requests + done.server.check_requests)
    [lost] = [record for record in records_in(tmp_path / "run").values() if record.reason]
    assert (done.json["correct"], lost.outcome, lost.reason) == (1, "not_scored", "does_not_fit")
    assert "--dpi or --max-pages" in lost.message


def test_a_judge_is_not_sent_the_token_that_stands_for_an_image(tmp_path):
    write_fdqa(tmp_path / "set", "A")
    script = in_turn(say("Hard to say, with this <image>."), say("A"))
    done = evaluate(tmp_path, script, "--lang", "en", task="fdqa")
    _, judged = map(json.dumps, done.server.requests)
    assert ("<image>" in judged, "A. [image]" in judged) == (False, True)


def test_every_request_to_openai_is_counted_and_an_error_is_no_second_model(tmp_path):
    write_sfqa(tmp_path / "set", "AAA")
    script = in_turn(
        fail(400, "Long", "context_length_exceeded"), fail(400, "No", "invalid_prompt"), gpt("A")
    )
    options = "--lang", "en", "--judge", "none"
    done = evaluate(tmp_path, script, *options, model=GPT, checks=in_turn(gpt("Green")))
    counted = (tmp_path / "run" / "calls.jsonl").read_text().splitlines()
    assert len(counted) == len(done.server.requests + done.server.check_requests) == 4
    assert done.json["spent"]["served_models"] == [SERVED_MODEL]

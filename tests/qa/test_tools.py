"""Reading with tools, against a loopback server."""

import base64
import io
import json
import re

import pytest
from PIL import Image
from provider_replies import CLAUDE, GEMINI, GPT, claude, gemini, gpt, text, tool_use
from question_sets import (
    PAGE_COLOURS,
    cli,
    evaluate,
    pdf,
    records_in,
    write_fdqa,
    write_sfqa,
)
from scripted_server import INPUT_TOKENS, MODEL, ScriptedServer, call, fail, in_turn, say, text_of

import rxneval
from rxneval.errors import InputError
from rxneval.models.tools import call_tool
from rxneval.qa.exam import MAX_TOOL_CALLS, MAX_TURNS
from rxneval.qa.reading.tools import article_tools, figure_tools

CORNER = {"left": 0.5, "top": 0, "right": 1, "bottom": 0.5}
ZOOM = call(("zoom", CORNER))
ENGLISH = "--tools", "--lang", "en"


def opened(png):
    return Image.open(io.BytesIO(png)).convert("RGB")


def zoom_then(letter):
    return lambda request: say(letter) if len(request["messages"]) > 1 else ZOOM


def test_zoom_shows_the_region_at_full_resolution():
    figure, file = Image.new("RGBA", (4000, 2000)), io.BytesIO()
    for x in range(3000, 3200, 2):  # lines that the whole figure loses when a provider shrinks it
        figure.paste("black", (x, 200, x + 1, 400))
    figure.save(file, "PNG")
    region = {"left": 0.75, "top": 0.1, "right": 0.8, "bottom": 0.2}
    seen = opened(call_tool(figure_tools(file.getvalue()), "zoom", region).png)
    assert seen.size == (800, 800)
    line = "".join("#" if seen.getpixel((x, 400))[0] < 128 else " " for x in range(800))
    assert len(line.split()) == 100


def test_a_search_for_many_dashes_ends(tmp_path):
    (file := tmp_path / "a.pdf").write_bytes(pdf("-" * 60, "of cross-", "coupling"))
    tools = article_tools(file)
    assert call_tool(tools, "search", {"query": "-" * 30 + "absent"}).text == "Not found."
    for query in "-" * 30, "cross-coupling", "cross coupling":
        assert "Page 1" in call_tool(tools, "search", {"query": query}).text


def test_an_article_is_searched_read_and_zoomed(tmp_path):
    (file := tmp_path / "a.pdf").write_bytes(pdf("The base was K2CO3 in", "dry toluene."))
    tools = article_tools(file)
    assert "Page 1: …The base" in call_tool(tools, "search", {"query": "k₂co₃ in DRY"}).text
    assert call_tool(tools, "search", {"query": "(.*)"}).text == "Not found."
    page = call_tool(tools, "read_page", {"page": 1})
    assert "dry toluene" in page.text
    assert opened(page.png).getpixel((5, 5)) == PAGE_COLOURS[0]
    corner = opened(call_tool(tools, "zoom", {"page": 3, **CORNER}).png)
    assert corner.size == pytest.approx((900, 600), abs=2)  # 1.5 by 1 inches
    assert corner.getpixel((5, 5)) == PAGE_COLOURS[2]
    with pytest.raises(InputError, match="pages 1 to 3"):
        call_tool(tools, "read_page", {"page": 0})


def test_zoom_counts_from_the_top_left_of_a_page(tmp_path):
    from reportlab.pdfgen.canvas import Canvas

    canvas = Canvas(str(file := tmp_path / "a.pdf"), pagesize=(200, 200))
    canvas.rect(100, 100, 100, 100, fill=True)  # the top right quarter
    canvas.save()
    seen = opened(call_tool(article_tools(file), "zoom", {"page": 1, **CORNER}).png)
    assert seen.convert("L").getextrema() == (0, 0)


@pytest.mark.parametrize(
    ("first", "second", "said"),
    [
        ("C[C@H](N)C(=O)O", "OC(=O)[C@@H](N)C", "the same"),
        ("C[C@H](N)C(=O)O", "C[C@@H](N)C(=O)O", "are enantiomers"),
        ("C/C=C/C", "C/C=C\\C", "not enantiomers"),
        ("CCCO", "CC(C)O", "both C3H8O"),
        ("CCO", "CCCO", "C2H6O and C3H8O"),
    ],
)
def test_structures_are_compared(first, second, said):
    arguments = {"first": first, "second": second}
    assert said in call_tool(figure_tools(b""), "compare_smiles", arguments).text


def test_calls_are_recorded_with_their_images_and_mistakes_are_told_to_the_model(tmp_path):
    write_sfqa(tmp_path / "set", "B")
    calls = [
        ("zoom", CORNER),
        ("draw_smiles", {"smiles": "C[C@H](N)C(=O)O"}),
        ("zoom", {"left": 10, "top": 10, "right": 300, "bottom": 200}),
        ("draw_smiles", {"smiles": "C1CC"}),
        ("zoom", "{not json"),
        ("answer_key", {}),
    ]
    done = evaluate(tmp_path, in_turn(call(*calls), say("B")), *ENGLISH)
    record = records_in(tmp_path / "run")["en-0"]
    assert (done.status, record.outcome, record.turns) == (0, "correct", 2)
    assert [(each.tool, each.is_error) for each in record.tool_calls] == [
        (name, place > 1) for place, (name, _) in enumerate(calls)
    ]
    assert record.tool_calls[0].arguments == CORNER
    sent = json.dumps(done.server.requests)
    for each in record.tool_calls[:2]:
        assert base64.b64encode((tmp_path / "run" / each.image).read_bytes()).decode() in sent
    roles = [message["role"] for message in done.server.requests[-1]["messages"]]
    assert roles == ["user", "assistant", *["tool"] * len(calls), "user"]  # or a server refuses it
    assert "not valid SMILES" in sent
    assert "SECRET" not in sent
    assert "with tools" in done.json["departures"]


def test_what_is_sent_does_not_depend_on_the_key(tmp_path):
    calls = call(
        ("search", {"query": "SECRET"}), ("read_page", {"page": 1}), ("zoom", {"page": 2, **CORNER})
    )
    sent = []
    for key in ("A", "BD"):
        write_fdqa(tmp_path / key / "set", [key])
        done = evaluate(tmp_path / key, in_turn(calls, say("A")), *ENGLISH, task="fdqa")
        sent.append(done.server.requests)
    assert len(sent[0]) == 2
    assert sent[0] == sent[1]


def gemini_zoom():
    reply = gemini("")
    reply.body["candidates"][0]["content"]["parts"] = [
        {"functionCall": {"name": "zoom", "args": CORNER}}
    ]
    return reply


def gpt_zoom():
    reply = gpt(arguments=json.dumps(CORNER))
    reply.body["output"][0]["name"] = "zoom"
    return reply


@pytest.mark.parametrize(
    ("model", "replies"),
    [
        (CLAUDE, (claude(tool_use("zoom", CORNER), stop_reason="tool_use"), claude(text("B")))),
        (GEMINI, (gemini_zoom(), gemini("B"))),
        (GPT, (gpt_zoom(), gpt("B"))),
        (MODEL, (ZOOM, say("B"))),
    ],
)
def test_each_provider_is_sent_the_tools_image(tmp_path, model, replies):
    write_sfqa(tmp_path / "set", "B")
    done = evaluate(tmp_path, in_turn(*replies), *ENGLISH, "--no-check", model=model)
    record = records_in(tmp_path / "run")["en-0"]
    assert record.outcome == "correct"
    png = (tmp_path / "run" / record.tool_calls[0].image).read_bytes()
    last = json.dumps(done.server.requests[-1])
    assert any(each(png).decode() in last for each in (base64.b64encode, base64.urlsafe_b64encode))


def test_a_model_that_never_answers_runs_out_of_turns_and_calls(tmp_path):
    write_sfqa(tmp_path / "set", "B")
    done = evaluate(tmp_path, lambda _: call(*[("zoom", CORNER)] * 5), *ENGLISH)
    record = records_in(tmp_path / "run")["en-0"]
    assert (record.outcome, record.reason) == ("wrong", "out_of_turns")
    assert len(done.server.requests) == record.turns == MAX_TURNS
    assert "last turn" in text_of(done.server.requests[-1])
    assert sum(not each.is_error for each in record.tool_calls) == MAX_TOOL_CALLS


def test_a_dialogue_resumes_after_its_last_whole_turn(tmp_path):
    write_sfqa(tmp_path / "set", "B")
    first = evaluate(tmp_path, in_turn(ZOOM, ZOOM, fail(400, "Broken.")), *ENGLISH)
    assert records_in(tmp_path / "run")["en-0"].outcome == "not_scored"
    second = evaluate(tmp_path, lambda _: say("B"), *ENGLISH)
    assert second.server.requests == first.server.requests[-1:]
    record = records_in(tmp_path / "run")["en-0"]
    assert (record.outcome, record.turns, len(record.tool_calls)) == ("correct", 3, 2)
    assert record.usage["model"].input_tokens == 3 * INPUT_TOKENS
    assert not list((tmp_path / "run" / "checkpoints").iterdir())
    plain = evaluate(tmp_path, lambda _: say("B"), "--lang", "en")
    assert (plain.status, plain.server.requests) == (2, [])


def test_a_server_with_no_tool_parser_is_stopped_before_it_is_scored(tmp_path):
    write_sfqa(tmp_path / "set", "B")
    done = evaluate(tmp_path, lambda _: say("B"), *ENGLISH, checks=lambda _: say("Green"))
    assert (done.status, done.server.requests) == (3, [])


def test_tools_and_blind_exclude_each_other(tmp_path):
    write_sfqa(tmp_path / "set", "B")
    done = evaluate(tmp_path, lambda _: say("B"), "--tools", "--blind")
    assert (done.status, done.server.requests) == (2, [])


def test_python_and_inspect_use_tools_and_the_report_labels_the_run(tmp_path, monkeypatch):
    import inspect_ai

    options = {"data": str(write_sfqa(tmp_path / "set", "BC")), "lang": "en", "tools": True}
    with ScriptedServer(zoom_then("B")) as server:
        for name, value in server.environment(tmp_path).items():
            monkeypatch.setenv(name, value)
        results = rxneval.evaluate(MODEL, "sfqa", out=tmp_path / "runs", **options)
        places = {"log_dir": str(tmp_path / "logs"), "display": "none"}
        [log] = inspect_ai.eval("rxneval/sfqa", model=MODEL, task_args=options, **places)
    assert len(server.requests) == 8
    assert results.scores().accuracy[0] == log.results.scores[0].metrics["accuracy"].value == 0.5
    [run] = cli("report", *(tmp_path / "runs").iterdir(), "--json").json["runs"]
    assert re.search(r"\btools\b", run["conditions"])

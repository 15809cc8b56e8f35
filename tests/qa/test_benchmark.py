"""SF-QA and FD-QA against a real server."""

import json

import pytest
from question_sets import (
    JUDGE,
    PAGE_COLOURS,
    cli,
    doi,
    evaluate,
    parts_of,
    pdf,
    png,
    records_in,
    row_of,
    write_fdqa,
    write_sfqa,
)
from scripted_server import fail, in_turn, say, text_of

from rxneval.qa import materials as asking
from rxneval.qa.sets.layout import pdf_name
from rxneval.qa.sets.pictures import as_figure
from rxneval.runs.folder import read_info
from rxneval.runs.scores import wilson_interval


def centre(image):
    return image.convert("RGB").getpixel((image.width // 2, image.height // 2))


def test_sfqa_sends_the_text_and_then_the_figure_and_clusters_by_figure(tmp_path):
    write_sfqa(tmp_path / "set", "AABB")
    done = evaluate(tmp_path, lambda _: say("A"))
    for request in done.server.requests:
        text, (kind, figure) = parts_of(request)
        assert "\nA. 0 °C\nB. 25 °C\nC. 60 °C\nD. 100 °C\n" in text
        assert text.startswith("问题：Q" if " zh?" in text else "Question: Q")
        assert (kind, figure.format, figure.size) == ("image/jpeg", "JPEG", (32, 24))
        assert not {"temperature", "top_p", "seed", "tools"} & set(request)
    assert "SECRET" not in json.dumps(done.server.requests)
    assert (done.status, done.json["total"], done.json["accuracy"]) == (0, 8, 0.5)
    # Eight answers, but only two figures, on each of which they all agree.
    assert done.json["interval"] == pytest.approx(wilson_interval(0.5, 2))
    assert (done.json["mean"]["accuracy"], done.json["mean"]["interval"]) == (
        0.5,
        done.json["interval"],
    )
    assert list(done.json["by_type"]) == ["Fact Extraction", "Reagent Roles & Functions"]
    record = records_in(tmp_path / "run")["zh-2"]
    assert (tmp_path / "run" / record.images[0]).read_bytes() == png((1, 0, 200))


def test_a_transparent_figure_is_sent_on_white():
    url = as_figure(png((0, 0, 0, 0), "RGBA")).url
    part = {"type": "image_url", "image_url": {"url": url}}
    [(_, image)] = parts_of({"messages": [{"role": "user", "content": [part]}]})
    assert centre(image) == (255, 255, 255)


def test_fdqa_interleaves_its_images_and_renders_each_article_once(tmp_path, monkeypatch):
    data = write_fdqa(tmp_path / "set", ["AC"] * 10)
    late = data / "pdf_files" / pdf_name(doi(4))
    late.unlink()
    rendered, render = [], asking.render_pages
    monkeypatch.setattr(asking, "render_pages", lambda *a: rendered.append(a[0]) or render(*a))
    done = evaluate(tmp_path, lambda _: say("A, C"), task="fdqa")
    assert (done.status, done.json["correct"], done.json["not_scored"]) == (3, 16, 4)
    assert len(rendered) == len(set(rendered)) == 4
    first, (_, a), second, (_, c), third, *pages = parts_of(done.server.requests[0])
    assert [first[-4:], second, third] == ["?\nA.", "B. the longest text\nC.", "too\nD. d\nE. -"]
    assert [centre(a), centre(c)] == [(255, 255, 0), (0, 255, 255)]
    assert [(kind, page.size, centre(page)) for kind, page in pages] == [
        ("image/png", (432, 288), colour) for colour in PAGE_COLOURS
    ]

    late.with_name("下载 (1).PDF").write_bytes(pdf(f"https://doi.org/{doi(4)}"))
    done = evaluate(tmp_path, lambda _: say("A, C"), task="fdqa")
    assert (done.status, done.json["correct"], len(done.server.requests)) == (0, 20, 4)


@pytest.mark.parametrize(
    ("task", "arguments", "sizes", "departure"),
    [
        ("sfqa", ["--blind"], [], "no figure or article shown"),
        ("fdqa", ["--blind"], [(32, 24)] * 2, "no figure or article shown"),
        ("fdqa", ["--dpi", 72, "--max-pages", 1], [(32, 24)] * 2 + [(216, 144)], "at 72 dpi"),
    ],
)
def test_less_can_be_shown_and_the_run_says_so(tmp_path, task, arguments, sizes, departure):
    (write_sfqa if task == "sfqa" else write_fdqa)(tmp_path / "set", "A")
    done = evaluate(tmp_path, lambda _: say("A"), "--lang", "en", *arguments, task=task)
    [request] = done.server.requests
    assert [part[1].size for part in parts_of(request) if not isinstance(part, str)] == sizes
    assert departure in " ".join(done.json["departures"])
    assert evaluate(tmp_path, None, "--lang", "en", task=task).status == 2


def test_each_way_to_fail_ends_in_its_own_outcome(tmp_path):
    endings = [
        (in_turn(fail(429, "Slow down"), say("A")), "correct", None),
        (in_turn(fail(500, "Oops"), say("A")), "correct", None),
        (in_turn(fail(429, "Slow down")), "not_scored", "api_error"),
        (in_turn(fail(500, "Oops")), "not_scored", "api_error"),
        (in_turn(None), "not_scored", "api_error"),
        (in_turn(say("")), "wrong", "empty"),
        (in_turn(say("Option A would need", "length")), "wrong", "cut_off"),
        (in_turn(say("A", "content_filter")), "wrong", "refusal"),
        (in_turn(fail(400, "A", "context_length_exceeded")), "not_scored", "does_not_fit"),
        (in_turn(fail(400, "The maximum context length is 8")), "not_scored", "does_not_fit"),
    ]
    write_sfqa(tmp_path / "set", "A" * len(endings))
    options = "--lang", "en", "--retries", 0, "--wait", 0, "--timeout", 3
    done = evaluate(tmp_path, lambda request: endings[row_of(request)][0](request), *options)
    records = records_in(tmp_path / "run")
    for row, (_, outcome, reason) in enumerate(endings):
        assert (row, records[f"en-{row}"].outcome, records[f"en-{row}"].reason) == (
            row,
            outcome,
            reason,
        )
    assert [done.status, done.json["scored"], done.json["accuracy"]] == [3, 5, 0.4]
    assert "1 of 5 replies were cut off" in done.stderr
    spent = done.json["spent"]
    sent = done.server.requests + done.server.check_requests
    assert spent["replies"] + spent["failed_calls"] == len(sent)
    assert records["en-4"].usage["model"].guessed_tokens > 0  # a timeout may well be billed


def test_a_reply_is_stored_before_it_is_judged_and_is_not_asked_for_again(tmp_path):
    write_sfqa(tmp_path / "set", "B")
    seen = []

    def script(request):
        if request["model"] != "judge":
            return say("Room temperature, I'd say.")
        seen.append(records_in(tmp_path / "run")["en-0"].reply)
        return fail(400, "Not now") if len(seen) <= 2 else say("B")

    options = "--lang", "en", "--judge", JUDGE, "--temperature", 0.7
    assert evaluate(tmp_path, script, *options).json["not_scored"] == 1
    done = evaluate(tmp_path, script, *options)
    [request] = done.server.requests
    assert seen == ["Room temperature, I'd say."] * 3
    assert "B. 25 °C" in text_of(request)
    assert "temperature" not in request
    assert (done.json["correct"], done.json["read_by"]) == (1, {"judge": 1})


def control(folder, task, model, *arguments):
    fixed = "--model", model, "--data", folder / "set", "--out", folder / model, "--json"
    return cli("run", task, *fixed, *arguments).json


def test_the_baselines_score_what_they_should(tmp_path):
    write_sfqa(tmp_path / "set", "ABCD")
    assert control(tmp_path, "sfqa", "longest")["accuracy"] == 0.25
    assert {record.answer for record in records_in(tmp_path / "longest").values()} == {"D"}
    write_fdqa(tmp_path / "fd" / "set", ["B", "BC"])
    assert control(tmp_path / "fd", "fdqa", "longest")["accuracy"] == 0.5
    chance = control(tmp_path / "fd", "fdqa", "random", "--repeats", 100)["accuracy"]
    assert chance == pytest.approx(1 / 16, abs=0.035)


def test_a_limit_takes_the_same_rows_of_every_type_in_each_language(tmp_path):
    write_sfqa(tmp_path / "set", "A" * 40)
    summary = control(tmp_path, "sfqa", "random", "--limit", 6)
    assert [row["by_language"]["zh"]["total"] for row in summary["by_type"].values()] == [3, 3]
    rows = [item.id.split("-")[1] for item in read_info(tmp_path / "random").items]
    assert rows[:6] == rows[6:] != list("012345")
    assert control(tmp_path, "sfqa", "random", "--lang", "en")["total"] == 40
    assert len(read_info(tmp_path / "random").items) == 46


def test_there_is_one_headline_even_when_a_language_is_incomplete(tmp_path):
    write_sfqa(tmp_path / "set", "AAAA")
    (tmp_path / "m_en.json").write_text('["A", "A", "A", "A"]')
    (tmp_path / "m_zh.json").write_text('["B", null, null, null]')
    files = tmp_path.glob("m_*.json")
    summary = cli("qa", "score", *files, "--data", tmp_path / "set", "--json").json
    assert (summary["accuracy"], summary["mean"]["accuracy"]) == (0.8, 0.8)
    assert summary["mean"]["interval"] == summary["interval"]


def test_a_generated_run_can_resume_with_a_higher_limit(tmp_path):
    arguments = "run", "sfqa", "--model", "longest", "--data", "generated", "--out", tmp_path
    assert cli(*arguments, "--limit", 1, "--json").json["scored"] == 2
    pilot = records_in(tmp_path)
    verified = cli("verify", tmp_path)
    assert (verified.status, verified.stderr) == (0, "Generating 1 question in each language.\n")
    grown = cli(*arguments, "--limit", 2)
    assert "Correct: " in grown.stdout
    assert "not the official questions" in grown.stdout
    assert len((tmp_path / "results.jsonl").read_bytes().splitlines()) == 4
    assert records_in(tmp_path)["zh-0"] == pilot["zh-0"]

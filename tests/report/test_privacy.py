"""Marker strings are planted in a private set, in provider arguments and in a server's errors."""

import base64
import gzip
import json
import re

import pytest
from inspect_ai.log import read_eval_log
from question_sets import cli, evaluate, png, row_of, write_sfqa
from scripted_server import MODEL, call, fail, say, text_of

import rxneval
from rxneval.qa.sets.layout import SetInfo, write_set
from rxneval.qa.sets.questions import Question, Source
from rxneval.runs.folder import read_info

PROVIDER_ARGS = {
    "top_p": 0.9,
    "default_query": {"key": "ZQ1"},
    "extra_headers": {"X-Auth": "Bearer SECRET/header+1"},
    "extra_body": {"aws_secret_access_key": 'SECRET"body', "min_p": 0.1, "effort": "SECRET-effort"},
}
SECRETS = r"SECRET|\bZQ1\b"
OPTIONS = "--lang", "en", "--tools", "--retries", 0, "--wait", 0, "--provider-args"


def script(request):
    echo = f"SERVERSAYS {json.dumps(request)[-200:]} key=ZQ1 SECRET%2Fheader%2B1"
    echo = f"{request['aws_secret_access_key']} {text_of(request)[:60]} {echo}"
    if len(request["messages"]) > 1:
        return say("I compared MARKER1, MARKER2 and MARKER3. Answer: A")
    replies = [
        call(("draw_smiles", {"smiles": "MARKER1"}), ("MARKER_tool", {})),
        fail(400, echo),
        fail(400, echo, "context_length_exceeded"),
        fail(400, echo, "content_filter"),
        say("B"),
    ]
    return replies[row_of(request)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private")
    questions = [
        Question(
            task="sfqa",
            language="en",
            text=f"Q{row} MARKER?",
            choices=tuple(f"MARKER{number}" for number in range(4)),
            key="B",
            question_type="MARKER type",
            images=(png("red"),),
            source=Source(title="MARKER title", doi="10.5555/MARKER"),
        )
        for row in range(5)
    ]
    write_set(folder / "set", questions, SetInfo(kind="authored"))
    done = evaluate(folder, script, *OPTIONS, json.dumps(PROVIDER_ARGS))
    assert (done.json["correct"], done.json["scored"]) == (1, 3)
    assert done.server.requests[0]["aws_secret_access_key"] == 'SECRET"body'
    return folder


def published(run, out, *more):
    """Return the page, what is packed in it, every export and what was printed."""
    done = cli("report", run, "--out", out / "r.html", "--tables", out / "t", "--json", *more)
    page = (out / "r.html").read_text("utf-8")
    packed = re.findall(r"H4sI[\w+/=]+", page)
    texts = [gzip.decompress(base64.b64decode(each)).decode() for each in packed]
    texts += [file.read_text("utf-8") for file in (out / "t").glob("[!.]*")]
    assert packed
    return done.json["runs"][0], "\n".join([page, *texts, done.stdout, done.stderr])


def test_a_report_has_no_marker_and_the_same_scores(folder, tmp_path):
    summary, text = published(folder / "run", tmp_path)
    assert not re.findall(f"MARKER|SERVERSAYS|{SECRETS}", text)
    assert '"min_p": 0.1' in summary["name"]
    asked, text = published(folder / "run", tmp_path, "--include-questions")
    assert "I compared MARKER1" in text
    assert not re.findall(f"SERVERSAYS|{SECRETS}", text)
    assert summary.pop("by_type")["Type 1"] == asked.pop("by_type")["MARKER type"]
    assert summary == asked


def test_no_stored_file_has_a_secret(folder):
    files = [file for file in (folder / "run").rglob("*") if file.is_file()]
    logs = [read_eval_log(file).model_dump_json() for file in files if file.suffix == ".eval"]
    others = [file.read_text("utf-8") for file in files if file.suffix not in (".eval", ".png")]
    assert "SERVERSAYS" in logs[0]
    assert not re.findall(SECRETS, "\n".join(logs + others))


def test_hidden_arguments_must_match_on_a_resume_and_are_salted(folder):
    same = json.dumps(dict(reversed(PROVIDER_ARGS.items())))
    assert evaluate(folder, None, *OPTIONS, same, "--dry-run").status == 0
    other = evaluate(folder, None, *OPTIONS, same.replace("ZQ1", "ZQ2"))
    assert (other.status, "hidden --provider-args differ" in other.stderr) == (2, True)
    write_sfqa(folder / "twin" / "set", "A")
    evaluate(folder / "twin", lambda _: say("A"), *OPTIONS, same)
    first, twin = (read_info(each / "run").hidden_args_hash for each in (folder, folder / "twin"))
    assert first.split(":")[1] != twin.split(":")[1]


def test_arguments_that_an_earlier_release_stored_whole_are_not_shown(tmp_path):
    write_sfqa(tmp_path / "set", "A")
    evaluate(tmp_path, lambda _: say("A"), "--lang", "en")
    info = json.loads((file := tmp_path / "run" / "run.json").read_text())
    info["settings"] |= {"provider_args": PROVIDER_ARGS, "judge_provider_args": PROVIDER_ARGS}
    file.write_text(json.dumps(info))
    assert not re.findall(SECRETS, published(tmp_path / "run", tmp_path)[1])


def test_a_model_added_to_a_folder_of_runs_is_shown_with_the_others(tmp_path):
    write_sfqa(tmp_path / "set", "A")
    both = "--model", "longest", "--lang", "en"
    evaluate(tmp_path, None, *both, model="random")
    own = evaluate(tmp_path, lambda _: say("A"), "--lang", "en").json["folder"]
    assert not (tmp_path / "run" / "run.json").exists()
    expected = {"random", "longest", MODEL}
    assert {*rxneval.load_results(tmp_path / "run").scores()["model"]} == expected
    for file in [*(tmp_path / own).iterdir()]:  # as 0.2.0 left it
        file.rename(tmp_path / "run" / file.name)
    assert {*rxneval.load_results(tmp_path / "run").scores()["model"]} == expected
    assert evaluate(tmp_path, None, "--lang", "en").json["folder"] == str(tmp_path / "run")
    assert evaluate(tmp_path, None, *both, model="random").status == 0

"""RxnBench's exam: what is sent, and how replies are read. See `recorded.py` for a failure."""

import json
from pathlib import Path

import pytest
from PIL import Image, ImageStat
from question_sets import cli, evaluate, parts_of, row_of, served, write_fdqa, write_sfqa
from recorded import check, record
from scripted_server import MODEL, call, say, text_of

CASES = Path(__file__).with_name("qa_exam")
DATA = Path(__file__).parent.parent / "data"
# What a request holds besides these can move a score, and is compared.
TRANSPORT = {"messages", "model", "stream", "stream_options"}
SHADES = 32  # coarse enough for another JPEG library or PDF renderer
LONGEST_TEXT = 1_500


def lines_of(file):
    return [json.loads(line) for line in file.read_text("utf-8").splitlines()]


def name_of(case):
    return json.dumps(case, ensure_ascii=False, sort_keys=True)


def described(request):
    options = {key: value for key, value in request.items() if key not in TRANSPORT}
    is_text = isinstance(request["messages"][0]["content"], str)
    parts = [text_of(request)] if is_text else parts_of(request)
    shown = [shortened(part) if isinstance(part, str) else picture(*part) for part in parts]
    return {"messages": len(request["messages"]), "options": options, "parts": shown}


def shortened(text):
    return text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]} [{len(text)} in all]"


def picture(media_type, image):
    colour = [round(mean / SHADES) for mean in ImageStat.Stat(image.convert("RGB")).mean]
    coarseness = sum(image.quantization[0]) if image.format == "JPEG" else None
    return f"{media_type} {image.size} {image.mode}, colour {colour}, quantisation {coarseness}"


def requests(folder):
    """Return what is sent for a stored set, by default and with each option that shows less."""
    sent = {}
    fdqa_options = "", "--blind", "--dpi 72 --max-pages 2"
    for number, command in enumerate(
        ["sfqa", "sfqa --blind", *map("fdqa {}".format, fdqa_options)]
    ):
        places = "--data", DATA / "question_set_v1", "--out", folder / str(number)
        fixed = "--model", MODEL, "--no-check", "--limit", 1
        done = served(folder, lambda _: say("A"), "run", *command.split(), *places, *fixed)
        sent[command.strip()] = sorted(map(described, done.server.requests), key=name_of)

    questions = write_fdqa(folder / "odd" / "set", "A")
    for file, kind in zip(sorted((questions / "images").iterdir()), ("TIFF", "GIF"), strict=True):
        Image.new("RGB", (40, 30), "purple").save(file, kind)
    done = evaluate(folder / "odd", lambda _: say("A"), "--lang", "en", "--blind", task="fdqa")
    return sent | {"fdqa with a TIFF and a GIF": [*map(described, done.server.requests)]}


def readings(_):
    """Return the rules' answer to each reply."""
    read = {}
    for file in CASES / "replies.jsonl", DATA / "replies.jsonl":
        answers = cli("qa", "extract", file, "--json").json
        for case, answer in zip(lines_of(file), answers, strict=True):
            given = {key: case.get(key) for key in ("task", "question", "choices", "reply")}
            read[name_of({key: value for key, value in given.items() if value})] = answer
    return read


def dialogues(folder):
    """Return what becomes of each reply and verdict in a run, and what the judge is sent."""
    ended = {}
    for task, write, key in ("sfqa", write_sfqa, "B"), ("fdqa", write_fdqa, "AC"):
        cases = [case for case in lines_of(CASES / "dialogues.jsonl") if case["task"] == task]
        write(folder / task / "set", [key] * len(cases))
        prompts = {}

        def script(request, cases=cases, prompts=prompts):
            case = cases[row_of(request)]
            if request["model"] == "judge":
                prompts[row_of(request)] = described(request)
                return say(case["verdict"], case["verdict_ending"])
            return say(case["reply"] * case.get("times", 1), case["ending"])

        options = "--lang", "en", "--no-check", "--judge", "openai-api/local/judge"
        evaluate(folder / task, script, *options, task=task)
        records = {each["item"]: each for each in lines_of(folder / task / "run" / "results.jsonl")}
        for row, case in enumerate(cases):
            fields = "outcome", "reason", "answer", "read_by"
            ending = {field: records[f"en-{row}"][field] for field in fields}
            ended[name_of(case)] = ending | {"judge's request": prompts.get(row)}
    return ended


def tools(folder):
    """Return the tools that are offered, what each gives back, and how the turns run out."""
    region = {"left": 0.1, "top": 0.1, "right": 0.6, "bottom": 0.4}
    calls = call(
        ("zoom", {"page": 1, **region}),
        ("search", {"query": "5555"}),
        ("read_page", {"page": 2}),
        ("compare_smiles", {"first": "C[C@H](N)O", "second": "C[C@@H](N)O"}),
    )
    found = {}
    for task, write in ("sfqa", write_sfqa), ("fdqa", write_fdqa):
        write(folder / task / "set", "A")
        for language in ("en", "zh"):
            options = "--tools", "--no-check", "--lang", language
            requests = evaluate(folder / task, lambda _: calls, *options, task=task).server.requests
            ended = lines_of(folder / task / "run" / "results.jsonl")[-1]
            for each in ended["tool_calls"]:
                if each["image"]:
                    each["image"] = picture("", Image.open(folder / task / "run" / each["image"]))
            found[f"{task} {language}"] = {
                "first request": described(requests[0]),
                "results": ended["tool_calls"][:4],
                "calls run": sum(not each["is_error"] for each in ended["tool_calls"]),
                "last words": text_of(requests[-1]),
                **{field: ended[field] for field in ("turns", "outcome", "reason")},
            }
    return found


@pytest.fixture(scope="module")
def version(tmp_path_factory):
    out = tmp_path_factory.mktemp("version")
    cli("run", "sfqa", "--model", "longest", "--data", DATA / "question_set_v1", "--out", out)
    return json.loads((out / "run.json").read_text("utf-8"))["exam_version"]


@pytest.mark.parametrize("part", [requests, readings, dialogues, tools])
def test_the_exam_is_the_one_recorded_for_its_version(tmp_path, version, part):
    check(CASES / f"version_{version}" / f"{part.__name__}.json", part(tmp_path))


def test_recording_again_cannot_hide_a_change(tmp_path):
    file = tmp_path / "readings.json"
    record(file, {"a reply": "A"})
    record(file, {"a reply": "B"})
    with pytest.raises(AssertionError, match="raise the exam's version"):
        check(file, {"a reply": "B"})
    check(file, {"a reply": "A"})

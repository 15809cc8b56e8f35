"""Shards, sweeps, and a Python function as the model."""

import asyncio
import json
import threading
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted_server import MODEL, ScriptedServer, say

from rxneval import InputError, evaluate, evaluate_async, merge, sweep, verify
from rxneval.runs.folder import read_info
from rxneval.runs.records import Item
from rxneval.runs.shards import items_of_shard

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def questions(data):
    return data / "question_set_v1"


def folder_of(results):
    [folder] = results.scores()["folder"]
    return Path(folder)


def records_of(folder):
    lines = (folder / "results.jsonl").read_text("utf-8").splitlines()
    return {each["id"]: each | {"finished_at": None} for each in map(json.loads, lines)}


def test_a_single_run_three_merged_shards_and_a_sweep_have_the_same_records(rxneval, tmp_path):
    exam = {"set": "demo", "limit": 3, "protocol": "fast", "rounds": 1, "guesses": 1, "workers": 1}
    single = folder_of(evaluate("stretch", "ts", out=tmp_path / "single", **exam))
    for number in (1, 2, 3):
        evaluate("stretch", "ts", out=tmp_path / "shards", shard=f"{number}/3", **exam)
    done = rxneval("merge", tmp_path / "shards", "--out", merged := tmp_path / "merged")
    assert done.returncode == 0, done.stderr
    (tmp_path / "sweep.yaml").write_text(f"tasks:\n  ts: {json.dumps(exam)}\nmodels: [stretch]")
    swept = folder_of(sweep(tmp_path / "sweep.yaml", out=tmp_path / "sweep"))
    assert len(records_of(single)) == 3
    assert records_of(single) == records_of(merged) == records_of(swept)
    infos = [
        read_info(each).model_dump(exclude={"invocations"}) for each in (single, merged, swept)
    ]
    assert infos[0] == infos[1] == infos[2]
    files = [{f.relative_to(top) for f in top.glob("structures/**/*")} for top in (single, merged)]
    assert files[0] == files[1] != set()
    assert (tmp_path / "sweep" / "report.html").exists()


@given(st.integers(1, 30), st.integers(1, 30), st.integers(1, 7))
def test_shards_cover_every_item_once_and_keep_them_under_a_higher_limit(limit, more, count):
    def items(size):
        names = [(n, language) for language in ("en", "zh") for n in range(size)]
        return [Item(id=f"{n}{k}", cluster=str(n), groups={"language": k}) for n, k in names]

    shards = [items_of_shard(items(limit), k, count) for k in range(1, count + 1)]
    assert sorted(item.id for shard in shards for item in shard) == sorted(
        i.id for i in items(limit)
    )
    assert all(item in items_of_shard(items(limit + more), 1, count) for item in shards[0])


def test_a_missing_shard_is_not_scored_and_the_merged_run_can_be_finished(questions, tmp_path):
    shard = folder_of(evaluate("random", "sfqa", out=tmp_path, data=questions, shard="2/2"))
    assert verify(shard, data=questions).failed == []
    with pytest.warns(UserWarning, match="Missing shards: 1"):
        [row] = merge(shard, out=tmp_path / "all").scores().to_dict("records")
    assert row["scored"] == len(records_of(shard)) < row["total"]
    assert len(verify(tmp_path / "all", data=questions).not_scored) == row["not_scored"]


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        ("longest", {}, "model is"),
        ("random", {"seed": 1}, "seed is"),
        ("random", {"name": "other"}, "the name is"),
        ("random", {"shard": "1/2"}, "both shard 1"),
        ("random", {"shard": "1/3"}, "number of shards"),
        ("random", {"shard": None}, "not a shard"),
    ],
)
def test_shards_of_different_runs_are_refused(questions, tmp_path, model, options, cause):
    evaluate("random", "sfqa", out=tmp_path / "a", data=questions, shard="1/2")
    evaluate(model, "sfqa", out=tmp_path / "b", data=questions, **{"shard": "2/2"} | options)
    with pytest.raises(InputError, match=cause):
        merge(tmp_path / "a", tmp_path / "b", out=tmp_path / "all")
    assert not (tmp_path / "all").exists()


@pytest.mark.parametrize("shard", ["0/3", "4/3", "1", "1/0", "a/b"])
def test_a_bad_shard_is_refused(questions, tmp_path, shard):
    with pytest.raises(InputError, match="K/N"):
        evaluate("random", "sfqa", out=tmp_path, data=questions, shard=shard)


def test_a_sweep_gives_each_model_its_server_and_resumes(questions, tmp_path, monkeypatch):
    with ScriptedServer(lambda _: say("A")) as first, ScriptedServer(lambda _: say("B")) as second:
        for name, value in first.environment(tmp_path).items():
            monkeypatch.setenv(name, value)
        text = f"tasks:\n  sfqa: {{data: {questions}, lang: en, temperature: 1}}\nmodels:\n"
        text += f"  - {{model: {MODEL}, base-url: '{first.url}', temperature: 0, name: a}}\n"
        (file := tmp_path / "sweep.yaml").write_text(text)
        sweep(file, out=tmp_path / "out")
        asked = len(first.requests)
        file.write_text(f"{text}  - {{model: {MODEL}, base_url: '{second.url}'}}\n  - random\n")
        results = sweep(file, out=tmp_path / "out")
    assert len(first.requests) == len(second.requests) == asked > 0
    assert [server.requests[0]["temperature"] for server in (first, second)] == [0, 1]
    assert results.scores()["name"].tolist() == ["a", MODEL, "random"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("tasks: {sfqa: {limt: 1}}\nmodels: [random]", "task sfqa: .* mean 'limit'"),
        ("tasks: {sfqa: QS, tss: {}}\nmodels: [random]", "Unknown task 'tss'"),
        ("tasks: {sfqa: QS}\nmodels: [random, {name: x}]", "model 2: It needs `model:`"),
        ("tasks: {sfqa: QS}\nmodels: [random, random]", "same name"),
        ("tasks: {sfqa: QS}\nmodels: [random, {model: longest, limit: 0}]", "model 2 .* limit"),
        ("tasks: {sfqa: QS}\nmodels: [random, nobody/x]", "model 2 .* cannot be used"),
        ("tasks: {sfqa: {data: nowhere}}\nmodels: [random]", "no 'nowhere'"),
        ("tasks:\n  sfqa: QS\n  sfqa: QS\nmodels: [random]", "line 3: .* given twice"),
        ("tasks: {sfqa: QS}\nmodel: [random]", "models"),
        ("tasks: [sfqa\nmodels: [random]", "line 2: not valid YAML"),
        ("tasks: !!python/name:os.getcwd ''", "not valid YAML"),
    ],
)
def test_a_mistake_in_a_sweep_is_named_before_anything_runs(questions, tmp_path, text, cause):
    (tmp_path / "sweep.yaml").write_text(text.replace("QS", f"{{data: {questions}}}"))
    with pytest.raises(InputError, match=cause):
        sweep(tmp_path / "sweep.yaml", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_function_gets_openais_format_and_resumes_only_under_a_name(questions, tmp_path):
    seen = []

    def model(messages, tools):
        seen.append((messages, tools))
        return "B"

    def run(**options):
        return evaluate(model, "sfqa", out=tmp_path, data=questions, **options)

    first = run()
    count = len(seen)
    assert first.scores()["scored"].tolist() == [count]
    assert not first.warnings
    parts = seen[0][0][-1]["content"]
    assert any(part.get("image_url", {}).get("url", "").startswith("data:image/") for part in parts)
    assert folder_of(run()) != folder_of(first)
    named = [folder_of(run(name=name)) for name in ("step-1", "step-1", "step-2")]
    assert named[0] == named[1] != named[2]
    assert len(seen) == 4 * count


@pytest.mark.parametrize(
    "result", [RuntimeError("maximum context length"), TimeoutError("rate limit"), None, 7, {}]
)
def test_an_exception_or_a_bad_value_from_a_function_is_not_scored(questions, tmp_path, result):
    def model(messages, tools):
        if isinstance(result, Exception):
            raise result
        return result

    results = evaluate(model, "sfqa", out=tmp_path, data=questions, limit=1)
    assert results.scores()["scored"].tolist() == [0]
    assert "The function r" in results.warnings[0]


def test_a_function_is_tested_before_it_judges_its_own_replies(questions, tmp_path):
    def model(messages, tools):
        return "It is hard to say." if "image_url" in str(messages) else "A"

    results = evaluate(model, "sfqa", out=tmp_path, data=questions, limit=1)
    assert set(results.records()["reason"]) == {"not_judged"}


def test_an_async_function_runs_in_its_callers_event_loop(questions, tmp_path):
    threads = set()

    async def model(messages, tools):
        threads.add(threading.current_thread())
        return {"choices": [{"message": {"content": "C"}, "finish_reason": "stop"}]}

    results = asyncio.run(evaluate_async(model, "sfqa", out=tmp_path, data=questions, limit=1))
    assert (set(results.records()["answer"]), threads) == ({"C"}, {threading.current_thread()})

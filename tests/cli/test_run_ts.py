import json
import os

import pytest

from rxneval.runs.folder import read_info, read_records
from rxneval.ts.records import TsRecord


@pytest.fixture
def run(rxneval, data, tmp_path):
    def run(*arguments, model="baseline", out="run", env=None):
        corpus = data / "two_reactions.jsonl"
        fixed = ["--model", model, "--set", corpus, "--out", tmp_path / out]
        return rxneval("run", "ts", *fixed, *arguments, env=env, cwd=tmp_path)

    return run


def episodes(folder):
    records = read_records(folder, TsRecord)
    return {key: record.model_dump(exclude={"finished_at"}) for key, record in records.items()}


@pytest.mark.slow
def test_a_pilot_grows_into_a_run_that_does_not_depend_on_the_workers(run, tmp_path, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    controls = ["--start", "scrambled", "--seed", "5"]
    pilot = run(*controls, "--limit", "1", "--workers", "1", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "rxneval.ts.episode" in pilot.stderr
    assert "inspect_ai" not in pilot.stderr
    assert "100.0 (21–100)" in pilot.stdout
    grown = run(*controls, "--workers", "1", "--json")
    direct = run(*controls, "--workers", "2", "--json", out="direct")
    summary = json.loads(grown.stdout)
    assert grown.returncode == 0
    assert summary == json.loads(direct.stdout) | {"folder": str(tmp_path / "run")}
    assert [summary[key] for key in ("total", "scored", "not_scored", "correct")] == [2, 2, 0, 2]
    assert summary["interval"] == pytest.approx([0.3424, 1], abs=1e-4)
    assert episodes(tmp_path / "run") == episodes(tmp_path / "direct")
    assert len((tmp_path / "run" / "results.jsonl").read_text().splitlines()) == 2
    assert read_info(tmp_path / "run").settings["start"] == "scrambled"

    refused = run("--seed", "5", "--start", "aligned")
    assert refused.returncode == 2
    assert 'start is "scrambled" there and "aligned" now' in refused.stderr


@pytest.mark.parametrize(
    ("model", "arguments", "cause"),
    [
        ("gpt", [], "Unknown model 'gpt'"),
        ("baseline", ["--subset", "complex"], "no complex reactions"),
        ("baseline", ["--temperature", "1"], "has no --temperature"),
        ("openai/gpt-5", [], "OPENAI_API_KEY"),
        ("openai-api/local/x", ["--base-url", "http://me:pw@127.0.0.1:1/v1"], "no password"),
    ],
)
def test_bad_input_is_named_before_any_work(run, tmp_path, monkeypatch, model, arguments, cause):
    for name in [name for name in os.environ if "OPENAI" in name]:
        monkeypatch.delenv(name)
    done = run(*arguments, model=model)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr
    assert not (tmp_path / "run").exists()


def test_the_finder_is_a_labelled_row_with_no_rounds(run, rxneval, tmp_path):
    summary = json.loads(run("--json", "--workers", "1", model="finder").stdout)
    assert (summary["correct"], len(summary["by_round"]), summary["same_bond_changes"]) == (2, 1, 2)
    for record in read_records(tmp_path / "run", TsRecord).values():
        assert (record.rounds, record.solved_round) == ([], None)
        assert record.above_reference_kcal_mol == pytest.approx(0, abs=0.05)
    assert "no budget" in rxneval("report", "run", cwd=tmp_path).stdout

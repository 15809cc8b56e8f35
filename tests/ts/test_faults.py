"""Whatever fails around the model, a resumed run ends as an undisturbed one does."""

import os
import random
import signal

import pool_jobs
import pytest
from benchmarking import summary_of
from scripted_server import MODEL, ScriptedServer, call, fail, say, tool_names

from rxneval.errors import UnfinishedError
from rxneval.runs import benchmark
from rxneval.runs.folder import read_records
from rxneval.ts.records import TsRecord
from rxneval.ts.screen.batch import screen_all
from rxneval.ts.screen.candidates import find_candidates
from rxneval.workers.pool import WorkerPool

PROVIDER_FAULTS = [
    fail(500, "The server had an error."),
    fail(429, "Request too large for this model on tokens per min (TPM): Limit 30000."),
    fail(413, "Request Entity Too Large"),
    fail(400, "Something that no client knows."),
    fail(401, "Incorrect API key provided."),
    say("", "error"),
    say("Let me", "abort"),
]
WORKER_FAULTS = [(pool_jobs.die, signal.SIGSEGV), (os._exit, 1), (divmod, 1, 0)]


class FaultyPool(WorkerPool):
    """Does the job that `fault` returns, if any, in place of each one given."""

    def __init__(self, fault):
        super().__init__(1)
        self.fault = fault

    def submit_with_priority(self, priority, *job):
        return super().submit_with_priority(priority, *(self.fault() or job))


def chemist(request):
    """Turns a rotor, and then moves the hydrogen. That solves the carbene and not HCN."""
    if tool_names(request) == ["report_diagnosis"]:
        branches = [{"branch": 1, "decision": "replace", "reason": "It only turns."}]
        report = {"diagnosis": "No.", "acceptance": "reject", "branches": branches}
        return call(("report_diagnosis", report))
    is_first = not any(message["role"] == "assistant" for message in request["messages"])
    turn = [{"kind": "dihedral", "atoms": [3, 1, 2, 4], "value": 90}]
    shift = [
        {"kind": "angle", "atoms": [1, 2, 4], "value": 57},
        {"kind": "bond", "atoms": [2, 4], "value": 1.2},
    ]
    guesses = [{"structure": name, "progress": "middle"} for name in ("own", "reactant")]
    return call(
        ("edit", {"name": "own", "edits": turn if is_first else shift}),
        ("submit", {"hypothesis": "A shift.", "guesses": guesses}),
        ("end_round", {}),
    )


def finished_records(folder, data, provider_fault=lambda: None, worker_fault=lambda: None):
    """Repeat the command until all is scored."""
    server = ScriptedServer(lambda request: provider_fault() or chemist(request))
    with server, pytest.MonkeyPatch.context() as patch:
        for name, value in server.environment(folder).items():
            patch.setenv(name, value)
        patch.setattr(benchmark, "open_pool", lambda *_: FaultyPool(worker_fault))
        options = {"set": data / "two_reactions.jsonl", "protocol": "fast", "connections": 1}
        for _ in range(20):
            summary_of("ts", MODEL, folder / "run", **options)
            records = read_records(folder / "run", TsRecord)
            if len(records) == 2 and all(record.is_final for record in records.values()):
                break
    return {key: each.model_dump(exclude={"finished_at", "usage"}) for key, each in records.items()}


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory, data):
    return finished_records(tmp_path_factory.mktemp("undisturbed"), data)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("RXNEVAL_FAULT_SEEDS", "2"))))
def test_after_random_faults_a_resumed_run_equals_an_undisturbed_one(
    undisturbed, data, tmp_path, seed
):
    generator = random.Random(seed)
    provider, worker = (
        [generator.choice(kinds) if generator.random() < 0.35 else None for _ in range(calls)]
        for kinds, calls in ((PROVIDER_FAULTS, 10), (WORKER_FAULTS, 6))
    )
    assert any(provider + worker)
    faults = (lambda p=planned: p.pop() if p else None for planned in (provider, worker))
    assert finished_records(tmp_path, data, *faults) == undisturbed
    assert sorted(record["outcome"] for record in undisturbed.values()) == ["correct", "wrong"]


def test_the_screen_caches_no_crash(data, tmp_path):
    candidates = find_candidates([data / "carbene.xyz"], None, None)
    faults = [(os._exit, 1)]
    with FaultyPool(lambda: faults.pop() if faults else None) as pool:
        with pytest.raises(UnfinishedError, match="Is memory short"):
            screen_all(candidates, tmp_path, pool)
        assert [entry.id for entry in screen_all(candidates, tmp_path, pool).kept] == ["carbene"]

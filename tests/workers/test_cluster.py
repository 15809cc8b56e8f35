"""A real Dask scheduler and workers on loopback, each a process in a folder of its own."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

from rxneval import Environment
from rxneval.errors import InputError
from rxneval.runs.folder import read_records
from rxneval.ts.records import TsRecord
from rxneval.workers.cluster import ClusterPool


def wait_until(condition):
    deadline = time.monotonic() + 200
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Yield a client, and the worker processes by name."""
    processes = {}

    def start(name, *arguments):
        folder = tmp_path_factory.mktemp(name)
        dask = [Path(sys.executable).with_name("dask"), *arguments, "--host", "127.0.0.1"]
        quiet = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        processes[name] = subprocess.Popen([*dask, *quiet], cwd=folder)
        return folder

    try:
        file = start("scheduler", "scheduler", "--port", "0", "--scheduler-file", "s") / "s"
        address = json.loads(wait_until(lambda: file.exists() and file.read_text()))["address"]
        start("doomed", "worker", address, "--nthreads", "1", "--name", "doomed", "--no-nanny")
        start("spared", "worker", address, "--nthreads", "1", "--name", "spared")
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=200)
            yield client, processes
    finally:
        for process in reversed(processes.values()):
            process.terminate()
            process.wait()


def episodes(folder):
    records = read_records(folder, TsRecord)
    return {key: record.model_dump(exclude={"finished_at"}) for key, record in records.items()}


@pytest.mark.slow
def test_a_worker_killed_in_a_run_changes_no_verdict(cluster, command, rxneval, data, tmp_path):
    client, processes = cluster
    workers = client.scheduler_info()["workers"]
    [doomed] = [address for address, worker in workers.items() if worker["name"] == "doomed"]
    run = "run", "ts", "--model", "baseline", "--set", data / "two_reactions.jsonl", "--json"
    remote = [command, *run, "--scheduler", client.scheduler.address, "--out", tmp_path / "remote"]
    with subprocess.Popen(remote, stdout=subprocess.PIPE, encoding="utf-8") as running:
        wait_until(lambda: any(tmp_path.glob("remote/check*/*")) and client.processing()[doomed])
        processes["doomed"].kill()
        printed, _ = running.communicate(timeout=300)
    local = json.loads(rxneval(*run, "--out", tmp_path / "local").stdout)
    assert running.returncode == 0
    assert json.loads(printed) == local | {"folder": str(tmp_path / "remote")}
    assert episodes(tmp_path / "remote") == episodes(tmp_path / "local")
    verify = "verify", tmp_path / "local", "--scheduler", client.scheduler.address
    assert rxneval(*verify, "--set", data / "two_reactions.jsonl").returncode == 0


def test_on_a_cluster_the_screen_and_the_finder_write_local_files(cluster, rxneval, data, tmp_path):
    there = "--scheduler", cluster[0].scheduler.address, "--json"
    screened = rxneval("ts", "screen", data / "carbene.xyz", "--out", "c", *there, cwd=tmp_path)
    assert json.loads(screened.stdout)["kept"] == ["carbene"]
    (tmp_path / "table.csv").write_text("name,reaction\nhcn,C#N>>[C-]#[NH+]\n")
    found = rxneval("ts", "find", "table.csv", "--out", "found", *there, cwd=tmp_path)
    assert [row["status"] for row in json.loads(found.stdout)] == ["found"]
    assert any(tmp_path.glob("found/hcn*/ts.xyz"))


def test_an_environment_joins_a_scheduler_that_has_come_back(monkeypatch):
    monkeypatch.setattr("rxneval.workers.cluster._CONNECT_SECONDS", 3)

    def start(port):
        return LocalCluster(
            n_workers=0, host="127.0.0.1", scheduler_port=port, dashboard_address=None
        )

    with start(0) as first:
        environment = Environment(set="demo", scheduler=(address := first.scheduler_address))
        lost = environment.pool
    wait_until(lambda: lost._client.status == "closed")  # it has given up reconnecting by itself
    with start(int(address.rpartition(":")[2])):
        assert environment.pool is not lost
        assert not environment.pool.is_lost
        environment.pool.shutdown(wait=False)


def test_an_address_with_no_port_is_bad_input():
    with pytest.raises(InputError, match="HOST:PORT"):
        ClusterPool("scheduler.json")

"""The MCP server as its own process, driven by the SDK's real client."""

import asyncio
import json
import os

import pytest
from episodes import CLASH, SHIFT, TURN
from mcp import Client, MCPError, StdioServerParameters, stdio_client

from rxneval.runs.folder import read_records
from rxneval.ts.problems import corpus_lines, load_set, read_corpus
from rxneval.ts.records import TsRecord


@pytest.fixture
def connect(command):
    def connect(*arguments):
        words = ["mcp", "--workers", "1", *map(str, arguments)]
        return Client(stdio_client(StdioServerParameters(command=command, args=words)))

    return connect


@pytest.fixture
def exam(connect, data, tmp_path):
    [entry] = [e for e in read_corpus(data / "two_reactions.jsonl") if e.id == "carbene"]
    secrets = {"id": "SECRET-id", "label": "SECRET-label", "source": "SECRET-source"}
    (tmp_path / "SECRET.jsonl").write_text(corpus_lines([entry.model_copy(update=secrets)]))
    run = "--benchmark", "--set", tmp_path / "SECRET.jsonl", "--out", tmp_path / "run"
    return lambda *more: connect(*run, "--start", "aligned", *more)


async def ask(client, tool, /, **arguments):
    """Return the answer's text, which starts with "Refused" if the call failed."""
    result = await client.call_tool(tool, arguments)
    assert "SECRET" not in result.model_dump_json()
    return "Refused: " * result.is_error + result.content[0].text


async def guess(client, edits, times=1):
    await ask(client, "edit", name="guess", edits=edits)
    guesses = [{"structure": "guess", "progress": "middle"}] * times
    return await ask(client, "submit", hypothesis="a shift", guesses=guesses)


def test_a_harness_solves_a_task_over_a_restart_and_the_report_reads_it(exam, rxneval, tmp_path):
    async def play():
        async with exam("--model", "my-agent") as client:
            offered = {tool.name for tool in (await client.list_tools()).tools}
            assert offered == {"next_task", "edit", "measure", "submit", "end_round"}
            assert "There is no tool 'validate'" in await ask(client, "validate")
            assert "Call next_task" in await ask(client, "end_round")
            assert "Bonds formed: C1-H4" in await ask(client, "next_task")
            await guess(client, TURN)
            with pytest.raises(MCPError, match=r"timed out"):  # the worker has yet to start
                await client.call_tool("end_round", {}, read_timeout_seconds=0.1)
            evidence = await ask(client, "end_round")
            for fact in ("failed at endpoint_matching", "Imaginary modes", "End 2", "Round 2 of"):
                assert fact in evidence
            await guess(client, SHIFT)
        async with exam("--model", "my-agent") as client:
            resumed = await ask(client, "next_task")
            assert evidence in resumed
            assert "Already submitted: 1" in resumed
            assert "Solved in round 2" in await ask(client, "end_round")
            assert "All done" in await ask(client, "next_task")

    asyncio.run(play())
    [record] = read_records(tmp_path / "run", TsRecord).values()
    assert (record.solved_round, record.same_bond_changes) == (2, True)
    page = tmp_path / "report.html"
    [run] = json.loads(rxneval("report", tmp_path / "run", "--out", page, "--json").stdout)["runs"]
    assert [run[key] for key in ("model", "task", "scored", "correct")] == ["my-agent", "ts", 1, 1]
    assert "through MCP in another harness" in page.read_text(encoding="utf-8")


def test_under_lowest_a_near_miss_is_told_its_energy_gap_and_the_episode_goes_on(connect, tmp_path):
    [entry] = [each for each in load_set("core") if each.id == "baker-01_hcn"]
    lower = {"ts_energy_hartree": entry.reference.ts_energy_hartree - 5 / 627.5095}
    entry = entry.model_copy(update={"reference": entry.reference.model_copy(update=lower)})
    (corpus := tmp_path / "lower.jsonl").write_text(corpus_lines([entry]))
    run = "--benchmark", "--set", corpus, "--criterion", "lowest", "--out", tmp_path / "run"

    async def play():
        async with connect(*run) as client:
            assert "within 1 kcal/mol of the lowest" in await ask(client, "next_task")
            await guess(client, [{"kind": "angle", "atoms": [1, 2, 3], "value": 70}])
            told = await ask(client, "end_round")
            for fact in ("failed at energy_window", "5.00 kcal/mol above", "Round 2 of"):
                assert fact in told

    asyncio.run(play())


def test_there_is_no_seventh_guess_no_fourth_round_and_no_skipping(exam, tmp_path):
    async def play():
        async with exam("--repeats", "2", "--feedback", "none") as client:
            for number in (1, 2, 3):
                assert "# Task 1 of 2" in await ask(client, "next_task")
                assert "Call end_round" in await guess(client, CLASH, times=6)
                assert (await guess(client, SHIFT)).startswith("Refused: Not submitted")
                told = (await ask(client, "end_round")).split("\n\n")
                assert (told[0], len(told)) == (f"No guess passed in round {number}.", 2)
            assert (await guess(client, SHIFT)).startswith("Refused: No task is in play")
            assert (await ask(client, "end_round")).startswith("Refused: No task is in play")
            assert "# Task 2 of 2" in await ask(client, "next_task")

    asyncio.run(play())
    [record] = read_records(tmp_path / "run", TsRecord).values()
    assert (record.outcome, [len(each.guesses) for each in record.rounds]) == ("wrong", [6, 6, 6])


def test_with_one_guess_submit_validates_and_a_repeated_call_spends_no_other(exam, tmp_path):
    async def play():
        async with exam("--rounds", "2", "--guesses", "1", "--protocol", "fast") as client:
            offered = {tool.name for tool in (await client.list_tools()).tools}
            assert offered == {"next_task", "edit", "measure", "submit"}
            await ask(client, "next_task")
            await ask(client, "edit", name="turn", edits=TURN)
            with pytest.raises(MCPError, match=r"timed out"):  # the worker has yet to start
                await client.call_tool("submit", {"structure": "turn"}, read_timeout_seconds=0.1)
            assert "Round 2 of 2" in await ask(client, "submit", structure="turn")
            assert "Solved in round 2" in await guess(client, SHIFT)
            assert "All done" in await ask(client, "next_task")

    asyncio.run(play())


def test_the_chemistry_tools_go_from_a_reaction_to_its_saddle(connect, data):
    reaction, guess_xyz = "C#N>>[C-]#[NH+]", (data / "hcn.xyz").read_text()

    async def work():
        async with connect() as client:

            async def value(tool, **arguments):
                return (await client.call_tool(tool, arguments)).structured_content

            listed = {t.name: t.input_schema["required"] for t in (await client.list_tools()).tools}
            assert list(listed) == ["map", "edit", "measure", "validate", "find"]
            assert listed["find"] == ["reaction"]
            mapped = await value("map", reaction=reaction)
            assert (mapped["formed"], mapped["broken"]) == ([[2, 3]], [[1, 3]])
            edits = [{"kind": "bond", "atoms": [1, 2], "value": 1.22}]
            edited = (await value("edit", xyz=guess_xyz, edits=edits))["xyz"]
            length = await value("measure", xyz=edited, atoms=[1, 2])
            assert length["value"] == pytest.approx(1.22, abs=1e-5)
            verdict = await value("validate", xyz=edited, reaction=reaction)
            found = await value("find", reaction=reaction)
            assert (verdict["passed"], found["passed"]) == (True, True)
            assert found["energy_hartree"] == pytest.approx(verdict["energy_hartree"], abs=1e-6)
            assert "do not match" in await ask(client, "validate", xyz=edited, reaction="O>>O")
            assert "Bad arguments" in await ask(client, "find", reaction=reaction, engine="orca")

    asyncio.run(work())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--benchmark"], "go together"),
        (["--start", "scrambled"], "need --benchmark"),
        (["--benchmark", "--out", "run", "--model", "finder"], "built-in"),
    ],
)
def test_bad_options_are_named_before_serving(rxneval, tmp_path, arguments, cause):
    done = rxneval("mcp", *arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


def test_a_cancelled_calculation_ends(connect, data, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    (program := tmp_path / "orca").write_text(f"#!/bin/sh\nexec sleep 600 > '{pipe}'\n")
    program.chmod(0o755)
    given = {"xyz": (data / "hcn.xyz").read_text(), "reaction": "C#N>>[C-]#[NH+]"}

    async def play():
        async with connect("--engine", f"orca:{program}") as client:
            calculation = asyncio.create_task(client.call_tool("validate", given))
            with await asyncio.to_thread(pipe.open) as held:  # for as long as the program runs
                calculation.cancel()
                assert await asyncio.wait_for(asyncio.to_thread(held.read), 60) == ""

    asyncio.run(play())

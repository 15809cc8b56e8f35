"""TSBench's exam: its sets, starts, texts and verdicts. `recorded.py` says what a failure means."""

import asyncio
import hashlib
import json
import re
from importlib.resources import files
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from question_sets import cli, served
from recorded import check
from scipy.spatial.distance import pdist
from scripted_server import MODEL, call, say, tool_names

from rxneval import defaults, parse_xyz, read_xyz, validate_guess
from rxneval.models.tools import portable_schema
from rxneval.qc.protocol import PROTOCOLS
from rxneval.ts.exam import exam_from_options
from rxneval.ts.tools import specifications
from rxneval.ts.wording import prompt_texts

CASES = Path(__file__).with_name("ts_exam")
DATA = Path(__file__).parent.parent / "data"
GUESSES = {
    "hcn": "C#N>>[C-]#[NH+]",
    "carbene": "C=O>>[CH]O",
    "cyclobutene": "C1=CCC1>>C=CC=C",
    "fluoroethane": "CCF>>C=C.F",
    "ethane_eclipsed": "CC>>C=C.[H][H]",
    "loose_complex": "CF.[Cl]>>[CH3].FCl",
    "hydroboration": "CC=C.B>>CCCB",
    "water_linear": "O>>[H].[OH]",
}
TURN = [{"kind": "dihedral", "atoms": [3, 1, 2, 4], "value": 90}]
CLASH = [{"kind": "bond", "atoms": [1, 2], "value": 0.3}]
SHIFT = [
    {"kind": "angle", "atoms": [1, 2, 4], "value": 57},
    {"kind": "bond", "atoms": [2, 4], "value": 1.2, "move": "atom"},
]


def submit(*names):
    guesses = [{"structure": name, "progress": "middle"} for name in names]
    return "submit", {"hypothesis": f"Like {names[0]}.", "guesses": guesses}


# A round of mistakes that fails, an empty one, and one that passes. None is a reply with no call.
TURNS = [
    [
        ("measure", {"queries": [[1], [1, 2], [1, 2, 4], [3, 1, 2, 4], [1, 9]]}),
        ("edit", {"name": "turn", "edits": TURN}),
        ("edit", {"name": "clash", "start": "turn", "edits": CLASH}),
        ("edit", {"name": "reactant", "edits": TURN}),
        ("edit", {"name": "bad", "edits": "none"}),
        ("measure", {"structure": "turn", "queries": [[3, 1, 2, 4]]}),
        ("calculate", {}),
    ],
    None,
    [submit("unknown"), submit("turn"), submit(*["clash"] * 5), submit("turn")],
    [("end_round", {"reason": "No idea."})],
    [("edit", {"name": "shift", "edits": SHIFT}), submit("shift"), ("end_round", {})],
]


def lines_of(file):
    return [json.loads(line) for line in file.read_text("utf-8").splitlines()]


def carbene(folder):
    [entry] = [each for each in lines_of(DATA / "two_reactions.jsonl") if each["id"] == "carbene"]
    (folder / "set.jsonl").write_text(json.dumps(entry), "utf-8")
    return "--set", folder / "set.jsonl", "--protocol", "fast", "--workers", "1"


def wording(text):
    """Blank the figures of a calculation, which depend on the processor."""
    if "Verdict:" in text or "failed at" in text or "passed." in text:
        text = re.sub(r"[-+]?\d+\.\d+|\d+%|-?\d\d+", "#", text)
    return text.split("\n")


def ending(run):
    [record] = lines_of(run / "results.jsonl")
    rounds = [[each["turns"], each["ended_by"], len(each["guesses"])] for each in record["rounds"]]
    return [record["outcome"], record["solved_round"], record["same_bond_changes"], rounds]


def sets(_):
    folder = files("rxneval") / "ts" / "sets"
    named = (file for file in folder.iterdir() if file.name.endswith(".jsonl"))
    return {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in named}


def verdicts(_):
    found = {name: each.model_dump(mode="json") for name, each in PROTOCOLS.items()}
    for protocol in PROTOCOLS:
        for name, reaction in GUESSES.items():
            verdict = validate_guess(read_xyz(DATA / f"{name}.xyz"), reaction, protocol=protocol)
            energy = verdict.energy_hartree if verdict.passed else None
            found[f"{name}, {protocol}"] = [verdict.stage, sorted(verdict.endpoints), energy]
    return found


def built_ins(folder):
    """Return each one's start, as distances, and the edits of its first round."""
    found = {}
    for model, start in ("baseline", "aligned"), ("random", "scrambled"), ("stretch", "scrambled"):
        given = "--model", model, "--start", start, "--out", folder / model
        cli("run", "ts", *carbene(folder), *given)
        [record] = lines_of(folder / model / "results.jsonl")
        distances = pdist(parse_xyz(record["task"]["reactant_xyz"]).coordinates_angstrom)
        edits = [guess["edits"] for guess in record["rounds"][0]["guesses"]]
        found[f"{model}, {start}"] = [distances.round(3).tolist(), edits]
    return found


def dialogues(folder):
    """Return all that the generator and the diagnostician are sent, with each kind of feedback."""
    found = {}
    for feedback in "diagnosis", "verdict", "none":
        turns = iter(TURNS)

        def script(request, turns=turns):
            if tool_names(request) != ["report_diagnosis"]:
                return call(*calls) if (calls := next(turns)) else say("Let me think.")
            branches = [{"branch": n, "decision": "replace", "reason": "No."} for n in (1, 2)]
            suggestions = [{"branch": 0, "atoms": [1, 4], "value": 1.3}]
            report = {"diagnosis": "It turns.", "acceptance": "reject", "suggestions": suggestions}
            known = len(request["messages"]) // 2  # the first report misses a branch
            return call(("report_diagnosis", report | {"branches": branches[:known]}))

        given = "--model", MODEL, "--feedback", feedback, "--out", folder / feedback, "--no-check"
        given += "--start", "aligned"
        requests = served(folder, script, "run", "ts", *carbene(folder), *given).server.requests
        for role, request in {tool_names(each)[0]: each for each in requests}.items():
            sent = [m for m in request["messages"] if m["role"] != "assistant"]
            found[f"{feedback}, {role}"] = [[m["role"], *wording(m["content"])] for m in sent]
            found[f"tools, {role}"] = request["tools"]
        found[feedback] = ending(folder / feedback)
    return found


def budgets(_):
    """Return the exams' options, and the prompts and tools of other budgets."""
    found = {"exams": defaults.EXAMS}
    for options in {"exam": "hard"}, {"rounds": 2, "guesses": 1}, {"guesses": 4}, {"compact": True}:
        exam, _ = exam_from_options(options)
        tools = [[name, text, portable_schema(given)] for name, text, given in specifications(exam)]
        prompts = {name: text.split("\n") for name, text in prompt_texts(exam).items()}
        found[json.dumps(options)] = [prompts, tools]
    return found


def harness(folder, command):
    """Return what the same calls are answered through MCP."""
    words = "mcp", "--benchmark", *carbene(folder), "--start", "aligned", "--out", folder / "run"
    calls = [each for turn in TURNS for each in turn or ()]
    calls.insert(-4, ("end_round", {}))  # a full round does not end by itself here

    brief = "next_task", {}
    calls = brief, *calls[:-3], brief, *calls[-3:], brief

    async def play():
        async with Client(StdioServerParameters(command=command, args=[*map(str, words)])) as mcp:
            listed = (await mcp.list_tools()).tools
            results = [await mcp.call_tool(*each) for each in calls]
        tools = [[each.name, each.description, each.input_schema] for each in listed]
        answers = [[each.is_error, *wording(each.content[0].text)] for each in results]
        return {"tools": tools, "answers": answers, "ending": ending(folder / "run")}

    return asyncio.run(play())


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("version")
    cli("run", "ts", *carbene(folder), "--model", "baseline", "--out", folder / "run")
    version = json.loads((folder / "run" / "run.json").read_text("utf-8"))["exam_version"]
    return CASES / f"version_{version}"


@pytest.mark.parametrize(
    ("part", "tolerance"),
    [(sets, 0), (verdicts, 2e-6), (built_ins, 0.11), (dialogues, 0), (budgets, 0)],
)
def test_the_exam_is_the_one_recorded_for_its_version(tmp_path, recorded, part, tolerance):
    check(recorded / f"{part.__name__}.json", part(tmp_path), tolerance)


def test_the_exam_in_another_harness_is_the_one_recorded(tmp_path, recorded, command):
    check(recorded / "harness.json", harness(tmp_path, command))

"""`verify` and `ts score`: an honest run is confirmed, and no change to it earns anything."""

import json
import shutil
from pathlib import Path

import pytest
from episodes import CLASH, SHIFT, TURN
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rxneval import InputError, evaluate, load_results, score_ts, verify
from rxneval.runs.folder import read_info, read_records
from rxneval.ts.problems import corpus_lines, read_corpus
from rxneval.ts.records import TsRecord
from rxneval.ts.verification import verify_episodes
from rxneval.workers.pool import WorkerPool

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

BEND = [{"kind": "angle", "atoms": [1, 2, 3], "value": 70}]
SOLVED, UNSOLVED = "carbene#1", "hcn#1"


def player(messages, tools):
    """Solves the carbene in its second round, and never HCN."""
    is_carbene = "H4" in messages[1]["content"]
    turn = sum(message["role"] == "assistant" for message in messages)
    edits = [TURN, SHIFT, SHIFT][turn] if is_carbene else CLASH
    guesses = [{"structure": "x", "progress": "middle"}]
    calls = [
        ("edit", {"name": "x", "edits": edits}),
        ("submit", {"hypothesis": "h", "guesses": guesses}),
        ("end_round", {}),
    ]
    return {"tool_calls": [{"function": {"name": n, "arguments": a}} for n, a in calls]}


class Folder:
    """A run folder's two files, to be changed and saved elsewhere."""

    def __init__(self, path):
        self.info = json.loads((path / "run.json").read_text("utf-8"))
        lines = (path / "results.jsonl").read_text("utf-8").splitlines()
        self.records = {record["id"]: record for record in map(json.loads, lines)}

    def save(self, path):
        path.mkdir(exist_ok=True)
        (path / "run.json").write_text(json.dumps(self.info), "utf-8")
        lines = "".join(json.dumps(record) + "\n" for record in self.records.values())
        (path / "results.jsonl").write_text(lines, "utf-8")
        return path

    def guess(self, name, round_index):
        return self.records[name]["rounds"][round_index]["guesses"][0]

    def move_to_another_machine(self):
        self.info["invocations"][0]["packages"]["rdkit"] = "2020.1"


@pytest.fixture(scope="module")
def corpus(data):
    return data / "two_reactions.jsonl"


def only_folder(results):
    [folder] = results.scores()["folder"]
    return Path(folder)


@pytest.fixture(scope="module")
def episodes(tmp_path_factory, corpus):
    options = {"set": corpus, "start": "aligned", "protocol": "fast", "feedback": "verdict"}
    out = tmp_path_factory.mktemp("ts")
    return only_folder(evaluate(player, "ts", out=out, guesses=2, workers=1, **options))


@pytest.fixture(scope="module")
def answers(tmp_path_factory, data):
    out = tmp_path_factory.mktemp("qa")
    return only_folder(
        evaluate("random", "sfqa", out=out, data=data / "question_set_v1", repeats=4)
    )


@pytest.fixture(scope="module")
def verified(corpus, tmp_path_factory):
    """Verify a changed TSBench run, with one worker for all of the tests."""
    with WorkerPool(1) as pool:

        def verified(folder):
            path = folder.save(tmp_path_factory.mktemp("changed"))
            return verify_episodes(
                read_info(path), read_records(path, TsRecord), pool, corpus, None
            )

        yield verified


def test_an_honest_run_is_confirmed_from_its_two_files(rxneval, episodes, corpus, tmp_path):
    done = rxneval("verify", Folder(episodes).save(tmp_path), "--set", corpus, "--json")
    found = json.loads(done.stdout)
    assert (done.returncode, found["failed"], found["unconfirmed"]) == (0, [], [])
    assert [found[key] for key in ("confirmed", "claimed", "correct", "total")] == [2, 1, 1, 2]


def forge_pass(folder):
    """Claim that HCN passed, with nothing in the record to contradict it."""
    record = folder.records[UNSOLVED]
    record["rounds"] = record["rounds"][:2]
    record |= {"outcome": "correct", "solved_round": 2}
    folder.guess(UNSOLVED, 1)["judgement"]["verdict"] |= {"passed": True, "stage": None}


def flip_outcome(folder):
    folder.records[UNSOLVED]["outcome"] = "correct"


def change_edit(folder):
    folder.guess(SOLVED, 1)["edits"][0]["value"] = 100


def put_in_passing_edits(folder):
    folder.guess(UNSOLVED, 1)["edits"] = BEND


def start_at_the_saddle(folder):
    saddle = folder.guess(SOLVED, 1)["judgement"]["verdict"]["ts_xyz"]
    folder.records[SOLVED]["task"]["reactant_xyz"] = saddle


def add_guesses(folder):
    folder.records[SOLVED]["rounds"][1]["guesses"] *= 3


def copy_a_solved_record(folder):
    folder.records[UNSOLVED] = folder.records[SOLVED] | {"id": UNSOLVED, "item": "hcn"}


def hide_a_failure(folder):
    del folder.records[UNSOLVED]
    folder.info["items"] = [item for item in folder.info["items"] if item["id"] != "hcn"]


def misname_the_exam(folder):
    folder.info["exam"] = "standard"


def drop_a_record(folder):
    del folder.records[UNSOLVED]


FORGERIES = {
    forge_pass: [UNSOLVED],
    flip_outcome: [UNSOLVED],
    change_edit: [SOLVED],
    put_in_passing_edits: [UNSOLVED],
    start_at_the_saddle: [SOLVED],
    add_guesses: [SOLVED],
    copy_a_solved_record: [UNSOLVED],
    hide_a_failure: [UNSOLVED],
    misname_the_exam: [SOLVED, UNSOLVED],
    drop_a_record: [],
}


@pytest.mark.parametrize("is_from_elsewhere", [False, True])
@pytest.mark.parametrize("forge", FORGERIES)
def test_a_false_record_is_named_wherever_it_was_made(episodes, verified, forge, is_from_elsewhere):
    forge(folder := Folder(episodes))
    if is_from_elsewhere:
        folder.move_to_another_machine()
    found = verified(folder)
    assert (found.failed, found.total) == (FORGERIES[forge], 2)
    assert found.correct == (SOLVED not in found.failed)


def shift_an_atom(record, atom, angstrom):
    lines = record["task"]["reactant_xyz"].splitlines()
    symbol, x, *rest = lines[2 + atom].split()
    lines[2 + atom] = " ".join([symbol, str(float(x) + angstrom), *rest])
    record["task"]["reactant_xyz"] = "\n".join(lines)


@st.composite
def random_changes(draw):
    name, kind = draw(st.sampled_from([SOLVED, UNSOLVED])), draw(st.integers(0, 5))
    place, amount = draw(st.integers(0, 1)), draw(st.floats(-1, 1))

    def change(folder):
        if (record := folder.records.get(name)) is None:
            return
        guesses = record["rounds"][place]["guesses"]
        if kind == 0:
            record["outcome"] = "correct" if amount > -0.5 else "not_scored"
        elif kind == 1:
            guesses[0]["edits"] = [BEND[0] | {"value": 70 + 30 * amount}]
        elif kind == 2:
            shift_an_atom(record, place, amount)
        elif kind == 3:
            del folder.records[name]
        elif kind == 4:
            guesses.append(guesses[0] | {"number": 2, "edits": BEND})
        else:
            record["rounds"] = record["rounds"][:2]
            record |= {"outcome": "correct", "solved_round": 2}
            record["rounds"][1]["guesses"][0]["judgement"]["verdict"] |= {
                "passed": True,
                "stage": None,
            }

    return change


@settings(max_examples=40, suppress_health_check=[HealthCheck.too_slow])
@given(st.lists(random_changes(), min_size=1, max_size=3), st.booleans())
def test_no_random_change_raises_the_score_of_episodes(episodes, verified, changes, is_moved):
    folder = Folder(episodes)
    for change in changes:
        change(folder)
    if is_moved:
        folder.move_to_another_machine()
    found = verified(folder)
    assert found.total == 2
    assert found.correct <= 1


@given(drawn=st.data())
def test_no_random_change_raises_the_score_of_answers(answers, data, tmp_path_factory, drawn):
    folder = Folder(answers)
    honest = sum(record["outcome"] == "correct" for record in folder.records.values())
    name = drawn.draw(st.sampled_from(sorted(folder.records)))
    record, letter = folder.records[name], drawn.draw(st.sampled_from("ABCD"))
    changes = [
        {"outcome": "correct"},
        {"reply": letter},
        {"outcome": "correct", "answer": record["key"]},
        {"outcome": "correct", "key": record["answer"]},
        {"outcome": "correct", "answer": record["key"], "reply": "Hmm.", "read_by": "judge"},
    ]
    folder.records[name] = record | drawn.draw(st.sampled_from(changes))
    path = folder.save(tmp_path_factory.mktemp("changed"))
    found = verify(path, data=data / "question_set_v1")
    assert found.correct <= honest
    assert found.failed + found.unconfirmed == ([] if folder.records[name] == record else [name])
    if folder.records[name]["reply"] == "Hmm.":
        assert found.unconfirmed == [name]


def test_what_another_platform_can_explain_is_unconfirmed_and_earns_nothing(episodes, verified):
    """The first guess fails here, but another processor may have taken it to the true saddle."""
    folder = Folder(episodes)
    first, passed = folder.guess(SOLVED, 0), folder.guess(SOLVED, 1)
    evidence = first["judgement"]["evidence"]
    first["judgement"] = passed["judgement"] | {"evidence": evidence, "rmsd_angstrom": None}
    folder.records[SOLVED] |= {"rounds": folder.records[SOLVED]["rounds"][:1], "solved_round": 1}
    assert verified(folder).failed == [SOLVED]
    folder.move_to_another_machine()
    found = verified(folder)
    assert (found.failed, found.unconfirmed, found.correct) == ([], [SOLVED], 0)


def test_a_scrambled_start_has_a_tolerance_and_may_be_another_rdkits(corpus, verified, tmp_path):
    options = {"set": corpus, "protocol": "fast", "rounds": 1, "guesses": 1, "workers": 1}
    folder = Folder(only_folder(evaluate("baseline", "ts", out=tmp_path, **options)))
    shift_an_atom(folder.records[SOLVED], 0, 0.002)
    assert verified(folder).confirmed == 2
    shift_an_atom(folder.records[SOLVED], 0, 0.06)
    assert verified(folder).failed == [SOLVED]
    folder.move_to_another_machine()
    assert verified(folder).unconfirmed == [SOLVED]


def test_nothing_that_a_folder_names_is_loaded(episodes, corpus, tmp_path):
    folder = Folder(episodes)
    folder.info["invocations"][0]["options"]["set"] = str(corpus)
    with pytest.raises(InputError, match="--set FILE"):
        verify(folder.save(tmp_path))
    folder.info["settings"]["engine"] = "ase:this:s"
    with pytest.raises(InputError, match="Name that engine with --engine"):
        verify(folder.save(tmp_path), set=corpus)
    with pytest.raises(InputError, match="not the set of this run"):
        verify(episodes, set="demo")


@pytest.mark.parametrize("forge", [flip_outcome, add_guesses])
def test_a_report_refuses_a_record_that_contradicts_itself(episodes, tmp_path, forge):
    forge(folder := Folder(episodes))
    with pytest.raises(InputError, match="contradicts itself"):
        load_results(folder.save(tmp_path))


def test_the_command_names_a_false_record_and_exits_with_1(rxneval, answers, data, tmp_path):
    folder = Folder(answers)
    name = next(name for name, record in folder.records.items() if record["outcome"] == "wrong")
    folder.records[name]["outcome"] = "correct"
    done = rxneval("verify", folder.save(tmp_path), "--data", data / "question_set_v1")
    assert (done.returncode, f"Failed: {name}." in done.stdout) == (1, True)
    assert done.stdout.splitlines()[-1].startswith("Confirmed score:")


def test_rescoring_under_lowest_gives_a_labelled_lower_bound(corpus, tmp_path):
    hcn, carbene = read_corpus(corpus)
    problems = []
    for problem, drop_kcal_mol in (hcn, 0), (carbene, 5):
        energy = problem.reference.ts_energy_hartree - drop_kcal_mol / 627.5095
        known = {"stereo_reaction": problem.briefing.reaction, "ts_energy_hartree": energy}
        reference = problem.reference.model_copy(update=known)
        problems.append(problem.model_copy(update={"reference": reference}))
    (own := tmp_path / "own.jsonl").write_text(corpus_lines(problems))
    options = {"set": own, "workers": 1}
    first = evaluate("baseline", "ts", out=tmp_path, protocol="fast", guesses=1, **options)
    assert first.scores()["correct"].tolist() == [2]
    source = only_folder(first)
    shutil.rmtree(source / "structures")
    with pytest.warns(UserWarning, match="lower bound: 1 stopped"):
        second = score_ts(source, out=tmp_path / "new", criterion="lowest", **options)
    assert second.records().set_index("item")["correct"].to_dict() == {
        "hcn": True,
        "carbene": False,
    }
    assert "criterion lowest" in second.scores()["conditions"][0]
    assert "rescored" in second.scores()["conditions"][0]
    found = verify(tmp_path / "new", **options)
    assert (found.correct, found.confirmed) == (1, 2)
    assert load_results(source).scores()["correct"].tolist() == [2]

"""Named exams, budgets, the baselines beside a score, and what a small model is told."""

import json
import re

import numpy as np
import pytest
from benchmarking import summary_of
from episodes import CLASH, SHIFT
from hypothesis import given
from hypothesis import strategies as st
from scripted_server import MODEL, ScriptedServer, call, in_turn, say

from rxneval import Edit, Environment, InputError, apply_edits, defaults, load_results, parse_xyz
from rxneval.chem.editing.contacts import distorted_angles
from rxneval.qc.verdict import Trace
from rxneval.runs.folder import read_info, read_records
from rxneval.ts.evidence import gather_evidence, rmsd_angstrom
from rxneval.ts.exam import TsExam, exam_from_options, exam_name
from rxneval.ts.players.built_in import PROPOSERS
from rxneval.ts.problems import corpus_lines, load_set, read_corpus
from rxneval.ts.records import TsRecord
from rxneval.ts.starts import scrambled_briefing

BUDGET_WORDS = re.compile(r"\b(rounds?|end_round|hypothes[ie]s|early|middle|late)\b", re.IGNORECASE)


@pytest.fixture(scope="module")
def carbene(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("set") / "carbene.jsonl"
    path.write_text(corpus_lines(read_corpus(data / "two_reactions.jsonl")[1:]))
    return {"set": path, "workers": 1, "protocol": "fast", "start": "aligned"}


@pytest.fixture
def run(tmp_path, carbene, monkeypatch):
    def run(*replies, **options):
        with ScriptedServer(in_turn(*replies)) as server:
            for name, value in server.environment(tmp_path).items():
                monkeypatch.setenv(name, value)
            summary = summary_of("ts", MODEL, tmp_path / "run", **carbene | options)
        [record] = read_records(tmp_path / "run", TsRecord).values()
        return summary, record, server.requests

    return run


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({}, "standard"),
        ({"exam": "hard"}, "hard"),
        ({"start": "aligned"}, "standard, start aligned"),
        ({"exam": "hard", "guesses": 3, "protocol": "fast"}, "hard, guesses 3, protocol fast"),
        (defaults.EXAMS["hard"], "hard"),
        ({"set": "./core", "compact": True}, "standard, set file core, compact"),
    ],
)
def test_an_exam_is_named_for_its_settings(options, name):
    assert exam_name(*exam_from_options(options)) == name


def test_the_standard_exam_is_scrambled_and_the_hard_one_has_one_blind_guess():
    assert exam_from_options({}) == (TsExam(start="scrambled"), "core")
    hard, reactions = exam_from_options({"exam": "hard"})
    assert (reactions, hard.criterion, hard.feedback) == ("large", "lowest", "none")
    assert (hard.budget.guesses, hard.protocol, hard.seed) == (1, "paper", 0)


@pytest.mark.parametrize("options", [{"exam": "easy"}, {"rounds": 0}, {"guesses": 10**6}])
def test_a_bad_exam_is_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        Environment(**options)


def test_with_one_guess_nothing_mentions_rounds_or_hypotheses(run):
    summary, record, requests = run(
        call(("submit", {"structure": "ts"}), ("calculate", {}), ("submit", {})),
        say("Hmm."),
        call(("edit", {"name": "ts", "edits": SHIFT}), ("submit", {"structure": "ts"})),
        rounds=1,
        guesses=1,
    )
    assert not BUDGET_WORDS.findall(json.dumps(requests))
    assert "call edit" in requests[1]["messages"][3]["content"]
    assert (summary.correct, len(summary.by_round), len(requests)) == (1, 1, 3)
    assert (summary.bad_calls, summary.tool_calls) == (3, 5)
    [guess] = record.rounds[0].guesses
    assert 0 < guess.assessment.rmsd_angstrom == summary.median_rmsd_angstrom < 0.25
    assert [score.correct for score in summary.by_rmsd.values()][1:] == [1, 1, 1, 1]


def test_the_hard_exam_in_the_environment_takes_one_guess_and_gives_no_feedback():
    environment = Environment(exam="hard", set="demo", workers=1)
    seen = [environment.reset("baker-01_hcn")]
    seen.append(environment.step("edit", {"name": "x", "edits": CLASH}))
    general_form = {"hypothesis": "h", "guesses": [{"structure": "x", "progress": "middle"}]}
    seen.append(environment.step("submit", general_form))
    assert (seen[-1].done, seen[-1].reward) == (True, 0)
    assert seen[-1].text == "Submitted.\n\nThe task is not solved."
    assert not BUDGET_WORDS.findall(json.dumps([environment.tools, *(each.text for each in seen)]))


def test_the_same_failing_call_three_times_ends_the_round_and_no_server_is_blamed(run):
    guesses = [{"structure": "transition state", "progress": "early"}]
    summary, record, requests = run(call(("submit", {"hypothesis": "h", "guesses": guesses})))
    assert [(each.ended_by, each.turns) for each in record.rounds] == [("repeated_error", 3)] * 3
    assert "Do not repeat this call" in requests[2]["messages"][-1]["content"]
    assert (summary.bad_calls, summary.scored, summary.correct) == (9, 1, 0)
    [warning] = [each for each in summary.warnings if "no guess" in each]
    assert "9 were bad" in warning
    assert "server" not in warning


def test_a_good_call_between_failing_ones_keeps_the_round_open(carbene):
    environment = Environment(**carbene)
    environment.reset()
    for _ in range(3):
        for _ in range(2):
            assert environment.step("measure", {"structure": "x", "queries": [[1]]}).is_error
        assert environment.step("measure", {"queries": [[1]]}).info["round"] == 1


def test_a_compact_first_request_is_a_quarter_of_the_full_one(carbene):
    sizes = []
    for compact in (False, True):
        environment = Environment(**carbene, compact=compact)
        sizes.append(len(environment.reset().text + json.dumps(environment.tools)))
    assert sizes[1] < sizes[0] / 4


@given(st.sampled_from(["random", "stretch"]), st.integers(0, 2), st.integers(1, 4), st.integers())
def test_a_built_in_fills_any_budget_with_legal_edits(data, player, round_index, guesses, seed):
    task = read_corpus(data / "two_reactions.jsonl")[1].briefing
    proposals = PROPOSERS[player](task, round_index, seed, guesses)
    assert len(proposals) == guesses
    for proposal in proposals:
        apply_edits(task.reactant, proposal.edits)


def test_stretch_sets_only_distances_and_never_reads_the_product():
    [problem] = [each for each in load_set("demo") if each.id == "birkholz-07_dacp_eth"]
    task = scrambled_briefing(problem.briefing, 0)
    [proposal] = PROPOSERS["stretch"](task, 0, 0, 1)
    assert {edit.kind for edit in proposal.edits} == {"bond"}
    assert [proposal] == PROPOSERS["stretch"](
        task.model_copy(update={"order_changes": ()}), 0, 0, 1
    )
    distances = apply_edits(task.reactant, proposal.edits).distances_angstrom()
    assert all(1.7 < distances[a - 1, b - 1] < 2.45 for a, b in task.formed)


def test_the_rmsd_ignores_pose_and_spectator_hydrogens():
    [problem] = [each for each in load_set("demo") if each.id == "birkholz-08_ene"]
    task, saddle = problem.briefing, parse_xyz(problem.reference.ts_xyz)
    reacting = {atom - 1 for pair in task.formed + task.broken for atom in pair}
    idle = [i for i, number in enumerate(saddle.numbers) if number == 1 and i not in reacting]
    points = saddle.coordinates_angstrom.copy()
    counted = np.delete(points, idle, axis=0)
    points[idle] += 3
    turned = points[:, [1, 2, 0]] + 5
    assert rmsd_angstrom(task, saddle.moved_to(turned), saddle) == 0
    radius = np.sqrt(((counted - counted.mean(axis=0)) ** 2).sum(axis=1).mean())
    assert rmsd_angstrom(task, saddle.moved_to(1.1 * turned), saddle) == pytest.approx(
        0.1 * radius, abs=1e-3
    )


def test_the_editor_names_a_pinched_angle_but_not_one_that_the_reaction_bends(carbene):
    environment = Environment(**carbene)
    environment.reset()
    assert "distorted" not in environment.step("edit", {"name": "a", "edits": SHIFT}).text
    pinch = [{"kind": "angle", "atoms": [2, 1, 3], "value": 72}]
    report = environment.step("edit", {"name": "b", "edits": pinch}).text
    assert re.search(r"Badly distorted angles: O2-C1-H3 from 10\d° to 72°", report)


def test_no_reference_of_the_demo_has_a_badly_distorted_angle_but_a_bent_spectator_has():
    for problem in load_set("demo"):
        task, saddle = problem.briefing, parse_xyz(problem.reference.ts_xyz)
        assert not gather_evidence(task, saddle, Trace()).distorted_angles, problem.id
    water = parse_xyz("3\n\nO 0 0 0\nH 0.96 0 0\nH -0.24 0.93 0")
    opened = apply_edits(water, [Edit(kind="angle", atoms=(2, 1, 3), value=140)])
    assert [each.after_degrees for each in distorted_angles(opened, water)] == [140]


def test_a_run_of_an_earlier_release_keeps_its_own_exam(data, tmp_path, carbene):
    summary_of("ts", "stretch", tmp_path / "new", **carbene, rounds=1, guesses=1)
    old = data / "report_run"
    conditions = load_results(old, tmp_path / "new").scores()["conditions"].tolist()
    assert f"exam version {read_info(old).exam_version}" in conditions[0]
    assert "standard" not in conditions[0]
    assert conditions[1].startswith("exam standard, set file carbene.jsonl, start aligned")

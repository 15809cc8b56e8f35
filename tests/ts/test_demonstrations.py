import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rxneval import Environment, InputError, evaluate
from rxneval.ts import demonstrations
from rxneval.ts.problems import load_set


def replayed(line, **options):
    """Return the reward, once every message is known to be the environment's own."""
    environment = Environment(workers=1, **options)
    environment.reset(line["problem"], line["seed"], repeat=line["repeat"])
    assert line["messages"][:2] == environment.messages
    assert [tool["function"] for tool in line["tools"]] == environment.tools
    for asked, answer in zip(line["messages"][2::2], line["messages"][3::2], strict=True):
        [call] = asked["tool_calls"]
        seen = environment.step(call["function"]["name"], call["function"]["arguments"])
        assert (seen.text, seen.is_error) == (answer["content"], False)
    return seen.reward


def test_each_demonstration_is_short_and_earns_1_when_it_is_replayed(rxneval, data, tmp_path):
    corpus, out = data / "two_reactions.jsonl", tmp_path / "shown.jsonl"
    given = "ts", "demonstrations", "--set", corpus, "--count", 3, "--out", out, "--workers", 1
    done = rxneval(*given, "--allow-exam-set")
    assert done.returncode == 0, done.stderr
    lines = [json.loads(line) for line in out.read_text("utf-8").splitlines()]
    assert [line["seed"] for line in lines] == [0, 0, 1]
    assert [replayed(line, set=corpus) for line in lines] == [1, 1, 1]
    for line in lines:
        assert 1 <= len(line["messages"][2]["tool_calls"][0]["function"]["arguments"]["edits"]) <= 3


def test_a_simple_demonstration_sets_only_the_reaction_centre():
    options = {"set": "train", "rounds": 1, "guesses": 1, "compact": True, "workers": 1}
    substitutions = [each for each in load_set("train") if each.label.startswith("nucleophilic s")]
    candidates = demonstrations.from_baseline(substitutions, 0)
    [line] = demonstrations.demonstrate(candidates, 1, 10, options, only_simple=True)
    *_, formed, broken = line["messages"][2]["tool_calls"][0]["function"]["arguments"]["edits"]
    task = line["messages"][1]["content"]
    for name, edit in ("formed", formed), ("broken", broken):
        assert re.search(r"Bonds {}: \w+?{}-\w+?{}\n".format(name, *edit["atoms"]), task)
    assert replayed(line, set="train", rounds=1, guesses=1, compact=True) == 1


def test_a_runs_solved_episodes_are_played_again_from_their_own_starts(data, tmp_path):
    options = {"set": data / "two_reactions.jsonl", "rounds": 1, "guesses": 1, "protocol": "fast"}
    evaluate("baseline", "ts", out=tmp_path, limit=1, repeats=2, workers=1, **options)
    [folder] = tmp_path.glob("ts-*")
    solved, played = demonstrations.from_run(folder, options)
    played |= options | {"compact": True, "workers": 1}
    lines = [*demonstrations.demonstrate(iter(solved), 5, 5, played)]
    assert [line["repeat"] for line in lines] == [1, 2]
    assert [replayed(line, **options, compact=True) for line in lines] == [1, 1]


@pytest.mark.parametrize("name", ["core", "large", "extended", "demo"])
def test_a_set_with_an_exams_problems_is_refused(name):
    with pytest.raises(InputError, match="--allow-exam-set"):
        demonstrations.refuse_exam_problems(load_set(name))


def test_the_training_set_has_no_problem_of_an_exam():
    assert demonstrations.refuse_exam_problems(load_set("train")) is None


@given(st.integers(1, 60), st.sets(st.integers(0, 59), min_size=1, max_size=5))
def test_only_the_edits_that_a_pass_needs_are_kept(size, chosen):
    needed = {each % size for each in chosen}
    kept = demonstrations.fewest_edits(range(size), lambda rest: needed <= set(rest))
    assert kept == sorted(needed)

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from model_replies import CLEAR, SOLVENTS, TRICKY
from question_sets import cli

from rxneval.qa.marking.extraction import extract_answer
from rxneval.qa.sets.questions import key_fault, split_options


@pytest.mark.parametrize(("task", "reply", "answer"), CLEAR)
def test_a_clear_reply_is_read(task, reply, answer):
    assert extract_answer(task, reply, SOLVENTS) == answer
    assert extract_answer(task, reply) in (answer, None)


@pytest.mark.parametrize(("task", "reply", "answer"), TRICKY)
def test_a_tricky_reply_is_never_misread(task, reply, answer):
    assert {extract_answer(task, reply, SOLVENTS), extract_answer(task, reply)} <= {answer, None}


def test_varied_replies_are_never_misread_and_most_clear_ones_are_decided(data):
    """The replies are model-written and model-labelled."""
    file = data / "replies.jsonl"
    cases = [json.loads(line) for line in file.read_text("utf-8").splitlines()]
    read = list(zip(cases, cli("qa", "extract", file, "--json").json, strict=True))
    for case, answer in read:
        assert answer in (case["expected"], None), case["reply"]
    clear = [answer for case, answer in read if case["is_clear"] and case["expected"]]
    assert sum(map(bool, clear)) >= 0.95 * len(clear)


def test_the_sample_cases_are_mostly_decided_and_never_wrong(data):
    file = data.parents[2] / "shared" / "qa" / "extraction_cases.jsonl"
    if not file.exists():
        pytest.skip("the sample cases are not beside the checkout")
    expected = [json.loads(line)["expected"] for line in file.read_text("utf-8").splitlines()]
    found = cli("qa", "extract", file, "--json").json
    assert all(answer in (right, None) for answer, right in zip(found, expected, strict=True))
    assert sum(map(bool, found)) >= 0.85 * sum(map(bool, expected))


def test_plain_replies_are_read_whatever_the_options_are(data):
    file = data / "plain_replies.jsonl"
    expected = [json.loads(line)["expected"] for line in file.read_text("utf-8").splitlines()]
    assert cli("qa", "extract", file, "--json").json == expected


TEMPERATURES = "At what temperature is product 24 made?", ("0 °C", "40 °C", "25 °C", "10 °C")
YIELDS = "Which of these has the highest yield?", ("product 3d", "product 3e", "product 3f", "3g")
MEDIA = "Which solvent is used?", ("THF", "acetate", "THF/H2O", "ethanol")


@pytest.mark.parametrize(
    ("asked", "reply", "answer"),
    [
        (TEMPERATURES, "Product 24 is made at a temperature of 25 °C.", "C"),
        (TEMPERATURES, "According to the scheme, the reaction is run at 40°C.", "B"),
        (YIELDS, "Product 3f has the highest yield.", "C"),
        (MEDIA, "The solvent is THF/H2O.", "C"),
        (("反应使用的溶剂是什么?", MEDIA[1]), "该反应使用的溶剂是 THF。", "A"),
        (TEMPERATURES, "Product 24 is made at 125 °C.", None),
        (TEMPERATURES, "Product 24 is made at -10 °C.", None),
        (TEMPERATURES, "Product 24 is not made at 25 °C.", None),
        (TEMPERATURES, "Product 24 may be made at 25 °C.", None),
        (TEMPERATURES, "Product 24 is made above a temperature of 25 °C.", None),
        (TEMPERATURES, "Product 24 is made at 0 °C in the step at 25 °C.", None),
        (TEMPERATURES, "Product 23 is made at 25 °C.", None),
        (TEMPERATURES, "Product 24 decomposes at 25 °C.", None),
        (YIELDS, "Product 3f has the lowest yield.", None),
        (MEDIA, "The solvent is ethyl acetate.", None),
        (MEDIA, "The solvent is methanol.", None),
        (MEDIA, "The solvent is a mixture of water with THF.", None),
        (("Which solvent replaces THF?", MEDIA[1]), "The solvent is THF.", None),
        (("Which solvent is not used?", MEDIA[1]), "The solvent used is THF.", None),
        (("How many steps?", ("1", "2", "3", "4")), "It is the yield of 2.", None),
    ],
)
def test_a_sentence_is_read_only_if_it_asserts_one_options_whole_text(asked, reply, answer):
    question, choices = asked
    assert extract_answer("sfqa", reply, choices, question) == answer


def test_verdicts_are_not_the_answer_to_a_question_that_wants_the_false_options():
    reply = "A: true\nB: false\nC: true\nD: true"
    assert extract_answer("fdqa", reply, question="Which statements hold?") == "ACD"
    assert extract_answer("fdqa", reply, question="Which statements are NOT supported?") is None


def test_a_letter_that_may_be_an_options_text_is_left_undecided():
    assert extract_answer("sfqa", "The answer is B.", ["B", "C", "A", "D"]) is None
    assert extract_answer("sfqa", "B", ["B", "C", "A", "D"]) == "B"
    assert extract_answer("sfqa", "The answer is A. Toluene", SOLVENTS) is None
    assert extract_answer("sfqa", "The answer is A. Toluene does best.", SOLVENTS) is None
    assert extract_answer("sfqa", "Answer:\nA. THF does badly. PhMe is best.", SOLVENTS) is None


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Answer: A, B", None),
        ("Answer: A, B, and", None),
        ("A, B", None),
        ("A is correct.", None),
        ("The correct options are:\n- A. THF\n", None),
        ("The correct options are:\nA. THF\nC. 1,4-Di", None),
        ("Answer: A, B.", "AB"),
        ("\\boxed{A, B}", "AB"),
        ("Answer: A, B\n\nTable 1 shows that", "AB"),
    ],
)
def test_a_list_that_the_output_limit_may_have_shortened_is_no_answer(reply, answer):
    assert extract_answer("fdqa", reply, SOLVENTS, is_cut_off=True) == answer


PIECES = [*"ABCDEab.,:\n() 和是选*{}", "Answer", " is ", "correct", "\\boxed{", "<think>", "THF"]
soup = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join)


@given(st.sampled_from(["sfqa", "fdqa"]), soup, st.lists(soup, max_size=4))
def test_any_text_gives_a_valid_answer_or_none(task, reply, choices):
    answer = extract_answer(task, reply, choices)
    assert answer is None or key_fault(task, answer) is None


@given(soup)
def test_thinking_never_counts(thought):
    assert extract_answer("fdqa", f"<think>{thought}</think>\nAnswer: B, D") == "BD"


@pytest.mark.parametrize(
    "text",
    [
        "Which follow intermediate A.\nA. one\nB. <image>\nC. three\nD. four\nE. None\nReply.",
        "Which? (A) one (B) <image> (C) three (D) four (E) none",
        "哪些正确？A、one B、<image> C、three D、four\n只写字母。",
    ],
)
def test_options_are_found_in_any_usual_layout(text):
    assert split_options(text)[1] == ("one", "<image>", "three", "four")


def test_the_command_reads_a_file_from_windows_and_names_a_bad_line(tmp_path):
    file = tmp_path / "回答 1.jsonl"
    lines = '{"task": "fdqa", "reply": "C\u2028A"}', "", '{"task": "sfqa", "reply": null}'
    file.write_text("\r\n".join(lines), encoding="utf-8-sig")
    assert cli("qa", "extract", file, "--json").json == ["AC", None]
    file.write_text('\n{"task": "sfqa"}')
    done = cli("qa", "extract", file)
    assert (done.status, done.stdout) == (2, "")
    assert "line 2: reply: Field required" in done.stderr

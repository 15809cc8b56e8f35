import io
import json
import shutil
from dataclasses import replace

import pytest
from PIL import Image
from scripted_server import MODEL, ScriptedServer, fail, say, text_of

from rxneval.authoring.audit.auditing import Target, audit
from rxneval.models.options import ModelOptions
from rxneval.qa.sets.layout import SetInfo, write_set
from rxneval.qa.sets.questions import Question, Source


def picture(shade=0):
    file = io.BytesIO()
    Image.new("L", (4, 4), shade).save(file, "PNG")
    return file.getvalue()


def question(text="What is the yield of 3a?", choices=("85%", "58%", "72%", "91%"), **more):
    fields = {"task": "sfqa", "language": "en", "key": "A", "images": (picture(),), **more}
    return Question(text=text, choices=choices, question_type="Fact Extraction", **fields)


@pytest.fixture
def audited(tmp_path):
    def run(*questions):
        write_set(tmp_path, questions, SetInfo(kind="unknown"))
        return [
            (f.check, f.severity, f.options) for f in audit(Target.load(str(tmp_path))).findings
        ]

    return run


@pytest.mark.parametrize(
    ("choices", "found"),
    [
        (("CCO", "OCC", "CCN", "CCC"), ("same_options", "error", "AB")),
        (("c1ccccc1O", "CCO", "C1=CC=CC=C1O", "CCN"), ("same_options", "error", "AC")),
        (("*CC<sep><a>0:OMe</a>", "CCO", "CCCCCCCN", "COCC"), ("same_options", "error", "AD")),
        (("CCO", "C1CC", "CCN", "CCC"), ("invalid_structure", "error", "B")),
        (("CCO", "CCN", "C(C)(C)(C)(C)C", "CCC"), ("invalid_structure", "error", "C")),
        (("CCO", "CCN", "CCC", "*C<sep><a>5:R</a>"), ("invalid_structure", "error", "D")),
        (("CCO", "CCN", "CCC", "CC(=O)Xx"), ("invalid_structure", "error", "D")),
        (("Dry THF", "dry  THF.", "Wet THF", "Hot THF"), ("same_options", "error", "AB")),
        (("A base that also binds the metal", "A base", "An acid", "A salt"),
         ("length", "warning", "A")),
        (("A base", "An acid", "A salt", "All of the above"), ("order", "warning", "")),
        (("A base", "An acid", "A salt", "Options 1 and 2"), ("order", "warning", "")),
        (("A base", "An acid", "A salt", "Both a and b"), ("order", "warning", "")),
        (("A base", "An acid", "A salt", "The first two"), ("order", "warning", "")),
    ],
)  # fmt: skip
def test_faulty_options(audited, choices, found):
    assert audited(question("Which SMILES is 3a?", choices)) == [found]


@pytest.mark.parametrize(
    "choices",
    [
        ("CO", "Co", "CCl4", "NBS"),
        ("Pd(OAc)2", "B(OH)3", "BF3", "[Ir(cod)Cl]2"),
        ("78 °C", "−78 °C", "7.8 °C", "780 °C"),
        ("C[C@H](N)CO", "C[C@@H](N)CO", "C/C=C/CO", "C/C=C\\CO"),
    ],
)
def test_valid_options_pass(audited, choices):
    assert audited(question(choices=choices)) == []


def test_bias_of_a_whole_set(audited):
    def keyed(n, key, longest):
        choices = tuple(f"{a}{n} h" + "ours" * (a == longest) for a in "ABCD")
        return question(f"What is the time of entry {n}?", choices, key=key)

    fair = [keyed(n, "ABCD"[n % 4], "ABCD"[n // 4 % 4]) for n in range(32)]
    assert audited(*fair) == []
    assert audited(*(keyed(n, "B", "ABCD"[n % 4]) for n in range(32))) == [
        ("position", "warning", "")
    ]
    for shift in (0, 1):  # the longest is always right, and then never
        biased = (keyed(n, "ABCD"[n % 4], "ABCD"[(n + shift) % 4]) for n in range(32))
        assert audited(*biased) == [("length", "warning", "")]


def test_duplicates(audited):
    shuffled = question("What's the yield of 3a?", ("58%", "85%", "11%", "12%"), key="B")
    assert audited(question(), shuffled) == [("duplicate", "warning", "")]
    assert audited(question(), question(key="C")) == [("duplicate", "warning", "")]
    assert audited(question(), question("What is the yield of 3b?")) == []
    assert audited(question(), question(images=(picture(9),))) == []


@pytest.mark.parametrize(
    ("change", "found"),
    [
        ({}, []),
        ({"key": "B"}, [("languages", "error", "")]),
        ({"text": "3b的产率是多少？"}, [("languages", "warning", "")]),
        ({"text": "What is the yield of 3a?"}, [("languages", "warning", "")]),
        ({"choices": ("85%", "58%", "27%", "91%")}, [("languages", "warning", "C")]),
    ],
)
def test_languages(audited, change, found):
    assert (
        audited(question(), replace(question("3a的产率是多少？", language="zh"), **change)) == found
    )


def test_options_inside_a_document_question(audited):
    text = "Which were made?\nA. <image>\nB. <image>\nC. 3a <image>\nD. <image>\nE. None"
    images = tuple(map(picture, (1, 2, 1, 2)))
    asked = question(text, (), task="fdqa", images=images, source=Source(doi="10.1/a"))
    assert audited(asked) == [("same_options", "error", "BD")]


def test_a_stored_draft_opens_and_errors_set_the_exit_status(rxneval, data, tmp_path):
    [finding] = audit(Target.load(str(data / "draft"))).findings
    assert (finding.check, finding.question) == ("blind", "example/scheme-1-q2")

    shutil.copytree(data / "draft", tmp_path / "d")
    (tmp_path / "d/example/figures/scheme-1.png").unlink()
    done = rxneval("qa", "audit", tmp_path / "d", "--json")
    assert (done.returncode, json.loads(done.stdout)["errors"]) == (1, 5)


def test_only_what_is_answered_at_every_letter_counts_as_blind(tmp_path, monkeypatch):
    def answer(request):
        assert [part["type"] for part in request["messages"][0]["content"]] == ["text", "text"]
        text = text_of(request)
        if "3c" in text and is_down:
            return fail(400, "No.")
        return say(text[text.index(". Base") - 1] if ". Base" in text else "A")

    known = question("What is K2CO3?", ("Acid", "Base", "Salt", "Fuel"), key="B")
    write_set(tmp_path, [known, question(), question("And 3c?")], SetInfo(kind="unknown"))
    options = ModelOptions(connections=2, timeout_seconds=30, retries=0, wait=0, check=False)
    with ScriptedServer(answer) as server:
        for name, value in server.environment(tmp_path).items():
            monkeypatch.setenv(name, value)
        target = Target.load(str(tmp_path))
        is_down = True
        first = audit(target, target.blind_test(MODEL, options, ["en"], None, None))
        is_down, server.requests = False, []
        second = audit(target, target.blind_test(MODEL, options, ["en"], None, None))
    assert (first.blind.asked, second.blind.asked, len(server.requests)) == (2, 3, 2)
    assert (second.blind.right_at_first, second.blind.always_right) == (3, 1)
    assert [(f.check, f.question) for f in second.findings] == [("blind", "sfqa row 0")]


@pytest.mark.parametrize(
    "choices",
    [
        ("SOCl2", "POCl3", "CF3C(O)OC(O)CF3", "(COCl)2"),
        ("CCl3C(O)Cl", "ClC(O)OCCl3", "C6F5C(O)Cl", "CO"),
        ("CC(=O)OC(C)=O", "CC(C)(C)C(=O)Cl", "SOCl2", "Pd(OAc)2"),
    ],
)
def test_a_formula_is_not_taken_for_broken_smiles(audited, choices):
    assert not [f for f in audited(question("Which reagent is used?", choices)) if f[1] == "error"]

"""`run sfqa --written`: which questions it asks, and how it reads and compares structures."""

import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from question_sets import JUDGE, cli, evaluate, parts_of, png, records_in, row_of, served
from rdkit import Chem
from scripted_server import call, say, text_of

from rxneval.qa.generated.sfqa import plan_questions
from rxneval.qa.marking.structures import mistake_in, stated_structures
from rxneval.qa.sets import written
from rxneval.qa.sets.layout import SetInfo, write_set
from rxneval.qa.sets.loader import load_set
from rxneval.qa.sets.questions import Question
from rxneval.report.build import build_report

KEY = "C/C=C\\[C@@H](O)c1ccccc1"
MIRRORED = "C/C=C\\[C@H](O)c1ccccc1"
OPTIONS = MIRRORED, KEY, "C/C=C/[C@@H](O)c1ccccc1", "C/C=C/[C@H](O)c1ccccc1"
MARKUSH = "*C(=O)N*<sep><a>0:R[1]</a><a>4:Ar</a>"


def question(text, choices=OPTIONS, row=0, language="en", key="B"):
    return Question(
        task="sfqa",
        language=language,
        text=text,
        choices=choices,
        key=key,
        question_type="Structure Recognition",
        images=(png((row, 0, 0)),),
        row=row,
    )


@pytest.mark.parametrize("structure", [KEY, MARKUSH, "[Na+].CC(=O)[O-]", "N#CC(C)(C)", "CCO"])
@pytest.mark.parametrize(
    "wording",
    [
        "{}", "**{}**", "`{}`.", "```smiles\n{}\n```", "The SMILES of 3a is {}.", "SMILES:{}",
        "产物的 SMILES 是{}。", "It is the (S)-alcohol ({}), made with NaBH4 in CH2Cl2.",
        "I see a C=O bond, so: {}", "<answer>{}</answer>", "$\\boxed{{\\text{{{}}}}}$",
        '{{"smiles": "{}"}}', "Not CCCCN, I think.\n\n**Final answer:** {}", "{0}, that is, {0}",
    ],
)  # fmt: skip
def test_a_structure_is_found_in_a_sentence_or_in_markup(wording, structure):
    assert stated_structures(wording.format(structure), "", False) == [structure]


@pytest.mark.parametrize(
    ("reply", "is_cut_off", "found"),
    [
        (f"Either {KEY} or {MIRRORED}.", False, None),
        (f"Answer: {KEY} or {MIRRORED}", False, None),
        (f"It is not {KEY}.", False, None),
        (json.dumps({"answer": KEY}), False, [KEY]),
        (f"From CCCCBr one gets {KEY}", False, [KEY]),  # the question gives the first
        ("I cannot see the figure.", False, []),
        ("It is C1CC(C", False, ["C1CC(C"]),
        ("C10H12O", False, ["C10H12O"]),
        ("Answer: CCCCO", True, []),
        (f"It may be {KEY}, but let me", True, []),
        (f"{KEY}\nThe reason is th", True, [KEY]),
        ("* <sep> <a>0:R′</a>", False, ["*<sep><a>0:R′</a>"]),
    ],
)
def test_the_rules_take_a_structure_only_when_sure(reply, is_cut_off, found):
    assert stated_structures(reply, "What does CCCCBr give?", is_cut_off) == found


@pytest.mark.parametrize(
    ("reply", "key", "mistake"),
    [
        ("C1=CC=CC=C1[C@H](O)/C=C\\C", KEY, None),
        ("[CH3:1][CH2:2]O[H]", "CCO", None),
        ("CN(=O)=O", "C[N+](=O)[O-]", None),
        ("C[S@+]([O-])c1ccccc1", "C[S@](=O)c1ccccc1", None),
        ("CC[N-][N+]#N", "CCN=[N+]=[N-]", None),
        ("CC(=O)O[Na]", "CC(=O)[O-].[Na+]", None),
        ("*NC(*)=O<sep><a>3:R¹</a><a>0:Ar</a>", MARKUSH, None),
        ("COc1ccccc1<sep>", "*c1ccccc1<sep><a>0:OMe</a>", None),
        (MIRRORED, KEY, "wrong_stereochemistry"),
        ("CC=CC(O)c1ccccc1", KEY, "wrong_stereochemistry"),
        ("C[S@@+]([O-])c1ccccc1", "C[S@](=O)c1ccccc1", "wrong_stereochemistry"),
        ("C[C@H]1CC[C@H](O)CC1", "C[C@H]1CC[C@@H](O)CC1", "wrong_stereochemistry"),
        ("*NC(*)=O<sep><a>0:R[1]</a><a>3:Ar</a>", MARKUSH, "wrong_answer"),
        ("Oc1ccccn1", "O=c1cccc[nH]1", "wrong_answer"),
        ("[2H]CO", "CO", "wrong_answer"),
        ("CC(=O)O", "CC(=O)[O-]", "wrong_answer"),
        ("c1cccc1", KEY, "invalid_structure"),
        ("*C<sep><a>7:R</a>", MARKUSH, "invalid_structure"),
    ],
)
def test_any_spelling_of_the_molecule_is_correct(reply, key, mistake):
    assert mistake_in(reply, key) == mistake


@pytest.fixture(scope="module")
def generated():
    return plan_questions(3, 100)


def test_generated_keys_are_recognised_in_any_atom_order(generated):
    for each in (q for q in generated if q.question_type == "Structure Recognition"):
        options = [option.en for option in each.options]
        key = options.pop("ABCD".index(each.key))
        spellings = [key]
        if "<sep>" not in key:
            spellings = Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(key), 5, 1, kekuleSmiles=True)
        for spelling in spellings:
            [found] = stated_structures(f"It is {spelling}.", each.text.en, False)
            assert mistake_in(found, key) is None
        assert all(mistake_in(option, key) for option in options)


@settings(max_examples=200)
@given(st.lists(st.sampled_from([*"Cc1()[]*=@\\. \n", "<sep>", "<a>0:", "</a>", "**", "Answer:"])))
def test_no_reply_is_an_error(pieces):
    for found in stated_structures("".join(pieces), "", False) or ():
        assert mistake_in(found, KEY) is not None


@pytest.mark.parametrize(
    ("text", "choices", "reason"),
    [
        ("What is the E-SMILES of the product containing a tert-butyl group?", OPTIONS, None),
        ("Which SMILES represents compound 3a in the scheme below?", OPTIONS, None),
        ("What is the major product of step 2?", tuple(f"It is `{o}`." for o in OPTIONS), None),
        ("Which of the following is the SMILES of 3a?", OPTIONS, written.NEEDS_OPTIONS),
        ("下列哪个是 3a 的 SMILES？", OPTIONS, written.NEEDS_OPTIONS),
        ("What is the SMILES of 3a?", ("OCC", "CCO", "CCN", "CCC"), written.NEEDS_OPTIONS),
        ("Which SMILES is NOT the product of any entry?", OPTIONS, written.NOT_UNIQUE),
        ("Which product has the highest yield?", OPTIONS, written.NOT_UNIQUE),
        ("Which is the most reactive?", OPTIONS, written.NOT_UNIQUE),
        ("What is the SMILES of a product in the figure?", OPTIONS, written.NOT_UNIQUE),
        ("Which compound appears in the scheme?", OPTIONS, written.NOT_UNIQUE),
        ("What is the oxidant?", ("NBS", "NCS", "CO", "NO"), written.NOT_STRUCTURES),
        ("What is the last intermediate?", ("B", "C", "F", "I"), written.NOT_STRUCTURES),
        ("What is the new bond?", ("C-C", "C=O", "C-N", "C#N"), written.NOT_STRUCTURES),
        ("What is the SMILES of 3a?", (*OPTIONS[:3], "None"), written.NOT_STRUCTURES),
        ("What is 3a?", (*OPTIONS[:3], f"{KEY}, 85%"), written.NOT_STRUCTURES),
        ("What is 3a?", ("CCCO", "*CC<sep><a>0:Bpin</a>", "CCCN", "CCCC"), written.BAD_KEY),
    ],
)
def test_only_questions_with_one_right_structure_are_asked(text, choices, reason):
    usable, left_out = written.written_questions([question(text, choices)])
    assert left_out == ({reason: 1} if reason else {})
    assert [(q.text, q.key, q.choices) for q in usable.values()] == (
        [] if reason else [(text, KEY, ())]
    )


def test_every_generated_structure_is_asked_but_an_undrawn_starting_material(generated):
    questions = [
        question(getattr(q.text, x), tuple(getattr(o, x) for o in q.options), row, x, q.key)
        for row, q in enumerate(generated)
        for x in ("en", "zh")
    ]
    usable, left_out = written.written_questions(questions)
    templates = Counter(each.template for each in generated)
    assert left_out[written.NOT_UNIQUE] == templates["starting_material"] > 0
    assert len(usable) == 2 * (9 + templates["undrawn_intermediate"])


def test_a_set_of_one_type_has_the_seeds_questions_of_that_type(generated, tmp_path):
    options = "--seed", 3, "--count", 2, "--out", tmp_path
    assert cli("qa", "generate", "sfqa", "--type", "structure", *options).status == 0
    wanted = [q for q in generated if q.question_type == "Structure Recognition"]
    made = load_set(tmp_path, "sfqa").in_language("en")
    assert [q.choices for q in made] == [tuple(o.en for o in q.options) for q in wanted[:2]]
    assert "must be one of" in cli("qa", "generate", "sfqa", "--type", "x", *options).stderr


REPLIES = (
    "The SMILES is C1=CC=CC=C1[C@H](O)/C=C\\C.",
    MIRRORED,
    "CCCCO",
    "C1CC(",
    "I cannot read it.",
    f"Reducing CC=CC(=O)c1ccccc1 gives {KEY}",
    f"It is {MIRRORED} or perhaps CCCCO",
)


def write_questions(folder):
    texts = [f"Q{row} asks: what is the SMILES of 3a?" for row in range(len(REPLIES))]
    texts.append("Which of these is made?")
    questions = [question(text, row=row) for row, text in enumerate(texts)]
    write_set(folder / "set", questions, SetInfo(kind="authored"))


def test_a_written_run_is_scored_rescored_verified_and_reported(tmp_path):
    def script(request):
        # The judge corrects the last reply, which it must not do.
        return say(KEY if request["model"] == "judge" else REPLIES[row_of(request)])

    write_questions(tmp_path)
    done = evaluate(tmp_path, script, "--written", "--lang", "en", "--judge", "none")
    for request in done.server.requests:
        text, _ = parts_of(request)
        assert text.startswith(f"Question: Q{row_of(request)} asks: what is the SMILES of 3a?\n")
        assert "C=C" not in text
    assert (done.json["total"], done.json["scored"], done.json["correct"]) == (7, 5, 1)
    assert done.json["written"] == {
        "wrong_stereochemistry": 1,
        "wrong_constitution": 1,
        "invalid_structure": 1,
        "left_out": {written.NEEDS_OPTIONS: 1},
    }
    assert sum(done.json["unanswered"].values()) == 1
    assert "written is true there" in evaluate(tmp_path, script, "--lang", "en").stderr

    judged = tmp_path / "judged"
    done = served(
        tmp_path, script, "qa", "score", tmp_path / "run", "--judge", JUDGE, "--out", judged
    )
    assert "1 only in stereochemistry" in done.stdout
    records = records_in(judged)
    assert [records[f"en-{row}"].outcome for row in (5, 6)] == ["correct", "not_scored"]

    def verified():
        return cli("verify", judged, "--data", tmp_path / "set", "--json").json

    assert (verified()["failed"], verified()["unconfirmed"]) == ([], ["en-5#1"])
    report = build_report([judged])  # a private set
    [(label, *parts, scored, left_out)] = report.tables["sfqa-written"].rows
    assert ([each.counts["count"] for each in parts], scored, left_out) == ([2, 1, 1, 1, 1], 6, 1)
    assert "written" in str(label)
    assert "C=C" not in json.dumps([report.table_files(), report.as_json()])

    forged = records["en-1"].model_copy(
        update={"outcome": "correct", "reason": None, "answer": KEY}
    )
    with (judged / "results.jsonl").open("a") as file:
        file.write(forged.model_dump_json() + "\n")
    assert verified()["failed"] == ["en-1#1"]


def test_it_works_with_tools_and_not_with_a_built_in(tmp_path):
    def script(request):
        is_first = len(request["messages"]) == 1
        assert not is_first or "C=C" not in text_of(request)
        return call(("draw_smiles", {"smiles": MIRRORED})) if is_first else say(KEY)

    write_questions(tmp_path)
    assert "picks an option" in evaluate(tmp_path, script, "--written", model="longest").stderr
    done = evaluate(tmp_path, script, "--written", "--tools", "--lang", "en", "--limit", 2)
    assert (done.json["total"], done.json["correct"]) == (2, 2)
    assert cli("verify", tmp_path / "run", "--data", tmp_path / "set").status == 0

import shutil
from random import Random

import pytest

from rxneval.authoring.content import Option, Words
from rxneval.authoring.draft import Article, Proposal
from rxneval.authoring.export import export
from rxneval.authoring.structures import wrong_structures
from rxneval.errors import InputError
from rxneval.qa.sets.loader import load_set, tasks_in
from rxneval.qa.sets.questions import split_options
from rxneval.qa.structures import draw_png, identity


@pytest.fixture
def article(data, tmp_path):
    return Article.load(shutil.copytree(data / "draft/example", tmp_path / "草 稿/example"))


def accept(article, name, **changes):
    history = article.questions()[name]
    edited = history.edited("T", history.latest.content.model_copy(update=changes), goes_on=False)
    article.save_review(name, edited.decided("T", "accept"))


def test_unreviewed_questions_need_the_flag_and_say_so(article, tmp_path):
    out = tmp_path / "set"
    done = export(article.folder.parent, out, with_unreviewed=True)
    assert (done.sfqa, done.fdqa, done.unreviewed) == (5, 5, 9)
    rows = load_set(out, "sfqa").in_language("zh")
    assert [row.extra["reviewed"] for row in rows] == [True, False, False, False, False]
    assert [row.choices["ABCD".index(row.key)] for row in rows[:3]] == ["85%", "碱", "加成"]
    none, drawn, two, *_ = load_set(out, "fdqa").in_language("en")
    assert none.key == "E"
    right = drawn.images["ABCD".index(drawn.key)].read_bytes()
    assert right == draw_png("COc1ccc(cc1)[C@@H](O)CCC")
    assert {split_options(two.text)[1]["ABCD".index(x)] for x in two.key} == {"20 °C", "40 °C"}
    assert "| openai-api/local/scripted | no | no | 9 |" in (out / "README.md").read_text("utf-8")

    done = export(article.folder.parent, out)
    assert (done.sfqa, done.left_out, tasks_in(out)) == (1, {"unreviewed": 9}, ["sfqa"])
    assert not list(out.glob("*/*.p[dn][fg]"))


def test_an_accepted_question_with_a_fault_stops_the_export(article, tmp_path):
    accept(article, "scheme-1-q3", text=Words(en="Which step is last?"))
    with pytest.raises(InputError, match="scheme-1-q3: It has no Chinese version"):
        export(article.folder, tmp_path / "set")
    assert not (tmp_path / "set").exists()
    assert export(article.folder, tmp_path / "set", ["en"]).sfqa == 2


@pytest.mark.parametrize(
    ("en", "zh"), [("Cs2CO3", "K2CO3"), ("Pd, in DMF", "DMF 中的 Ni"), ("8 h", "6 h")]
)
def test_a_key_that_differs_between_the_languages_stops_the_export(article, tmp_path, en, zh):
    options = article.questions()["scheme-1-q2"].latest.content.options
    accept(
        article,
        "scheme-1-q2",
        options=tuple(Option(en=en, zh=zh, is_right=True) if o.is_right else o for o in options),
    )
    with pytest.raises(InputError, match="in English where the Chinese has"):
        export(article.folder, tmp_path / "set")


@pytest.mark.parametrize("option", ["Options 1 and 2", "Both a and b", "The first two", "Its twin"])
def test_the_reviewed_order_is_exported(article, tmp_path, option):
    texts = "Acid", "Light", "Air", option
    options = tuple(Option(en=text, is_right=text == option) for text in texts)
    for number in range(1, 6):
        accept(article, f"scheme-1-q{number}", options=options, text=Words(en=f"Why {number}?"))
    export(article.folder, tmp_path / "set", ["en"])
    rows = load_set(tmp_path / "set", "sfqa").questions
    assert [(row.choices, row.key) for row in rows] == [(texts, "D")] * 5


def test_a_copied_folder_is_exported_once(article, tmp_path):
    copy = Article.load(shutil.copytree(article.folder, article.folder.with_name("copy")))
    accept(copy, "scheme-1-q2")
    assert export(article.folder.parent, tmp_path / "set").sfqa == 2
    article.save_review("scheme-1-q2", article.questions()["scheme-1-q2"].decided("U", "reject"))
    with pytest.raises(InputError, match="different reviews of scheme-1-q2"):
        export(article.folder.parent, tmp_path / "set")


def test_a_new_proposal_is_not_hidden_by_the_reviews_of_an_old_one(article):
    old = article.proposal("scheme-1")
    article.save_proposal(
        "scheme-1", Proposal(model="m", is_finished=True, questions=old.questions[1:2])
    )
    [name] = [name for name, history in article.questions().items() if history.model == "m"]
    accept(article, name)
    figure = [h.latest for h in article.questions().values() if h.latest.content.figure]
    assert [(each.status, each.content.key) for each in figure] == [
        ("accepted", "C"),
        ("accepted", "D"),
    ]


@pytest.mark.parametrize("smiles", ["CC(=O)c1ccccc1", "O=C(Nc1ccccc1)c1ccccc1", "CCO", "c1ccccc1"])
def test_a_plain_molecule_has_three_near_misses(smiles):
    right, wrong = wrong_structures(smiles, 3, Random(0))
    assert len({identity(each)[0] for each in (right, *(o.structure for o in wrong))} - {None}) == 4


def test_a_damaged_figure_is_not_exported(article, tmp_path):
    article.picture("scheme-1.png").write_text("half a download")
    with pytest.raises(InputError, match="not a usable image"):
        export(article.folder, tmp_path / "set")


def test_a_newer_draft_is_refused(article, tmp_path):
    file = article.folder / "reviews/scheme-1-q1.json"
    file.write_bytes(file.read_bytes().replace(b'"format_version": 1', b'"format_version": 2'))
    with pytest.raises(InputError, match=r"scheme-1-q1\.json: format 2 is newer"):
        export(article.folder, tmp_path / "set")

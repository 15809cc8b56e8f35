import shutil
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rxneval.errors import InputError
from rxneval.qa.authoring.content import Content, Option, Words
from rxneval.qa.authoring.draft import Article
from rxneval.qa.authoring.export import balanced, export
from rxneval.qa.authoring.structures import draw_png
from rxneval.qa.sets.loader import load_set, tasks_in
from rxneval.qa.sets.options import split_options


@pytest.fixture
def article(data, tmp_path):
    return Article.at(shutil.copytree(data / "draft/example", tmp_path / "草 稿/example"))


def accept(article, name, **changes):
    history = article.questions()[name]
    edited = history.edited("T", history.latest.content.model_copy(update=changes), goes_on=False)
    article.save_review(name, edited.decided("T", "accept"))


@given(st.lists(st.integers(0, 4), min_size=1, max_size=40))
def test_right_options_are_dealt_evenly_and_stay_right(counts):
    def content(count):
        options = [Option(en=f"{n}%", is_right=n < count) for n in range(4)]
        return Content(task="fdqa", question_type="Context Reasoning", options=options)

    dealt = balanced([content(count) for count in counts])
    used = Counter(letter for each in dealt for letter in each.key)
    assert max(used[x] for x in "ABCD") - min(used[x] for x in "ABCD") <= 1
    assert [set(each.options) for each in dealt] == [set(content(n).options) for n in counts]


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


def test_a_damaged_figure_is_not_exported(article, tmp_path):
    article.picture("scheme-1.png").write_text("half a download")
    with pytest.raises(InputError, match="not a usable image"):
        export(article.folder, tmp_path / "set")


def test_a_newer_draft_is_refused(article, tmp_path):
    file = article.folder / "reviews/scheme-1-q1.json"
    file.write_bytes(file.read_bytes().replace(b'"format_version": 1', b'"format_version": 2'))
    with pytest.raises(InputError, match=r"scheme-1-q1\.json: format 2 is newer"):
        export(article.folder, tmp_path / "set")

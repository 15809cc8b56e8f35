"""Whatever a label is, it is drawn or refused, and its draft still opens."""

import io
import shutil

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PIL import Image

from rxneval.authoring.audit.auditing import Target, audit
from rxneval.authoring.content import Option
from rxneval.authoring.draft import Article
from rxneval.authoring.export import export
from rxneval.authoring.review.store import ReviewStore
from rxneval.errors import InputError
from rxneval.qa.structures import draw_png, draw_svg

FORMS = [
    "*CC(=O)c1ccccc1<sep><a>0:{}</a>",
    "C[C@H](*)c1ccccc1<sep><a>2:{}</a>",
    "Cc1ccccc1<sep><r>0:{}</r>",
    "*CC*<sep>|Sg:{}|",
]
PIECES = [*"[]?()1R′¹α芳<>&*", "Pd", "<sup>", "</sup>", "<sub>", "</sub>", "<dum>", "<lit>"]
LABELS = st.lists(st.sampled_from(PIECES) | st.characters(codec="utf-8"), max_size=6).map("".join)


def test_each_ordinary_label_has_a_picture_of_its_own():
    labels = ["R", "R′", "R″", "R¹", "R²", "α", "β", "芳基", "烷基", "[1]", "[Pd]", "[M]", "R[1]"]
    pictures = [Image.open(io.BytesIO(draw_png(FORMS[0].format(each)))) for each in labels]
    assert len({picture.tobytes() for picture in pictures}) == len(labels)
    letters = [draw_svg(FORMS[0].format(each)).count("class='atom-") for each in labels]
    assert [count - 1 for count in letters] == [1, 2, 2, 2, 2, 1, 1, 2, 2, 3, 4, 3, 2]  # but the O


@settings(max_examples=100)
@given(st.sampled_from(FORMS), LABELS)
def test_any_label_is_drawn_with_all_its_ink_or_refused(form, label):
    try:
        svg = draw_svg(form.format(label))
    except InputError:
        return
    assert " d=''" not in svg


@pytest.fixture(scope="module")
def article(data, tmp_path_factory):
    folder = shutil.copytree(data / "draft/example", tmp_path_factory.mktemp("labels") / "a")
    shutil.rmtree(folder / "reviews")
    (folder / "proposals/scheme-1.json").unlink()
    return Article.load(folder)


@settings(max_examples=25)
@given(st.sampled_from(FORMS), LABELS)
@example(FORMS[0], "芳基")
@example(FORMS[0], "[Pd]")
@example(FORMS[0], "\U000e0041")
@example(FORMS[2], "R" * 1500)
def test_any_label_goes_through_review_audit_and_export(article, form, label):
    history = article.questions()["article-q2"]
    content, structure = history.revisions[0].content, form.format(label)
    options = (Option(structure=structure, is_right=True), *content.options[1:])
    edited = history.edited("T", content.model_copy(update={"options": options}), goes_on=True)
    article.save_review("article-q2", edited)
    try:
        is_drawn = bool(draw_png(structure))
    except InputError:
        is_drawn = False
    assert ReviewStore(article.folder).overview({})["problems"] == []
    assert (audit(Target.load(str(article.folder))).errors == 0) == is_drawn
    done = export(article.folder, article.folder.with_name("set"), with_unreviewed=True)
    assert done.fdqa == 4 + is_drawn

import json
import re
import shutil

import pypdfium2
import pytest

from rxneval.errors import InputError
from rxneval.qa.generated import generate_set
from rxneval.qa.sets.layout import content_of, info_file, pdf_name
from rxneval.qa.sets.loader import load_set


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("sets") / "新 题目"
    generate_set("sfqa", 4, 12, out)
    generate_set("fdqa", 4, 8, out)
    return out


def contents(folder, task, count):
    return [
        (q.language, q.text, q.choices, q.key, q.source, [content_of(image) for image in q.images])
        for q in load_set(folder, task).questions
        if q.row < count
    ]


@pytest.mark.parametrize(("task", "count"), [("sfqa", 7), ("fdqa", 3)])
def test_another_process_gives_the_same_first_questions(rxneval, folder, tmp_path, task, count):
    arguments = "qa", "generate", task, "--seed", 4, "--count", count, "--out", tmp_path, "--json"
    done = rxneval(*arguments, env={"PYTHONHASHSEED": "99"})
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout)["count"] == count
    assert len(contents(tmp_path, task, 100)) == 2 * count
    assert contents(tmp_path, task, count) == contents(folder, task, count)
    for pdf in tmp_path.glob("pdf_files/*"):
        assert pdf.read_bytes() == (folder / "pdf_files" / pdf.name).read_bytes()


def test_a_generated_set_is_replaced_by_another_seeds(folder, tmp_path):
    generate_set("sfqa", 4, 2, tmp_path)
    generate_set("sfqa", 5, 1, tmp_path)
    assert load_set(tmp_path, "sfqa").info.provenance["seed"] == 5
    assert contents(tmp_path, "sfqa", 2) != contents(folder, "sfqa", 1)


def test_an_article_is_a_whole_paper_in_its_own_fonts(folder):
    for doi in {question.source.doi for question in load_set(folder, "fdqa").questions}:
        file = folder / "pdf_files" / pdf_name(doi)
        with pypdfium2.PdfDocument(file) as document:
            assert 4 <= len(document) <= 8
            text = " ".join(page.get_textpage().get_text_range() for page in document)
        parts = "Table 1.", "Table 2.", "Scheme 1.", "Scheme 2.", "Scheme 3.", "General procedure"
        assert all(part in text for part in (*parts, "invented"))
        content = file.read_bytes()
        assert len(re.findall(b"/BaseFont ", content)) == len(re.findall(b"/FontFile ", content))


def test_questions_from_elsewhere_are_never_overwritten(tmp_path):
    generate_set("sfqa", 4, 1, tmp_path)
    info_file(tmp_path, "sfqa").unlink()
    shutil.rmtree(tmp_path / ".rxneval")
    before = contents(tmp_path, "sfqa", 1)
    with pytest.raises(InputError, match=r"Refusing to overwrite .*parquet"):
        generate_set("sfqa", 5, 1, tmp_path)
    assert contents(tmp_path, "sfqa", 1) == before


@pytest.mark.parametrize(
    ("seed", "count", "cause"), [(1, 0, "count"), (1, 10_001, "10,000"), (-1, 1, "seed")]
)
def test_bad_numbers_are_refused_before_anything_is_written(rxneval, tmp_path, seed, count, cause):
    done = rxneval(
        "qa", "generate", "sfqa", "--seed", seed, "--count", count, "--out", tmp_path / "x"
    )
    assert done.returncode == 2
    assert cause in done.stderr
    assert not (tmp_path / "x").exists()

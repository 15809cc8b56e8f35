import pytest
from question_sets import doi, evaluate, pdf, write_fdqa
from scripted_server import say

from rxneval.errors import InputError, NotScoredError
from rxneval.qa.sets.articles import Library
from rxneval.qa.sets.pages import render_pages
from rxneval.qa.sets.questions import Source

DOI, OTHER = "10.5555/acs.test.1c01234", "10.5555/s41467-020-1"


def find(folder):
    return Library(folder, [DOI, OTHER]).pdf_of(Source(doi=DOI))


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("10.5555_acs.test.1c01234.pdf", []),
        ("10.5555%2FACS.test.1c01234.PDF", []),
        ("acs.test.1c01234.pdf", []),
        ("论文 1.pdf", [f"Cite this: https://doi.org/{DOI.upper()}."]),
        ("wrapped.pdf", ["DOI: 10.5555/acs.", "test.1c01234"]),
    ],
)
def test_an_article_is_found_by_its_name_or_its_first_page(tmp_path, name, lines):
    (tmp_path / name).write_bytes(pdf(*lines))
    (tmp_path / "junk.pdf").write_text("junk")
    assert find(tmp_path).name == name


@pytest.mark.parametrize("lines", [[DOI + "5"], [DOI + ".s001"], [OTHER, f"A reply to {DOI}"]])
def test_another_article_is_never_taken_for_it(tmp_path, lines):
    (tmp_path / "a.pdf").write_bytes(pdf(*lines))
    with pytest.raises(NotScoredError, match=f"https://doi.org/{DOI}"):
        find(tmp_path)


def test_two_different_files_for_one_doi_are_named(tmp_path):
    (tmp_path / "a.pdf").write_bytes(pdf(DOI))
    (tmp_path / "copy.pdf").write_bytes(pdf(DOI))
    assert find(tmp_path).name == "a.pdf"
    (tmp_path / "preprint.pdf").write_bytes(pdf(DOI, "An earlier version"))
    with pytest.raises(NotScoredError, match=r"preprint\.pdf both match"):
        find(tmp_path)


TITLE = ["A title", "over two lines", "Some Authors", "An Institute", "A City"]


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("a.pdf", ["Supporting Information", f"for DOI: {DOI}"]),
        ("a.pdf", ["S1", *TITLE, DOI]),
        ("a.pdf", ["Electronic Supplementary Material (ESI) for Test.", *TITLE, DOI]),
        ("a.pdf", ["A Journal", DOI, "Supplementary Materials for", *TITLE]),
        ("a.pdf", [*TITLE, "SUPPORTING  INFORMATION", DOI]),
        ("a.pdf", [DOI, "Peer Review File"]),
        ("ol5c0001_si_001.pdf", [DOI]),
        ("1-s2.0-S00-mmc1.pdf", [DOI]),
        ("41467_2020_1_MOESM1_ESM.pdf", [DOI]),
    ],
)
def test_supporting_information_is_not_the_article(tmp_path, name, lines):
    (tmp_path / name).write_bytes(pdf(*lines))
    with pytest.raises(NotScoredError, match=f"{name} prints its DOI, but looks like supporting"):
        find(tmp_path)
    (tmp_path / "z.pdf").write_bytes(pdf(DOI))
    assert find(tmp_path).name == "z.pdf"


@pytest.mark.parametrize(
    "lines",
    [
        ["A title", "* Supporting Information"],
        [*TITLE, "Supporting Information", "ABSTRACT: We made it."],
        [*TITLE, "Supporting information for this article is available online."],
        [*TITLE, "Electronic supplementary information (ESI) available: spectra."],
    ],
)
def test_an_article_may_point_to_its_supporting_information(tmp_path, lines):
    (tmp_path / "a.pdf").write_bytes(pdf(*lines, DOI))
    assert find(tmp_path).name == "a.pdf"


def test_a_run_sends_no_supporting_information_and_names_a_match_by_printed_doi(tmp_path):
    write_fdqa(tmp_path / "set", "A")
    (folder := tmp_path / "pdfs").mkdir()
    (folder / "one.pdf").write_bytes(pdf("Supporting Information", f"for DOI: {doi(0)}"))
    done = evaluate(tmp_path, lambda _: say("A"), "--pdfs", folder, task="fdqa")
    assert (done.status, done.json["scored"], done.server.requests) == (3, 0, [])
    assert "one.pdf prints its DOI" in done.stderr
    (folder / "two.pdf").write_bytes(pdf(doi(0)))
    done = evaluate(tmp_path, lambda _: say("A"), "--pdfs", folder, task="fdqa")
    named = f"two.pdf is taken for the article {doi(0)}"
    assert (done.status, done.json["correct"]) == (0, 2)
    assert named in done.json["warnings"][0]
    assert done.stderr.index(named) < done.stderr.index("#1: correct")


def test_typeset_articles_are_matched_by_their_first_pages(data, tmp_path):
    own = "10.1234/typeset.2026.7"
    (tmp_path / "0.pdf").symlink_to(data / "table_dropped.pdf")
    (tmp_path / "1.pdf").symlink_to(data / "outputs_v1/export/pdf_files/10.1234_typeset.2026.7.pdf")
    assert Library(tmp_path, [own, DOI]).pdf_of(Source(doi=own)).name == "1.pdf"


def test_published_articles_are_matched_by_their_first_pages(data, tmp_path):
    folder = data.parents[2] / "shared" / "qa" / "pdfs"
    if not folder.is_dir():
        pytest.skip("the sample articles are not beside the checkout")
    dois = "10.1021/acs.jnatprod.9b01284", "10.1039/C3PY01075A", "10.3390/molecules14093780"
    for number, file in enumerate(sorted(folder.glob("*.pdf"))):
        (tmp_path / f"{number}.pdf").symlink_to(file)
    library = Library(tmp_path, dois)
    assert [library.pdf_of(Source(doi=doi)).stem for doi in dois] == ["0", "1", "2"]


def test_a_huge_page_is_refused_before_it_is_drawn(tmp_path):
    (tmp_path / "a.pdf").write_bytes(pdf(size=(14_000, 14_000)))
    with pytest.raises(InputError, match="page 1 at 144 dpi has over 40 million pixels"):
        render_pages(tmp_path / "a.pdf", 144)

import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted_author import (
    DOI,
    PRODUCT,
    TITLE,
    author,
    figure_questions,
    step_of,
    write_article,
    wrong_options,
)
from scripted_server import MODEL, ScriptedServer, fail, say, text_of

from rxneval.authoring.draft import Article, article_folders
from rxneval.authoring.intake import own_doi
from rxneval.authoring.proposing.building import build, estimate_build
from rxneval.authoring.proposing.replies import json_in, read_entries
from rxneval.models.options import ModelOptions
from rxneval.qa.esmiles import structure_key

OPTIONS = ModelOptions(connections=1, timeout_seconds=30, retries=0, wait=0, check=False)


@pytest.fixture
def server(tmp_path, monkeypatch):
    with ScriptedServer(author) as server:
        for name, value in server.environment(tmp_path).items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture(scope="module")
def pdf(tmp_path_factory):
    return write_article(tmp_path_factory.mktemp("pdf") / "文 章.pdf")


def files(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_a_build_and_then_another_with_more_articles(server, pdf, tmp_path):
    draft = tmp_path / "draft"
    assert estimate_build([pdf], draft, MODEL, OPTIONS).calls == 5
    assert not draft.exists()
    built = build([pdf], draft, MODEL, OPTIONS)
    assert (built.figures, built.without_reaction, built.sfqa, built.fdqa) == (2, 1, 5, 5)
    article = Article.at(*article_folders(draft))
    assert (article.info.source.doi, article.info.source.title) == (DOI, TITLE)
    questions = article.questions()
    rights = [sum(o.is_right for o in h.latest.content.options) for h in questions.values()]
    assert rights == [1, 1, 1, 1, 1, 0, 1, 2, 3, 4]
    for name in ("scheme-1-q5", "article-q2"):
        options = questions[name].latest.content.options
        assert len({structure_key(each.structure) for each in options}) == 4
        for each in options:
            assert (structure_key(each.structure) == structure_key(PRODUCT)) == each.is_right
            assert each.origin.startswith("Made by code") != each.is_right

    article.save_review("scheme-1-q1", questions["scheme-1-q1"].decided("T", "reject"))
    renamed = article.folder.rename(draft / "shared out")
    before, server.requests = files(renamed), []
    (tmp_path / "bad.pdf").write_text("<html>")
    more = [tmp_path / "bad.pdf", pdf, write_article(tmp_path / "b.pdf", "10.1234/b", seed=1)]
    built = build(more, draft, MODEL, OPTIONS)
    assert (built.articles, built.remaining, len(built.bad_files)) == (2, 0, 1)
    assert len(server.requests) == 4
    assert files(renamed) == before


def test_failures_lose_nothing_else_and_a_resume_repeats_no_step(server, pdf, tmp_path):
    def flaky(request):
        if step_of(request) == "Scheme":
            questions = figure_questions()
            if len(request["messages"]) == 1:
                questions[4]["answer"]["structure"] = "C1CC"
            return say(json.dumps({"questions": questions}))
        faults = {"wrong": fail(400, "No."), "Figure": say("I would rather not.")}
        return faults.get(step_of(request)) or author(request)

    server.script = flaky
    built = build([pdf], tmp_path, MODEL, OPTIONS)
    assert (built.sfqa, built.fdqa, built.remaining, len(built.failures)) == (0, 5, 2, 2)
    assert any("Entry 5, structure: 'C1CC' is not valid" in text_of(r) for r in server.requests)

    server.script, server.requests = author, []
    built = build([pdf], tmp_path, MODEL, OPTIONS)
    assert (built.sfqa, built.remaining, built.failures) == (5, 0, {})
    assert Counter(map(step_of, server.requests)) == {"wrong": 1, "Figure": 1}


def test_the_model_writes_wrong_structures_where_code_could_only_swap_elements(
    server, pdf, tmp_path
):
    isomers = [f"c1ccc2c(c1)oc1{ring}c12" for ring in ("c(F)ccc", "cc(F)cc", "ccc(F)c", "cccc(F)")]

    def script(request):
        if step_of(request) not in ("Scheme", "wrong"):
            return author(request)
        reply = {"questions": figure_questions()}
        reply["questions"][4]["answer"]["structure"] = isomers[0]
        if step_of(request) == "wrong":
            own = {"number": 5, "wrong": [{"structure": each} for each in isomers[1:]]}
            reply = {"questions": [*map(wrong_options, range(1, 5)), own]}
        return say(json.dumps(reply))

    server.script = script
    build([pdf], tmp_path, MODEL, OPTIONS)
    questions = Article.at(*article_folders(tmp_path)).questions()
    options = questions["scheme-1-q5"].latest.content.options
    assert {each.structure: each.is_right for each in options} == {
        each: each == isomers[0] for each in isomers
    }


def test_a_cap_stops_the_build(server, pdf, tmp_path):
    built = build([pdf], tmp_path, MODEL, OPTIONS.model_copy(update={"max_tokens": 1}))
    assert "--max-tokens" in built.stopped
    assert len(server.requests) == 1


def test_json_as_models_write_it():
    reply = '<think>{"questions": [0]}</think>Sure {x}:\n```\n{"questions": ["C/C=C\\C\\\\O"]}\n```'
    assert json_in(reply) == {"questions": ["C/C=C\\C\\O"]}


@given(st.lists(st.sampled_from(['{"questions"', ":", "[", "]", "}", '"', "\\", "1", ",", "\\u"])))
def test_any_reply_gives_entries_or_a_fault(pieces):
    entries, faults = read_entries("".join(pieces), str, 5)
    assert len(entries) == 5 or faults


def test_an_articles_own_doi_outnumbers_those_it_cites():
    assert own_doi("", ["See 10.1021/old.1, DOI:10.1039/D6SC1A.", "10.1039/d6sc1a"]).endswith(
        "SC1A"
    )
    assert own_doi("", ["No DOI", "", "Reference 1: 10.1021/old.1"]) == ""

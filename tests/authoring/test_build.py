import json
import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted_author import (
    DOI,
    PRODUCT,
    TITLE,
    article_questions,
    author,
    figure_questions,
    step_of,
    words,
    write_article,
    wrong_options,
)
from scripted_server import MODEL, ScriptedServer, fail, say, text_of

from rxneval.authoring.audit.auditing import Target, audit
from rxneval.authoring.content import Words
from rxneval.authoring.draft import Article, article_folders
from rxneval.authoring.export import export
from rxneval.authoring.intake import own_doi
from rxneval.authoring.proposing.building import BlindCheck, build, estimate_build
from rxneval.authoring.proposing.replies import json_in, read_entries
from rxneval.authoring.review.store import Change, DisplayedQuestion, ReviewStore
from rxneval.errors import InputError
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
    assert estimate_build([pdf], draft, MODEL, OPTIONS, check=None).calls == 5
    assert not draft.exists()
    built = build([pdf], draft, MODEL, OPTIONS)
    assert (built.figures, built.without_reaction, built.sfqa, built.fdqa) == (2, 1, 5, 5)
    article = Article.load(*article_folders(draft))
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
    assert len(server.requests) == 4 + 10  # and a blind try at each question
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
    assert Counter(map(step_of, server.requests)) == {"wrong": 1, "Figure": 1, "blind": 5}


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
    questions = Article.load(*article_folders(tmp_path)).questions()
    options = questions["scheme-1-q5"].latest.content.options
    assert {each.structure: each.is_right for each in options} == {
        each: each == isomers[0] for each in isomers
    }


def test_a_cap_stops_the_build(server, pdf, tmp_path):
    built = build([pdf], tmp_path, MODEL, OPTIONS.model_copy(update={"max_tokens": 1}))
    assert "--max-tokens" in built.stopped
    assert len(server.requests) == 1


KNOWN = "Base", "Addition"  # what the blind model knows to be right


def numbers_to_rewrite(request):
    return [int(n) for n in re.findall(r'^\{"number": (\d)', text_of(request), re.MULTILINE)]


def adversary(request):
    """Question 2 is fixed at once. Question 3 is rewritten, but always gives itself away."""
    text = text_of(request)
    if step_of(request) == "blind":
        found = re.search(rf"^([A-D])\. ({'|'.join(KNOWN)})$", text, re.MULTILINE)
        if "run 0" in text:
            return say("Such lists are traps.\nAnswer: E")
        return say(f"A or B? Textbooks say {found[2]}.\nAnswer: {found[1]}" if found else "No idea")
    if step_of(request) != "rewrite":
        return author(request)
    if "whose pages follow" in text:
        new = article_questions()[2] | {"question": words("Which held in run 9?", "第 9 次呢？")}
        return say(json.dumps({"questions": [new | {"number": 1}]}))
    step = 8 if "step 7" in text else 7
    new = {
        2: figure_questions()[3]
        | wrong_options(4)
        | {"question": words("Which entry uses K2CO3?", "哪一项使用 K2CO3？")},
        3: figure_questions()[2]
        | wrong_options(3)
        | {"question": words(f"What is step {step}?", f"第 {step} 步是什么？")},
    }
    entries = [new[number] | {"number": number} for number in numbers_to_rewrite(request)]
    return say(json.dumps({"questions": entries}))


def texts(draft):
    questions = Article.load(*article_folders(draft)).questions()
    return {name: history.latest.content.text.en for name, history in questions.items()}


def blind_findings(draft):
    found = audit(Target.load(str(draft))).findings
    return [(f.question.split("/")[1], f.severity) for f in found if f.check == "blind"]


def test_questions_that_are_answered_blind_are_rewritten_or_held_back(server, pdf, tmp_path):
    server.script, draft, out = adversary, tmp_path / "draft", tmp_path / "set"
    estimate = estimate_build([pdf], draft, MODEL, OPTIONS)
    built = build([pdf], draft, MODEL, OPTIONS)
    assert (built.sfqa, built.fdqa, built.rewritten, built.answered_blind) == (5, 5, 4, 1)
    assert [role.role for role in estimate.roles] == ["model", "blind"]
    # For each of three jobs: its steps and two rewrites, each sent back once; three checks of five.
    assert estimate.at_most.calls == 2 * (4 + 4 + 3) + 3 * 3 * 5 * 4
    assert built.spent.replies == len(server.requests) < estimate.calls
    now = texts(draft)
    assert [now[name] for name in ("scheme-1-q2", "scheme-1-q3", "article-q1")] == [
        "Which entry uses K2CO3?",
        "What is step 8?",
        "Which held in run 9?",
    ]
    rewrites = [r for r in server.requests if "the figure below" in text_of(r)]
    rewrites = [r for r in rewrites if step_of(r) == "rewrite"]
    assert list(map(numbers_to_rewrite, rewrites)) == [[2, 3], [3]]
    assert "Textbooks say Base." in text_of(rewrites[0])
    for request in server.requests:
        if step_of(request) == "blind" and "run 1" not in text_of(request):
            assert {part["type"] for part in request["messages"][0]["content"]} == {"text"}
            assert "It is drawn" not in text_of(request)

    assert blind_findings(draft) == [("scheme-1-q3", "error")]
    done = export(draft, out, with_unreviewed=True)
    assert (done.sfqa, done.left_out) == (4, {"answered blind": 1})

    store, article = ReviewStore(draft), Article.load(*article_folders(draft))

    def change(action, **more):
        latest = article.questions()["scheme-1-q3"].latest
        seen = DisplayedQuestion(status=latest.status, content=latest.content)
        store.change(
            article.name, "scheme-1-q3", Change(action=action, reviewer="T", seen=seen, **more)
        )

    content = article.questions()["scheme-1-q3"].latest.content
    change(
        "edit",
        content=content.model_copy(update={"text": Words(en="Name step 8.", zh="第 8 步？")}),
    )
    with pytest.raises(InputError, match=r"Not accepted.*without the figure") as refusal:
        change("accept")
    change("overrule", finding=str(refusal.value).removeprefix("Not accepted. "))
    change("accept")
    assert export(draft, out).sfqa == 1


def test_a_blind_error_is_cleared_when_its_model_fails_on_the_edited_question(
    server, pdf, tmp_path
):
    server.script = adversary
    built = build([pdf], tmp_path, MODEL, OPTIONS, limit=1, check=BlindCheck(rounds=0))
    assert (built.rewritten, built.answered_blind) == (0, 2)
    article = Article.load(*article_folders(tmp_path))
    for name in ("scheme-1-q2", "scheme-1-q3"):
        history = article.questions()[name]
        options = history.latest.content.options[::-1]
        if name == "scheme-1-q2":
            options = tuple(each.model_copy(update={"en": f"{each.en}s"}) for each in options)
        edited = history.latest.content.model_copy(update={"options": options})
        article.save_review(name, history.edited("T", edited, goes_on=False))
    assert len(blind_findings(tmp_path)) == 2
    target = Target.load(str(tmp_path))
    audit(target, target.blind_test(MODEL, OPTIONS, ["en"], None, None))
    assert blind_findings(tmp_path) == [("scheme-1-q3", "error")]


def test_a_loop_that_the_cap_stops_again_and_again_repeats_no_request(server, pdf, tmp_path):
    server.script = adversary
    build([pdf], tmp_path / "whole", MODEL, OPTIONS, limit=1)
    whole, server.requests = Counter(map(step_of, server.requests)), []
    draft, cap, stops = tmp_path / "draft", 0, 0
    while True:
        options = OPTIONS.model_copy(update={"max_tokens": cap + 1})
        built = build([pdf], draft, MODEL, options, limit=1)
        if not built.stopped:
            break
        assert texts(draft) == {}  # nothing is reviewed or exported before its check
        cap, stops = built.spent.total_tokens * 3 // 2, stops + 1
    assert stops > 3
    assert Counter(map(step_of, server.requests)) == whole
    assert texts(draft) == texts(tmp_path / "whole")


def test_the_same_question_again_is_not_a_rewrite_nor_a_cut_off_reply_a_check(
    server, pdf, tmp_path
):
    def script(request):
        if step_of(request) == "blind" and is_cut_off:
            return say("Let me", finish_reason="length")
        if step_of(request) != "rewrite":
            return adversary(request)
        same = [figure_questions()[n - 1] | wrong_options(n) for n in (2, 3)]
        return say(json.dumps({"questions": same}))

    server.script, is_cut_off = script, True
    built = build([pdf], tmp_path, MODEL, OPTIONS, limit=1)
    assert (built.sfqa, len(built.failures)) == (0, 1)
    is_cut_off = False
    built = build([pdf], tmp_path, MODEL, OPTIONS, limit=1)
    assert (built.sfqa, built.rewritten, built.answered_blind) == (5, 0, 2)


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

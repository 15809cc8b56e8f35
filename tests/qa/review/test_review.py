"""The review server as a process of its own, and its page in a real browser."""

import json
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from scripted_author import author, write_article
from scripted_server import MODEL, ScriptedServer, say, text_of
from typer.testing import CliRunner

from rxneval.cli.main import app
from rxneval.qa.authoring.draft import Article
from rxneval.qa.sets.loader import load_set

expect.set_options(timeout=30_000)


@contextmanager
def serving(command, draft, *options, port=0):
    arguments = [command, "qa", "review", draft, "--no-browser", "--port", str(port), *options]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())[0]
        finally:
            process.kill()


@pytest.fixture(scope="module")
def server(command, tmp_path_factory):
    """Each test puts its own article into the one draft, so that one server does for all."""
    draft = tmp_path_factory.mktemp("draft")
    (draft / "broken").mkdir()
    (draft / "broken/article.json").write_text("{")
    with serving(command, draft, "--reviewer", "Tester") as (_, url):
        yield draft, url


@pytest.fixture
def article(server, data):
    folder = shutil.copytree(data / "draft/example", server[0] / "文 #1")
    yield Article.at(folder)
    shutil.rmtree(folder)


@pytest.fixture
def visit(browser):
    context, errors = browser.new_context(), []

    def open_page(url):
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(url)
        expect(page.locator("#title")).to_contain_text("of 5")
        return page

    yield open_page
    context.close()
    assert errors == []


def rxneval(*arguments, env=None):
    """The command, in this process to save its start. Playwright holds this thread's loop."""
    with ThreadPoolExecutor(1) as thread:
        done = thread.submit(CliRunner().invoke, app, list(map(str, arguments)), env=env).result()
    assert done.exit_code == 0, (done.output, done.exception)
    return done.stdout


def press(page, key, then):
    page.keyboard.press(key)
    expect(page.locator("body")).to_contain_text(then)


def retype(page, selector, text):
    page.fill(selector, text)
    expect(page.locator("#saved")).to_have_text("Saved")
    page.keyboard.press("Escape")


def call(url, path, body=None, **headers):
    """Send the path exactly as it is written."""
    connection = HTTPConnection(urlsplit(url).netloc, timeout=30)
    headers = {
        "Content-Type": "application/json",
        **{k.replace("_", "-"): v for k, v in headers.items()},
    }
    connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
    status = connection.getresponse().status
    connection.close()
    return status


def test_a_reviewers_edit_travels_from_the_pdf_to_the_run(command, visit, tmp_path):
    draft, exported, edit = tmp_path / "draft", tmp_path / "set", "What <b>yield</b> has 3a?"
    with ScriptedServer(author) as model:
        env = model.environment(tmp_path)
        pdf = write_article(tmp_path / "a.pdf")
        rxneval("qa", "build", pdf, "--model", MODEL, "--out", draft, env=env)

        with serving(command, draft) as (_, url):
            page = visit(url)
            page.fill("#name", "Tester")
            page.keyboard.press("Enter")
            expect(page.locator("#who")).to_have_text("Tester")
            retype(page, "#text-en", edit)
            retype(page, ".option.right .en", "86%")
            retype(page, ".option.right .zh", "86%")
            press(page, "a", then="Scheme 1 · 2 of 5")
            press(page, "r", then="Scheme 1 · 3 of 5")
            page.click("#rail [title^='article-q2']")
            expect(page.locator(".option img")).to_have_count(4)
            press(page, "a", then="2 accepted · 1 rejected")

        rxneval("qa", "export", draft, "--out", exported)
        model.requests = []
        model.script = lambda r: say(
            found[1] if (found := re.search(r"(.)\. 86%", text_of(r))) else "E"
        )
        for task, correct in (("sfqa", 2), ("fdqa", 0)):
            run = "run", task, "--data", exported, "--model", MODEL, "--out", tmp_path / task
            summary = json.loads(rxneval(*run, "--json", env=env))
            assert (summary["scored"], summary["correct"]) == (2, correct)
    assert sum(edit in text_of(request) for request in model.requests) == 1
    assert edit in (tmp_path / "sfqa/results.jsonl").read_text("utf-8")
    extra = load_set(exported, "sfqa").questions[0].extra
    assert (extra["written_by"], extra["edited"], extra["reviewers"]) == ("model", True, ["Tester"])


def test_killing_the_server_loses_nothing(command, data, visit, tmp_path):
    article = Article.at(shutil.copytree(data / "draft/example", tmp_path / "a"))
    with serving(command, article.folder, "--reviewer", "Tester") as (process, url):
        page = visit(url)
        retype(page, "#text-en", "Saved before the kill")
        page.fill("#reasoning", "Typed as it dies")
        process.kill()
        process.wait()
    page.fill("#text-zh", "之后输入")
    expect(page.locator("#alert")).to_contain_text("Not saved")
    assert article.questions()["scheme-1-q2"].latest.content.text.en == "Saved before the kill"
    with serving(command, article.folder, port=urlsplit(url).port):
        expect(page.locator("#saved")).to_have_text("Saved")
    content = article.questions()["scheme-1-q2"].latest.content
    assert (content.text.zh, content.reasoning) == ("之后输入", "Typed as it dies")


def test_a_stale_tab_cannot_overwrite(server, article, visit):
    first, second = visit(server[1]), visit(server[1])
    retype(first, "#text-en", "The newer edit")
    second.fill("#text-en", "The stale edit")
    expect(second.locator("#alert")).to_contain_text("Tester changed this question")
    second.keyboard.press("Control+Enter")
    second.click("#alert button")
    expect(second.locator("#text-en")).to_have_value("The newer edit")
    latest = article.questions()["scheme-1-q2"].latest
    assert (latest.content.text.en, latest.status) == ("The newer edit", "pending")


def test_the_keyboard_decides_changes_and_undoes(server, article, visit):
    page, original = visit(server[1]), article.questions()["scheme-1-q2"].latest.content
    expect(page.locator("#alert")).to_contain_text("article.json: Invalid JSON")
    expect(page.locator("#findings")).to_contain_text("without the figure")
    other = next(n for n, option in enumerate(original.options) if not option.is_right)
    page.keyboard.type(f"t{other + 1}")
    press(page, "a", then="Scheme 1 · 3 of 5")
    latest = article.questions()["scheme-1-q2"].latest
    assert (latest.reviewer, latest.content.key) == ("Tester", "ABCD"[other])
    assert latest.content.question_type == "Mechanism & Process"

    page.keyboard.type("uuu")
    expect(page.locator("#type")).to_have_value("Reagent Roles & Functions")
    latest = article.questions()["scheme-1-q2"].latest
    assert (latest.status, latest.content) == ("pending", original)

    width = page.locator("#picture").bounding_box()["width"]
    page.keyboard.press("+")
    assert page.locator("#picture").bounding_box()["width"] == pytest.approx(1.4 * width, rel=0.05)
    page.keyboard.press("v")
    expect(page.locator("#picture")).to_have_js_property("naturalHeight", 2200)


def test_writing_a_structure_question(server, article, visit):
    page = visit(server[1])
    press(page, "n", then="Scheme 1 · 6 of 6")
    page.keyboard.type("Which is 3c?")
    press(page, "Control+Enter", then="Not accepted")
    retype(page, ".option .structure >> nth=0", "Cc1ccc(Br)cc1C(O")
    expect(page.locator(".flags").first).to_contain_text("not valid SMILES")
    retype(page, ".option .structure >> nth=0", "Cc1ccc(Br)cc1[C@H](O)CC")
    expect(page.locator(".option img")).to_have_count(1)
    page.keyboard.type("1m")
    expect(page.locator(".option img")).to_have_count(4)
    press(page, "a", then="2 accepted")
    [history] = [each for each in article.questions().values() if each.model is None]
    assert (history.latest.content.text.en, history.latest.content.key) == ("Which is 3c?", "A")


def test_other_origins_are_refused(server, article):
    url, path = server[1], "/api/articles/%E6%96%87%20%231/questions"
    new = {"reviewer": "T", "figure": None}
    assert call(url, path, new, Origin="https://example.org") == 403
    assert call(url, path, new, Origin="null") == 403
    assert call(url, path, new, Content_Type="text/plain") == 415
    assert call(url, "/api/draft", Host=f"example.org:{urlsplit(url).port}") == 403
    assert call(url, "/api/draft", Sec_Fetch_Site="same-site") == 403
    assert call(url, path, {**new, "reviewer": " "}) == 400
    assert len(article.questions()) == 10
    assert call(url, path, new, Origin=url.rstrip("/")) == 200


def test_only_the_drafts_own_files_are_served(server, article, tmp_path):
    url, base = server[1], "/api/articles/%E6%96%87%20%231"
    assert call(url, f"{base}/figures/scheme-1.png") == 200
    for path in ("/figures/..%2Farticle.json", "/figures/article.pdf", "/pages/0", "/../../pdf"):
        assert call(url, base + path) == 404
    assert call(url, "/static/../app.py") == call(url, "/api/articles/../pdf") == 404
    (tmp_path / "outside").write_text("not the draft's")
    (article.folder / "figures/figure-1.png").unlink()
    (article.folder / "figures/figure-1.png").symlink_to(tmp_path / "outside")
    assert call(url, f"{base}/figures/figure-1.png") == 400

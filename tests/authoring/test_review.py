"""The review server as a process of its own, and its page in a real browser."""

import json
import re
import shutil
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection
from itertools import pairwise
from random import Random
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from scripted_author import author, write_article
from scripted_server import MODEL, ScriptedServer, say, text_of
from typer.testing import CliRunner

from rxneval.authoring.draft import Article
from rxneval.authoring.export import export
from rxneval.cli.main import app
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
    yield Article.load(folder)
    shutil.rmtree(folder)


@pytest.fixture
def visit(browser):
    """Open a tab. All are in one browser, but for those given a `profile` of their own."""
    contexts, errors = {}, []

    def open_page(url, name=None, profile=None):
        if profile not in contexts:
            contexts[profile] = browser.new_context()
        context = contexts[profile]
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(url)
        expect(page.locator("#title")).to_contain_text("of 5")
        if name:
            page.click("#who")
            page.fill("#name", name)
            page.keyboard.press("Enter")
        return page

    yield open_page
    for context in contexts.values():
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


def saved(page):
    expect(page.locator("#saved")).to_have_text("Saved")


@contextmanager
def cut_off(page):
    """The page cannot reach the server, so it neither saves nor learns of others' changes."""
    page.evaluate("""() => {
        window.realFetch = window.fetch;
        window.fetch = () => Promise.reject(new TypeError());
    }""")
    yield
    page.evaluate("() => { window.fetch = window.realFetch; }")


def statuses(article):
    return [each.latest.status for each in article.questions().values()][1:5]


def latest(article):
    """The question on which the page opens."""
    return article.questions()["scheme-1-q2"].latest


def retype(page, selector, text):
    page.fill(selector, text)
    saved(page)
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
            saved(page)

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
    article = Article.load(shutil.copytree(data / "draft/example", tmp_path / "a"))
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


@pytest.mark.parametrize(("choice", "kept"), [("Keep mine", "Stale"), ("Keep the saved", "Newer")])
def test_a_conflict_shows_both_versions_and_either_is_kept(server, article, visit, choice, kept):
    first, second = visit(server[1]), visit(server[1])
    with cut_off(second):
        second.fill("#text-en", "Stale")
        second.fill("#reasoning", "No clash")
        retype(first, "#text-en", "Newer")
    expect(second.locator("#conflict td")).to_have_text(["Stale", "Newer"])
    second.reload()
    expect(second.locator("#text-en")).to_have_value("Stale")
    second.focus("#pages")
    for _ in range(1 if kept == "Stale" else 2):
        second.keyboard.press("Tab")
    expect(second.get_by_text(choice)).to_be_focused()
    second.keyboard.press("Enter")
    saved(second)
    expect(second.locator("#text-en")).to_have_value(kept)
    assert (latest(article).content.text.en, latest(article).content.reasoning) == (
        kept,
        "No clash",
    )


def test_a_moved_answer_and_an_edited_reason_are_both_kept_and_shown(server, article, visit):
    first, second = visit(server[1], "Other"), visit(server[1])
    with cut_off(second):
        second.fill("#reasoning", "A new reason")
        first.keyboard.press("1")
        saved(first)
    saved(second)
    assert (latest(article).content.key, latest(article).content.reasoning) == ("A", "A new reason")
    expect(first.locator("#reasoning")).to_have_value("A new reason")
    expect(second.locator(".option.right .letter")).to_have_text("A")


def test_an_answer_is_not_moved_onto_an_option_that_was_rewritten(server, article, visit):
    first, second = visit(server[1], "Other"), visit(server[1])
    with cut_off(second):
        second.keyboard.press("1")
        retype(first, ".option .en >> nth=0", "Another meaning")
    expect(second.locator("#conflict")).to_contain_text("Another meaning")
    assert latest(article).content.key == "C"


@pytest.mark.parametrize("hangs", [False, True])
def test_decisions_and_text_outlive_an_outage_and_their_tab(server, article, visit, hangs):
    page = visit(server[1])
    failure = "new Promise(() => {})" if hangs else "Promise.reject(new TypeError())"
    page.evaluate(f"() => {{ window.fetch = () => {failure}; }}")
    press(page, "a", then="3 of 5")
    press(page, "r", then="4 of 5")
    press(page, "a", then="5 of 5")
    press(page, "u", then="4 of 5")
    page.fill("#reasoning", "Typed in the outage")
    assert page.inner_text("#saved") != "Saved"
    assert statuses(article) == ["pending"] * 4
    page.close()
    saved(visit(server[1]))
    assert statuses(article) == ["accepted", "rejected", "pending", "pending"]
    assert article.questions()["scheme-1-q4"].latest.content.reasoning == "Typed in the outage"


def test_a_decision_is_saved_with_the_name_that_its_tab_shows(command, data, visit, tmp_path):
    article = Article.load(shutil.copytree(data / "draft/example", tmp_path / "a"))
    with serving(command, article.folder) as (_, url):
        first = visit(url)
        first.fill("#name", "Ann")
        first.keyboard.press("Enter")
        second = visit(url)
        first.click("#who")
        first.fill("#name", "Bob")
        first.keyboard.press("Enter")
        press(second, "a", then="3 of 5")
        saved(second)
    assert latest(article).reviewer == second.inner_text("#who") == "Ann"


def test_english_words_are_not_copied_into_the_chinese(server, article, visit):
    page = visit(server[1])
    for language in ("zh", "en"):
        page.fill(f".option.right .{language}", "MeCN")
    press(page, "Control+Enter", then="3 of 5")
    page.keyboard.press("k")
    page.locator(".option.right .en").select_text()
    page.keyboard.type("Hot air")
    expect(page.locator(".option.right .flags")).to_contain_text("but is still “MeCN”")
    expect(page.locator(".option.right .zh")).to_have_value("MeCN")
    page.fill(".option.right .zh", "Hot air")
    expect(page.locator(".option.right .flags")).to_contain_text("is not translated")


def test_a_letter_after_choosing_a_type_is_a_command(server, article, visit):
    page = visit(server[1])
    page.focus("#type")
    page.select_option("#type", "Fact Extraction")
    press(page, "r", then="3 of 5")
    saved(page)
    assert (latest(article).status, latest(article).content.question_type) == (
        "rejected",
        "Fact Extraction",
    )


def test_any_label_is_drawn_and_its_draft_opens_again(server, article, visit):
    page = visit(server[1])
    page.click("#rail [title^='article-q2']")
    for place, label in enumerate(["R′", "芳基", "[Pd]", "[1]"]):
        page.fill(f".structure >> nth={place}", f"*CC(=O)c1ccccc1<sep><a>0:{label}</a>")
    saved(page)
    page.reload()
    expect(page.locator(".structure").first).to_have_value(re.compile("R′"))
    expect(page.locator(".option img")).to_have_count(4)


def test_an_edit_whose_answer_was_lost_does_not_conflict_with_itself(server, article, visit):
    # Removing the route would race with a request that is in flight.
    def lose_the_answer(route):
        if is_mended:
            return route.continue_()
        route.fetch()
        return route.abort()

    page, is_mended = visit(server[1]), False
    page.route("**/questions/*", lose_the_answer)
    page.fill("#reasoning", "Half a")
    expect(page.locator("#alert")).to_contain_text("Not saved")
    assert latest(article).content.reasoning == "Half a"
    page.keyboard.type(" sentence")
    is_mended = True
    saved(page)
    assert latest(article).content.reasoning == "Half a sentence"
    expect(page.locator("#alert")).not_to_contain_text("Not saved")


def test_undo_takes_only_ones_own_steps_and_outlives_a_reload(server, article, visit):
    colleague = visit(server[1], "Other")
    retype(colleague, "#reasoning", "Theirs")
    colleague.reload()
    expect(colleague.locator("#who")).to_have_text("Other")
    page = visit(server[1])
    press(page, "a", then="3 of 5")
    saved(page)
    page.reload()
    expect(page.locator("#title")).to_contain_text("3 of 5")
    press(page, "u", then="Undone by Tester")
    press(page, "u", then="nothing to undo")
    assert (latest(article).content.reasoning, latest(article).status) == ("Theirs", "pending")
    press(page, "y", then="Redone by Tester")
    assert latest(article).status == "accepted"
    press(colleague, "u", then="Tester has changed it since")
    press(colleague, "j", then="3 of 5")
    expect(colleague.locator("#alert")).not_to_contain_text("Tester")
    expect(colleague.locator("#alert")).to_contain_text("Left out")


def test_a_colleagues_rejection_is_not_overridden_unseen(server, article, visit):
    page, colleague = visit(server[1]), visit(server[1], "Other")
    with cut_off(page):
        press(page, "a", then="3 of 5")
        press(colleague, "r", then="3 of 5")
        saved(colleague)
    expect(page.locator("#conflict")).to_contain_text("Other changed this question")
    assert (latest(article).status, page.inner_text("#saved")) == ("rejected", "Not saved")
    page.get_by_text("Accept it as it is now").click()
    saved(page)
    assert latest(article).status == "accepted"


def test_typing_never_runs_as_commands(server, article, visit):
    page, before = visit(server[1]), article.questions()
    for key in ("e", "Tab", "Tab"):
        page.keyboard.press(key)
    page.keyboard.type("rt, 12 h")
    page.focus("#pages")
    page.keyboard.press("Tab")
    expect(page.locator("#type")).to_be_focused()
    page.keyboard.type("rea1")
    page.keyboard.press("Escape")
    page.keyboard.type("nrat 1")
    page.click("#rail .add >> nth=0")
    page.keyboard.type("art 2")
    saved(page)
    after = article.questions()
    assert "rt, 12 h" in latest(article).content.options[0].en
    assert {h.latest.content.text.en for h in after.values() if not h.model} == {"rat 1", "art 2"}
    for name, history in before.items():
        old, new = history.latest, after[name].latest
        assert (new.status, new.content.key) == (old.status, old.content.key)
        assert new.content.question_type == old.content.question_type


def test_one_gesture_decides_one_question(server, article, visit):
    page = visit(server[1])
    page.hover("[data-do=accept]")
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        expect(page.locator("#title")).to_contain_text("3 of 5")
    for _ in range(3):  # held down
        page.keyboard.down("r")
        expect(page.locator("#title")).to_contain_text("4 of 5")
    retype(page, "#reasoning", "Whatever was queued is done by now.")
    assert statuses(article) == ["accepted", "rejected", "pending", "pending"]


def test_an_option_corrected_in_one_language_is_not_exported_stale(
    server, article, visit, tmp_path
):
    page = visit(server[1])
    retype(page, ".option.right .en", "Mild base")
    press(page, "a", then="Not accepted. Option C became “Mild base” in English")
    page.keyboard.press("o")
    page.keyboard.type("a stray word")
    expect(page.locator(".flags button")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator(".flags .overruled")).to_contain_text("Overruled by Tester")
    page.click("#rail [title^='scheme-1-q2']")
    press(page, "a", then="3 of 5")
    page.click("#rail [title^='scheme-1-q1']")
    retype(page, ".option.right .en", "86%")
    export(article.folder, tmp_path / "set")
    number, word = load_set(tmp_path / "set", "sfqa").in_language("zh")
    assert number.choices["ABCD".index(number.key)] == "86%"
    assert [(r["check"], r["reviewer"]) for r in word.extra["overruled"]] == [
        ("languages", "Tester")
    ]


def test_proof_pages_are_kept_as_typed(server, article, visit):
    page = visit(server[1])
    retype(page, "#pages", "S3, 900, 6-4, 1")
    page.reload()
    expect(page.locator("#pages")).to_have_value("1, S3, 900, 6-4")
    expect(page.locator("#findings")).to_contain_text("is not read as pages")
    assert latest(article).content.pages == (1,)


@pytest.mark.slow
def test_two_reviewers_at_random_lose_nothing(command, data, visit, tmp_path):
    """They type words and make decisions, also while the server is down, and close their tabs.

    A word may go only by its author's undo, or by a choice in a conflict. Each decision must be
    in its question's history.
    """
    article, rng = (
        Article.load(shutil.copytree(data / "draft/example", tmp_path / "a")),
        Random(1),
    )
    typed, chosen_away, decided, happened = set(), set(), set(), Counter()

    def settle(page):
        while True:
            done = "#conflict:visible, #saved:text-is('Saved'), #saved:empty"
            expect(page.locator(done)).to_have_count(1)
            if not page.is_visible("#conflict"):
                return
            happened["conflict"] += 1
            columns = (page.locator(f"#conflict td:nth-child({n})") for n in (2, 3))
            mine, theirs = (set(" ".join(each.all_inner_texts()).split()) for each in columns)
            keeps_mine = page.is_visible("#conflict [value=mine]")
            if "'s edit" in page.inner_text("#conflict p"):
                keeps_mine = rng.random() < 0.5
                chosen_away.update(theirs - mine if keeps_mine else mine - theirs)
            page.click(f"#conflict [value={'mine' if keeps_mine else 'saved'}]")

    def act(name, page, is_up, action=None):
        page.keyboard.press("Escape")
        action = action or rng.choice(
            ["edit"] * 4 + ["a", "r", "u", "y", "j", "k"] + ["reload"] * is_up
        )
        if action == "edit":
            typed.add(word := f"{name}{len(typed)}")
            page.focus("#reasoning")
            page.keyboard.press("Control+End")
            page.keyboard.insert_text(f" {word}")
        elif action == "reload":
            page.reload()
            expect(page.locator("#who")).to_have_text(name)
        elif action in "ar":
            question = page.evaluate("location.hash").rpartition("/")[2]
            page.click(f"[data-do={'accept' if action == 'a' else 'reject'}]")
            decided.add((question, "accepted" if action == "a" else "rejected"))
            happened["decision", is_up] += 1
            page.keyboard.press("k")  # so that the next decision is no double tap
        else:
            page.keyboard.press(action)

    port, pages = 0, {}
    for is_last in (False, False, True):
        with serving(command, article.folder, "--reviewer", "T", port=port) as (_, url):
            port = urlsplit(url).port
            for name in sorted({"ann", "bob"} - pages.keys()):
                pages[name] = visit(url, name, profile=name)
            for name in rng.choices(sorted(pages), k=10):
                if rng.random() < 0.6:
                    settle(pages[name])
                act(name, pages[name], is_up=True)
            for page in pages.values() if is_last else ():
                settle(page)
        if not is_last:
            for name, page in pages.items():  # whatever the timing, these two will clash
                page.click("#rail [title^='scheme-1-q3']")
                act(name, page, is_up=False, action="edit")
            for name in rng.choices(sorted(pages), k=8):
                act(name, pages[name], is_up=False)
            closed = pages.pop(rng.choice(sorted(pages)))
            happened["closed unsaved"] += closed.inner_text("#saved") not in ("Saved", "")
            closed.close()

    added_by, histories = {}, article.questions()
    for history in histories.values():
        for old, new in pairwise(history.revisions):
            before, after = (set(each.content.reasoning.split()) for each in (old, new))
            for word in before - after - chosen_away:
                assert (new.action, new.reviewer) == ("undo", added_by[word])
            added_by |= dict.fromkeys(after - before, new.reviewer)
    assert typed - chosen_away <= set(added_by)
    for question, status in decided:
        assert status in {each.status for each in histories[question].revisions}
    assert all(happened[each] for each in ("conflict", "closed unsaved", ("decision", False)))


def test_the_keyboard_decides_changes_and_undoes(server, article, visit):
    page, original = visit(server[1]), article.questions()["scheme-1-q2"].latest.content
    expect(page.locator("#alert")).to_contain_text("article.json: Invalid JSON")
    expect(page.locator("#findings")).to_contain_text("without the figure")
    other = next(n for n, option in enumerate(original.options) if not option.is_right)
    page.keyboard.type(f"t{other + 1}")
    press(page, "a", then="Scheme 1 · 3 of 5")
    saved(page)
    assert (latest(article).reviewer, latest(article).content.key) == ("Tester", "ABCD"[other])
    assert latest(article).content.question_type == "Mechanism & Process"

    page.keyboard.type("uuu")
    expect(page.locator("#type")).to_have_value("Reagent Roles & Functions")
    saved(page)
    assert (latest(article).status, latest(article).content) == ("pending", original)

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
    page.keyboard.press("1")
    page.click("[data-do=nearMisses]")
    expect(page.locator(".option img")).to_have_count(4)
    press(page, "a", then="2 accepted")
    saved(page)
    [history] = [each for each in article.questions().values() if each.model is None]
    assert (history.latest.content.text.en, history.latest.content.key) == ("Which is 3c?", "A")


def test_other_origins_are_refused(server, article):
    url, path = server[1], "/api/articles/%E6%96%87%20%231/questions/scheme-1-q2"
    seen = latest(article).model_dump(include={"status", "content"})
    new = {"reviewer": "T", "action": "reject", "seen": seen}
    assert call(url, path, new, Origin="https://example.org") == 403
    assert call(url, path, new, Origin="null") == 403
    assert call(url, path, new, Content_Type="text/plain") == 415
    assert call(url, "/api/draft", Host=f"example.org:{urlsplit(url).port}") == 403
    assert call(url, "/api/draft", Sec_Fetch_Site="same-site") == 403
    assert call(url, path, {**new, "reviewer": " "}) == 400
    assert latest(article).status == "pending"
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

"""The pages, in a real browser with no network."""

import base64
import csv
import gzip
import re
import shutil
from contextlib import contextmanager
from xml.etree import ElementTree

import pytest
from generated_runs import MISMATCH, SEARCH, qa_run, round_of, search, ts_run
from playwright.sync_api import expect
from rdkit import Chem

from rxneval import find_ts, validate_guess
from rxneval.chem.formats.xyz import read_xyz
from rxneval.chem.reaction import parse_reaction
from rxneval.finder.result import SearchResult
from rxneval.qa.records import QaRecord, ToolUse
from rxneval.report.build import build_report
from rxneval.report.html.page import write_page
from rxneval.report.ts.guess_page import write_search_view, write_view

expect.set_options(timeout=30_000)

MARKUP = "</script><script>document.title='ran'</script><a href='x'>link</a>"
LONG_NAME = "openai-api/together/Qwen/Qwen3-VL-235B-A22B-Thinking-FP8"
ZOOM = ToolUse(turn=1, tool="zoom", arguments={"page": 2}, result="Seen.", image="figures/one.png")
MISPRINTS = """charts => charts.flatMap((chart) => {
  const frame = chart.getBoundingClientRect();
  const texts = [...chart.querySelectorAll("text")];
  const boxes = texts.map((t) => [t.textContent, t.getBoundingClientRect()]);
  const shared = (a, b, low, high) => Math.min(a[high], b[high]) - Math.max(a[low], b[low]);
  const overlap = (a, b) => [shared(a, b, "left", "right"), shared(a, b, "top", "bottom")];
  return boxes.filter(([text, box], place) => {
    const [width, height] = overlap(box, frame);
    const isCut = width < box.width - 1 || height < box.height - 1;
    const isHit = boxes.slice(0, place).some(([, b]) => Math.min(...overlap(box, b)) > 1);
    return text && (isCut || isHit);
  }).map(([text]) => text);
})"""
QUESTION = "Which solvent does entry 1 of the scheme use?"


@contextmanager
def opened(browser, file, width=1280):
    """Fail on any console error, and on any request for something outside the file."""
    context = browser.new_context(offline=True, viewport={"width": width, "height": 900})
    tab, faults = context.new_page(), []
    tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
    tab.on("pageerror", faults.append)
    own = (file.as_uri(), "data:", "blob:")
    tab.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    tab.goto(file.as_uri())
    yield tab
    context.close()
    assert faults == []


def everything_in(file):
    """Return the page's text, with its compressed data unpacked."""
    text = file.read_text("utf-8")
    packed = re.findall(r"H4sI[\w+/=]+", text)
    return text + "".join(gzip.decompress(base64.b64decode(each)).decode() for each in packed)


@pytest.fixture(scope="module")
def tab(browser, data, tmp_path_factory):
    home = tmp_path_factory.mktemp("报告 1")
    talk = [round_of(1, [MISMATCH], ["replace"], MARKUP), round_of(2, [SEARCH])]
    finder = [search(None), None]
    folders = [
        data / "report_run",
        ts_run(home / "talk", [talk, 1], name=MARKUP),
        ts_run(home / "finder", finder, model="finder"),
        qa_run(home / "sf", {"en": "ABA", "zh": "ACC"}, reply=MARKUP, tags=("thinking",)),
        qa_run(home / "fd", {"en": "AB"}, task="fdqa", model=LONG_NAME, tool_calls=[ZOOM]),
        qa_run(home / "fd2", {"en": "AA"}, task="fdqa", model="finder"),
    ]
    write_page(build_report(folders), home / "report.html")
    with opened(browser, home / "report.html") as tab:
        tab.wait_for_selector("body[data-ready]", timeout=120_000)
        yield tab


def open_episode(tab, title):
    tab.keyboard.press("Escape")
    tab.locator(f"button.mark[title='{title}']").first.click()
    tab.wait_for_selector(f"dialog[open] h2:has-text('{title}')")
    return tab.locator("dialog")


def test_every_chart_draws_with_a_labelled_axis(tab):
    charts = tab.locator("[data-chart]").all()
    assert len(charts) >= 12
    for chart in charts:
        assert chart.locator(".trace .point").count() > 0
        assert chart.locator(".xtitle").text_content()
    assert tab.locator("[data-chart] .plot").evaluate_all(MISPRINTS) == []


def test_a_model_has_one_colour_in_every_chart(tab):
    def colours(chart):
        return tab.locator(f"[data-chart={chart}] .plot").evaluate(
            "({figure, data}) => figure.rows?.map((row, n) => [row, data[0].marker.color[n]])"
            " ?? figure.data.map((trace) => [trace.name, trace.marker.color])"
        )

    charts = "ts-success", "ts-rounds", "ts-window", "fdqa-languages"
    pairs = {(name.split(" [")[0], colour) for chart in charts for name, colour in colours(chart)}
    assert len(pairs) == len(dict(pairs)) == len({colour for _, colour in pairs}) > 3


def test_a_chart_exports_as_svg_and_a_table_as_csv(tab):
    with tab.expect_download() as saved:
        tab.click("[data-chart=ts-success] button")
    picture = ElementTree.parse(saved.value.path()).getroot()
    assert picture.tag.endswith("svg")
    assert "Reactions solved (%)" in " ".join(picture.itertext())
    assert "95% confidence intervals" in " ".join(picture.itertext())
    assert "TSBench, generated set (dddddddd): all 2 reactions" in " ".join(picture.itertext())
    with tab.expect_download() as saved:
        tab.click("#ts-success button[value=csv]")
    assert "All %,All low,All high" in saved.value.path().read_text("utf-8")


def test_an_episode_shows_why_a_guess_failed_and_how_the_next_passed(tab):
    episode = open_episode(tab, "Solved in round 2")
    assert "Round 2, guess 1: the deciding guess" in episode.inner_text()
    assert "The hydrogen never left oxygen" in episode.locator(".diagnosis").inner_text()
    assert episode.locator(".molecule").count() == 3
    decode = "all => Promise.all(all.map(image => image.decode()))"  # rejects a broken picture
    assert len(episode.locator("img").evaluate_all(decode)) == 4

    moving, slider = episode.locator(".molecule").last, episode.locator("input")
    lengths = {}
    for key in ("Home", "End"):
        slider.press(key)
        lengths[key] = [float(t.split()[0]) for t in moving.locator(".length").all_text_contents()]
    assert lengths["Home"][1] == pytest.approx(0.98, abs=0.03)  # O-H of hydroxymethylene
    assert lengths["End"][0] == pytest.approx(1.10, abs=0.03)  # C-H of formaldehyde

    guess = episode.locator(".molecule").first
    before = guess.inner_html()
    guess.drag_to(guess, target_position={"x": 30, "y": 30})
    assert guess.inner_html() != before

    episode.locator(".round .link").first.click()
    assert (
        "O2–H4, which should break, stayed a full bond" in episode.locator(".reading").inner_text()
    )
    tab.keyboard.press("Escape")


def test_markup_from_a_model_or_a_user_shows_as_text(tab):
    episode = open_episode(tab, "Not solved: Endpoint mismatch")
    assert MARKUP in episode.locator(".hypothesis").first.inner_text()
    assert MARKUP in episode.locator(".diagnosis").inner_text()
    tab.keyboard.press("Escape")
    assert tab.inner_text("[data-answers=sfqa] .reply") == MARKUP
    assert MARKUP in tab.inner_text("#ts-success")
    assert tab.title() == "rxneval report"
    assert tab.locator("a[href=x]").count() == 0


def test_an_episode_with_no_rounds_opens(tab):
    assert "no budget" in open_episode(tab, "Solved").inner_text()
    assert "results.jsonl has the message" in open_episode(tab, "Not scored").inner_text()
    tab.keyboard.press("Escape")


def test_wrong_answers_can_be_filtered_and_stepped_through(tab):
    answers = tab.locator("[data-answers=sfqa]")
    assert QUESTION in answers.inner_text()
    assert answers.locator("li:has(.wrong)").inner_text() == "Water\nchosen"
    assert answers.locator("dd").all_inner_texts() == ["A", "B", "rules"]
    answers.get_by_label("Filter by language").select_option("Chinese")
    answers.get_by_text("Next").click()
    assert answers.locator(".count").inner_text() == "2 of 2"
    assert "zh-2" in answers.inner_text()
    assert answers.locator("img").count() == 1
    answers.get_by_label("Search").fill("ENTRY 1")
    assert answers.locator(".list strong").all_inner_texts() == ["zh-1"]
    link = tab.url
    answers.get_by_label("Search").fill("")
    answers.get_by_label("Filter by language").select_option("English")
    tab.goto(link)
    expect(answers.locator(".list strong")).to_have_text(["zh-1"])


def test_a_document_question_shows_its_marked_options_and_its_tool_calls(tab):
    answers = tab.locator("[data-answers=fdqa]")
    assert answers.locator("li:has(.wrong)").inner_text() == "Water\nchosen"
    assert answers.locator(".calls code").inner_text() == 'zoom {"page": 2}'
    assert answers.locator(".calls img").count() == 1
    answers.locator("li:has(.solved) img").click()
    assert tab.locator("dialog[open] img").bounding_box()["width"] > 600
    address = tab.url
    tab.locator("dialog[open]").get_by_text("Close").click()
    expect(tab.locator(".enlarged")).to_have_count(0)
    answers.locator("li:has(.solved) img").click()
    tab.evaluate("history.back()")
    expect(tab.locator(".enlarged")).to_have_count(0)
    assert tab.url == address
    name = answers.locator(".list .run")
    assert name.evaluate("each => each.scrollWidth <= each.clientWidth")
    assert LONG_NAME in name.inner_text()


def test_a_link_names_its_run_and_guess_and_outlives_a_rebuild(browser, tmp_path):
    folders, file = [ts_run(tmp_path / name, [2]) for name in "abc"], tmp_path / "r.html"
    write_page(build_report(folders[1:]), file)
    with opened(browser, file) as tab:
        episode = open_episode(tab, "Solved in round 2")
        episode.locator(".round .link").first.click()
        link = tab.url
        episode.locator("h2").hover()
        tab.mouse.down()
        tab.mouse.move(2, 2)
        tab.mouse.up()
        episode.get_by_text("Close").click()
        expect(tab).to_have_url(file.as_uri())
        assert tab.evaluate("navigation.currentEntry.index") == 0
        write_page(build_report([folders[2], *folders[:2]]), file)
        tab.goto("about:blank")
        tab.goto(link)
        expect(tab.locator("dialog header .muted")).to_contain_text("lab/b")
        expect(tab.locator(".guess h3")).to_contain_text("Round 1, guess 1")


def test_the_page_follows_a_dark_theme(tab):
    def lightness(selector, style):
        colour = tab.locator(selector).first.evaluate(f"each => getComputedStyle(each).{style}")
        return int(re.search(r"\d+", colour)[0])

    tab.emulate_media(color_scheme="dark")
    assert lightness(".card", "backgroundColor") < 60 < 200 < lightness(".xtitle", "fill")
    tab.emulate_media(color_scheme="light")


def test_a_phone_needs_no_sideways_scrolling(tab):
    tab.set_viewport_size({"width": 375, "height": 800})
    tab.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")
    tab.wait_for_function(
        "() => [...document.querySelectorAll('main .main-svg')].every(s => s.clientWidth < 375)"
    )
    assert tab.locator("[data-chart] .plot").evaluate_all(MISPRINTS) == []
    gap = tab.locator("#fdqa-comparison [data-column='A − B']").bounding_box()
    assert gap["x"] + gap["width"] < 375
    episode = open_episode(tab, "Solved in round 2")
    assert episode.evaluate("dialog => dialog.scrollWidth <= dialog.clientWidth")
    tab.keyboard.press("Escape")


def test_the_view_of_one_guess(browser, data, tmp_path):
    guess, reaction = read_xyz(data / "hcn.xyz"), parse_reaction("C#N>>[C-]#[NH+]")
    file = write_view(guess, reaction, validate_guess(guess, reaction), tmp_path)
    with opened(browser, file) as tab:
        tab.wait_for_selector(".profile .cursor")
        assert "with a barrier of 73." in tab.inner_text("h1")
        assert tab.locator(".distances th").all_inner_texts()[-2:] == ["Reactant", "Product"]
        assert tab.locator(".plot").evaluate_all(MISPRINTS) == []
        assert "joins the reactant and the product" in tab.inner_text(".reading")
        bonds = tab.locator(".distances td:first-child").all_inner_texts()
        assert bonds == ["N2–H3 forms", "C1–H3 breaks"]
        assert 12 <= int(tab.get_attribute("input", "max")) + 1 <= 15
        with tab.expect_download() as saved:
            tab.click(".profile button")
        picture = saved.value.path().read_text("utf-8")
        assert "charge 0" in picture
        assert "cursor" not in picture
        values = [number / 100 for number in range(-300, 300) if not -6 < number < 0]
        drawn = tab.evaluate("values => values.map(value => signed(value, 1))", values)
        assert drawn == [f"{value:.1f}".replace("-", "−") for value in values]
    assert file.stat().st_size < 100_000


def test_a_view_keeps_the_stereochemistry_of_its_reaction(browser, tmp_path):
    smiles = r"C/C=C\C=C\C>>C[C@H]1C=C[C@H]1C"
    with opened(browser, write_search_view(find_ts(smiles, conformers=1), tmp_path, [])) as tab:
        expect(tab.locator(".smiles")).to_have_count(2)
        for caption in tab.locator(".smiles").all_inner_texts():
            shown = re.split(r">>|\s+⇌\s+", caption)
            assert list(map(Chem.CanonSmiles, shown)) == [
                *map(Chem.CanonSmiles, smiles.split(">>"))
            ]


def test_the_view_of_a_search_gives_its_energies_or_says_that_it_failed(browser, tmp_path):
    found = find_ts("C#N>>[C-]#[NH+]", conformers=1, solvent="water")
    with opened(browser, write_search_view(found, tmp_path, [tmp_path / "in.xyz"])) as tab:
        barriers = found.barrier_kcal_mol, found.free_energy_barrier_kcal_mol
        for chart, barrier in enumerate(barriers):
            expect(tab.locator(".diagrams .plot").nth(chart)).to_contain_text(f"{barrier:.1f}")
        assert tab.inner_text("header .muted").startswith("in.xyz · GFN2-xTB with ALPB(water)")
    failed = SearchResult(passed=False, stage=SEARCH, message="No TS was found.")
    with opened(browser, write_search_view(failed, tmp_path, [])) as tab:
        expect(tab.locator("main")).to_contain_text(re.compile("search failed.*No TS was found"))


@pytest.mark.parametrize("kind", ["official", "unknown"])
def test_questions_that_may_not_be_shared_are_left_out_unless_asked_for(tmp_path, kind):
    folder = qa_run(
        tmp_path / "a", {"en": "AB"}, kind=kind, reply=f"You ask: {QUESTION} B.", tool_calls=[ZOOM]
    )
    for asked in (False, True):
        report = build_report([folder], include_questions=asked)
        write_page(report, tmp_path / "r.html")
        page = everything_in(tmp_path / "r.html")
        table = report.table_files()["sfqa-wrong-answers.csv"]
        assert ("You ask" in page) == asked
        assert ('"Seen."' in page) == asked
        assert ('id="figure-' in page) == asked
        assert {secret in text for secret in (QUESTION, "Oxolane") for text in (page, table)} == {
            asked
        }


def test_a_report_over_its_size_keeps_fewer_episodes_and_says_so(tmp_path):
    report, file = build_report([ts_run(tmp_path / n, [2] * 40) for n in "ab"]), tmp_path / "r.html"
    assert write_page(report, file) == []
    limit = file.stat().st_size - 20_000
    [notice] = write_page(report, file, limit)
    text = file.read_text("utf-8")
    kept = [text.count(f'id="episode/{run}-') for run in "ab"]
    assert file.stat().st_size <= limit
    assert min(kept) > 0
    assert kept[0] - kept[1] <= 1
    assert f"keeps {sum(kept)} of 80 episode views" in notice
    assert notice in text


def test_size_alone_decides_which_guesses_have_a_3d_view(data, tmp_path):
    many = ts_run(
        tmp_path / "many",
        [[round_of(1, [SEARCH] * 9)]] * 50,
        settings={"budget": {"guesses_per_round": 9}},
    )
    report, file = build_report([data / "report_run", many]), tmp_path / "r.html"
    assert write_page(report, file) == []
    assert 'id="geometry/' in file.read_text("utf-8")
    [notice] = write_page(report, file, file.stat().st_size - 500)
    assert "shows the deciding guesses in 3D" in notice


def test_repeats_of_a_wrong_answer_are_told_apart(tmp_path):
    folder = qa_run(tmp_path / "a", {"en": "B"}, repeats=2)
    line = (folder / "results.jsonl").read_text()
    again = line.replace("#1", "#2").replace('"repeat":1', '"repeat":2')
    (folder / "results.jsonl").write_text(line + again)
    table = build_report([folder]).table_files()["sfqa-wrong-answers.csv"]
    assert [row["Repeat"] for row in csv.DictReader(table.splitlines(True))] == ["1", "2"]


def test_a_written_structure_is_drawn_beside_the_correct_one(browser, tmp_path):
    folder = qa_run(tmp_path / "run", {"en": "B"}, settings={"written": True})
    record = QaRecord.model_validate_json((folder / "results.jsonl").read_text("utf-8"))
    structures = {"key": "C[C@H](N)CO", "answer": "C[C@@H](N)CO", "reason": "wrong_stereochemistry"}
    record = record.model_copy(update={"is_written": True, "choices": (), **structures})
    (folder / "results.jsonl").write_text(record.model_dump_json() + "\n", "utf-8")
    write_page(build_report([folder]), tmp_path / "report.html")
    with opened(browser, tmp_path / "report.html") as tab:
        tab.locator("[data-answers]").scroll_into_view_if_needed()
        expect(tab.locator(".compared-structures code")).to_have_text(
            ["C[C@H](N)CO", "C[C@@H](N)CO"]
        )
        correct, written = tab.locator(".compared-structures img").all()
        assert correct.get_attribute("src") != written.get_attribute("src")
        assert correct.bounding_box()["y"] == written.bounding_box()["y"]


def test_files_that_are_missing_or_outside_the_folder_lose_only_their_picture(data, tmp_path):
    folder = shutil.copytree(data / "report_run", tmp_path / "run")
    shutil.move(folder / "structures", tmp_path / "structures")
    results = folder / "results.jsonl"
    results.write_text(
        results.read_text("utf-8").replace('"structures/', '"../structures/', 1), "utf-8"
    )
    write_page(build_report([folder]), tmp_path / "r.html")
    page = everything_in(tmp_path / "r.html")
    assert "points outside its run folder" in page
    assert "guess.xyz is not in the run folder" in page
    assert '"scene":' not in page

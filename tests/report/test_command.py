"""The command, and the files that it writes."""

import csv
import io
import json
import re
from itertools import accumulate

import pytest
from generated_runs import SEARCH, START, qa_run, ts_run
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from rxneval.cli.report import report as report_command
from rxneval.errors import InputError
from rxneval.report.build import build_report
from rxneval.report.document import Label, Percent, TableBlock
from rxneval.report.exports import to_csv, to_latex, to_markdown
from rxneval.report.terminal import print_report
from rxneval.support.output import claim_file

FORMULA = '=HYPERLINK("x", "甲")'


def table_of(text):
    return TableBlock(
        "t", "Title", ["Run", "Gap"], [[Label(text), Percent(-5, (-9, 1), signed=True)]]
    )


def read_csv(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"), newline="")))


def test_a_mix_of_runs_gives_one_json_value_tables_and_a_page(rxneval, tmp_path):
    folders = [
        qa_run(tmp_path / "问答 1", {"en": "AB"}, reply=FORMULA),
        ts_run(tmp_path / "ts", [1, 2, SEARCH, None]),
    ]
    files = "--out", tmp_path / "new" / "r.html", "--tables", tmp_path / "t"
    result = rxneval("report", *folders, *files, "--json")
    assert result.returncode == 0
    keys = "model", "task", "total", "scored", "not_scored", "correct", "accuracy"
    runs = json.loads(result.stdout)["runs"]
    assert [[run[key] for key in keys] for run in runs] == [
        ["lab/问答 1", "sfqa", 2, 2, 0, 1, 0.5],
        ["lab/ts", "ts", 4, 3, 1, 2, 2 / 3],
    ]
    assert runs[0]["interval"][0] < 0.5 < runs[0]["interval"][1]
    assert "1 of 4 are not scored" in result.stderr
    assert "Evaluation report" in files[1].read_text("utf-8")
    assert {f.suffix for f in files[3].glob("ts-success.*")} == {".csv", ".md", ".tex"}
    [wrong] = read_csv((files[3] / "sfqa-wrong-answers.csv").read_text("utf-8"))
    assert wrong["Reply"] == "'" + FORMULA


@pytest.mark.parametrize("width", [60, 80])
def test_a_narrow_terminal_cuts_no_number(tmp_path, capsys, monkeypatch, width):
    subsets = "simple", "intermediate", "complex"
    report = build_report([ts_run(tmp_path / name, [1, 1, 1], subsets) for name in ("[red]", "b")])
    monkeypatch.setenv("COLUMNS", str(width))
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    print_report(report.sections)
    shown = re.sub(r"\x1b\[[\d;]*m", "", capsys.readouterr().out)
    assert max(map(len, shown.splitlines())) <= width
    tables = [table for table in report.tables.values() if not table.long]
    cells = " ".join(str(cell) for table in tables for row in table.rows for cell in row)
    for interval in ("(20.7–100.0)", "(43.9–100.0)"):
        assert shown.count(interval) == cells.count(interval) > 0
    assert "lab/[red]" in shown


@given(st.text("=+-@\t\r\n ,\"'a甲", max_size=6))
def test_text_in_a_csv_is_kept_and_never_a_formula(text):
    [row] = read_csv(to_csv(table_of(text)))
    assert row["Run"] in (text, "'" + text)
    assert not row["Run"].lstrip().startswith(tuple("=+-@"))
    assert float(row["Gap points"]) == -5


@given(st.text("\\`*_[]()<>|&~!#a;", min_size=1, max_size=10))
def test_text_in_markdown_renders_as_itself(text):
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(to_markdown(table_of(text)))
    cells = [token.children for token in tokens if token.type == "inline"]
    assert [(child.type, child.content) for child in cells[3]] == [("text", text)]
    assert cells[4][0].content == "−5.0 (−9.0 to +1.0)"


def test_text_in_latex_holds_no_command_and_nothing_that_stops_pdflatex():
    text = to_latex(table_of("[\\x{a_b} 5%\n& $ α é ₂ 甲")).replace(r"\allowbreak{}", "")
    assert r"{[}\textbackslash{}x\{a\_b\} 5\% \& \$ $\alpha$ \'{e} 2 " in text
    assert r"\ifdefined\Umathchar{}甲\else{}(U+7532)\fi" in text
    assert r"$-$5.0\\($-$9.0 to +1.0)" in text


def test_a_large_latex_table_is_split_and_keeps_every_number_beside_its_name():
    names = [f"lab/a-very-long-name-of-a-model-{n}x" for n in range(40)]
    rows = [
        [Label(name), *(Percent(n + place / 10, (0, 99)) for place in range(10))]
        for n, name in enumerate(names)
    ]
    text = to_latex(TableBlock("t", "Title", ["Run", *"ABCDEFGHIJ"], rows))
    text = text.replace(r"\allowbreak{}", "")
    assert "resizebox" not in text
    pieces = re.findall(r"\\begin{longtable}.*", text)
    assert len(pieces) == 3
    for piece in pieces:
        assert 0.99 < sum(map(float, re.findall(r"dimexpr([\d.]+)", piece))) < 1
    found = re.findall(r"(\d+)x|(\d+)\.(\d)\\\\", text)
    owners = accumulate((name for name, *_ in found), lambda last, name: name or last)
    numbers = [
        (o, whole, tenth) for o, (_, whole, tenth) in zip(owners, found, strict=True) if whole
    ]
    assert len(set(numbers)) == len(numbers) == 400
    assert all(owner == whole for owner, whole, _ in numbers)


def test_every_export_names_its_benchmark_its_part_of_the_set_and_its_language(tmp_path):
    start = START.model_copy(update={"options": {"set": "core", "limit": 6}})
    part = {"subset": "simple", "criterion": "lowest"}
    ts = ts_run(tmp_path / "a", [1, 2, SEARCH] * 2, settings=part, invocations=(start,))
    report = build_report([ts, qa_run(tmp_path / "b", {"en": "AB", "zh": "AA"}, size=30)])
    files = report.table_files()
    scopes = {
        "ts-": "TSBench, core set (dddddddd): only 6 simple reactions, criterion lowest",
        "sfqa-": "SF-QA, generated set (dddddddd): 2 of 30 questions in ",
    }
    for start, scope in scopes.items():
        own = [name for name in files if name.startswith(start) and "published" not in name]
        assert len(own) > 10
        for name in own:
            assert scope in files[name].replace("{-}", "-").replace("\\", ""), name
    assert "questions in Chinese" in files["sfqa-types-zh.md"]
    assert report.tables["ts-success"].columns[:3] == ["Run", "Simple", "Scored"]


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("run.json", '"format_version":1', '"format_version":99', "format 99 is newer"),
        ("run.json", '"task":"ts"', '"task":"other"', "the task 'other'"),
        ("run.json", '"subset":"simple"', '"kind":"simple"', "none of the subsets"),
        ("results.jsonl", '"correct"', '"right"', "results.jsonl, line 1: outcome"),
        ("results.jsonl", "C#N>>", "C#X>>", "not valid SMILES"),
        ("results.jsonl", "[[2,3]]", "[[2,9]]", "record 'r0#1'.*atom"),
    ],
)
def test_a_damaged_folder_is_named_and_the_old_page_is_kept(tmp_path, file, old, new, words):
    path = ts_run(tmp_path / "a", [1]) / file
    path.write_text(path.read_text().replace(old, new))
    with claim_file(page := tmp_path / "r.html") as output, output.replacing() as folder:
        (folder / page.name).write_text("old")
    with pytest.raises(InputError, match=words):
        report_command([path.parent], out=page)
    assert page.read_text() == "old"


def test_wrong_paths_are_refused(tmp_path):
    folder = ts_run(tmp_path / "a", [1])
    with pytest.raises(InputError, match="is not a folder"):
        report_command([tmp_path / "absent"])
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="is not a run folder"):
        report_command([tmp_path / "empty"])
    with pytest.raises(InputError, match=r"ends in \.html"):
        report_command([folder], out=folder / "results.jsonl")

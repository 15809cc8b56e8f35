"""The command, and the files that it writes."""

import csv
import io
import json
import re

import pytest
from generated_runs import SEARCH, qa_run, ts_run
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


def test_text_in_latex_holds_no_command():
    row = r"{[}\textbackslash{}input\{a\_b\} 5\% \& \$ & $-$5.0 ($-$9.0 to +1.0) \\"
    assert row in to_latex(table_of("[\\input{a_b} 5%\n& $")).splitlines()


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

import json
import re
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from question_sets import cli, png, write_fdqa

from rxneval.errors import InputError
from rxneval.qa.sets.layout import content_of
from rxneval.qa.sets.loader import load_set

ROW = {"pdf_doi": "10.1/x", "question": "Q <answer>", "gt": "C, A", "images": ["images\\a.png"]}


def write_rows(folder, *rows):
    text = "\r\n\r\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    (folder / "rxnbench_doc.zh.jsonl").write_text(text, encoding="utf-8-sig")


def test_sfqa_loads_from_shards_with_only_the_official_columns(tmp_path):
    (tmp_path / "data").mkdir()
    types = ["5", "Reagent Roles and Functions Identification", "fact_extraction", "Other"]
    for language, colour in (("en", "red"), ("zh", "blue")):
        for shard, kind in enumerate(types):
            row = {"image": {"bytes": png(colour), "path": None}, "question": "Q", "answer": shard}
            row |= {"choices": [*"wxyz"], "question_type": kind, "meta_info": {"doi": None}}
            file = tmp_path / "data" / f"{language}-0000{shard}-of-00004.parquet"
            pq.write_table(pa.Table.from_pylist([row]), file)
    loaded = load_set(tmp_path, "sfqa")
    assert [(q.id, q.key, q.question_type) for q in loaded.in_language("zh")] == [
        ("zh-0", "A", "Structure Recognition"),
        ("zh-1", "B", "Reagent Roles & Functions"),
        ("zh-2", "C", "Fact Extraction"),
        ("zh-3", "D", "Other"),
    ]
    assert len({question.cluster for question in loaded.questions}) == 1
    file.write_bytes(file.read_bytes()[:100])
    with pytest.raises(InputError, match=r"zh-00003-of-00004\.parquet: not a readable Parquet"):
        load_set(tmp_path, "sfqa")


def test_fdqa_loads_as_windows_saves_it_with_its_images_still_zipped(tmp_path):
    (tmp_path / "images").mkdir()
    (tmp_path / "images" / "a.png").write_bytes(png("red"))
    shutil.make_archive(tmp_path / "images", "zip", tmp_path, "images")
    shutil.rmtree(tmp_path / "images")
    write_rows(tmp_path, ROW)
    [question] = load_set(tmp_path, "fdqa").questions
    assert (question.key, question.pieces, question.fault) == ("AC", ["Q ", ""], None)
    assert content_of(question.images[0]) == png("red")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"gt": "AE"}, "E alone"),
        ({"gt": "none"}, "gt is 'none'"),
        ({"pdf_doi": None}, "pdf_doi: Field required"),
        ({"images": ["../a.png"]}, "not a path inside"),
        ({"images": ["/a.png"]}, "not a path inside"),
    ],
)
def test_a_bad_row_is_named_and_keeps_its_place(tmp_path, change, cause):
    write_rows(tmp_path, ROW, ROW | change, ROW)
    first, bad, last = load_set(tmp_path, "fdqa").questions
    assert re.search(f"zh.jsonl, line 3: .*{cause}", bad.fault)
    assert (first.fault, last.fault, last.id) == (None, None, "zh-2")


@pytest.mark.parametrize("gt", ["A, c", "ac", "CA", "A and C", "Ａ、Ｃ", "(A)(C)", ["C", "a"]])
def test_a_key_that_is_plainly_letters_is_read(tmp_path, gt):
    write_rows(tmp_path, ROW | {"gt": gt})
    assert load_set(tmp_path, "fdqa").questions[0].key == "AC"


@pytest.mark.parametrize("gt", ["B. DMF", "A-C", "N/A", "A or C", "not B", "bad", "Ac", "AF", ""])
def test_any_other_key_is_refused(tmp_path, gt):
    write_rows(tmp_path, ROW | {"gt": gt})
    with pytest.raises(InputError, match="line 1: gt is"):
        load_set(tmp_path, "fdqa")


def test_a_comment_line_is_not_a_row(tmp_path):
    (tmp_path / "rxnbench_doc.zh.jsonl").write_text(f"// checked\n{json.dumps(ROW)}")
    assert [(q.id, q.key) for q in load_set(tmp_path, "fdqa").questions] == [("zh-0", "AC")]


def test_another_encoding_is_refused_and_never_garbled(tmp_path):
    text = json.dumps(ROW | {"question": "哪个溶剂最好？"}, ensure_ascii=False)
    (tmp_path / "rxnbench_doc.zh.jsonl").write_text(f"\n{text}", encoding="gbk")
    with pytest.raises(InputError, match="line 2: not UTF-8"):
        load_set(tmp_path, "fdqa")


def test_bad_rows_are_named_and_counted_but_not_scored(tmp_path):
    good = {"pdf_doi": "10.1/x", "question": "Q\nA. the longest\nB. b\nC. c\nD. d", "gt": "A"}
    write_rows(tmp_path, good, good | {"gt": "N/A"}, good | {"images": ["a.png"]}, "text", good)
    arguments = "--model", "longest", "--data", tmp_path, "--lang", "zh", "--json"
    summary = cli("run", "fdqa", *arguments, "--out", tmp_path / "run").json
    assert (summary["total"], summary["not_scored"], summary["correct"]) == (5, 3, 2)
    assert "line 3: gt is 'N/A'" in (tmp_path / "run" / "results.jsonl").read_text("utf-8")


def write_sfqa_answers(folder, *answers):
    row = {"image": {"bytes": png("red")}, "question": "Q", "choices": [*"wxyz"]}
    (folder / "data").mkdir(exist_ok=True)
    table = pa.Table.from_pylist([row | {"answer": answer} for answer in answers])
    pq.write_table(table, folder / "data" / "en-0.parquet")


def test_one_invalid_answer_loses_its_row_but_counting_from_one_refuses_the_set(tmp_path):
    write_sfqa_answers(tmp_path, 0, 4, None, 3)
    assert [q.key for q in load_set(tmp_path, "sfqa").questions] == ["A", "", "", "D"]
    write_sfqa_answers(tmp_path, 1, 2, 3, 4)
    with pytest.raises(InputError, match="count from 1"):
        load_set(tmp_path, "sfqa")


def test_a_newer_set_is_refused(tmp_path):
    write_fdqa(tmp_path, "A")
    (tmp_path / "set.fdqa.json").write_text('{"format_version": 2}')
    with pytest.raises(InputError, match="Upgrade rxneval"):
        load_set(tmp_path, "fdqa")


def test_the_stored_set_and_run_of_format_1_still_open(data, tmp_path):
    assert [q.key for q in load_set(data / "question_set_v1", "fdqa").questions] == ["AC", "AC"]
    run = shutil.copytree(data / "question_run_v1", tmp_path / "run")
    rescored = cli("qa", "score", run, "--json").json
    assert (rescored["total"], rescored["correct"], rescored["spent"]["cost_usd"]) == (4, 2, 1)
    assert [q.key for q in load_set(data / "question_set_v1", "sfqa").in_language("zh")] == [*"AB"]

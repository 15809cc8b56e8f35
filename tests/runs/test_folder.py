import re
from contextlib import nullcontext

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rxneval.errors import InputError
from rxneval.models.usage import Usage
from rxneval.runs.folder import open_run, preview_run, read_info, read_records
from rxneval.runs.records import Invocation, Item, Record, RunInfo
from rxneval.support.identity import file_name
from rxneval.support.progress import printable


def info(ids="ab", **changes):
    items = [Item(id=each, cluster=each) for each in ids]
    fields = {"task": "t", "exam_version": 1, "model": "m", "settings": {"seed": 0}}
    return RunInfo(**{**fields, "hashes": {"data": "00"}, "items": items, **changes})


def record(item, outcome="correct"):
    return Record(id=f"{item}#1", item=item, repeat=1, outcome=outcome, message="苯\u2028")


def write(path, wanted, *records):
    with open_run(path, wanted, Record) as folder:
        for each in records:
            folder.append(each)


def test_the_last_record_wins_and_only_a_scored_one_ends_the_checkpoint(tmp_path):
    first = info().evaluations[0]
    with open_run(tmp_path, info(), Record) as folder:
        folder.save_checkpoint(first, Usage(replies=3))
        folder.append(record("a", "not_scored"))
    with open_run(tmp_path, info(), Record) as folder:
        assert not folder.records[first.id].is_scored
        assert folder.load_checkpoint(first, Usage).replies == 3
        folder.append(record("a", "wrong"))
        assert folder.load_checkpoint(first, Usage) is None
    assert read_records(tmp_path, Record)["a#1"].outcome == "wrong"


@given(st.data())
def test_a_file_cut_anywhere_loses_only_the_unfinished_record(tmp_path_factory, draws):
    path = tmp_path_factory.mktemp("cut")
    write(path, info("abc"), record("a"), record("b"))
    content = (path / "results.jsonl").read_bytes()
    size = draws.draw(st.integers(0, len(content)))
    (path / "results.jsonl").write_bytes(content[:size])
    whole = ["a#1", "b#1"][: content[: size + 1].count(b"\n")]
    assert list(read_records(path, Record)) == whole
    write(path, info("abc"), record("c"))
    assert list(read_records(path, Record)) == [*whole, "c#1"]


def test_a_damaged_line_is_named_and_never_skipped(tmp_path):
    write(tmp_path, info(), record("a"), record("b"))
    file = tmp_path / "results.jsonl"
    file.write_bytes(file.read_bytes().replace(b"correct", b"right", 1))
    with pytest.raises(InputError, match="line 1: outcome"):
        read_records(tmp_path, Record)


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (info(model="n"), 'model is "m" there and "n" now'),
        (info(settings={"seed": 1}), "seed is 0 there and 1 now"),
        (info(exam_version=2), "exam version"),
        (info(hashes={"data": "01"}), "hash of the data"),
        (info("a", repeats=2), "same number of repeats"),
    ],
)
def test_a_change_that_would_change_a_score_is_refused(tmp_path, other, cause):
    write(tmp_path, info())
    with pytest.raises(InputError, match=cause):
        write(tmp_path, other)
    assert read_info(tmp_path) == info()


def test_a_setting_that_is_newer_than_a_folder_had_its_default(tmp_path):
    write(tmp_path, info())
    with pytest.raises(InputError, match='style is "plain" there'):
        preview_run(tmp_path, info(settings={"seed": 0, "style": "x"}), Record, {"style": "plain"})
    preview_run(tmp_path, info(settings={"seed": 0, "style": "plain"}), Record, {"style": "plain"})


def test_the_output_limit_may_rise_and_never_fall(tmp_path):
    for limit in (100, 200):
        write(tmp_path, info(settings={"max_output_tokens": limit}))
    with pytest.raises(InputError, match="max_output_tokens is 200 there and 150 now"):
        write(tmp_path, info(settings={"max_output_tokens": 150}))


@pytest.mark.parametrize(
    ("task", "package", "is_refused"),
    [
        ("ts", "tblite", True),
        ("ts", "rdkit", True),
        ("fdqa", "pypdfium2", True),
        ("ts", "pillow", False),
        ("sfqa", "tblite", False),
    ],
)
def test_another_library_is_refused_where_it_can_change_a_score(
    tmp_path, task, package, is_refused
):
    earlier = Invocation(platform="", packages={package: "0.0.1"}, options={})
    write(tmp_path, info(task=task, invocations=[earlier]))
    with pytest.raises(InputError, match=f"{package}==0.0.1") if is_refused else nullcontext():
        write(tmp_path, info(task=task))


def test_a_run_grows_and_never_shrinks(tmp_path):
    for wanted in (info("a"), info("b"), info("abc", repeats=2), info("a")):
        write(tmp_path, wanted)
    assert read_info(tmp_path) == info("abc", repeats=2)


def test_two_commands_cannot_share_a_folder(tmp_path):
    with open_run(tmp_path, info(), Record), pytest.raises(InputError, match="in use"):
        write(tmp_path, info())


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "run.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="Upgrade rxneval"):
        write(tmp_path, info())


@given(st.text())
def test_outside_text_stays_text_in_file_names_and_terminals(text):
    assert re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9-]{9,70}", file_name(text))
    assert file_name(text + "a").lower() != file_name(text + "A").lower()
    assert printable("\x1b[2J" + text).isprintable()

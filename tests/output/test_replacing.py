"""A folder is replaced whole or not at all, wherever the command dies."""

import itertools
import json
import multiprocessing
import os
import signal
import subprocess
from dataclasses import replace

import pytest
from folder_writer import write, write_until_killed
from question_sets import cli

from rxneval.errors import InputError
from rxneval.qa.sets.loader import load_set
from rxneval.support.output import claim_folder, finish_interrupted

OLD = {"a": "old a", "label": "old", "sub/b": "old b", "sub/stale": "old"}
NEW = {"a": "new a", "label": "new", "sub/b": "new b", "more/c": "new c"}


def read(folder):
    files = {p.relative_to(folder).as_posix(): p for p in folder.rglob("*") if p.is_file()}
    return {name: file.read_text() for name, file in files.items() if ".rxneval" not in name}


def is_killed_at(step, folder):
    """Write the new files in a child, which is killed before its nth change to the file system."""
    # A fork of this process, which has many threads, could inherit a lock that is held.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["rxneval.support.output"])
    child = context.Process(target=write_until_killed, args=(folder, NEW, step))
    child.start()
    child.join()
    assert child.exitcode in (0, -signal.SIGKILL)
    return child.exitcode != 0


def test_a_kill_at_any_step_leaves_the_old_or_the_new_and_the_command_then_finishes(tmp_path):
    outcomes = []
    for step in itertools.count():
        write(folder := tmp_path / str(step), OLD)
        if not is_killed_at(step, folder):
            break
        left = read(folder).items()
        assert left <= OLD.items() or left <= NEW.items()
        finish_interrupted(folder)
        outcomes.append([OLD, NEW].index(read(folder)))
        write(folder, NEW)
        assert read(folder) == NEW
    assert outcomes == sorted(outcomes)
    assert set(outcomes) == {0, 1}


def test_a_file_put_there_during_the_work_is_kept(tmp_path):
    write(tmp_path, OLD)

    def write_while_the_user_writes():
        with claim_folder(tmp_path, "test", []) as output, output.replacing() as new:
            (new / "c").write_text("ours")
            (tmp_path / "c").write_text("mine")

    with pytest.raises(InputError, match=r"Refusing to overwrite .*/c: it"):
        write_while_the_user_writes()
    assert read(tmp_path) == OLD | {"c": "mine"}


@pytest.mark.parametrize(("link", "target"), [("a", "mine/a"), ("a", "nowhere"), ("sub", "mine")])
def test_nothing_is_written_through_a_link(link, target, tmp_path):
    write(tmp_path / "mine", {"a": "mine"})
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / link).symlink_to(tmp_path / target)
    with pytest.raises(InputError, match=f"Refusing to overwrite .*/{link}: it"):
        write(tmp_path / "out", NEW)
    assert read(tmp_path / "mine") == {"a": "mine"}


def generate(seed, out):
    return cli("qa", "generate", "sfqa", "--seed", seed, "--count", 1, "--out", out)


def loaded_set(folder):
    loaded = load_set(folder, "sfqa")
    return replace(loaded, folder=None)


def test_a_set_whose_files_were_half_moved_is_read_whole(tmp_path, monkeypatch):
    assert generate(1, tmp_path / "set").status == generate(2, tmp_path / "new").status == 0
    rename = type(tmp_path).replace

    def fail_at_chinese(source, target):
        if source.name.startswith("zh-"):
            raise OSError("the power failed")
        return rename(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(type(tmp_path), "replace", fail_at_chinese)
        assert generate(2, tmp_path / "set").status == 3
    assert loaded_set(tmp_path / "set") == loaded_set(tmp_path / "new")


def test_a_disk_with_no_room_leaves_the_old_set_and_the_command_then_finishes(tmp_path, command):
    assert generate(1, tmp_path).status == 0
    old = loaded_set(tmp_path)
    small_files = "bash", "-c", 'ulimit -f 5; exec "$0" "$@"', command
    done = subprocess.run(
        [*small_files, "qa", "generate", "sfqa", "--seed", "2", "--count", "1", "--out", tmp_path],
        capture_output=True,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert (done.returncode, loaded_set(tmp_path)) == (3, old), done.stderr
    assert generate(2, tmp_path).status == 0
    assert loaded_set(tmp_path).info.provenance["seed"] == 2


def test_a_file_that_version_0_2_adopted_without_a_checksum_is_not_replaced(tmp_path):
    write(tmp_path, OLD)
    manifest = tmp_path / ".rxneval" / "test.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"unproven": ["a"]}))
    with pytest.raises(InputError, match=r"Refusing to overwrite .*/a: it is not recorded"):
        write(tmp_path, NEW)
    assert read(tmp_path) == OLD
    (tmp_path / "a").unlink()
    write(tmp_path, NEW)
    assert read(tmp_path) == NEW

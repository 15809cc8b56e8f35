"""The kernel cache, tried on a small package with a copy of the real module."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from rxneval.qc import compiled
from rxneval.qc.engines.gfn2.geometry import pairs_of

HELPER = """
from small.compiled import helper

@helper
def scaled(value: float) -> float:
    return {scale} * value
"""
KERNEL = """
from small.compiled import Vector, kernel
from small.scaling import scaled

@kernel
def scaled_sum(values: Vector) -> float:
    total = 0.0
    for value in values:
        total += scaled(value)
    return total
"""
USE = "import numpy, small.sums; print(small.sums.scaled_sum(numpy.arange(4.0)))"


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "small"
    folder.mkdir()
    shutil.copy(compiled.__file__, folder)
    (folder / "__init__.py").touch()
    (folder / "sums.py").write_text(KERNEL)
    (folder / "scaling.py").write_text(HELPER.format(scale=2))
    return folder


def start(package, home=None, code=USE):
    home = str(home or package.parent / "home")
    places = {"XDG_CACHE_HOME": home, "HOME": home, "TMPDIR": str(package.parent)}
    settings = {"PYTHONPATH": str(package.parent), "NUMBA_DISABLE_JIT": "1"}
    return subprocess.Popen(
        [sys.executable, "-B", "-c", code],
        env=os.environ | places | settings | {"PYTHONDONTWRITEBYTECODE": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def test_one_of_two_processes_compiles_and_a_changed_helper_compiles_again(package):
    processes = [start(package) for _ in range(2)]
    printed, said = zip(*(process.communicate() for process in processes), strict=True)
    assert set(printed) == {"12.0\n"}
    assert "".join(said).count("Compiling") == 1
    (package / "scaling.py").write_text(HELPER.format(scale=3))
    assert start(package).communicate()[0] == "18.0\n"


def test_a_damaged_cache_is_compiled_again_and_an_unusable_lock_is_skipped(package):
    start(package).communicate()
    [code] = package.glob("__pycache__/kernels-*/*.nbc")
    code.write_bytes(code.read_bytes()[:1000])
    interrupted = code.parent.with_suffix(".part1")
    interrupted.mkdir()
    assert start(package).communicate()[0] == "12.0\n"
    assert not interrupted.exists()

    shutil.rmtree(code.parent)
    lock = code.parent.with_suffix(".lock")
    lock.unlink(missing_ok=True)
    lock.mkdir()  # cannot be opened, even by root, like another user's file
    assert start(package, home=package / "sums.py").communicate()[0] == "12.0\n"
    [private] = package.parent.glob("rxneval-kernels-*")
    assert private.stat().st_mode & 0o077 == 0


def test_a_full_disk_names_the_folders(package):
    tiny_files = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    (package / "__pycache__").touch()  # nobody can make this folder, as in a read-only install
    said = start(package, package / "sums.py", f"{tiny_files}; {USE}").communicate()[1]
    assert "UnfinishedError: The compiled engine could not be stored" in said
    assert f"rxneval-kernels-{os.getuid()}: File too large" in said


@pytest.mark.parametrize("wrong", [np.zeros((2, 3), int), np.zeros(6), np.zeros((3, 2)).T])
def test_an_array_of_another_layout_is_refused(wrong):
    with pytest.raises(TypeError, match="No matching definition"):
        pairs_of(wrong)

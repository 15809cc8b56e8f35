import os
import subprocess
import sys

import numpy as np
import pytest

from rxneval.qc.engines.gfn2.geometry import pairs_of

KERNEL = """
from rxneval.qc.compiled import Vector, kernel
SCALE = {scale}

@kernel
def scaled_sum(values: Vector) -> float:
    total = 0.0
    for value in values:
        total += SCALE * value
    return total
"""
# Nobody can make a folder inside a file, so this stands for a read-only install even as root.
USE = """
import pathlib, sys, numpy, sums
from rxneval.qc.compiled import store
store._BESIDE_THE_SOURCE = pathlib.Path(sums.__file__, "__pycache__")
print(sums.scaled_sum(numpy.arange(4.0)), "numba" in sys.modules)
"""


def start(folder, cache):
    places = {"XDG_CACHE_HOME": str(cache), "HOME": str(cache), "TMPDIR": str(folder)}
    return subprocess.Popen(
        [sys.executable, "-B", "-c", USE],
        cwd=folder,
        env={**os.environ, **places, "PYTHONPATH": str(folder), "NUMBA_DISABLE_JIT": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def test_one_of_several_processes_compiles_and_a_changed_constant_compiles_again(tmp_path):
    (tmp_path / "sums.py").write_text(KERNEL.format(scale=2))
    processes = [start(tmp_path, tmp_path / "cache") for _ in range(3)]
    printed, said = zip(*(process.communicate() for process in processes), strict=True)
    assert set(printed) == {"12.0 False\n"}
    assert "".join(said).count("Compiling") == 1
    (tmp_path / "sums.py").write_text(KERNEL.format(scale=3))
    assert start(tmp_path, tmp_path / "cache").communicate()[0] == "18.0 False\n"


def test_with_no_writable_home_the_code_goes_to_a_private_temporary_folder(tmp_path):
    (tmp_path / "sums.py").write_text(KERNEL.format(scale=2))
    assert start(tmp_path, tmp_path / "sums.py").communicate()[0] == "12.0 False\n"
    [folder] = tmp_path.glob("rxneval-kernels-*")
    assert folder.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("wrong", [np.zeros((2, 3), int), np.zeros(6), np.zeros((3, 2)).T])
def test_an_array_of_another_layout_is_refused(wrong):
    with pytest.raises(TypeError, match="bad argument"):
        pairs_of(wrong)

"""Statuses 0 and 1 are verdicts, so no crash may end with them."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on memory")


@pytest.mark.parametrize("kilobytes", [30_000, 100_000, 150_000])
def test_a_lack_of_memory_gives_no_verdict(command, data, kilobytes):
    """Python, OpenBLAS and the loader of libraries each fail in their own way."""
    arguments = command, "ts", "validate", data / "hcn.xyz", "--reaction", "C#N>>[C-]#[NH+]"
    shell = "sh", "-c", f'ulimit -v {kilobytes}; exec "$@"', "sh"
    done = subprocess.run([*shell, *arguments], capture_output=True, timeout=100, check=False)
    assert done.returncode not in (0, 1), done.stderr

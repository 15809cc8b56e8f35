"""The built wheel, run from outside the checkout and without the extras."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parent.parent
# A None in sys.modules makes a package look absent, in the workers too.
WITHOUT_EXTRAS = "import sys; sys.modules.update(ase=None, dask=None, distributed=None)"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    (folder / "sitecustomize.py").write_text(WITHOUT_EXTRAS)
    return folder


@pytest.fixture
def run(installed, rxneval, tmp_path):
    return lambda *words: rxneval(*words, env={"PYTHONPATH": str(installed)}, cwd=tmp_path)


def test_the_wheel_holds_every_file_of_the_package_and_is_the_copy_in_use(installed):
    def files(root):
        paths = (path for path in root.glob("rxneval/**/*.*") if "__pycache__" not in path.parts)
        return {path.relative_to(root) for path in paths}

    assert files(installed) == files(ROOT / "src")
    where = [sys.executable, "-c", "import rxneval; print(rxneval.__file__)"]
    printed = subprocess.check_output(where, env={**os.environ, "PYTHONPATH": str(installed)})
    assert Path(printed.decode().strip()).is_relative_to(installed)


def test_both_benchmarks_and_the_report_run_from_it(run, data, tmp_path):
    reactions = "--set", data / "two_reactions.jsonl", "--limit", "1", "--workers", "1"
    run("run", "ts", "--model", "baseline", *reactions)
    run("run", "sfqa", "--model", "random", "--data", "generated", "--limit", "2")
    folders = [*tmp_path.glob("runs/ts-baseline*"), *tmp_path.glob("runs/sfqa-random*")]
    runs = json.loads(run("report", *folders, "--out", "report.html", "--json").stdout)["runs"]
    assert [each["scored"] for each in runs] == [1, 4]


@pytest.mark.parametrize(("option", "extra"), [("--scheduler=127.0.0.1:1", "cluster")])
def test_a_missing_extra_gives_the_install_command(run, option, extra):
    done = run("ts", "find", "C#N>>[C-]#[NH+]", option)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert f'pip install "rxneval[{extra}]"' in done.stderr

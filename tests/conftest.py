import gc
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# As the command does, and for its reasons: see `rxneval.cli.main`.
os.environ["OMP_NUM_THREADS"] = "1"
gc.set_threshold(100_000)

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def data():
    """The folder of small geometries made for these tests."""
    return ROOT / "tests" / "data"


@pytest.fixture(scope="session")
def published():
    """The folder of published structures, which is not part of the project."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the published structures are not beside the checkout")
    return folder


@pytest.fixture(scope="session")
def command():
    """The path of the installed command."""
    return str(Path(sys.executable).with_name("rxneval"))


@pytest.fixture(scope="session")
def rxneval(command):
    """Run the installed command as a user would."""

    def run(*arguments, env=None, cwd=None):
        return subprocess.run(
            [command, *map(str, arguments)],
            capture_output=True,
            encoding="utf-8",
            env={**os.environ, **(env or {})},
            cwd=cwd,
            timeout=500,
            check=False,
        )

    return run


# Playwright holds the thread's event loop, so it must be gone before other modules' tests run.
@pytest.fixture(scope="module")
def browser():
    """A real Chromium, driven by Playwright. Where CI is set, its absence is a failure."""
    from playwright.sync_api import sync_playwright

    names = "chromium", "chromium-browser", "google-chrome"
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)

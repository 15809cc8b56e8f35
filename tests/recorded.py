"""Golden files: what an exam did when its version was recorded.

A failure means that a score can move. If that is meant, raise the exam's version, add a line to the
changelog, and run the test once with `RECORD_GOLDEN=1`. What a version has recorded is never
replaced. A new case is recorded in the same way, with no new version.
"""

import json
import os

import pytest


def record(file, found):
    """Add new cases. What is recorded already stays, so a change to it fails all the same."""
    known = json.loads(file.read_text("utf-8")) if file.exists() else {}
    whole = known | {name: value for name, value in found.items() if name not in known}
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(whole, ensure_ascii=False, indent=1) + "\n", "utf-8")


def check(file, found, tolerance=0):
    """Compare with the file. Numbers may differ by `tolerance`, as on another processor."""
    if os.environ.get("RECORD_GOLDEN"):
        record(file, found)
    assert file.exists(), f"Nothing is recorded for {file.parent.name}. {__doc__}"

    def number(text):
        return pytest.approx(float(text), abs=tolerance)

    assert found == json.loads(file.read_text("utf-8"), parse_float=number), __doc__

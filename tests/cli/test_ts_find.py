import csv
import json
import os
import pty
import signal
import subprocess
import threading
from contextlib import suppress

import pytest

from rxneval import InputError
from rxneval.finder.tables import read_reaction_table

HCN = "C#N>>[C-]#[NH+]"


def test_one_reaction_gives_the_documented_keys_and_dft_inputs(rxneval, tmp_path):
    options = "--orca-method", "r2SCAN-3c", "--workers", 1, "--out", tmp_path, "--json"
    done = rxneval("ts", "find", "C[O]>>[CH2]O", *options)
    result = json.loads(done.stdout)
    assert (done.returncode, result["passed"], result["attempts"]) == (0, True, 1)
    assert result["barrier_kcal_mol"] > 0 > result["imaginary_cm1"][0]
    orca, gaussian = ((tmp_path / f"refine.{kind}").read_text() for kind in ("inp", "gjf"))
    assert orca.startswith("! r2SCAN-3c OptTS Freq\n")
    assert "* xyz 0 2\nC " in orca
    assert [len(block.splitlines()) for block in gaussian.split("\n\n")] == [2, 1, 6, 0]
    assert {"ts.xyz", "irc.xyz", "view.html"} < {path.name for path in tmp_path.iterdir()}


def test_an_unbalanced_reaction_is_refused(rxneval):
    done = rxneval("ts", "find", "CCF>>C=C")
    assert (done.returncode, done.stdout) == (2, "")
    assert "the reactants have FH more" in done.stderr


def test_fixing_a_row_reruns_only_that_row(rxneval, tmp_path):
    table, out = tmp_path / "反应 1.csv", tmp_path / "out"

    def run(second):
        text = f"Name;Reaction;Charge\r\n=HCN;{HCN};0,0\r\n../二;{second};\r\n;;\r\n"
        table.write_bytes(text.encode("utf-8-sig"))
        done = rxneval("ts", "find", table, "--out", out, "--workers", 1)
        with (out / "summary.csv").open(encoding="utf-8-sig", newline="") as file:
            return done, list(csv.DictReader(file))

    done, rows = run("C=O>>CO")
    assert done.returncode == 2
    assert "Line 3: The reaction is not balanced" in done.stderr
    assert [(row["name"], row["status"]) for row in rows] == [
        ("'=HCN", "found"),
        ("../二", "bad_input"),
    ]
    saddle = out / rows[0]["folder"] / "ts.xyz"
    written = saddle.stat().st_mtime_ns
    done, rows = run("C=O>>[CH]O")
    assert (done.returncode, saddle.stat().st_mtime_ns) == (0, written)
    assert float(rows[0]["endpoints_forward_barrier_kcal_mol"]) == pytest.approx(73.2, abs=0.1)
    assert float(rows[1]["energy_hartree"]) == pytest.approx(-7.029081, abs=1e-5)
    assert (out / rows[1]["folder"]).resolve().parent == out.resolve()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"a,{HCN}\n", "the heading reaction"),
        (f"name,reaction\na,{HCN}\n\na,{HCN}\n", "line 4: the name 'a' is also on line 2"),
        ("name,reaction\n", "no reactions"),
        (f"name,reaction,reaction\na,{HCN},{HCN}\n", "two columns"),
    ],
)
def test_a_table_that_cannot_be_read_names_the_cause(tmp_path, text, cause):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_reaction_table(tmp_path / "t.csv")


def drain(screen):
    """Read a terminal until it closes, since a command that writes to a full one waits."""
    with suppress(OSError), os.fdopen(screen, "rb") as file:
        file.read()


def test_a_terminal_shows_progress_and_ctrl_c_keeps_the_best_ts(command, tmp_path):
    screen, terminal = pty.openpty()
    words = "ts", "find", "OCCCCF>>OCCC=C.F", "--workers", "1", "--json", "--out", tmp_path
    env = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(
        [command, *words], stdout=subprocess.PIPE, stderr=terminal, env=env
    ) as run:
        os.close(terminal)
        shown = b""
        while b"lower one" not in shown and b"conformers of TS" not in shown:
            shown += os.read(screen, 4096)
        run.send_signal(signal.SIGINT)
        threading.Thread(target=drain, args=[screen], daemon=True).start()
        result = json.loads(run.communicate(timeout=100)[0])
    assert (run.returncode, result["passed"], result["barrier_kcal_mol"]) == (3, True, None)
    assert "best result so far" in result["notes"][0]
    assert (tmp_path / "ts.xyz").read_text() == result["ts_xyz"]


def test_a_table_refines_routes_at_each_rows_temperature_and_notices_new_weights(rxneval, tmp_path):
    route = f"{HCN}>>C#N"
    (tmp_path / "t.csv").write_text(f"name,reaction,T (K)\ncold,{HCN},300\nhot,{route},800\n")

    def run(method):
        (tmp_path / "mine.py").write_text(
            f"from tblite.ase import TBLite\ndef model(): return TBLite(method='{method}')\n"
        )
        words = "t.csv", "--refine-level", "ase:mine:model", "--workers", 1, "--out", "out"
        words += "--conformers", 1, "--protocol", "fast"
        env = {"PYTHONPATH": ".", "XDG_CACHE_HOME": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"}
        return json.loads(rxneval("ts", "find", *words, "--json", env=env, cwd=tmp_path).stdout)

    cold, hot = run("GFN1-xTB")
    assert (cold["temperature_kelvin"], hot["temperature_kelvin"]) == (300, 800)
    assert hot["free_energy_barrier_kcal_mol"] < cold["free_energy_barrier_kcal_mol"] - 1
    for row in cold, hot:
        barriers = row["barrier_kcal_mol"], row["unrefined_barrier_kcal_mol"]
        assert barriers == pytest.approx((58.0, 73.2), abs=0.1)
    assert (tmp_path / "out" / hot["folder"] / "step_2" / "refine.inp").exists()
    assert run("GFN2-xTB")[0]["barrier_kcal_mol"] == pytest.approx(73.2, abs=0.1)

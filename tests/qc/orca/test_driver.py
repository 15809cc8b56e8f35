"""The driver, with a stand-in that answers in ORCA's words with our own validator's results."""

import json
import os
import signal
import subprocess

import pytest

from rxneval import InputError, UnfinishedError, format_xyz, read_xyz, validate_guess

REACTION = "C#N>>[C-]#[NH+]"
ENDED = "\n****ORCA TERMINATED NORMALLY****\n"
STAND_IN = """#!/bin/sh
here=$(dirname "$0")
test -f "$(awk '/xyzfile/ {print $5}' "$1")" || exit 0
cat "$1" >> "$here/inputs"
cp "$here/$1"/* .
cat printed
"""


@pytest.fixture(scope="module")
def guess(data):
    return read_xyz(data / "hcn.xyz")


@pytest.fixture(scope="module")
def ours(guess):
    return validate_guess(guess, REACTION)


def xyz(*frames):
    text = "".join(format_xyz(f.structure, f"From ORCA E {f.energy_hartree:.12f}") for f in frames)
    return text.replace(" charge=0 multiplicity=1", "")  # ORCA states neither


def optimised(name, frame, marker="THE OPTIMIZATION HAS CONVERGED"):
    energy = f"FINAL SINGLE POINT ENERGY {frame.energy_hartree:.12f}"
    printed = f"GEOMETRY OPTIMIZATION CYCLE 1\n{marker}\n{energy}{ENDED}"
    return {"printed": printed, f"{name}.xyz": xyz(frame)}


def frequencies(*last_cm1):
    rows = (f"  {n}: {value:.2f} cm**-1\n" for n, value in enumerate([0] * 6 + [*last_cm1]))
    return {"printed": f"\nVIBRATIONAL FREQUENCIES\n{''.join(rows)}{ENDED}"}


@pytest.fixture
def orca(ours, tmp_path):
    """Install the stand-in with some jobs' answers replaced, and return the engine's name."""
    trace, folder = ours.trace, tmp_path / "ORCA 6 程序"
    ends = {"irc_IRC_B.xyz": xyz(trace.path[-1]), "irc_IRC_F.xyz": xyz(trace.path[0])}
    usual = {
        "ts": optimised("ts", trace.optimized),
        "freq": frequencies(*ours.imaginary_cm1, 2000, 2400),
        "irc": {"printed": ENDED, "irc_IRC_Full_trj.xyz": xyz(*trace.path[::-1]), **ends},
        "end_b": optimised("end_b", trace.ends[1]),
        "end_f": optimised("end_f", trace.ends[0]),
    }

    def install(**changed):
        for job, files in (usual | changed).items():
            (folder / f"{job}.inp").mkdir(parents=True)
            for name, text in files.items():
                (folder / f"{job}.inp" / name).write_text(text)
        (folder / "orca").write_text(STAND_IN)
        (folder / "orca").chmod(0o755)
        return f"orca:{folder / 'orca'}"

    return install


def test_the_papers_inputs_give_the_validators_verdict(orca, ours, rxneval, data, tmp_path):
    options = "--reaction", REACTION, "--engine", orca(), "--out", tmp_path / "out", "--json"
    verdict = json.loads(rxneval("ts", "validate", data / "hcn.xyz", *options).stdout)
    assert (verdict["passed"], verdict["endpoints"]) == (True, list(ours.endpoints))
    assert verdict["energy_hartree"] == pytest.approx(ours.energy_hartree, abs=1e-10)
    assert (tmp_path / "out" / "irc.xyz").exists()
    assert next(tmp_path.glob("*/inputs")).read_text().splitlines() == [
        "! XTB OptTS TightOpt",
        "%geom Calc_Hess true Recalc_Hess 5 MaxIter 200 end",
        "* xyzfile 0 1 guess.xyz",
        "! XTB NumFreq",
        "%xtb Accuracy 1.0 end",
        "* xyzfile 0 1 ts.xyz",
        "! XTB IRC",
        "%irc Direction both HessMode 0 MaxIter 100 end",
        "* xyzfile 0 1 ts.xyz",
        "! XTB Opt",
        "* xyzfile 0 1 irc_IRC_B.xyz",
        "! XTB Opt",
        "* xyzfile 0 1 irc_IRC_F.xyz",
    ]


@pytest.mark.parametrize(
    ("stage", "job", "answer"),
    [
        ("ts_optimization", "ts", lambda trace: optimised("ts", trace.optimized, marker="")),
        ("ts_optimization", "ts", lambda _: {"printed": "SCF NOT CONVERGED AFTER 9 CYCLES"}),
        ("frequency", "freq", lambda _: frequencies(-1400, -12, 2400)),
        ("endpoint_optimization", "end_f", lambda t: optimised("end_f", t.ends[0], marker="")),
        ("endpoint_matching", "end_f", lambda trace: optimised("end_f", trace.ends[1])),
    ],
)
def test_the_first_unmet_condition_names_the_stage(orca, ours, guess, stage, job, answer):
    verdict = validate_guess(guess, REACTION, engine=orca(**{job: answer(ours.trace)}))
    assert (verdict.passed, verdict.stage) == (False, stage)


@pytest.mark.parametrize(
    ("printed", "error"),
    [
        ("a job that was killed", UnfinishedError),
        (ENDED, UnfinishedError),
        ("no libmpi.so\nORCA finished by error termination in Startup", UnfinishedError),
        ("No space left on device\nabnormal termination of xtb", UnfinishedError),
        ("Please provide the xtb executables", InputError),
    ],
)
def test_a_fault_of_the_installation_gives_no_verdict(orca, guess, printed, error):
    with pytest.raises(error):
        validate_guess(guess, REACTION, engine=orca(freq={"printed": printed}))


def test_an_irc_that_leaves_no_files_gives_no_verdict(orca, guess):
    with pytest.raises(UnfinishedError, match="both ends"):
        validate_guess(guess, REACTION, engine=orca(irc={"printed": ENDED}))


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_orca_and_its_modules_end_with_the_command(command, data, tmp_path, ending):
    os.mkfifo(pipe := tmp_path / "pipe")
    (program := tmp_path / "orca").write_text(f"#!/bin/sh\nsleep 600 > '{pipe}' & wait\n")
    program.chmod(0o755)
    options = "--reaction", REACTION, "--engine", f"orca:{program}"
    with (
        subprocess.Popen([command, "ts", "validate", data / "hcn.xyz", *options]) as running,
        pipe.open() as held,
    ):
        running.send_signal(ending)
        assert held.read() == ""  # the pipe ends when the module does


def test_the_screen_reader_is_not_started(orca, guess, tmp_path, monkeypatch):
    orca()
    monkeypatch.setenv("PATH", str(next(tmp_path.iterdir())))
    with pytest.raises(InputError, match="screen reader"):
        validate_guess(guess, REACTION, engine="orca")

import json
from pathlib import Path

import calculators
import pytest
from ase.calculators.calculator import CalculationFailed, SCFError
from ase.calculators.emt import EMT

from rxneval import InputError, UnfinishedError, find_ts, read_xyz, validate_guess
from rxneval.runs.folder import read_records
from rxneval.ts.records import TsRecord

HCN, SN2 = "C#N>>[C-]#[NH+]", "CCl.[Cl-]>>CCl.[Cl-]"


@pytest.mark.parametrize(("name", "reaction"), [("hcn.xyz", HCN), ("sn2_identity.xyz", SN2)])
def test_the_same_method_through_ase_finds_the_same_saddle(data, name, reaction):
    guess = read_xyz(data / name)
    ours = validate_guess(guess, reaction)
    theirs = validate_guess(guess, reaction, engine=calculators.gfn2())
    assert (ours.passed, theirs.passed) == (True, True)
    assert theirs.energy_hartree == pytest.approx(ours.energy_hartree, abs=1e-6)
    assert theirs.imaginary_cm1 == pytest.approx(ours.imaginary_cm1, rel=0.01)


def test_the_finder_works_on_another_surface():
    gfn1, gfn2 = find_ts(HCN, engine=calculators.noisy_gfn1), find_ts(HCN)
    assert (gfn1.passed, gfn2.passed) == (True, True)
    assert abs(gfn1.energy_hartree - gfn2.energy_hartree) > 0.1


def test_a_run_on_another_engine_is_labelled_and_not_compared(rxneval, data, tmp_path):
    run = "run", "ts", "--model", "baseline", "--set", data / "two_reactions.jsonl", "--limit", "1"
    run += "--protocol", "fast", "--workers", "1", "--out", tmp_path, "--json"
    env = {"PYTHONPATH": str(Path(calculators.__file__).parent)}
    done = rxneval(*run, "--engine", "ase:calculators:noisy_gfn1", env=env)
    assert json.loads(done.stdout)["correct"] == 1  # and nothing else was printed
    [record] = read_records(tmp_path, TsRecord).values()
    assert record.above_reference_kcal_mol is None
    assert "calculators:noisy_gfn1" in rxneval("report", tmp_path, cwd=tmp_path).stdout
    assert "holds a different run: engine" in rxneval(*run).stderr


@pytest.mark.parametrize(
    ("engine", "cause"),
    [
        (EMT(), "ignores the charge"),
        (calculators.noisy_gfn1(0, 1), "is set to charge 0"),
        ("ase:nowhere:factory", "Cannot load"),
        ("ase:math:pi", "neither an ASE calculator"),
        ("dft", "Unknown engine"),
    ],
)
def test_an_engine_that_would_compute_something_else_is_refused(data, engine, cause):
    with pytest.raises(InputError, match=cause):
        validate_guess(read_xyz(data / "hcn.xyz"), "C#[N+]>>[C]#[NH+]", engine=engine)


def failing_with(error):
    class Failing(EMT):
        def calculate(self, atoms, *arguments):
            if len(atoms) > 2:  # it works on a small trial, as when memory is short
                raise error
            super().calculate(atoms, *arguments)

    return Failing()


@pytest.mark.parametrize("error", [SCFError(), CalculationFailed("SCF not converged in 9 cycles")])
def test_a_failure_of_the_chemistry_fails_the_guess(data, error):
    verdict = validate_guess(read_xyz(data / "hcn.xyz"), HCN, engine=failing_with(error))
    assert verdict.stage == "ts_optimization"


@pytest.mark.parametrize("error", [CalculationFailed("exit code 137"), MemoryError()])
def test_any_other_failure_gives_no_verdict(data, error):
    with pytest.raises(UnfinishedError):
        validate_guess(read_xyz(data / "hcn.xyz"), HCN, engine=failing_with(error))

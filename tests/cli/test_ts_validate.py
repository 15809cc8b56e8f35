import json

import numpy as np
import pytest
from rdkit import Chem

from rxneval import parse_xyz, read_xyz
from rxneval.chem.formats.xyz import parse_frames

HCN = "C#N>>[C-]#[NH+]"


@pytest.mark.parametrize("name", ["hcn", "hcn_spelling", "hcn_windows", "hcn_no_comment"])
def test_a_pass_is_one_json_value_however_the_file_was_saved(rxneval, data, name):
    result = rxneval("ts", "validate", data / f"{name}.xyz", "--reaction", HCN, "--json")
    verdict = json.loads(result.stdout)
    assert (result.returncode, verdict["passed"], verdict["stage"]) == (0, True, None)
    assert verdict["energy_hartree"] == pytest.approx(-5.387374, abs=1e-5)
    assert verdict["imaginary_cm1"] == pytest.approx([-1426], abs=10)
    assert verdict["endpoints"] == ["C#N", "[C-]#[NH+]"]
    assert parse_xyz(verdict["ts_xyz"]).numbers == (6, 7, 1)


def test_a_negative_verdict_exits_with_1(rxneval, data):
    result = rxneval("ts", "validate", data / "ethane_eclipsed.xyz", "--reaction", "CC>>CC")
    assert result.returncode == 1
    assert "Failed at endpoint_matching" in result.stdout


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("vinoxy", ["C[C]=O>>C=C[O]", "--multiplicity", 1], ["multiplicity"]),
        ("hcn", [HCN, "--multiplicity", 2], ["multiplicity"]),
        ("hcn", ["C=O>>[CH]O"], ["atoms do not match the reaction", "CHN", "CH2O"]),
        ("absent", [HCN], ["absent.xyz"]),
    ],
)
def test_bad_input_gets_one_line(rxneval, data, name, options, words):
    result = rxneval("ts", "validate", data / f"{name}.xyz", "--json", "--reaction", *options)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert all(word in result.stderr for word in words)


def test_out_holds_the_saddle_its_mode_and_its_path(rxneval, data, tmp_path):
    out = tmp_path / "过渡态 1"
    rxneval("ts", "validate", data / "hcn.xyz", "--reaction", HCN, "--out", out)
    assert Chem.MolFromXYZBlock((out / "ts.xyz").read_text()).GetNumAtoms() == 3
    assert read_xyz(out / "endpoint_1.xyz").distances_angstrom()[0, 2] < 1.1
    assert read_xyz(out / "endpoint_2.xyz").distances_angstrom()[1, 2] < 1.1
    path, mode = (
        np.array([s.distances_angstrom()[1, 2] for s, _ in parse_frames((out / n).read_text())])
        for n in ("irc.xyz", "mode.xyz")
    )
    assert path[0] > 2.1 > 1.1 > path[-1]
    assert mode[5] < mode[0] < mode[15]  # it swings towards the product first

    rxneval("ts", "validate", data / "water_linear.xyz", "--reaction", "O>>O", "--out", out)
    assert {file.name for file in out.glob("[!.]*")} == {
        "ts.xyz",
        "mode.xyz",
        "verdict.json",
        "view.html",
    }

import json
import subprocess

import pytest

from rxneval import measure, parse_xyz, read_xyz


def test_a_ring_bond_is_set_and_the_hydrogens_keep_their_bonds(rxneval, data):
    path = data / "cyclobutene.xyz"
    done = rxneval("ts", "edit", path, "bond", 1, 4, 2.1, "--move", "fragment")
    assert (done.returncode, done.stderr) == (
        0,
        "Other bonds that moved: C3-C4 from 1.51 to 1.65 Å.\n",
    )
    before, after = read_xyz(path), parse_xyz(done.stdout)
    assert after.numbers == before.numbers
    assert measure(after, (1, 4)).value == pytest.approx(2.1, abs=1e-5)
    for pair in (1, 5), (1, 6), (2, 7), (3, 8), (4, 9), (4, 10):
        assert measure(after, pair, before).change == pytest.approx(0, abs=1e-5)


def test_edits_are_piped_with_negative_values_and_the_bonds_of_the_start(command, data):
    path = data / "fluoroethane.xyz"
    text = None
    for arguments in (
        ["edit", path, "bond", "1", "2", "2.4"],
        ["edit", "-", "dihedral", "4", "1", "2", "3", "-60"],
        ["edit", "-", "bond", "7", "2", "1.5", "--bonds-from", path],
        ["measure", "-", "1", "2", "--against", path, "--json"],
    ):
        text = subprocess.check_output([command, "ts", *arguments], input=text)
    found = json.loads(text)
    assert (found["value"], found["change"]) == pytest.approx((2.4, 0.89), abs=1e-3)


def test_short_contacts_go_to_standard_error(rxneval, data):
    done = rxneval("ts", "edit", data / "fluoroethane.xyz", "angle", 7, 2, 8, 30)
    assert done.returncode == 0
    assert len(parse_xyz(done.stdout)) == 8
    assert "H7···H8 0.57 Å" in done.stderr


def test_a_measurement_prints_in_an_ascii_locale(rxneval, data):
    ascii_only = {"PYTHONIOENCODING": "ascii"}
    done = rxneval("ts", "measure", data / "hcn.xyz", 1, 2, env=ascii_only)
    assert done.stdout == "bond C1-N2: 1.190 Å\n"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("edit bond 1 2", "and then the new value"),
        ("edit bond 1 2 nan", "must be a number"),
        ("edit bond 1 2 1.5 --mvoe atom", "no option --mvoe"),
        ("measure C1 N2", "'C1' is not an atom number"),
        ("measure 1", "Name 2 atoms"),
    ],
)
def test_bad_input_exits_2_with_one_message(rxneval, data, words, cause):
    verb, *rest = words.split()
    done = rxneval("ts", verb, data / "hcn.xyz", *rest)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr

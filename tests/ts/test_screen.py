import json
import shutil

import numpy as np
import pytest

from rxneval import InputError, format_xyz, parse_xyz, read_xyz
from rxneval.ts.problems import load_set
from rxneval.ts.screen.candidates import find_candidates, read_candidate
from rxneval.ts.screen.checks import screen_candidate


def with_comment(source, target, comment):
    target.write_text(format_xyz(read_xyz(source), comment))
    return target


def test_a_folder_becomes_a_corpus_and_a_second_call_adds_to_it(rxneval, data, tmp_path):
    folder, out = tmp_path / "my TSs", tmp_path / "mine.jsonl"
    folder.mkdir()
    for name in "hcn", "hcn_windows", "ethane_eclipsed", "water_linear":
        shutil.copy(data / f"{name}.xyz", folder)
    report = json.loads(rxneval("ts", "screen", folder, "--out", out, "--json").stdout)
    assert report["kept"] == ["hcn"]
    assert {lost["id"]: lost["stage"] for lost in report["lost"]} == {
        "hcn_windows": "duplicate",
        "ethane_eclipsed": "no_bond_change",
        "water_linear": "frequency",
    }
    rxneval("ts", "screen", data / "vinoxy.xyz", "--out", out, "--workers", 1)
    listed = json.loads(rxneval("ts", "list", "--set", out, "--json").stdout)
    assert {(row["id"], row["multiplicity"], row["atoms"]) for row in listed} == {
        ("hcn", 1, 3),
        ("vinoxy", 2, 6),
    }
    shown = json.loads(rxneval("ts", "show", "hcn", "--set", out, "--json").stdout)
    assert shown["reaction"] == "[C-]#[NH+]>>C#N"  # with no sides stated, it runs downhill
    assert (shown["formed"], shown["broken"]) == ([[1, 3]], [[2, 3]])
    assert len(load_set(out)) == 2


def test_a_file_that_is_no_corpus_is_not_replaced(rxneval, data, tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("mine")
    result = rxneval("ts", "screen", data / "hcn.xyz", "--out", notes)
    assert (result.returncode, notes.read_text()) == (2, "mine")


def test_stated_sides_set_the_direction_and_must_match(data, tmp_path):
    comment = 'reaction=C#N>>[C-]#[NH+] label="1,2-H shift"'
    candidate = read_candidate(with_comment(data / "hcn.xyz", tmp_path / "a.xyz", comment))
    assert candidate.label == "1,2-H shift"
    assert screen_candidate(candidate).reference.barrier_kcal_mol == pytest.approx(73.2, abs=0.05)
    other = with_comment(data / "carbene.xyz", tmp_path / "b.xyz", "reaction=C=O>>[H][H].[C]=O")
    assert screen_candidate(read_candidate(other)).lost_at == "endpoint_matching"


def test_files_beside_a_ts_state_its_sides(data, tmp_path):
    shutil.copy(data / "hcn.xyz", tmp_path / "shift_TS.xyz")
    (tmp_path / "shift_R.xyz").write_text("3\n\nH -1.06 0 0\nC 0 0 0\nN 1.15 0 0\n")
    (tmp_path / "shift_P.xyz").write_text("3\n\nC 0 0 0\nN 1.17 0 0\nH 2.17 0 0\n")
    (candidate,) = find_candidates([tmp_path])
    assert candidate.stated.canonical_smiles == "C#N>>[C-]#[NH+]"


@pytest.mark.parametrize("comment", ["charge=-1, multiplicity=1", "Charge = -1 Mult: 1"])
def test_the_comment_line_gives_charge_and_spin(data, tmp_path, comment):
    candidate = read_candidate(with_comment(data / "flat_top.xyz", tmp_path / "a.xyz", comment))
    assert (candidate.charge, candidate.multiplicity) == (-1, 1)


@pytest.mark.parametrize("comment", ["charge=minus", "multiplicity=2", "subset=hard"])
def test_a_bad_comment_names_its_file(data, tmp_path, comment):
    with pytest.raises(InputError, match=r"a\.xyz"):
        read_candidate(with_comment(data / "hcn.xyz", tmp_path / "a.xyz", comment))


def test_the_task_is_numbered_by_its_smiles_and_not_by_the_source(data, tmp_path):
    shuffled = read_xyz(data / "vinoxy.xyz").reordered([5, 3, 1, 0, 2, 4])
    (tmp_path / "a.xyz").write_text(format_xyz(shuffled, "reaction=C[C]=O>>C=C[O]"))
    task = screen_candidate(read_candidate(tmp_path / "a.xyz")).briefing
    reactant = parse_xyz(task.reactant_xyz)
    assert reactant.numbers == (6, 6, 8, 1, 1, 1)
    assert reactant.coordinates_angstrom.mean(axis=0) == pytest.approx(np.zeros(3), abs=1e-5)
    ((carbon, hydrogen),) = task.broken
    assert (carbon, task.formed) == (1, ((2, hydrogen),))

import subprocess
import sys

import ase.io
import numpy as np
import pytest
from question_sets import cli
from rdkit import Chem
from rdkit.Chem import rdDistGeom

import rxneval
from rxneval import InputError, parse_xyz, read_structure
from rxneval.chem.elements import SYMBOLS
from rxneval.chem.ends import reaction_from_inputs
from rxneval.chem.reaction import reaction_for
from rxneval.finder.output import gaussian_input, orca_input
from rxneval.ts.screen.candidates import read_candidate

ROWS = "O 0.0 0.0 0.1\nH 0.0 0.0 1.07\n"
HYDROXIDE = parse_xyz(f"2\n\n{ROWS}")
MOLECULE = rxneval.to_rdkit(HYDROXIDE, -1)
RULE = " " + "-" * 69 + "\n"
# Written by hand, in the layout of each program's output.
GAUSSIAN_STEP = (
    f"                          Input orientation:\n{RULE} Center\n Number\n{RULE}"
    "      1          8           0        0.000000    0.000000    0.100000\n"
    "      2          1           0        0.000000    0.000000    1.070000\n" + RULE
)
GAUSSIAN = " Entering Gaussian System\n Charge = -1 Multiplicity = 1\n"
GAUSSIAN += GAUSSIAN_STEP.replace("1.07", "1.20") + " 1\\1\\GINC\n" + GAUSSIAN_STEP
ORCA_STEP = f"CARTESIAN COORDINATES (ANGSTROEM)\n-----\n{ROWS}\n"
ORCA = "* O   R   C   A *\n|  3> * xyzfile -1 1 in.xyz\n"
ORCA += ORCA_STEP.replace("1.07", "1.20") + ORCA_STEP
FILES = {
    "pair.xyz": f"2\n-1 1\n{ROWS}",
    "columns.xyz": "2\nProperties=species:S:1:charge:R:1:pos:R:3\nO -1.2 0 0 .1\nH .2 0 0 1.07\n",
    "a.mol": Chem.MolToMolBlock(MOLECULE),
    "v3000.sdf": Chem.MolToV3KMolBlock(MOLECULE) + "$$$$\n",
    "a.pdb": Chem.MolToPDBBlock(MOLECULE) + "\n",
    "a.gjf": gaussian_input(HYDROXIDE.with_state(-1, 1), "B3LYP/def2SVP"),
    "frozen.com": "# opt\n\nt\n\n-1,1\nO(Fragment=1) -1 0.0 0.0 0.1\nH 0 0.0 0.0 1.07\n\nB 1 2 F\n",
    "a.inp": orca_input(HYDROXIDE.with_state(-1, 1), "B3LYP"),
    "gaussian.log": GAUSSIAN,
    "orca.out": ORCA,
}


def read(folder, name, text):
    (folder / name).write_bytes(text.encode())
    return read_structure(folder / name)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_same_anion(tmp_path, name, line_end):
    found = read(tmp_path, name, FILES[name].replace("\n", line_end))
    assert (found.numbers, found.charge) == ((8, 1), -1)
    assert found.coordinates_angstrom == pytest.approx(HYDROXIDE.coordinates_angstrom)


def test_a_z_matrix_with_variables(tmp_path):
    text = "#P HF\n\nwater\n\n1 2\nO\nH 1 r\nH 1 r 2 a\n\nr 0.96\na=90.0\n\n"
    water = read(tmp_path, "a.gjf", text)
    assert water.state == (1, 2)
    assert water.distances_angstrom()[1, 2] == pytest.approx(0.96 * np.sqrt(2))


@pytest.mark.parametrize(
    ("name", "elements", "first_distance_angstrom"),
    [
        ("basis-star.inp", "Cl C Br H H H", 2.252),
        ("capitals.gjf", "Cl H", 1.28),
        ("closed-by-end.inp", "H F", 0.92),
        ("constants.gjf", "C N H", 1.18),
        ("dummy.gjf", "C N H", 1.18),
        ("no-bond-table.sdf", "C N H", 1.19),
        ("no-elements.pdb", "C Cl H H H", 1.78),
        ("small-letters.mol", "C O H H H H", 1.384),
    ],
)
def test_files_as_chemists_write_them(data, name, elements, first_distance_angstrom):
    found = read_structure(data / "structures" / name)
    assert " ".join(SYMBOLS[number] for number in found.numbers) == elements
    assert found.distances_angstrom()[0, 1] == pytest.approx(first_distance_angstrom, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("periodic.gjf", "periodic"), ("polar-h-reactant.mol", "hydrogens are missing, as on C5")],
)
def test_an_incomplete_molecule_is_refused(data, name, cause):
    with pytest.raises(InputError, match=cause):
        read_structure(data / "structures" / name)


@pytest.mark.parametrize("write", [Chem.MolToMolBlock, Chem.MolToV3KMolBlock, Chem.MolToPDBBlock])
@pytest.mark.parametrize("smiles", ["C#CC(=O)S", "Oc1ccccc1", "CC(N)=O", "C[CH]O", "CC(=O)[O-]"])
def test_a_molecule_is_read_with_all_its_hydrogens_and_refused_with_the_polar_ones(
    tmp_path, smiles, write
):
    whole = Chem.AddHs(Chem.MolFromSmiles(smiles))
    rdDistGeom.EmbedMolecule(whole, randomSeed=1)
    assert len(read(tmp_path, "whole", write(whole))) == whole.GetNumAtoms()
    polar = Chem.DeleteSubstructs(whole, Chem.MolFromSmarts("[#1;$(*[#6])]"))
    polar.UpdatePropertyCache()
    with pytest.raises(InputError, match="hydrogens are missing"):
        read(tmp_path, "polar", write(polar))


def test_a_z_matrix_with_labels_signs_and_a_scan_keeps_its_chirality(tmp_path):
    rows = "O1\no2,O1,oo\nH3 O1 0.97 O2 100.\nH4 O2 0.97 O1 100. H3 -d 0"
    found = read(tmp_path, "a.gjf", f"#P\n\nt\n\n0 1\n{rows}\n\nOO 1.45 S 5 0.1\n\nd=115.\n\n")
    assert rxneval.to_ase(found).get_dihedral(3, 1, 0, 2) == pytest.approx(360 - 115)
    assert found.distances_angstrom()[0, 1] == pytest.approx(1.45)


def test_what_ase_writes_keeps_its_charge_and_spin(tmp_path):
    atoms = rxneval.to_ase(HYDROXIDE, 1, 3)
    assert rxneval.from_ase(atoms).state == (1, 3)
    for info in atoms.info, {}:
        atoms.info = info
        ase.io.write(tmp_path / "a.extxyz", atoms)
        assert read_structure(tmp_path / "a.extxyz").state == (1, 3)


@pytest.mark.parametrize(
    "text", [FILES["pair.xyz"] * 2, FILES["v3000.sdf"] * 2, FILES["a.pdb"] * 2, GAUSSIAN, ORCA]
)
def test_the_frame_is_named(tmp_path, caplog, text):
    read(tmp_path, "many", text)
    assert "many: using the last frame, 2 of 2." in caplog.text


@pytest.mark.parametrize(
    ("comment", "state"),
    [
        ("charge=-1, multiplicity=3", (-1, 3)),
        ("Charge = 2+ Mult: triplet", (2, 3)),
        ("charge −1, multiplicity 1", (-1, 1)),
        ("chrg=1 uhf=2", (1, 3)),
        ("-1 1 the TS", (-1, 1)),
        ("1,2 shift with charge transfer", (None, None)),
        ('label="charge=3" energy: -5.07 gnorm: 0.0003', (None, None)),
    ],
)
def test_what_a_comment_states(comment, state):
    assert parse_xyz(f"2\n{comment}\n{ROWS}").state == state


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.xyz", "2\n\n1 8 0 0.0 0.0 0.1\n2 1 0 0.0 0.0 1.07\n", "numbers the rows"),
        ("a.xyz", f"2\ncharge=0 chrg=1\n{ROWS}", "both 0 and 1"),
        ("a.mol", Chem.MolToMolBlock(Chem.AddHs(Chem.MolFromSmiles("CO"))), "2D drawing"),
        ("a.pdb", Chem.MolToPDBBlock(Chem.MolFromSmiles("CO")), "at one point"),
        ("a.gjf", FILES["a.gjf"].replace("Freq", "Units=Bohr"), "Gaussian input with Units"),
        ("a.inp", "! Opt\n* xyzfile 0 1 a.xyz\n", "ORCA input has no"),
        ("a.txt", "@<TRIPOS>MOLECULE\n", "not a format that can be read"),
        ("a.xyz", f'2\nLattice="3 0 0 0 3 0 0 0 3" pbc="T T T"\n{ROWS}', "periodic"),
        ("a.log", GAUSSIAN.replace("2          1", "2         -2"), "periodic"),
        ("a.inp", f"* xyz -1 1\n{ROWS}", "not closed"),
        ("a.gjf", "#P\n\nt\n\n0 1\nH\nF 1 r\n\n", "'r' has no value"),
        ("a.gjf", "#P\n\nt\n\n0 1\nH 0. 0. 0.\nF-Bq 0. 0. 1.\n\n", "ghost"),
        ("a.pdb", "HETATM    1  NA  MOL A   1       0.000   0.000   0.000\n", "N or Na"),
    ],
)
def test_a_refusal_names_its_cause(tmp_path, name, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, name, text)


def test_a_stated_charge_or_spin_is_used_and_a_conflict_is_refused(tmp_path):
    triplet, reaction = parse_xyz(f"2\n-1 3\n{ROWS}"), "[OH-]>>[O-].[H]"
    assert reaction_for(reaction, triplet).multiplicity == 3
    assert reaction_from_inputs(None, triplet, HYDROXIDE, None, None).charge == -1
    (path := tmp_path / "ts.xyz").write_text(rxneval.format_xyz(triplet))
    assert (read_candidate(path).charge, read_candidate(path).multiplicity) == (-1, 3)
    for conflict in (
        lambda: rxneval.validate_guess(triplet, "[OH]>>[O].[H]"),
        lambda: rxneval.find_ts(rxneval.parse_reaction(reaction), reactant=triplet),
        lambda: reaction_for(reaction, triplet, multiplicity=1),
        lambda: reaction_from_inputs(None, triplet, HYDROXIDE.with_state(0, None), None, None),
        lambda: read_candidate(path, charge=0),
        lambda: rxneval.to_ase(triplet, charge=0),
    ):
        with pytest.raises(InputError, match="conflicts with"):
            conflict()


def test_an_edit_keeps_the_charge_and_spin():
    edit = rxneval.Edit(kind="bond", atoms=(1, 2), value=1.5)
    edited = rxneval.apply_edits(HYDROXIDE.with_state(-1, 3), [edit])
    assert parse_xyz(rxneval.format_xyz(edited)).state == (-1, 3)


def test_every_xyz_file_of_a_validation_states_both(data, tmp_path):
    reaction = "--reaction", "C#N>>[C-]#[NH+]"
    cli("ts", "validate", data / "hcn.xyz", *reaction, "--out", tmp_path, "--json")
    assert [read_structure(file).state for file in tmp_path.glob("*.xyz")] == [(0, 1)] * 5


def test_the_finder_takes_the_charge_of_its_two_ends(data):
    ends = "--reactant", data / "sn2_R.xyz", "--product", data / "sn2_P.xyz"
    found = cli("ts", "find", *ends, "--workers", "1", "--json").json
    from_complex = found["energies"]["endpoints"]["forward_barrier_kcal_mol"]
    assert from_complex == pytest.approx(9.1, abs=0.1)  # 27.8 as a neutral radical
    assert (found["charge"], found["multiplicity"]) == (-1, 1)
    assert parse_xyz(found["ts_xyz"]).state == (-1, 1)


def test_plain_xyz_loads_no_other_reader(data):
    code = "import sys, rxneval; rxneval.read_structure(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, data / "hcn.xyz"], text=True)
    assert not {"ase", "openpyxl"} & set(loaded.split())

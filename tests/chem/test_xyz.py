from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rxneval import InputError, Structure, format_xyz, parse_xyz, read_xyz
from rxneval.chem.formats.xyz import MAX_XYZ_BYTES

ATOMS = "C 0.0 0.0 0.0\nN 1.19 0.0 0.0\nH 0.35 1.13 0.0\n"
HCN = f"3\nHCN\n{ATOMS}"


def assert_is_hcn(structure):
    assert structure.numbers == (6, 7, 1)
    expected = np.array([[0, 0, 0], [1.19, 0, 0], [0.35, 1.13, 0]])
    assert structure.coordinates_angstrom == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("name", ["hcn", "hcn_spelling", "hcn_windows", "hcn_no_comment"])
def test_files_as_programs_and_people_write_them(data, name):
    assert_is_hcn(read_xyz(data / f"{name}.xyz"))


@pytest.mark.parametrize(
    "text",
    [
        f"3\n\n{ATOMS}\n\n",
        f"3\n17\n{ATOMS}",
        f"3\nH 1 2 3\n{ATOMS}",
        f"\n 3 atoms\n氰化氢\n{ATOMS}",
        HCN.replace("\n", "\r"),
        HCN.replace("1.19", "0.119D+01"),
        HCN.replace("C 0", "C1 0").replace("N 1", "n2 1"),
        HCN.replace("1.19", "1.25") + HCN,
        f"3\n{ATOMS.replace('1.19', '1.25')}3\n{ATOMS}",
    ],
)
def test_other_spellings_and_the_last_of_several_frames(text):
    assert_is_hcn(parse_xyz(text))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        (ATOMS, "line 1: expected the number of atoms"),
        (f"4\nHCN\n{ATOMS}", "4 atoms are promised, but 3 follow"),
        (f"2\nHCN\n{ATOMS}", "2 atoms are promised, but 3 follow"),
        (HCN + "3\ncut short\nC 0 0 0\n", "line 6: 3 atoms are promised, but 1 follow"),
        (f"501\n\n{ATOMS}", "1 to 500"),
        (HCN.replace("N 1", "Xx 1"), "line 4: 'Xx' is not an element"),
        (HCN.replace("1.19", "1,19"), "line 4: .*decimal point"),
        (HCN.replace("1.19", "nan"), "line 4: 'nan' is not a coordinate"),
        (HCN.replace("1.19", "1e999"), "line 4: .*beyond"),
        ("3\n\nO 0 0 0\nH 1.81 0 0\nH -0.45 1.75 0\n", "look like bohr"),
        ("2\n\nC 6.0 0 0 0\nO 8.0 0 0 1.13\n", "line 3: .*nuclear charge"),
        ("2\n\nC -1 0.0 0.0 0.0\nO 0 0.0 0.0 1.13\n", "line 3: .*freeze flag"),
    ],
)
def test_a_bad_file_is_refused_with_its_line_and_cause(text, cause):
    with pytest.raises(InputError, match=f"guess.xyz.*{cause}"):
        parse_xyz(text, "guess.xyz")


def test_text_past_the_size_limit_is_refused():
    with pytest.raises(InputError, match="larger than the limit"):
        parse_xyz(HCN + " " * MAX_XYZ_BYTES)


@given(
    st.lists(st.tuples(st.integers(1, 118), *[st.floats(-0.25, 0.25)] * 3), min_size=1), st.text()
)
def test_what_is_written_reads_back_whatever_the_comment(rows, comment):
    structure = Structure(tuple(row[0] for row in rows), np.array([row[1:] for row in rows]))
    back = parse_xyz(format_xyz(structure, comment))
    assert back.numbers == structure.numbers
    assert back.coordinates_angstrom == pytest.approx(structure.coordinates_angstrom, abs=1e-6)


SCRAPS = st.sampled_from(["\n", "\r", " ", "3", "-", "e9", ".", "H", "\0", "٣", "9" * 5000, HCN])


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 6), SCRAPS | st.text()), max_size=4))
def test_a_damaged_file_gives_a_structure_or_our_own_error(splices):
    text = HCN
    for start, length, scrap in splices:
        text = text[:start] + scrap + text[start + length :]
    with suppress(InputError):
        assert np.isfinite(parse_xyz(text).coordinates_angstrom).all()

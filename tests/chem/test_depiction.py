import numpy as np
import pytest
from rdkit import Chem

from rxneval.chem.depiction.drawer import Pen, clearest_drawing
from rxneval.chem.depiction.layout import abbreviated, places
from rxneval.chem.depiction.legibility import ink_faults, label_faults, layout_faults, stereo_faults
from rxneval.chem.depiction.outlines import Outlines

PEN = Pen(29, 18)


def drawn(smiles):
    drawing = clearest_drawing(meant := Chem.MolFromSmiles(smiles), PEN)
    assert not drawing.faults
    return drawing.mol, meant


def laid_at(mol, points):
    points = np.array(points, complex)
    mol.GetConformer().SetPositions(np.c_[points.real, points.imag, 0 * points.real])
    return mol


@pytest.mark.parametrize(
    ("points", "fault"),
    [
        ([0, 2 + 2j, 2, 2j], "bonds cross"),
        ([0, 2, 2 + 2j, 1 + 0.1j], "an atom lies on a bond"),
        ([0, 1.5, 1.5 + 1.5j, 0.7 + 1.5j], "a bond is too short"),
        ([0, 1.5, 3, 3 + 1.5j], "a carbon is hidden in a straight line"),
    ],
)
def test_a_bad_layout_of_butane_is_named(points, fault):
    assert list(layout_faults(laid_at(drawn("CCCC")[0], points))) == [fault]


def test_a_centre_with_its_bonds_in_one_half_plane_is_refused():
    mol, meant = drawn("C[C@H](N)O")
    faults = stereo_faults(laid_at(mol, [-1.4 + 0.5j, 0, 1.5j, 1.4 + 0.5j]), meant)
    assert any("half-plane" in fault for fault in faults)


@pytest.mark.parametrize(
    ("shown", "other"),
    [("C[C@H](N)O", "C[C@@H](N)O"), ("C/C=C/F", "C/C=C\\F"), ("F[C@](C)(N)O", "F[C@@](C)(N)O")],
)
def test_the_geometry_of_a_drawing_tells_it_from_its_stereoisomer(shown, other):
    assert list(stereo_faults(drawn(shown)[0], Chem.MolFromSmiles(other)))


def test_a_wedge_hidden_by_its_label_is_refused():
    mol, _ = drawn("CC[C@H](C)Br")
    [wedge] = (bond for bond in mol.GetBonds() if bond.GetBondDir() != Chem.BondDir.NONE)
    points = mol.GetConformer().GetPositions() @ [1, 1j, 0]
    begin, end = wedge.GetBeginAtomIdx(), wedge.GetEndAtomIdx()
    points[end] = points[begin] + 0.3 * (points[end] - points[begin])
    outlines = Outlines(PEN.draw(laid_at(mol, points)).GetDrawingText())
    assert "a wedge or a hash is too short" in ink_faults(mol, outlines, PEN.bond_pixels)


def faults_of_labels(smiles, points):
    mol = abbreviated(Chem.MolFromSmiles(smiles))
    mol.AddConformer(Chem.Conformer(mol.GetNumAtoms()))
    canvas = PEN.draw(laid_at(mol, points))
    return set(label_faults(mol, canvas, Outlines(canvas.GetDrawingText())))


@pytest.mark.parametrize(("apart", "faults"), [(2.6, set()), (0.85, {"two labels read as one"})])
@pytest.mark.parametrize("turn", [1, 1j])
def test_labels_in_one_line_or_column_need_a_space(apart, faults, turn):
    points = turn * np.array([-apart / 2 + 1.4j, -0.75, 0.75, apart / 2 + 1.4j])
    assert faults_of_labels("FCCF", points) == faults


def test_a_group_that_is_pushed_aside_is_not_left_hanging_by_its_last_letter():
    smiles = "FCCNC(=O)OC(C)(C)C"
    assert not faults_of_labels(smiles, [2.6, 1.3 - 0.75j, 0, 1.5j])
    assert faults_of_labels(smiles, [1.5 + 1.5j, 1.5, 0, 1.5j]) == {
        "a label is bonded by its wrong end"
    }


def test_the_bond_to_an_iodine_is_never_upright():
    assert faults_of_labels("CC(C)I", [-1.3 - 0.75j, 0, 1.3 - 0.75j, 1.5j])
    points = places(drawn("CC(C)I")[0])
    assert abs((points[3] - points[1]).real) > 0.5


@pytest.mark.parametrize("smiles", ["C[C@H](N)CC", "C[C@@H](N)CC"])
def test_a_marked_wedge_or_hash_has_its_colour(smiles):
    mol, _ = drawn(smiles)
    [wedge] = (bond for bond in mol.GetBonds() if bond.GetBondDir() != Chem.BondDir.NONE)
    pen = Pen(29, 18, {"continuousHighlight": False})
    red = {(wedge.GetBeginAtomIdx(), wedge.GetEndAtomIdx()): (1.0, 0.0, 0.0)}
    assert "#FF0000" in pen.draw(mol, red).GetDrawingText()

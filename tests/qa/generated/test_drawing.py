import io
from itertools import combinations
from random import Random

import numpy as np
import pytest
from PIL import Image
from rdkit import Chem

from rxneval.chem.depiction.layout import places
from rxneval.chem.depiction.outlines import Outlines
from rxneval.qa.esmiles import graft
from rxneval.qa.generated import sfqa
from rxneval.qa.generated.drawing.boxes import overlap, text
from rxneval.qa.generated.drawing.fonts import runs
from rxneval.qa.generated.drawing.pictures import pictures
from rxneval.qa.generated.drawing.structures import IllegibleDrawingError, legible_drawing, molecule
from rxneval.qa.generated.library import reactions
from rxneval.qa.generated.mechanism import plan_mechanism
from rxneval.qa.generated.molecules import Species, notation
from rxneval.qa.generated.sets import artwork, is_legible
from rxneval.qa.generated.setup import draw_groups, elaborate_groups, plan_setup

SPELLED_OUT = {
    "OMe": "OC", "OEt": "OCC", "CO2Me": "C(=O)OC", "CO2Et": "C(=O)OCC", "CN": "C#N",
    "CF3": "C(F)(F)F", "OCF3": "OC(F)(F)F", "NO2": "[N+](=O)[O-]",
}  # fmt: skip


def read_back(drawn):
    """The molecule that a reader sees: stereochemistry from wedges and coordinates alone."""
    labels = {
        a.GetIdx(): a.GetProp("atomLabel") for a in drawn.GetAtoms() if a.HasProp("atomLabel")
    }
    mol = Chem.RWMol(drawn)
    for atom in mol.GetAtoms():
        atom.SetChiralTag(Chem.ChiralType.CHI_UNSPECIFIED)
    Chem.AssignChiralTypesFromBondDirs(mol)
    for bond in mol.GetBonds():
        bond.SetStereo(Chem.BondStereo.STEREONONE)
        bond.SetBondDir(Chem.BondDir.NONE)
    Chem.DetectBondStereochemistry(mol)
    mol.RemoveAllConformers()
    for index, label in labels.items():
        graft(mol, index, Chem.MolFromSmiles(f"*{SPELLED_OUT[label]}"))
    Chem.SanitizeMol(mol)
    Chem.AssignStereochemistry(mol, cleanIt=True, force=True)
    return Chem.CanonSmiles(Chem.MolToSmiles(mol))


@pytest.mark.parametrize("reaction", reactions(), ids=lambda reaction: reaction.name)
def test_a_drawing_is_the_molecule_and_no_label_touches_anything(reaction):
    rng = Random(0)
    for groups in (draw_groups(reaction, rng), elaborate_groups(reaction, rng)):
        product = plan_setup(reaction, rng).product(groups)
        for afresh in (None, 1):
            drawn = legible_drawing(product, afresh=afresh).mol
            assert read_back(drawn) == Chem.CanonSmiles(notation(product))
    for stage in plan_mechanism(plan_setup(reaction, rng), rng).stages:
        assert not legible_drawing(stage.species, roomy=True).faults


def test_an_options_picture_is_turned_from_the_articles():
    product = Species("COc1ccc(cc1)[C@@H](O)C[C@H](C)CCBr")
    usual = places(legible_drawing(product).mol)
    for seed in range(4):
        assert abs(places(legible_drawing(product, afresh=seed).mol) - usual).mean() > 3


def test_a_cage_that_cannot_lie_flat_is_refused():
    with pytest.raises(IllegibleDrawingError, match=r"bonds cross|lies on a bond"):
        molecule(Species("C12C3C4C1C5C2C3C45"))


def test_a_letter_on_another_atoms_bond_is_a_collision():
    letter = "<path class='atom-2' d='M 4 -1 L 6 -1 L 6 1' fill='#000000'/>"
    bond = "<path class='bond-0 atom-0 atom-{}' d='M 0,0 L 10,0' style='fill:none;stroke:none' />"
    assert Outlines(letter + bond.format(1)).collisions(0.5) == 1
    assert Outlines(letter + bond.format(2)).collisions(0.5) == 0


def test_no_words_or_molecules_of_a_figure_overlap_and_the_fonts_have_every_character():
    contents = [
        figure.content for figure in {q.figure for q in sfqa.plan_questions(3, 100, is_legible)}
    ]
    for reaction in reactions():  # a lettered bond may be crowded, but not every time
        tries = (plan_mechanism(plan_setup(reaction, Random(n)), Random(n), 5) for n in range(4))
        contents.append(next(filter(is_legible, tries)))
    for content in contents:
        marks = [m for m in artwork(content).framed(1).marks if m.text is not None]
        # A bond's letter lies within its molecule's rectangle.
        solid = [m for m in marks if not m.text.startswith("<b><i>")]
        assert not [(a.text, b.text) for a, b in combinations(solid, 2) if overlap(a, b, -0.01)]
        "".join(run.text for mark in marks for run in runs(mark.text)).encode("cp1252")


def test_bonds_and_letters_reach_the_picture():
    def inked(smiles):
        [png] = pictures([molecule(Species(smiles))], grey=True)
        return (np.array(Image.open(io.BytesIO(png))) < 128).sum()

    # Six bonds of 14.4 by 0.65 points, at 2.5 pixels a point.
    assert inked("C1CCCCC1") == pytest.approx(6 * 14.4 * 0.65 * 2.5**2, rel=0.25)
    assert inked("BrC1CCCCC1") > inked("CC1CCCCC1") + 60


def test_greek_letters_are_printed():
    alpha, beta, blank = pictures([text(letter) for letter in "αβ "], grey=True)
    inked = [(np.array(Image.open(io.BytesIO(png))) < 128).sum() for png in (alpha, beta, blank)]
    assert inked[1] > inked[0] > 10 > inked[2]


def test_formulas_are_set_as_chemists_set_them():
    assert [tuple(run) for run in runs("(S)-KOt-Bu₂⁺ <b>3a</b>")] == [
        ("(", "", 0), ("S", "i", 0), (")-KO", "", 0), ("t", "i", 0), ("-Bu", "", 0),
        ("2", "", -1), ("+", "", 1), (" ", "", 0), ("3a", "b", 0),
    ]  # fmt: skip

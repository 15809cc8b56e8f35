import re
from xml.etree import ElementTree

import pytest
from rdkit import Chem

from rxneval.chem.bonds.changes import BondChanges
from rxneval.chem.bonds.graph import graph_of_molecule
from rxneval.chem.depiction import reactions
from rxneval.chem.depiction.outlines import Outlines
from rxneval.chem.depiction.reactions import CHANGE_COLOURS, draw_reaction
from rxneval.chem.reaction import parse_smiles
from rxneval.ts.problems import builtin_sets, load_set


def marks(side):
    """Count the marked bonds of each kind in a side's pictures."""
    for picture in side:
        ElementTree.fromstring(picture.encode("latin-1"))
    found = {
        change: len(re.findall(f"<path class='bond[^>]*fill:{colour}", "".join(side), re.I))
        for change, colour in CHANGE_COLOURS.items()
    }
    return {change: count for change, count in found.items() if count}


def drawn(smiles, numbered_as, formed=(), broken=()):
    graph = graph_of_molecule(parse_smiles(numbered_as))
    return draw_reaction(smiles, graph, BondChanges(formed=formed, broken=broken))


def test_a_diels_alder_forms_two_bonds_and_moves_four():
    left, right = drawn("C=C.C=CC=C>>C1=CCCCC1", "C=CC=C.C=C", formed=((1, 5), (4, 6)))
    assert (len(left), len(right)) == (2, 1)
    assert (marks(left), marks(right)) == ({"order": 4}, {"formed": 2, "order": 4})


@pytest.mark.parametrize("oxygen", [3, 4])
def test_either_oxygen_of_a_carboxylate_takes_a_proton_with_no_change_of_order(oxygen):
    left, right = drawn("CC(=O)[O-].F>>CC(=O)O.[F-]", "CC(=O)[O-].F", ((oxygen, 9),), ((5, 9),))
    assert (marks(left), marks(right)) == ({"broken": 1}, {"formed": 1})


def test_a_contact_to_a_metal_need_not_be_in_the_smiles():
    _, right = drawn("C=O.[CH3-].[Li+]>>CC[O-].[Li+]", "C=O.C[Li]", formed=((1, 3),))
    assert marks(right)["formed"] == 1


@pytest.mark.parametrize("smiles", ["C(C)(C)(C)(C)C>>c1cccc1", "[H][H][H]>>not smiles"])
def test_what_fits_no_graph_or_valence_is_drawn_without_marks(smiles):
    left, right = drawn(smiles, "CC", broken=((1, 2),))
    assert left
    assert not marks(left + right)


@pytest.mark.parametrize(
    ("smiles", "formed", "broken", "expected"),
    [
        ("[F-].CCl>>CF.[Cl-]", [(1, 2)], [(2, 3)], [[1], [2, 3], [1, 2], [3]]),
        ("[H].C=C>>C[CH2]", [(1, 2)], [], [[1], [2, 3], [1, 2, 3]]),
        ("O.[H+]>>[OH3+]", [(1, 2)], [], [[1], [2], [1, 2]]),
        ("O.C=O>>OCO", [(1, 2), (3, 4)], [(1, 4)], [[1, 4], [2, 3], [1, 2, 3, 4]]),
    ],
)
def test_atom_numbers_stand_clear_and_nothing_is_clipped(smiles, formed, broken, expected):
    left, right = drawn(smiles, smiles.split(">>")[0], formed, broken)
    for svg, numbers in zip(left + right, expected, strict=True):
        root = ElementTree.fromstring(svg.encode("latin-1"))
        assert sorted(int(text.text) for text in root.findall("{*}text")) == numbers
        ink = Outlines(svg).points()
        extents = [(point, 1) for point in ink]
        for disc in root.findall("{*}circle"):
            x, y, radius = (float(disc.get(name)) for name in ("cx", "cy", "r"))
            assert abs(ink - complex(x, y)).min() > radius + 2
            extents.append((complex(x, y), radius))
        x0, y0, width, height = map(float, root.get("viewBox").split())
        for point, radius in extents:
            assert x0 + radius < point.real < x0 + width - radius
            assert y0 + radius < point.imag < y0 + height - radius


def read_back(laid_out):
    """What RDKit reads from a drawing's lines and wedges, with no help from its stereo tags."""
    seen = Chem.Mol(laid_out)
    for atom in seen.GetAtoms():
        atom.SetChiralTag(Chem.ChiralType.CHI_UNSPECIFIED)
    Chem.AssignChiralTypesFromBondDirs(seen)
    for bond in seen.GetBonds():
        if bond.GetStereo() != Chem.BondStereo.STEREOANY:  # drawn crossed
            bond.SetStereo(Chem.BondStereo.STEREONONE)
            bond.SetBondDir(Chem.BondDir.NONE)
    Chem.SetDoubleBondNeighborDirections(seen, seen.GetConformer())
    Chem.AssignStereochemistry(seen, cleanIt=True, force=True)
    return Chem.MolToSmiles(seen)


def is_same(first, second):
    """Canonical SMILES is not unique for a bridged ring with two equal bridges."""
    sides = (map(Chem.MolFromSmiles, each.split(">>")) for each in (first, second))
    return all(
        one.HasSubstructMatch(other, useChirality=True)
        and other.HasSubstructMatch(one, useChirality=True)
        for one, other in zip(*sides, strict=True)
    )


@pytest.fixture
def reading(monkeypatch):
    """Draw a reaction as the report does, and return the SMILES that its pictures show."""
    shown, numbered_svg = {}, reactions.numbered_svg

    def record(drawing, numbers):
        svg = numbered_svg(drawing, numbers)
        shown[svg] = read_back(drawing.mol)
        return svg

    def read(smiles, graph, changes):
        sides = draw_reaction(smiles, graph, changes)
        return ">>".join(".".join(shown[svg] for svg in side) for side in sides)

    reactions._svg.cache_clear()
    monkeypatch.setattr(reactions, "numbered_svg", record)
    return read


@pytest.mark.parametrize(
    "smiles",
    [
        r"C/C=C\C=C\C>>C[C@H]1C=C[C@H]1C",
        "CC=CC=CC>>CC1C=CC1C",
        r"C1CCC/C=C/CC1>>C1CCC/C=C\CC1",
        r"[2H]/C=C\F>>[2H]/C=C/F",
    ],
)
def test_a_drawing_shows_the_stereochemistry_that_is_marked_and_no_other(reading, smiles):
    graph = graph_of_molecule(parse_smiles(smiles.split(">>")[0]))
    shown = reading(smiles, graph, BondChanges(formed=(), broken=()))
    assert is_same(shown, smiles)
    assert not is_same(shown, r"C/C=C/C=C/C>>C[C@H]1C=C[C@H]1C")


def test_every_stereo_marked_reaction_of_the_built_in_sets_reads_back(reading):
    problems = {problem.id: problem for name in builtin_sets() for problem in load_set(name)}
    marked = [p for p in problems.values() if re.search(r"[@/]", p.reference.stereo_reaction or "")]
    assert len(marked) > 50
    wrong = []
    for problem in marked:
        smiles, task = problem.reference.stereo_reaction, problem.briefing
        shown = reading(smiles, task.graphs[0], task.changes)
        if not is_same(shown, smiles):
            wrong.append((problem.id, smiles, shown))
    assert wrong == []

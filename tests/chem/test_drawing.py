import re
from xml.etree import ElementTree

import pytest

from rxneval.chem.bonds.changes import BondChanges
from rxneval.chem.bonds.graph import graph_of_molecule
from rxneval.chem.drawing import CHANGE_COLOURS, draw_reaction
from rxneval.chem.reaction import parse_smiles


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

import numpy as np
import pytest

from rxneval import Structure, parse_reaction
from rxneval.chem.bonds.graph import BondGraph, graph_of_structure
from rxneval.chem.bonds.matching import ReactionMatcher
from rxneval.chem.elements import COVALENT_RADII_ANGSTROM


def reactant_with(text, lengths_angstrom):
    """Return the matcher, and the reactant with these pairs bonded at these lengths."""
    reaction = parse_reaction(text)
    drawn = reaction.reactant_graph
    radii = COVALENT_RADII_ANGSTROM[list(drawn.numbers)]
    distances = np.where(drawn.adjacency() > 0, np.add.outer(radii, radii), 3.0)
    for pair, length in lengths_angstrom.items():
        distances[pair] = distances[pair[::-1]] = length
    found = BondGraph(drawn.numbers, drawn.bonds | set(lengths_angstrom), distances)
    return ReactionMatcher(reaction), found


@pytest.mark.parametrize(
    ("molecules", "lengths"),
    [
        ("C=C.B", {(0, 2): 1.78, (1, 2): 1.78}),
        ("O=C.B", {(0, 2): 1.58}),
        ("[O+]#[C-].B", {(1, 2): 1.53}),
        ("NCCCB", {(0, 4): 1.66}),
        ("[H][SiH3].B", {(0, 2): 1.3, (0, 1): 1.58}),
        ("N.S(=O)(=O)=O", {(0, 1): 1.96}),
        ("N.II", {(0, 1): 2.25}),
        ("[I-].II", {(0, 1): 2.93, (1, 2): 2.93}),
        ("C=C.BrBr", {(0, 2): 2.4, (1, 2): 2.4}),
        ("[F-].[H]F", {(0, 1): 1.14, (1, 2): 1.14}),
        ("C=C.C[C+](C)C", {(0, 3): 1.85}),
    ],
)
def test_a_donor_acceptor_complex_is_its_molecules(molecules, lengths):
    matcher, found = reactant_with(f"{molecules}>>{molecules}", lengths)
    assert matcher.is_reactant(found)
    assert not matcher.joins(matcher.covalent(found), found)


@pytest.mark.parametrize(
    ("molecules", "lengths"),
    [
        ("[OH-].B", {(0, 1): 1.5}),
        ("[CH3].B", {(0, 1): 1.6}),
        ("C=C.[CH3]", {(0, 2): 1.6}),
        ("C=C.[SiH2]", {(0, 2): 1.87, (1, 2): 1.87}),
        ("C=C.[Br+]", {(0, 2): 2.05, (1, 2): 2.05}),
        ("O.[CH3+]", {(0, 1): 1.53}),
        ("ClC.[CH3+]", {(0, 2): 1.85, (0, 1): 1.85}),
        ("[OH].[OH]", {(0, 1): 1.5}),
        ("[F].[F]", {(0, 1): 1.42}),
        ("[Cl-].[SiH3]Cl", {(0, 1): 2.35}),
        ("N.[H]Cl", {(0, 1): 1.08, (1, 2): 1.7}),
        ("[H]C[CH2+]", {(0, 2): 1.22, (0, 1): 1.22}),
        ("[H]C[CH2+]", {(0, 2): 1.31, (0, 1): 1.31}),
    ],
)
def test_a_covalent_adduct_or_an_intermediate_is_not(molecules, lengths):
    matcher, found = reactant_with(f"{molecules}>>{molecules}", lengths)
    assert not matcher.is_reactant(found)


def test_a_complex_that_the_reaction_makes_is_only_its_product():
    matcher, adduct = reactant_with("N.B>>[NH3+][BH3-]", {(0, 1): 1.66})
    assert not matcher.is_reactant(adduct)
    assert matcher.joins(adduct.without([(0, 1)]), adduct)
    assert not matcher.joins(adduct, adduct)


def test_reaching_a_shared_proton_is_not_a_transfer():
    matcher, shared = reactant_with("[OH-].[H]F>>O.[F-]", {(0, 1): 1.22, (1, 2): 1.12})
    apart = shared.without([(0, 1)])
    assert not matcher.joins(apart, shared)
    assert matcher.joins(apart, shared.without([(1, 2)]))


@pytest.mark.parametrize(
    ("molecules", "numbers", "places"),
    [("FF.[Cl-]", (9, 9, 17), (0, 1.7, 3.9)), ("[H][H].[F-]", (1, 1, 9), (0, 0.88, 2.2))],
)
def test_a_bond_that_a_donor_has_stretched_is_still_there(molecules, numbers, places):
    found = graph_of_structure(Structure(numbers, np.outer(places, [1, 0, 0])))
    assert ReactionMatcher(parse_reaction(f"{molecules}>>{molecules}")).is_reactant(found)

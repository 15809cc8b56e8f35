import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from rxneval import parse_reaction
from rxneval.chem.bonds.graph import BondGraph, bond
from rxneval.chem.bonds.matching import ReactionMatcher


def sides(text):
    reaction = parse_reaction(text)
    return ReactionMatcher(reaction), reaction.reactant_graph


def edited(graph, formed=(), broken=()):
    return BondGraph(graph.numbers, (graph.bonds | set(formed)) - set(broken))


def test_an_identity_reaction_needs_a_change_of_partners():
    matcher, start = sides("[Cl-].CCl>>ClC.[Cl-]")
    assert not matcher.joins(start, start)
    assert matcher.joins(start, edited(start, [(0, 1)], [(1, 2)]))


def test_a_spectator_metal_may_sit_anywhere():
    matcher, start = sides("C=C[O][Li].C=O>>O=CCCO[Li]")
    aldol = edited(start, [(0, 4)])
    assert matcher.joins(start, aldol)
    assert matcher.joins(edited(start, [(3, 5)]), edited(aldol, [(3, 5)]))
    assert not matcher.joins(start, edited(start, [(3, 5)], [(2, 3)]))


def test_a_metal_bond_that_the_reaction_makes_is_required():
    matcher, start = sides("C[Mg]Br.C=O>>CCO[Mg]Br")
    complexed = edited(start, [(1, 4)])
    assert matcher.joins(complexed, edited(complexed, [(0, 3)], [(0, 1)]))
    assert not matcher.joins(complexed, edited(start, [(0, 3)], [(0, 1)]))


def test_a_reaction_of_metal_bonds_alone_is_compared_exactly():
    matcher, start = sides("[Li]F>>[Li].[F]")
    assert matcher.joins(start, edited(start, broken=[(0, 1)]))
    assert not matcher.is_product(start)


def test_a_mismatch_names_the_bonds_that_differ():
    matcher, start = sides("CCF>>C=C.F")
    assert matcher.describe_difference(edited(start, broken=[(1, 2)]), False) == "lacks C2–F3"


@pytest.mark.parametrize("smiles", ["CC(=O)OCC(N)C=C", "Oc1ccccc1CC(C)[O]", "CCCS.NCC(=O)O"])
@given(st.data())
def test_a_misplaced_hydrogen_is_described_by_one_bond_each_way(smiles, data):
    matcher, start = sides(f"{smiles}>>{smiles}")
    heavy = [atom for atom, number in enumerate(start.numbers) if number > 1]
    hydrogen = data.draw(st.integers(len(heavy), len(start.numbers) - 1))
    old, new = start.neighbours[hydrogen][0], data.draw(st.sampled_from(heavy))
    moved = edited(start, [bond(new, hydrogen)], [bond(old, hydrogen)])
    assume(old != new and not matcher.is_reactant(moved))
    assert matcher.describe_difference(moved, False).count("–") == 2

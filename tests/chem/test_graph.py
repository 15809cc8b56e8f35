import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rxneval.chem.bonds.graph import (
    BondGraph,
    bond,
    find_isomorphism,
    graph_of_molecule,
    graph_of_structure,
)
from rxneval.chem.reaction import parse_smiles
from rxneval.chem.structure import Structure

MOLECULES = ["CC(C)(C)C(C)(C)C", "c1ccccc1.O.O", "C12C3C4C1C5C2C3C45", "[H][H].[H][H].[H].F.F"]


def graph(smiles):
    return graph_of_molecule(parse_smiles(smiles))


@given(st.sampled_from(MOLECULES), st.randoms())
def test_a_renumbered_molecule_is_found_again_bond_for_bond(smiles, random):
    first = graph(smiles)
    place = list(range(len(first.numbers)))
    random.shuffle(place)
    second = BondGraph(
        tuple(first.numbers[place.index(atom)] for atom in range(len(place))),
        frozenset(bond(place[a], place[b]) for a, b in first.bonds),
    )
    image = find_isomorphism(first, second)
    assert sorted(image) == sorted(place)
    assert {bond(image[a], image[b]) for a, b in first.bonds} == second.bonds
    assert tuple(second.numbers[atom] for atom in image) == first.numbers


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("C1CCCCC1", "C1CC1.C1CC1"),  # every atom has the same surroundings in both
        ("C1CCC2CCCCC2C1", "C1CCCC1C1CCCC1"),
        ("C12C3C4C1C5C2C3C45", "C12C3C1C4C5C3C2C45"),
        ("CC=O", "C=CO"),
    ],
)
def test_isomers_differ(first, second):
    assert find_isomorphism(graph(first), graph(second)) is None


def test_resonance_forms_are_one_graph():
    assert find_isomorphism(graph("C=C[O]"), graph("[CH2]C=O")) is not None


@pytest.mark.parametrize(
    ("numbers", "limit_angstrom"), [((6, 6), 1.95), ((1, 1), 0.85), ((6, 1), 1.40)]
)
def test_a_bond_ends_at_a_quarter_beyond_the_radii_and_a_margin(numbers, limit_angstrom):
    for shift, bonds in ((-0.005, 1), (0.005, 0)):
        pair = Structure(numbers, np.array([[0, 0, 0], [0, 0, limit_angstrom + shift]]))
        assert len(graph_of_structure(pair).bonds) == bonds

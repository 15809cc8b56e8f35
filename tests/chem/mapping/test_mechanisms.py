"""Textbook mechanisms must come first.

A mechanism is written as the bonds formed (+) and broken (-), with atoms numbered in the order of
the reactant SMILES. "H3" stands for a hydrogen of atom 3. The mechanisms are model-labelled.
"""

import re

import pytest

from rxneval import map_reaction, parse_reaction
from rxneval.chem.bonds.changes import BondChanges, same_up_to_symmetry

MECHANISMS = {
    "Cope": ("C=CCCC=C>>C=CCCC=C", "+1:6 -3:4"),
    "Claisen": ("C=CCOC=C>>C=CCCC=O", "+1:6 -3:4"),
    "aromatic Claisen": ("C=CCOc1ccccc1>>C=CCC1C=CC=CC1=O", "+1:6 -3:4"),
    "bullvalene": ("C1=CC2C3C=CC1C=CC23>>C1=CC2C3C=CC1C=CC23", "+1:8 -3:10"),
    "allylic ester shift": ("C=CCOC(C)=O>>C=CCOC(C)=O", "+1:7 -3:4"),
    "[2,3] ylide shift": ("C=CC[S+](C)[CH2-]>>C=CCCSC", "+1:6 -3:4"),
    "[1,5] H shift": ("C=CC=CC>>C=CC=CC", "+1:H5 -5:H5"),
    "[1,5] H shift in a ring": ("C1=CCC=C1>>C1=CCC=C1", "+2:H3 -3:H3"),
    "Diels-Alder": ("C=CC=C.C=C>>C1=CCCCC1", "+1:5 +4:6"),
    "ozonide cleavage": ("C1OOOC1>>C=O.C=[O+][O-]", "-1:5 -2:3"),
    "carbonyl ene": ("C=CC.C=O>>C=CCCO", "+1:4 +5:H3 -3:H3"),
    "ester pyrolysis": ("CCOC(C)=O>>C=C.CC(=O)O", "+6:H1 -1:H1 -2:3"),
    "decarboxylation": ("CC(=O)CC(=O)O>>CC(O)=C.O=C=O", "+3:H7 -7:H7 -4:5"),
    "Cope elimination": ("CC[N+](C)(C)[O-]>>C=C.CN(C)O", "+6:H1 -1:H1 -2:3"),
    "identity SN2": ("[Cl-].CCl>>ClC.[Cl-]", "+1:2 -2:3"),
    "SN2 before SN2'": ("C=CCCl.[F-]>>C=CCF.[Cl-]", "+3:5 -3:4"),
    "E2": ("CCBr.[OH-]>>C=C.O.[Br-]", "+4:H1 -1:H1 -2:3"),
    "acyl cleavage": ("CC(=O)OC.O>>CC(=O)O.CO", "+2:6 -2:4 +4:H6 -6:H6"),
    "peracid epoxidation": ("C=C.CC(=O)OO>>C1CO1.CC(=O)O", "+1:7 +2:7 -6:7 +5:H7 -7:H7"),
    "H + HF": ("F.[H]>>[H].F", "+1:2 -1:H1"),
    "H + H2": ("[H][H].[H]>>[H].[H][H]", "+2:3 -1:2"),
    "methyl + methane": ("C.[CH3]>>C.[CH3]", "+2:H1 -1:H1"),
    "1,5 H abstraction": ("CCCC[O]>>[CH2]CCCO", "+5:H1 -1:H1"),
    "C-H insertion": ("[CH2].CC>>CCC", "+1:2 +1:H2 -2:H2"),
    "Wolff": ("CC(=O)C=[N+]=[N-]>>CC=C=O.N#N", "+1:4 -1:2 -4:5"),
    "Wagner-Meerwein": ("CC(C)(C)[CH2+]>>C[C+](C)CC", "+1:5 -1:2"),
    "1,4 loss of H2": ("C1=CCC=CC1>>c1ccccc1.[H][H]", "+H3:H6 -3:H3 -6:H6"),
    "hydride and proton": ("CC=O.CCO>>CCO.CC=O", "+2:H5 -5:H5 +3:H6 -6:H6"),
    "acid dimer": ("OC=O.OC=O>>OC=O.OC=O", "+6:H1 -1:H1 +3:H4 -4:H4"),
    "one water relays": ("CC=O.O>>C=CO.O", "+4:H1 -1:H1 +3:H4 -4:H4"),
    "two waters relay": ("CC=O.O.O>>C=CO.O.O", "+4:H1 -1:H1 +5:H4 -4:H4 +3:H5 -5:H5"),
    "water relays to H2": ("OC=O.O>>O=C=O.[H][H].O", "+4:H1 -1:H1 +H2:H4 -2:H2 -4:H4"),
    "no relay across a flat ring": ("O=c1[nH]cnc2[nH]cnc12>>Oc1ncnc2[nH]cnc12", "+1:H3 -3:H3"),
    "lithium aldol": ("C=CO[Li].C=O>>O=CCCO[Li]", "+1:5 +4:6 -3:4"),
    "allylboration": ("C=CCB(O)O.CC=O>>C=CCC(C)OB(O)O", "+1:8 +4:9 -3:4"),
    "reductive elimination": ("C[Pd]C>>CC.[Pd]", "+1:3 -1:2 -2:3"),
}


def rank_of(smiles, mechanism):
    graph = parse_reaction(smiles).reactant_graph

    def number(name):
        if not name.startswith("H"):
            return int(name)
        return 1 + next(a for a in graph.neighbours[int(name[1:]) - 1] if graph.numbers[a] == 1)

    formed, broken = (
        [(number(a), number(b)) for a, b in re.findall(sign + r"(\w+):(\w+)", mechanism)]
        for sign in (r"\+", "-")
    )
    expected = BondChanges(formed=formed, broken=broken)
    matches = [same_up_to_symmetry(graph, expected, graph, m) for m in map_reaction(smiles)]
    assert matches.count(True) == 1
    return matches.index(True) + 1


@pytest.mark.parametrize("name", MECHANISMS)
def test_the_textbook_mechanism_comes_first(name):
    assert rank_of(*MECHANISMS[name]) == 1


@pytest.mark.parametrize("name", MECHANISMS)
def test_a_reaction_and_its_reverse_are_equally_plausible(name):
    smiles = MECHANISMS[name][0]
    reverse = ">>".join(reversed(smiles.split(">>")))
    assert map_reaction(reverse, limit=1)[0].penalty == map_reaction(smiles, limit=1)[0].penalty


@pytest.mark.parametrize(
    ("smiles", "mechanism"),
    [
        ("C=CCOC=C>>C=CCCC=O", "+3:6 -3:4"),
        ("C=CCCl.[F-]>>C=CCF.[Cl-]", "+1:5 -3:4"),
        ("CC=O.O>>C=CO.O", "+3:H1 -1:H1"),
        ("CC(C)(O)OOC(C)=O>>CC(=O)OC.CC(=O)O", "+1:5 -1:2 -5:6 +9:H4 -4:H4"),
    ],
)
def test_a_competing_mechanism_is_among_the_alternatives(smiles, mechanism):
    assert rank_of(smiles, mechanism) > 1


def test_a_cope_rearrangement_is_found_among_70_symmetric_atoms():
    side = "C=CC(C(C)(C)C)(C(C)(C)C)C(C(C)(C)C)(C(C)(C)C)C=C"
    product = "CC(C)(C)C(C(C)(C)C)=CCCC=C(C(C)(C)C)C(C)(C)C"
    assert rank_of(f"{side}>>{product}", "+1:22 -3:12") == 1

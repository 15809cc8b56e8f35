from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rdkit import Chem
from rdkit.Chem import rdDistGeom
from scipy.spatial.transform import Rotation

from rxneval import Structure, apply_edits, format_xyz, measure, parse_xyz
from rxneval.chem.bonds.graph import graph_of_structure
from rxneval.chem.editing.contacts import short_contacts
from rxneval.qc.validate import validate_guess
from rxneval.ts.players.built_in import PROPOSERS
from rxneval.ts.players.textbook import edits_towards
from rxneval.ts.problems import Briefing


def scrambled(smiles, seed=0):
    """Fresh conformers, turned at random and far apart. Hydrogens follow all heavy atoms."""
    whole, indices = Chem.AddHs(Chem.MolFromSmiles(smiles)), []
    coordinates = np.zeros((whole.GetNumAtoms(), 3))
    for i, part in enumerate(Chem.GetMolFrags(whole, asMols=True, fragsMolAtomMapping=indices)):
        rdDistGeom.EmbedMolecule(part, randomSeed=seed + 1)
        turned = Rotation.random(rng=seed + i).apply(part.GetConformer().GetPositions())
        coordinates[list(indices[i])] = turned + np.array([9 * i, 0, 0])
    return Structure(tuple(atom.GetAtomicNum() for atom in whole.GetAtoms()), coordinates)


def task_of(reaction, formed, broken, order_changes=(), charge=0, multiplicity=1):
    return Briefing(
        reaction=reaction,
        charge=charge,
        multiplicity=multiplicity,
        reactant_xyz=format_xyz(scrambled(reaction.split(">>")[0])),
        formed=formed,
        broken=broken,
        order_changes=order_changes,
    )


TASKS = {
    "sn2": task_of("CCl.[Br-]>>CBr.[Cl-]", [(1, 3)], [(1, 2)], charge=-1),
    "abstraction": task_of("C.[OH]>>[CH3].O", [(2, 3)], [(1, 3)], multiplicity=2),
    "addition": task_of("C=O.[C-]#N>>N#CC[O-]", [(1, 3)], [], [(1, 2, 2, 1)], charge=-1),
    "isomerisation": task_of("C#N>>[C-]#[NH+]", [(2, 3)], [(1, 3)]),
    "elimination": task_of("CCF>>C=C.F", [(3, 4)], [(1, 4), (2, 3)], [(1, 2, 1, 2)]),
    "dissociation": task_of("ClCl>>[Cl].[Cl]", [], [(1, 2)]),
    "spectator": task_of("C#N.O>>[C-]#[NH+].O", [(2, 4)], [(1, 4)]),
    "diels_alder": task_of(
        "C=CC=C.C=C>>C1=CCCCC1",
        [(1, 5), (4, 6)],
        [],
        [(1, 2, 2, 1), (2, 3, 1, 2), (3, 4, 2, 1), (5, 6, 2, 1)],
    ),
    "cyclisation": task_of(
        "[CH2]CCCC=C>>[CH2]C1CCCC1", [(1, 5)], [], [(5, 6, 2, 1)], multiplicity=2
    ),
}


@cache
def guesses(name, round_index=0, player="baseline"):
    reactant = parse_xyz(TASKS[name].reactant_xyz)
    proposals = PROPOSERS[player](TASKS[name], round_index, 0)
    return [apply_edits(reactant, proposal.edits) for proposal in proposals]


def middle(name, *atoms):
    return measure(guesses(name)[1], atoms).value


def test_substitution_is_from_the_back_through_a_flat_carbon():
    assert middle("sn2", 3, 1, 2) > 175
    assert [middle("sn2", 3, 1, h) for h in (4, 5, 6)] == pytest.approx([90] * 3, abs=5)


def test_a_hydrogen_moves_in_a_straight_line_from_donor_to_acceptor():
    assert middle("abstraction", 1, 3, 2) > 165
    early, half, late = (guess.distances_angstrom()[2] for guess in guesses("abstraction")[:3])
    assert 1.15 < early[0] < half[0] < late[0] < 1.55
    assert 1.45 > early[1] > half[1] > late[1] > 1.05


def test_a_nucleophile_follows_the_buergi_dunitz_path():
    assert middle("addition", 3, 1, 2) == pytest.approx(107, abs=5)
    assert middle("addition", 4, 3, 1) > 170


def test_a_diene_folds_to_s_cis_and_meets_its_partner_at_both_ends():
    assert abs(middle("diels_alder", 1, 2, 3, 4)) < 15
    lengths = middle("diels_alder", 1, 5), middle("diels_alder", 4, 6)
    assert lengths == pytest.approx((2.2, 2.2), abs=0.15)


def test_a_chain_folds_to_close_a_ring():
    assert middle("cyclisation", 1, 5) == pytest.approx(2.2, abs=0.15)


@pytest.mark.parametrize("name", TASKS)
def test_every_round_has_six_guesses_that_break_nothing_else_and_do_not_clash(name):
    task, reactant = TASKS[name], parse_xyz(TASKS[name].reactant_xyz)
    kept = graph_of_structure(reactant).bonds - task.changes.broken_bonds
    for round_index in range(3):
        assert len(guesses(name, round_index)) == 6
        for guess in guesses(name, round_index):
            assert kept <= graph_of_structure(guess).bonds
            assert short_contacts(guess, reactant, task.formed) == []


@pytest.mark.parametrize("player", PROPOSERS)
def test_a_baseline_repeats_itself_for_a_seed_but_not_between_rounds(player):
    task, propose = TASKS["elimination"], PROPOSERS[player]
    rounds = [propose(task, round_index, 7) for round_index in range(3)]
    assert rounds[1] == propose(task, 1, 7)
    assert len({proposal.edits for proposals in rounds for proposal in proposals}) == 18


@pytest.mark.parametrize("name", ["isomerisation", "elimination"])
def test_the_middle_guess_leads_to_the_real_transition_state(name):
    assert validate_guess(guesses(name)[1], TASKS[name].target, "fast").passed


@given(st.sampled_from(list(TASKS)), st.integers(0, 2), st.integers())
def test_random_edits_are_always_legal_and_ignore_the_bond_changes(name, round_index, seed):
    task = TASKS[name]
    proposals = PROPOSERS["random"](task, round_index, seed)
    blind = task.model_copy(update={"formed": (), "broken": (), "order_changes": ()})
    assert proposals == PROPOSERS["random"](blind, round_index, seed)
    assert len(proposals) == 6
    for proposal in proposals:
        apply_edits(parse_xyz(task.reactant_xyz), proposal.edits)


@settings(max_examples=25)
@given(st.sampled_from(["CC1CCC1O.N", "CC#CC=O.[Cl-].O", "C1CC2CC12.C#N"]), st.integers(1, 999))
def test_any_shape_can_be_written_as_edits(smiles, seed):
    start, plan = scrambled(smiles), scrambled(smiles, seed)
    edits = edits_towards(start, plan.coordinates_angstrom, frozenset({1}), slack=0)
    reached = apply_edits(start, edits)
    assert reached.distances_angstrom() == pytest.approx(plan.distances_angstrom(), abs=0.1)

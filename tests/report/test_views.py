"""What goes into the view of a guess."""

import numpy as np
import pytest
from generated_runs import MISMATCH, SEARCH, episode, round_of, ts_run
from scipy.spatial.transform import Rotation

from rxneval.chem.editing.editor import Edit, apply_edits
from rxneval.chem.formats.xyz import read_xyz
from rxneval.chem.reaction import parse_reaction
from rxneval.qc.validate import validate_guess
from rxneval.qc.verdict import Verdict
from rxneval.report.runs import load_runs
from rxneval.report.ts.geometry import Geometries, scene
from rxneval.report.ts.intended_bonds import intended_step
from rxneval.report.ts.reactions import deciding_guess, describe_outcome
from rxneval.runs.folder import read_records
from rxneval.ts.records import TsRecord

FAILED = Verdict(passed=False, stage=SEARCH, message="")


@pytest.mark.parametrize(
    ("stages", "number"), [([SEARCH, MISMATCH, MISMATCH], 2), ([MISMATCH, SEARCH, None], 3)]
)
def test_the_deciding_guess_is_a_pass_or_else_the_closest_miss(tmp_path, stages, number):
    ts_run(tmp_path, [episode([round_of(1, [SEARCH]), round_of(2, stages)])])
    [record] = read_records(tmp_path, TsRecord).values()
    assert deciding_guess(record) is record.rounds[1].guesses[number - 1]


def test_the_heading_names_the_closest_miss_of_any_round(tmp_path):
    first = round_of(1, [MISMATCH, "energy_window", "energy_window"])
    for guess, gap, is_same in zip(first.guesses[1:], (7.0, 1.5), (True, False), strict=True):
        facts = {"above_reference_kcal_mol": gap, "same_bond_changes": is_same}
        guess.assessment = guess.assessment.model_copy(update=facts)
    [run] = load_runs([ts_run(tmp_path, [[first, round_of(2, [MISMATCH] * 3)]])]).ts
    [record] = run.records.values()
    assert deciding_guess(record) is record.rounds[0].guesses[2]
    assert describe_outcome(run, record) == ("wrong", "Not solved: Not the lowest")


@pytest.mark.parametrize("seed", range(4))
def test_structures_are_superposed_and_never_mirrored(data, seed):
    guess = read_xyz(data / "fluoroethane.xyz")
    turned = guess.coordinates_angstrom @ Rotation.random(None, seed).as_matrix() + 3
    frames = scene(Geometries(guess, guess.moved_to(turned), [], []), [0, 1])
    assert frames["guess"] == pytest.approx(frames["optimized"], abs=1)

    def volumes(points):
        return [np.linalg.det(points[n : n + 3] - points[0]) for n in range(1, 6)]

    shown = np.reshape(frames["guess"], (-1, 3)) / 1000
    assert volumes(shown) == pytest.approx(volumes(guess.coordinates_angstrom), abs=0.02)


@pytest.mark.parametrize("seed", range(4))
def test_a_failed_guess_is_shown_with_the_bonds_that_it_aims_at(data, seed):
    # Of the methyl's three hydrogens, the last is turned towards the fluorine.
    edits = [("dihedral", (3, 2, 1, 6), 0), ("bond", (2, 3), 1.8), ("angle", (2, 1, 6), 75)]
    steps = [Edit(kind=kind, atoms=atoms, value=value) for kind, atoms, value in edits]
    order = np.random.default_rng(seed).permutation(8).tolist()
    guess = apply_edits(read_xyz(data / "fluoroethane.xyz"), steps).reordered(order)
    _, changes = intended_step(guess, parse_reaction("CCF>>C=C.F"), FAILED)

    def as_in_the_file(bonds):
        return {tuple(sorted(order[atom] + 1 for atom in pair)) for pair in bonds}

    assert as_in_the_file(changes.formed_bonds) == {(3, 6)}
    assert as_in_the_file(changes.broken_bonds) == {(2, 3), (1, 6)}


def test_a_metals_passing_contacts_are_not_marked_as_reacting(data):
    guess, reaction = read_xyz(data / "palladium.xyz"), parse_reaction("C[Pd]C>>CC.[Pd]")
    _, changes = intended_step(guess, reaction, validate_guess(guess, reaction, "fast"))
    assert changes.formed == ((1, 3),)
    assert set(changes.broken) <= {(1, 2), (2, 3)}

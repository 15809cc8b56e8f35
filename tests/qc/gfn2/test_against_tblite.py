import numpy as np
import pytest
from gfn2_judge import TIGHT, around, judged, own_surface

from rxneval import Structure, read_xyz
from rxneval.chem.elements import SYMBOLS
from rxneval.chem.structure import BOHR_ANGSTROM
from rxneval.qc.engines.gfn2.parameters import element
from rxneval.qc.engines.solvents import SOLVENTS


def assert_agreement(structure, charge, multiplicity, solvent=None):
    surface = own_surface(structure, charge, multiplicity, solvent)
    centre = structure.coordinates_bohr

    def tblite_at(coordinates_bohr):
        moved = structure.moved_to(coordinates_bohr * BOHR_ANGSTROM)
        return judged(moved, charge, multiplicity, solvent=solvent)

    energy, gradient = surface(centre, TIGHT)
    expected = tblite_at(centre)
    assert energy == pytest.approx(float(expected["energy"]), abs=1e-8)
    assert gradient == pytest.approx(expected["gradient"], abs=1e-6)
    direction = np.random.default_rng(0).normal(size=centre.shape)
    direction /= np.linalg.norm(direction)
    # A solvent's curvature jumps where a grid point enters a sphere, so its step must be shorter.
    step = 2e-6 if solvent else 5e-5
    ahead, behind = tblite_at(centre + step * direction), tblite_at(centre - step * direction)
    bending = (ahead["gradient"] - behind["gradient"]).ravel() / (2 * step)
    assert surface.hessian(centre, TIGHT) @ direction.ravel() == pytest.approx(bending, abs=1e-5)


@pytest.mark.parametrize("number", range(1, 87), ids=SYMBOLS.__getitem__)
def test_every_element(number):
    valence = round(sum(shell.electrons for shell in element(number).shells))
    ligands = {1: (9,), 8: (9, 9)}.get(valence, (9, 1, 17) if valence % 2 else (9, 1))
    assert_agreement(around(number, *ligands), 0, 1)
    assert_agreement(around(number, *ligands), 0, 1, SOLVENTS[number % len(SOLVENTS)])


@pytest.mark.parametrize(
    ("name", "charge", "multiplicity"),
    [
        ("sn2_identity", -1, 1),
        ("dication", 2, 1),
        ("vinoxy", 0, 2),
        ("carbene", 0, 3),
        ("water_linear", 1, 2),  # one hole in two equal levels
        ("palladium", 0, 1),
        ("loose_complex", 0, 1),
    ],
)
@pytest.mark.parametrize("solvent", [None, "water"])
def test_ions_radicals_and_fractional_occupations(data, name, charge, multiplicity, solvent):
    assert_agreement(read_xyz(data / f"{name}.xyz"), charge, multiplicity, solvent)


@pytest.mark.parametrize("solvent", SOLVENTS)
def test_a_radical_anion_and_a_metal_cation_in_every_solvent(solvent):
    assert_agreement(around(22, 1, 9, 17), 1, 1, solvent)
    assert_agreement(around(6, 1, 7, 8, 16), -1, 2, solvent)


def test_a_small_gap_smears_the_occupations_of_a_metal():
    structure = around(26, 9, 9)
    occupations = judged(structure)["orbital-occupations"]
    assert np.abs(occupations - occupations.round()).max() > 0.01
    assert_agreement(structure, 0, 1)


def test_a_lanthanides_core_electrons_do_not_count_as_unpaired():
    structure = around(58, 9, 9, 17)
    energy, _ = own_surface(structure, 0, 2)(structure.coordinates_bohr, TIGHT)
    assert energy == pytest.approx(float(judged(structure, 0, 1)["energy"]), abs=1e-8)


@pytest.mark.parametrize(("number", "charge"), [(1, 1), (1, -1), (3, 1), (9, -1), (10, 0)])
def test_a_lone_atom_with_an_empty_or_full_basis(number, charge):
    assert_agreement(Structure((number,), np.zeros((1, 3))), charge, 1)


@pytest.mark.parametrize(
    ("gap_bohr", "solvent"), [(24, None), (26, None), (49, None), (51, None), (66, "water")]
)
def test_fragments_on_either_side_of_each_cutoff(gap_bohr, solvent):
    part = around(52, 53, 1)
    moved = part.coordinates_angstrom + np.array([gap_bohr * BOHR_ANGSTROM, 0, 0])
    assert_agreement(
        Structure(part.numbers * 2, np.vstack([part.coordinates_angstrom, moved])), 0, 1, solvent
    )

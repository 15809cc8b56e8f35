"""What must hold for any molecule, whatever tblite says."""

import numpy as np
import pytest
from gfn2_judge import TIGHT, around, own_surface
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import block_diag
from scipy.spatial.transform import Rotation

from rxneval import Structure

seeds = st.integers(0, 2**32 - 1)
few = settings(max_examples=15)


def drawn(rng):
    """Return a shaken molecule, ion or radical, with its charge and multiplicity."""
    centre = rng.choice([5, 6, 7, 13, 14, 15, 16, 22, 30, 33, 50])
    structure = around(int(centre), *rng.choice([1, 9, 17, 35], rng.integers(2, 5)).tolist())
    noise = rng.normal(0, 0.05, (len(structure), 3))
    charge = int(rng.integers(-1, 2))
    multiplicity = 1 + (sum(structure.numbers) - charge) % 2
    return structure.moved_to(structure.coordinates_angstrom + noise), charge, multiplicity


def derivatives(structure, charge=0, multiplicity=1):
    surface, centre = own_surface(structure, charge, multiplicity), structure.coordinates_bohr
    return *surface(centre, TIGHT), surface.hessian(centre, TIGHT)


def assert_derivatives_match_differences(structure, charge, multiplicity):
    surface, centre = own_surface(structure, charge, multiplicity), structure.coordinates_bohr
    gradient, hessian = surface(centre, TIGHT)[1], surface.hessian(centre, TIGHT)
    for place, move in enumerate(1e-4 * np.eye(centre.size).reshape(centre.size, -1, 3)):
        ahead, behind = surface(centre + move, TIGHT), surface(centre - move, TIGHT)
        assert gradient.flat[place] == pytest.approx((ahead[0] - behind[0]) / 2e-4, abs=1e-7)
        assert hessian[place] == pytest.approx((ahead[1] - behind[1]).ravel() / 2e-4, abs=1e-5)


@few
@given(seeds)
def test_rotating_moving_and_renumbering_change_nothing(seed):
    structure, *state = drawn(rng := np.random.default_rng(seed))
    turn, order = (
        Rotation.from_quat(rng.normal(size=4)).as_matrix(),
        rng.permutation(len(structure)),
    )
    twin = Structure(
        tuple(structure.numbers[atom] for atom in order),
        structure.coordinates_angstrom[order] @ turn.T + rng.normal(0, 20, 3),
    )
    energy, gradient, hessian = derivatives(structure, *state)
    twin_energy, twin_gradient, twin_hessian = derivatives(twin, *state)
    change = np.kron(np.eye(len(order))[order], turn)
    assert twin_energy == pytest.approx(energy, abs=1e-10)
    assert twin_gradient.ravel() == pytest.approx(change @ gradient.ravel(), abs=1e-8)
    assert twin_hessian == pytest.approx(change @ hessian @ change.T, abs=2e-6)


@few
@given(seeds)
def test_the_gradient_and_the_hessian_are_the_slopes_that_differences_find(seed):
    assert_derivatives_match_differences(*drawn(np.random.default_rng(seed)))


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize(
    ("numbers", "places", "multiplicity"),
    [((1, 6, 7), (-1.07, 0, 1.15), 1), ((17, 80, 17), (-2.3, 0, 2.3), 1), ((8, 1), (0, 1), 2)],
)
def test_atoms_on_an_axis(numbers, places, multiplicity, axis):
    structure = Structure(numbers, np.outer(places, np.eye(3)[axis]))
    assert_derivatives_match_differences(structure, 0, multiplicity)


@few
@given(seeds)
def test_distant_fragments_do_not_feel_each_other(seed):
    rng = np.random.default_rng(seed)
    first, second = (around(6, *rng.choice([1, 9], 4).tolist()) for _ in range(2))
    far = second.coordinates_angstrom + Rotation.from_quat(rng.normal(size=4)).apply([1000, 0, 0])
    both = Structure(first.numbers + second.numbers, np.vstack([first.coordinates_angstrom, far]))
    energies, gradients, hessians = zip(derivatives(first), derivatives(second), strict=True)
    energy, gradient, hessian = derivatives(both)
    assert energy == pytest.approx(sum(energies), abs=1e-8)
    assert gradient == pytest.approx(np.vstack(gradients), abs=1e-8)
    assert hessian == pytest.approx(block_diag(*hessians), abs=1e-5)

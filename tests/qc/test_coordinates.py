import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rxneval import read_xyz
from rxneval.qc.search.coordinates import CoordinateSystem, InternalBasis

NAMES = st.sampled_from(["cyclobutene", "sn2_identity", "h_hf", "ch3_cl_far", "pf6", "vinoxy"])


def shaken_basis(path, rng):
    structure = read_xyz(path)
    coordinates = structure.coordinates_bohr + rng.normal(scale=0.05, size=(len(structure), 3))
    return InternalBasis(CoordinateSystem(structure.numbers, coordinates), coordinates)


@given(name=NAMES, seed=st.integers(0, 10**6))
def test_the_b_matrix_is_the_derivative_of_the_coordinates(data, name, seed):
    rng = np.random.default_rng(seed)
    basis = shaken_basis(data / f"{name}.xyz", rng)
    primitives, centre = basis.system.primitives, basis.coordinates_bohr
    move = 1e-6 * rng.normal(size=centre.shape)
    change = primitives.difference(
        primitives.values(centre + move), primitives.values(centre - move)
    )
    assert basis.jacobian @ move.ravel() == pytest.approx(change / 2, abs=1e-11)


@given(name=NAMES, seed=st.integers(0, 10**6))
def test_a_step_lands_where_it_aims(data, name, seed):
    rng = np.random.default_rng(seed)
    basis = shaken_basis(data / f"{name}.xyz", rng)
    step = basis.from_cartesian(rng.normal(scale=0.03, size=basis.coordinates_bohr.size))
    primitives = basis.system.primitives
    change = primitives.difference(primitives.values(basis.displaced(step)), basis.values)
    assert np.linalg.norm(change @ basis.to_primitives - step) < 0.01 * np.linalg.norm(step)


@pytest.mark.parametrize(
    ("name", "modes"), [("water_linear", 4), ("hcn", 3), ("lif_far", 1), ("ch3_cl_far", 9)]
)
def test_every_vibration_has_a_coordinate_and_no_rigid_motion_does(data, name, modes):
    structure = read_xyz(data / f"{name}.xyz")
    coordinates = structure.coordinates_bohr
    basis = InternalBasis(CoordinateSystem(structure.numbers, coordinates), coordinates)
    assert basis.to_primitives.T @ basis.to_primitives == pytest.approx(np.eye(modes), abs=1e-8)
    assert np.linalg.eigvalsh(basis.model_hessian_au()).min() > 0


@given(name=NAMES, seed=st.integers(0, 10**6))
def test_the_curvature_is_the_derivative_of_the_b_matrix(data, name, seed):
    rng = np.random.default_rng(seed)
    basis = shaken_basis(data / f"{name}.xyz", rng)
    primitives, centre = basis.system.primitives, basis.coordinates_bohr
    move, forces = rng.normal(size=centre.shape), rng.normal(size=primitives.count)
    ahead, behind = (forces @ primitives.jacobian(centre + step * move) for step in (1e-6, -1e-6))
    bending = primitives.curvature(centre, forces) @ move.ravel()
    assert bending == pytest.approx((ahead - behind) / 2e-6, abs=1e-4)

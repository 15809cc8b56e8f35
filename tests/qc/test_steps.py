import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from rxneval.qc.search.steps import (
    bfgs_update,
    bofill_update,
    downhill_step,
    restricted_step,
    secant_update,
    steepest_descent_step,
)

RNGS = st.integers(0, 10**6).map(np.random.default_rng)


def positive_matrix(rng, size=6):
    root = rng.normal(size=(size, size))
    return root @ root.T + np.eye(size)


@given(RNGS, st.integers(0, 1), st.floats(0.05, 0.7))
def test_a_step_climbs_only_the_modes_it_should_and_keeps_to_its_radius(rng, uphill, radius):
    curvatures = np.sort(rng.normal(0.2, 0.2, 8))
    gradient = rng.normal(size=8) * 10.0 ** rng.integers(-6, 0, 8)
    step = restricted_step(curvatures, gradient, radius, uphill)
    assert np.linalg.norm(step) <= radius * (1 + 1e-9)
    assert (step[:uphill] * gradient[:uphill] >= 0).all()
    assert (step[uphill:] * gradient[uphill:] <= 0).all()


@given(RNGS)
def test_a_short_descent_is_the_eigenvector_of_the_augmented_hessian(rng):
    curvatures, gradient = np.sort(rng.uniform(0.05, 1, 5)), rng.normal(scale=0.02, size=5)
    augmented = np.block([[np.diag(curvatures), gradient[:, None]], [gradient[None], 0]])
    vector = np.linalg.eigh(augmented)[1][:, 0]
    step = restricted_step(curvatures, gradient, 10.0, uphill=0)
    assert step == pytest.approx(vector[:-1] / vector[-1], rel=1e-3)


def test_close_to_a_saddle_the_step_is_newtons():
    curvatures, gradient = np.array([-0.1, 0.02, 0.5]), np.array([1e-5, -2e-5, 1e-5])
    assert restricted_step(curvatures, gradient, 0.3, 1) == pytest.approx(
        -gradient / curvatures, rel=1e-3
    )


def test_the_quadratic_step_follows_the_integrated_path():
    curvatures, gradient = np.array([-0.05, 0.1, 0.8]), np.array([0.02, 0.01, -0.03])

    def arrived(_, x):
        return np.linalg.norm(x) - 0.3

    path = solve_ivp(lambda _, x: -gradient - curvatures * x, (0, 50), np.zeros(3), events=arrived)
    step = steepest_descent_step(curvatures, gradient, 0.3)
    assert step == pytest.approx(path.y_events[0][0], abs=3e-3)


@pytest.mark.parametrize("update", [bofill_update, bfgs_update])
@given(rng=RNGS)
def test_an_updated_hessian_is_symmetric_and_explains_the_step(update, rng):
    start, step = positive_matrix(rng), rng.normal(size=6)
    change = (start + positive_matrix(rng)) @ step
    updated = update(start, step, change)
    assert updated == pytest.approx(updated.T)
    assert updated @ step == pytest.approx(change)


@given(RNGS)
def test_bfgs_stays_positive_over_negative_curvature(rng):
    step = rng.normal(size=6)
    assert np.linalg.eigvalsh(bfgs_update(positive_matrix(rng), step, -step)).min() > 0


@given(RNGS)
def test_probes_are_reproduced_exactly(rng):
    start, truth = positive_matrix(rng), positive_matrix(rng) - 4 * np.eye(6)
    directions = rng.normal(size=(6, 3))
    updated = secant_update(start, directions, truth @ directions, metric=start)
    assert updated @ directions == pytest.approx(truth @ directions)


@given(RNGS, st.floats(0.05, 0.7))
def test_cholesky_factors_give_the_step_that_the_modes_give(rng, radius):
    curvatures = np.sort(10 ** rng.uniform(-3.5, 0, 20))
    modes = np.linalg.qr(rng.normal(size=(20, 20)))[0]
    gradient = rng.normal(size=20) * 10.0 ** rng.integers(-6, 0)
    expected = modes @ restricted_step(curvatures, gradient @ modes, radius, uphill=0)
    step = downhill_step((modes * curvatures) @ modes.T, gradient, radius)
    assert np.linalg.norm(step - expected) < 0.05 * np.linalg.norm(expected)


@pytest.mark.parametrize("lowest", [-0.1, 5e-5])
def test_cholesky_factors_give_no_step_along_a_flat_or_negative_mode(lowest):
    assert downhill_step(np.diag([lowest, 0.5]), np.array([0.1, 0.1]), 0.3) is None

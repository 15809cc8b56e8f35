import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rxneval.qc.eigen import eigh, ritz_modes


def assert_solved(matrix):
    values, vectors = eigh(matrix)
    rounding = 1e-13 * np.abs(matrix).max()
    assert values == pytest.approx(np.linalg.eigvalsh(matrix), abs=10 * rounding, rel=0)
    assert np.abs(matrix @ vectors - vectors * values).max() <= 10 * rounding
    assert vectors.T @ vectors == pytest.approx(np.eye(len(matrix)), abs=1e-13)


@given(size=st.integers(1, 110), distinct=st.integers(1, 110), seed=st.integers(0, 10**6))
def test_levels_that_repeat_and_span_many_orders_are_found(size, distinct, seed):
    rng = np.random.default_rng(seed)
    levels = rng.choice(rng.normal(size=distinct) * 10.0 ** rng.integers(-12, 2, distinct), size)
    turn = np.linalg.qr(rng.normal(size=(size, size)))[0]
    assert_solved((turn * levels) @ turn.T)


@pytest.mark.parametrize("coupling", [0, 1e-300, 1e-160, 1e-90, 1e-17, 1])
def test_weakly_coupled_blocks(coupling):
    block = np.array([[0.0, 1, 0], [1, 0, 1], [0, 1, 0]])
    assert_solved(np.kron(np.eye(3), block) + coupling)


def test_a_matrix_of_nans_gives_no_eigenvalues():
    assert np.isnan(eigh(np.full((5, 5), np.nan))[0]).all()


@given(size=st.integers(1, 150), distinct=st.integers(1, 150), seed=st.integers(0, 10**6))
def test_ritz_modes_follow_the_decay_of_their_start(size, distinct, seed):
    rng = np.random.default_rng(seed)
    levels, start = rng.choice(rng.uniform(-0.05, 1, distinct), size), rng.normal(size=size)
    turn = np.linalg.qr(rng.normal(size=(size, size)))[0]
    values, modes = ritz_modes((turn * levels) @ turn.T, start, 30)
    expected = turn @ (np.exp(-30 * levels) * (start @ turn))
    assert modes @ (np.exp(-30 * values) * (start @ modes)) == pytest.approx(expected, abs=1e-5)

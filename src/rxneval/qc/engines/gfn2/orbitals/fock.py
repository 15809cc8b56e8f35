"""The two linear maps that join the orbitals to the classical energy.

    m_k = m0_k + Tr(P V_k),        F = H0 + Σ v_k V_k

V_k is minus the integrals of moment k, in the rows of its shell or atom, made symmetric.
"""

import numpy as np

from rxneval.qc.compiled import Matrix, Tensor, Vector, kernel
from rxneval.qc.engines.gfn2.orbitals.basis import OPERATORS, Basis


def fock_matrix(basis: Basis, factors: Matrix, integrals: Tensor, potential: Vector) -> Matrix:
    fock = np.empty((len(integrals), len(integrals)))
    _fill_fock(basis, factors, integrals, potential, fock)
    return fock


@kernel
def _fill_fock(
    basis: Basis, factors: Matrix, integrals: Tensor, potential: Vector, fock: Matrix
) -> None:
    shells = basis.orbital_shells
    for mu in range(len(fock)):
        for nu in range(len(fock)):
            fock[mu, nu] = factors[shells[mu], shells[nu]] * integrals[mu, 0, nu]
        for c in range(OPERATORS):
            strength = potential[basis.orbital_moments[mu, c]]
            for nu in range(len(fock)):
                fock[mu, nu] -= strength * integrals[mu, c, nu]
    for mu in range(len(fock)):
        for nu in range(mu):
            fock[mu, nu] = fock[nu, mu] = (fock[mu, nu] + fock[nu, mu]) / 2


@kernel
def add_electrons(basis: Basis, integrals: Tensor, density: Matrix, moments: Vector) -> None:
    """Add Tr(P V_k) to each moment."""
    for mu in range(len(density)):
        for c in range(OPERATORS):
            total = 0.0
            for nu in range(len(density)):
                total += density[mu, nu] * integrals[mu, c, nu]
            moments[basis.orbital_moments[mu, c]] -= total


@kernel
def fill_integral_weights(
    basis: Basis,
    factors: Matrix,
    potential: Vector,
    density: Matrix,
    energy_density: Matrix,
    weights: Tensor,
) -> None:
    """Set the derivative of Tr(P F) − Tr(W S) by each integral."""
    shells = basis.orbital_shells
    for mu in range(len(density)):
        for c in range(OPERATORS):
            strength = potential[basis.orbital_moments[mu, c]]
            for nu in range(len(density)):
                weights[mu, c, nu] = -strength * density[mu, nu]
        for nu in range(len(density)):
            core = factors[shells[mu], shells[nu]] * density[mu, nu]
            weights[mu, 0, nu] += core - energy_density[mu, nu]

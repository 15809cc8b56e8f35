"""The energy and its gradient. The energy is stationary in the orbitals, so with W = C εf Cᵀ,

dE/dx = ∂/∂x [Tr(P F) − Tr(W S) + E_cl]        at fixed P, W, m and v
"""

import numpy as np

from rxneval.qc.compiled import Matrix
from rxneval.qc.engines.gfn2.geometry import Derivatives, Pairs, no_derivatives
from rxneval.qc.engines.gfn2.hamiltonian import Factors, add_factor_slopes
from rxneval.qc.engines.gfn2.integrals import Integrals, add_integral_slopes
from rxneval.qc.engines.gfn2.molecule import Molecule
from rxneval.qc.engines.gfn2.scf import Field, Orbitals, fill_integral_weights


def energy_and_gradient(field: Field, orbitals: Orbitals) -> tuple[float, Matrix]:
    """Return the energy in Eh and the gradient in Eh/bohr, from converged orbitals."""
    molecule, classical, out = field.molecule, field.classical, no_derivatives(field.molecule.atoms)
    # Tr(P H0) is Tr(P F), minus the potential's contribution.
    energy = np.vdot(orbitals.density, orbitals.fock) + orbitals.entropy_term
    energy -= orbitals.potential.dot(orbitals.moments - molecule.core_moments)
    energy += classical.pair_energy(orbitals.moments, out) + classical.three_body_energy(out)
    weighted = energy_weighted_density(orbitals)
    add_orbital_slopes(
        molecule, orbitals, weighted, classical.pairs, field.integrals, field.factors, out
    )
    gradient = classical.gradient(out)
    if classical.solvation:
        charges = molecule.charges(orbitals.moments)
        solvent_energy, solvent_gradient = classical.solvation.energy_and_gradient(charges)
        energy, gradient = energy + solvent_energy, gradient + solvent_gradient
    return float(energy), gradient


def energy_weighted_density(orbitals: Orbitals) -> Matrix:
    """Return W. Among orbitals with equal occupations, F need not be diagonal."""
    filled = orbitals.filled[: np.count_nonzero(orbitals.filled)]
    occupied = orbitals.coefficients[:, : len(filled)]
    if orbitals.is_canonical:
        return (occupied * (filled * orbitals.levels[: len(filled)])).dot(occupied.T)
    weighted = occupied.T.dot(orbitals.fock.dot(occupied)) * np.minimum.outer(filled, filled)
    return occupied.dot(weighted).dot(occupied.T)


def add_orbital_slopes(
    molecule: Molecule,
    orbitals: Orbitals,
    weighted_density: Matrix,
    pairs: Pairs,
    integrals: Integrals,
    factors: Factors,
    out: Derivatives,
) -> None:
    """Add the derivatives of Tr(P F) − Tr(W S) to `out`."""
    basis, density, weights = molecule.basis, orbitals.density, np.empty_like(integrals.values)
    fill_integral_weights(
        basis, factors.values, orbitals.potential, density, weighted_density, weights
    )
    add_integral_slopes(basis, molecule.terms, pairs, integrals, weights, out.by_vector)
    add_factor_slopes(
        basis, factors, pairs, integrals.values, density, out.by_vector, out.by_coordination
    )

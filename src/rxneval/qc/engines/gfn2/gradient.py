"""The energy and its gradient. The energy is stationary in the orbitals, so with W = C εf Cᵀ,

dE/dx = ∂/∂x [Tr(P F) − Tr(W S) + E_cl]        at fixed P, W, m and v
"""

import numpy as np

from rxneval.qc.compiled import Matrix, Tensor, Vector
from rxneval.qc.engines.gfn2.geometry import Pairs
from rxneval.qc.engines.gfn2.hamiltonian import Factors, add_factor_slopes
from rxneval.qc.engines.gfn2.integrals import Integrals, integral_slopes
from rxneval.qc.engines.gfn2.molecule import Molecule
from rxneval.qc.engines.gfn2.scf import Field, Orbitals, fill_integral_weights, weighted_density


def energy_and_gradient(field: Field, orbitals: Orbitals) -> tuple[float, Matrix, Vector]:
    """Also return how far the density's own potential is from the one that made it."""
    molecule, classical = field.molecule, field.classical
    by_vector, by_coordination = orbital_slopes(
        molecule, orbitals, classical.pairs, field.integrals, field.factors
    )
    energy, gradient, potential = classical.evaluate(orbitals.moments, by_coordination.sum(axis=1))
    # Tr(P H0) is the sum of the occupied levels, less what the potential adds to it.
    energy += orbitals.occupations.dot(orbitals.levels).sum() + orbitals.entropy_term
    energy -= orbitals.potential.dot(orbitals.moments - molecule.core_moments)
    gradient += (by_vector - by_vector.transpose(1, 0, 2)).sum(axis=0)
    return float(energy), gradient, potential - orbitals.potential


def orbital_slopes(
    molecule: Molecule, orbitals: Orbitals, pairs: Pairs, integrals: Integrals, factors: Factors
) -> tuple[Tensor, Matrix]:
    """Differentiate Tr(P F) − Tr(W S), keeping apart each ordered pair of atoms.

    Return the derivatives by the pair's vector, and by its first atom's coordination number.
    """
    basis, density, filled = molecule.basis, orbitals.density, orbitals.occupations.sum(axis=0)
    energy_density = weighted_density(orbitals.coefficients, filled * orbitals.levels)
    weights = np.empty_like(integrals.values)
    fill_integral_weights(
        basis, factors.values, orbitals.potential, density, energy_density, weights
    )
    by_vector = integral_slopes(basis, molecule.terms, pairs, integrals, weights)
    by_coordination = np.zeros(pairs.distances.shape)
    add_factor_slopes(basis, factors, pairs, integrals.values, density, by_vector, by_coordination)
    return by_vector, by_coordination

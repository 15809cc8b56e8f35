"""The extended Hückel Hamiltonian, between shell i on atom A and shell j on atom B:

    H0_μν = ½ (h_i + h_j) × shape_ij × S_μν,        h_i = level_i + slope_i CN_A
    shape_ij = K_ij (1 + k_i ρ)(1 + k_j ρ),         ρ = √(R / (r_A + r_B))
    K_ij = k_ll' (1 + 0.02 ΔEN²) √(2 √(ζ_i ζ_j) / (ζ_i + ζ_j))

On one atom the shape is 1.
"""

import math
from typing import NamedTuple

import numpy as np

from rxneval.qc.compiled import Matrix, Tensor, Vector, kernel
from rxneval.qc.engines.gfn2.basis import Basis, shells_of
from rxneval.qc.engines.gfn2.geometry import Pairs
from rxneval.qc.engines.gfn2.parameters import Element, column

_BY_MOMENTA = ((1.85, 2.04, 2.0), (2.04, 2.23, 2.0), (2.0, 2.0, 2.23))
_BY_ELECTRONEGATIVITY = 0.02


class Hueckel(NamedTuple):
    """The parameters of H0: `couplings` is K, and `radii` has one value for each atom."""

    levels: Vector
    level_slopes: Vector
    distance_coefficients: Vector
    couplings: Matrix
    radii: Vector


class Factors(NamedTuple):
    """H0 / S for each pair of shells, with its derivatives."""

    values: Matrix
    by_distance: Matrix
    by_coordination: Matrix  # that of the row's atom


def hueckel_of(elements: tuple[Element, ...], basis: Basis) -> Hueckel:
    shells = shells_of(elements)
    momenta, zeta = [shell.momentum for shell in shells], column(shells, "slater_exponent")
    electronegativities = column(elements, "electronegativity")[basis.shell_atoms]
    differences = np.subtract.outer(electronegativities, electronegativities)
    couplings = (
        np.array(_BY_MOMENTA)[np.ix_(momenta, momenta)]
        * (1 + _BY_ELECTRONEGATIVITY * differences**2)
        * np.sqrt(2 * np.sqrt(np.outer(zeta, zeta)) / np.add.outer(zeta, zeta))
    )
    return Hueckel(
        levels=column(shells, "level_hartree"),
        level_slopes=column(shells, "level_per_neighbour_hartree"),
        distance_coefficients=column(shells, "distance_coefficient"),
        couplings=couplings,
        radii=column(elements, "atomic_radius_bohr"),
    )


def factors_at(basis: Basis, hueckel: Hueckel, pairs: Pairs, coordination: Vector) -> Factors:
    factors = Factors(*np.empty((3, *hueckel.couplings.shape)))
    _fill_factors(basis, hueckel, pairs.distances, coordination, factors)
    return factors


@kernel
def _fill_factors(
    basis: Basis, hueckel: Hueckel, distances: Matrix, coordination: Vector, factors: Factors
) -> None:
    for i in range(len(hueckel.levels)):
        for j in range(len(hueckel.levels)):
            a, b = basis.shell_atoms[i], basis.shell_atoms[j]
            shape, slope = 1.0, 0.0
            if a != b:
                rho = math.sqrt(distances[a, b] / (hueckel.radii[a] + hueckel.radii[b]))
                first = hueckel.distance_coefficients[i] * rho
                second = hueckel.distance_coefficients[j] * rho
                shape = hueckel.couplings[i, j] * (1 + first) * (1 + second)
                slope = hueckel.couplings[i, j] * (first + second + 2 * first * second)
                slope /= 2 * distances[a, b]
            level = (hueckel.levels[i] + hueckel.level_slopes[i] * coordination[a]) / 2
            level += (hueckel.levels[j] + hueckel.level_slopes[j] * coordination[b]) / 2
            factors.values[i, j] = level * shape
            factors.by_distance[i, j] = level * slope
            factors.by_coordination[i, j] = hueckel.level_slopes[i] / 2 * shape


@kernel
def add_factor_slopes(
    basis: Basis,
    factors: Factors,
    pairs: Pairs,
    integrals: Tensor,
    density: Matrix,
    by_vector: Tensor,
    by_coordination: Matrix,
) -> None:
    """Add each ordered pair's part in the derivatives of Tr(P H0) at a fixed overlap."""
    starts = basis.shell_orbitals
    for i in range(len(basis.shell_atoms)):
        for j in range(len(basis.shell_atoms)):
            a, b, population = basis.shell_atoms[i], basis.shell_atoms[j], 0.0
            for mu in range(starts[i], starts[i + 1]):
                for nu in range(starts[j], starts[j + 1]):
                    population += density[mu, nu] * integrals[mu, 0, nu]
            by_coordination[a, b] += 2 * population * factors.by_coordination[i, j]
            if a != b:
                slope = population * factors.by_distance[i, j] / pairs.distances[a, b]
                for axis in range(3):
                    by_vector[a, b, axis] += slope * pairs.vectors[a, b, axis]

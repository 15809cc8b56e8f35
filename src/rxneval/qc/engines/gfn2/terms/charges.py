"""The isotropic electrostatics of the shell charges, to second order and on site to third:

E = ½ Σ_ij q_i γ_ij q_j + ⅓ Σ_i Γ_i q_i³,        γ_ij = (R² + η⁻²)^(−½),   η = ½ (η_i + η_j)
"""

import math
from typing import NamedTuple

import numpy as np

from rxneval.qc.compiled import Indices, Matrix, Vector, kernel
from rxneval.qc.engines.gfn2.orbitals.basis import Basis, shells_of
from rxneval.qc.engines.gfn2.parameters import Element, column
from rxneval.qc.engines.gfn2.terms.derivatives import Derivatives


class Hardness(NamedTuple):
    shell_atoms: Indices
    inverse_squares: Matrix
    slopes: Vector


def hardness_of(elements: tuple[Element, ...], basis: Basis) -> Hardness:
    shells = shells_of(elements)
    hardness = column(shells, "hardness")
    inverse_squares = (np.add.outer(hardness, hardness) / 2) ** -2
    return Hardness(basis.shell_atoms, inverse_squares, column(shells, "hardness_slope"))


@kernel
def charge_energy(hardness: Hardness, distances: Matrix, q: Vector, out: Derivatives) -> float:
    energy, atoms = 0.0, hardness.shell_atoms
    for i in range(len(atoms)):
        second_order = q[i] / math.sqrt(hardness.inverse_squares[i, i])
        third_order = hardness.slopes[i] * q[i] * q[i]
        energy += q[i] * (second_order / 2 + third_order / 3)
        potential = second_order + third_order
        for j in range(i):
            r = distances[atoms[i], atoms[j]]
            gamma = 1 / math.sqrt(r * r + hardness.inverse_squares[i, j])
            energy += q[i] * gamma * q[j]
            potential += gamma * q[j]
            out.by_moment[j] += gamma * q[i]
            out.by_distance[atoms[i], atoms[j]] -= q[i] * q[j] * r * gamma * gamma * gamma
        out.by_moment[i] += potential
    return energy


def charge_curvature(hardness: Hardness, distances: Matrix, moments: Vector) -> Matrix:
    """Return the second derivatives by the shell charges."""
    atoms = hardness.shell_atoms
    gamma = (distances[atoms][:, atoms] ** 2 + hardness.inverse_squares) ** -0.5
    return gamma + np.diag(2 * hardness.slopes * moments[: len(atoms)])

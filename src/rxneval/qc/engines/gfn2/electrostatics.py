"""Electrostatics. The shell charges interact to second order, and on one atom to third order:

    E = ½ Σ_ij q_i γ_ij q_j + ⅓ Σ_i Γ_i q_i³,        γ_ij = (R² + η⁻²)^(−½),   η = ½ (η_i + η_j)

The anisotropic part is between atomic charges q, dipoles μ and quadrupoles Q. With R from atom A to
atom B, and Y the five solid harmonics of degree two:

    E = Σ_{A≠B} q_B (g3 μ_A·R + g5 Q_A·Y(R)) + ½ g5 (R² μ_A·μ_B − 3 (μ_A·R)(μ_B·R))
        + Σ_A f_μ |μ_A|² + (3/2) f_Q |Q_A|²

    g3 = 1 / (R³ + 6 R0³),      g5 = 1 / (R (R⁴ + 6 R0⁴))

R0 is the mean of two radii, each of which grows to 5 bohr as its atom's coordination number
exceeds its valence.

Potentials are stored by source atom: parts[B, k] is the contribution of atom B to ∂E/∂m_k.
"""

import math
from typing import NamedTuple

import numpy as np

from rxneval.qc.compiled import Indices, Matrix, Vector, helper, kernel
from rxneval.qc.engines.gfn2.basis import MULTIPOLES, Basis, shells_of
from rxneval.qc.engines.gfn2.geometry import Derivatives, Pairs
from rxneval.qc.engines.gfn2.integrals import quadratic_harmonics, quadrupole_slopes
from rxneval.qc.engines.gfn2.parameters import Element, column


class Hardness(NamedTuple):
    """The isotropic parameters: η⁻² for each pair of shells, and Γ (`slopes`) for each shell."""

    shell_atoms: Indices
    inverse_squares: Matrix
    slopes: Vector


def hardness_of(elements: tuple[Element, ...], basis: Basis) -> Hardness:
    shells = shells_of(elements)
    hardness = column(shells, "hardness")
    inverse_squares = (np.add.outer(hardness, hardness) / 2) ** -2
    return Hardness(basis.shell_atoms, inverse_squares, column(shells, "hardness_slope"))


@kernel
def add_charge_potential(hardness: Hardness, distances: Matrix, q: Vector, parts: Matrix) -> None:
    """Add the potential of the shell charges `q` to `parts`."""
    atoms = hardness.shell_atoms
    for j in range(len(atoms)):
        source, charge = atoms[j], q[j]
        for i in range(len(atoms)):
            r = distances[source, atoms[i]]
            parts[source, i] += charge / math.sqrt(r * r + hardness.inverse_squares[j, i])
        parts[source, j] += hardness.slopes[j] * charge * charge


@kernel
def charge_energy(hardness: Hardness, distances: Matrix, q: Vector, out: Derivatives) -> float:
    """Return the energy of the shell charges `q`, and add its derivatives to `out`."""
    energy, atoms = 0.0, hardness.shell_atoms
    for i in range(len(atoms)):
        second_order = q[i] / math.sqrt(hardness.inverse_squares[i, i])
        third_order = hardness.slopes[i] * q[i] * q[i]
        energy += q[i] * (second_order / 2 + third_order / 3)
        for j in range(i):
            r = distances[atoms[i], atoms[j]]
            gamma = 1 / math.sqrt(r * r + hardness.inverse_squares[i, j])
            energy += q[i] * gamma * q[j]
            out.by_distance[atoms[i], atoms[j]] -= q[i] * q[j] * r * gamma * gamma * gamma
    return energy


def charge_curvature(hardness: Hardness, distances: Matrix, moments: Vector) -> Matrix:
    """Return the second derivatives by the shell charges."""
    atoms = hardness.shell_atoms
    gamma = (distances[atoms][:, atoms] ** 2 + hardness.inverse_squares) ** -0.5
    return gamma + np.diag(2 * hardness.slopes * moments[: len(atoms)])


_LARGEST_RADIUS_BOHR, _STEEPNESS, _VALENCE_SHIFT = 5.0, 4.0, 1.2


class Anisotropy(NamedTuple):
    """Each atom's parameters for the dipole and quadrupole terms."""

    on_site: Matrix  # the energy's second derivative by each multipole of each atom
    radii: Vector
    valences: Vector


class Radii(NamedTuple):
    """Each atom's damping radius in bohr, with its derivatives by the coordination number."""

    values: Vector
    by_coordination: Vector
    by_coordination_twice: Vector


def anisotropy_of(elements: tuple[Element, ...]) -> Anisotropy:
    on_site = [[2 * e.dipole_kernel] * 3 + [3 * e.quadrupole_kernel] * 5 for e in elements]
    radii = column(elements, "multipole_radius_bohr")
    return Anisotropy(np.array(on_site), radii, column(elements, "valence"))


def radii_at(anisotropy: Anisotropy, coordination: Vector) -> Radii:
    radii = Radii(*np.empty((3, len(coordination))))
    _fill_radii(anisotropy, coordination, radii)
    return radii


@kernel
def _fill_radii(anisotropy: Anisotropy, coordination: Vector, radii: Radii) -> None:
    for a in range(len(coordination)):
        excess = coordination[a] - anisotropy.valences[a] - _VALENCE_SHIFT
        fraction = 1 / (1 + math.exp(-_STEEPNESS * excess))
        growth = _LARGEST_RADIUS_BOHR - anisotropy.radii[a]
        radii.values[a] = anisotropy.radii[a] + growth * fraction
        radii.by_coordination[a] = growth * _STEEPNESS * fraction * (1 - fraction)
        radii.by_coordination_twice[a] = radii.by_coordination[a] * _STEEPNESS * (1 - 2 * fraction)


@helper
def _damped(r: float, r0: float) -> tuple[float, float]:
    return 1 / (r**3 + 6 * r0**3), 1 / (r * (r**4 + 6 * r0**4))


@kernel
def add_multipole_potential(
    atom_shells: Indices,
    on_site: Matrix,
    radii: Vector,
    pairs: Pairs,
    charges: Vector,
    moments: Vector,
    parts: Matrix,
) -> None:
    """Add the potential of the anisotropic terms to `parts`."""
    first = len(moments) - on_site.size
    for b in range(len(charges)):
        source, q = moments[first + MULTIPOLES * b :], charges[b]
        for a in range(len(charges)):
            potential = parts[b, first + MULTIPOLES * a :]
            if a == b:
                for c in range(MULTIPOLES):
                    potential[c] += on_site[a, c] * source[c]
                continue
            vector, r = pairs.vectors[b, a], pairs.distances[b, a]
            g3, g5 = _damped(r, (radii[a] + radii[b]) / 2)
            harmonics = quadratic_harmonics(vector[0], vector[1], vector[2])
            along = source[0] * vector[0] + source[1] * vector[1] + source[2] * vector[2]
            on_charge = g3 * along
            for c in range(3):
                potential[c] += (
                    g5 * (r * r * source[c] - 3 * along * vector[c]) - g3 * q * vector[c]
                )
            for c in range(5):
                potential[3 + c] += g5 * q * harmonics[c]
                on_charge += g5 * source[3 + c] * harmonics[c]
            for shell in range(atom_shells[a], atom_shells[a + 1]):
                parts[b, shell] += on_charge


@kernel
def multipole_energy(
    on_site: Matrix, radii: Radii, pairs: Pairs, charges: Vector, moments: Vector, out: Derivatives
) -> float:
    """Return the anisotropic energy, and add its derivatives to `out`."""
    energy, first = 0.0, len(moments) - on_site.size
    for a in range(len(charges)):
        own = moments[first + MULTIPOLES * a :]
        for c in range(MULTIPOLES):
            energy += on_site[a, c] * own[c] * own[c] / 2
        for b in range(len(charges)):
            if a == b:
                continue
            other, q, vector = moments[first + MULTIPOLES * b :], charges[b], pairs.vectors[a, b]
            x, y, z, r = vector[0], vector[1], vector[2], pairs.distances[a, b]
            r0 = (radii.values[a] + radii.values[b]) / 2
            g3, g5 = _damped(r, r0)
            slopes = quadrupole_slopes((own[3], own[4], own[5], own[6], own[7]), x, y, z)
            along = own[0] * x + own[1] * y + own[2] * z
            other_along = other[0] * x + other[1] * y + other[2] * z
            aligned = own[0] * other[0] + own[1] * other[1] + own[2] * other[2]
            quadrupole = (slopes[0] * x + slopes[1] * y + slopes[2] * z) / 2
            third = g3 * q * along
            fifth = g5 * (q * quadrupole + (r * r * aligned - 3 * along * other_along) / 2)
            energy += third + fifth

            for c in range(3):
                turning = aligned * vector[c] - 1.5 * (other_along * own[c] + along * other[c])
                out.by_vector[a, b, c] += g3 * q * own[c] + g5 * (q * slopes[c] + turning)
            out.by_distance[a, b] -= 3 * r * r * g3 * third + (5 * r**4 + 6 * r0**4) * g5 * fifth
            by_radius = -9 * r0 * r0 * g3 * third - 12 * r * r0**3 * g5 * fifth
            out.by_coordination[a, b] += by_radius * radii.by_coordination[a]
            out.by_coordination[b, a] += by_radius * radii.by_coordination[b]
    return energy


@kernel
def add_multipole_curvature(
    basis: Basis, on_site: Matrix, radii: Vector, pairs: Pairs, curvature: Matrix
) -> None:
    """Add the second derivatives by the moments."""
    for a in range(len(radii)):
        row = len(basis.shell_atoms) + MULTIPOLES * a
        for c in range(MULTIPOLES):
            curvature[row + c, row + c] += on_site[a, c]
        for b in range(len(radii)):
            if a == b:
                continue
            vector, r = pairs.vectors[a, b], pairs.distances[a, b]
            g3, g5 = _damped(r, (radii[a] + radii[b]) / 2)
            harmonics = quadratic_harmonics(vector[0], vector[1], vector[2])
            for c in range(MULTIPOLES):
                with_charge = g3 * vector[c] if c < 3 else g5 * harmonics[c - 3]
                for shell in range(basis.atom_shells[b], basis.atom_shells[b + 1]):
                    curvature[row + c, shell] += with_charge
                    curvature[shell, row + c] += with_charge
            other = len(basis.shell_atoms) + MULTIPOLES * b
            for c in range(3):
                curvature[row + c, other + c] += g5 * r * r
                for d in range(3):
                    curvature[row + c, other + d] -= 3 * g5 * vector[c] * vector[d]

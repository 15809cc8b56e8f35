"""The geometric inputs of the energy: the vector between each two atoms, and coordination numbers.

Coordination numbers are smooth counts of neighbours. With R0 the sum of two covalent radii,

    GFN2:  CN_A = Σ_B logistic(10 (R0/R − 1)) × logistic(20 ((R0 + 2)/R − 1))
    D4:    CN_A = Σ_B k(ΔEN) × ½ erfc(7.5 (R/R0 − 1))
"""

import math
from typing import NamedTuple

import numpy as np

from rxneval.qc.compiled import Matrix, Tensor, Vector, kernel
from rxneval.qc.engines.gfn2.parameters import Element, column

# For differences of analytic quantities, which have no SCF noise in them.
DIFFERENCE_STEP = 1e-7


class Pairs(NamedTuple):
    """The vector and the distance between each two atoms, in bohr."""

    vectors: Tensor  # [a, b] points from atom a to atom b
    distances: Matrix


def pairs_of(coordinates_bohr: Matrix) -> Pairs:
    atoms = len(coordinates_bohr)
    pairs = Pairs(np.empty((atoms, atoms, 3)), np.empty((atoms, atoms)))
    _fill_pairs(coordinates_bohr, pairs)
    return pairs


@kernel
def _fill_pairs(coordinates: Matrix, pairs: Pairs) -> None:
    for a in range(len(coordinates)):
        for b in range(len(coordinates)):
            square = 0.0
            for axis in range(3):
                part = coordinates[b, axis] - coordinates[a, axis]
                pairs.vectors[a, b, axis] = part
                square += part * part
            pairs.distances[a, b] = math.sqrt(square)


_CUTOFF_BOHR = 25.0
_D4_STEEPNESS = 7.5
_ERFC_IS_ZERO = 6.0


class Counting(NamedTuple):
    """The parameters of the coordination numbers for each pair of atoms: R0 and k(ΔEN)."""

    bond_lengths: Matrix
    d4_bond_orders: Matrix


class Coordination(NamedTuple):
    """Each atom's coordination number, with its derivatives."""

    numbers: Vector
    slopes: Matrix  # of a pair's count, by its distance


def counting_of(elements: tuple[Element, ...]) -> Counting:
    radii = column(elements, "covalent_radius_bohr")
    electronegativities = column(elements, "d4_electronegativity")
    differences = np.abs(np.subtract.outer(electronegativities, electronegativities))
    orders = 4.10451 * np.exp(-((differences + 19.08857) ** 2) / (2 * 11.28174**2))
    return Counting(np.add.outer(radii, radii), orders)


def coordinations_at(counting: Counting, distances: Matrix) -> tuple[Coordination, Coordination]:
    """Return GFN2's coordination, and D4's."""
    gfn2 = Coordination(np.zeros(len(distances)), np.zeros(distances.shape))
    d4 = Coordination(np.zeros(len(distances)), np.zeros(distances.shape))
    _count(counting, distances, gfn2, d4)
    return gfn2, d4


@kernel
def _count(counting: Counting, distances: Matrix, gfn2: Coordination, d4: Coordination) -> None:
    for a in range(len(distances)):
        for b in range(a):
            r, bond = distances[a, b], counting.bond_lengths[a, b]
            if r <= _CUTOFF_BOHR:
                near = 1 / (1 + math.exp(10 - 10 * bond / r))
                far = 1 / (1 + math.exp(20 - 20 * (bond + 2) / r))
                steepness = 10 * bond * (1 - near) + 20 * (bond + 2) * (1 - far)
                gfn2.numbers[a] += near * far
                gfn2.numbers[b] += near * far
                gfn2.slopes[a, b] = gfn2.slopes[b, a] = -near * far * steepness / (r * r)
            stretch = _D4_STEEPNESS * (r / bond - 1)
            if stretch < _ERFC_IS_ZERO:
                order = counting.d4_bond_orders[a, b]
                count = order * math.erfc(stretch) / 2
                bell = math.exp(-stretch * stretch) / math.sqrt(math.pi)
                d4.numbers[a] += count
                d4.numbers[b] += count
                d4.slopes[a, b] = d4.slopes[b, a] = -order * _D4_STEEPNESS / bond * bell


class Derivatives(NamedTuple):
    """Partial derivatives of the energy, separately for each ordered pair of atoms [a, b]."""

    by_vector: Tensor
    by_distance: Matrix
    by_coordination: Matrix  # that of atom a
    by_d4_coordination: Matrix


def no_derivatives(atoms: int) -> Derivatives:
    """Return derivatives that are all zero, for the energy terms to add to."""
    square = atoms, atoms
    return Derivatives(
        np.zeros((atoms, atoms, 3)), np.zeros(square), np.zeros(square), np.zeros(square)
    )


@kernel
def apply_chain_rule(
    pairs: Pairs, slopes: Matrix, d4_slopes: Matrix, totals: Derivatives, out: Derivatives
) -> None:
    """Add to `out.by_vector` the derivatives through distances and coordination numbers.

    `totals` gives the derivatives by the coordination numbers. For a gradient it is `out`.
    """
    for a in range(len(slopes)):
        by_gfn2 = by_d4 = 0.0
        for b in range(len(slopes)):
            by_gfn2 += totals.by_coordination[a, b]
            by_d4 += totals.by_d4_coordination[a, b]
        for b in range(len(slopes)):
            if a != b:
                slope = out.by_distance[a, b] + slopes[a, b] * by_gfn2 + d4_slopes[a, b] * by_d4
                slope /= pairs.distances[a, b]
                for axis in range(3):
                    out.by_vector[a, b, axis] += slope * pairs.vectors[a, b, axis]


def gradient_of(by_vector: Tensor) -> Matrix:
    """Turn derivatives by the pairs' vectors into derivatives by the atoms' positions."""
    gradient = np.zeros((len(by_vector), 3))
    _add_to_both_ends(by_vector, gradient)
    return gradient


@kernel
def _add_to_both_ends(by_vector: Tensor, gradient: Matrix) -> None:
    for a in range(len(gradient)):
        for b in range(len(gradient)):
            for axis in range(3):
                gradient[a, axis] += by_vector[b, a, axis] - by_vector[a, b, axis]


def by_coordinate(by_vector: Tensor, owners: np.ndarray) -> Matrix:
    """Turn derivatives by the vectors from each row's own atom into derivatives by the coordinates.

    This overwrites `by_vector`.
    """
    by_vector[np.arange(len(owners)), owners] -= np.einsum("kba->ka", by_vector)
    return by_vector.reshape(len(owners), -1)


def jacobian_of_sums(slopes: Matrix, pairs: Pairs) -> Matrix:
    """Return the derivatives of each atom's Σ_b f(r_ab) by the coordinates, given every f′."""
    atoms = len(slopes)
    scaled = slopes / (pairs.distances + np.eye(atoms))
    return by_coordinate(scaled[:, :, None] * pairs.vectors, np.arange(atoms))

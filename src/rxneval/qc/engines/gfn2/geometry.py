"""A geometry as the energy sees it: the vector between each pair of atoms.

Coordination numbers: smooth counts of neighbours, with R0 the sum of two covalent radii.

GFN2:  CN_A = Σ_B logistic(10 (R0/R − 1)) × logistic(20 ((R0 + 2)/R − 1))
D4:    CN_A = Σ_B k(ΔEN) × ½ erfc(7.5 (R/R0 − 1))

What every classical term adds its derivatives to.
"""

import math
from typing import NamedTuple

import numpy as np

from rxneval.qc.compiled import Matrix, Tensor, Vector, kernel
from rxneval.qc.engines.gfn2.parameters import Element, column


class Pairs(NamedTuple):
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
    bond_lengths: Matrix
    d4_bond_orders: Matrix


class Coordination(NamedTuple):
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
    own = Coordination(np.zeros(len(distances)), np.zeros(distances.shape))
    d4 = Coordination(np.zeros(len(distances)), np.zeros(distances.shape))
    _count(counting, distances, own, d4)
    return own, d4


@kernel
def _count(counting: Counting, distances: Matrix, own: Coordination, d4: Coordination) -> None:
    for a in range(len(distances)):
        for b in range(a):
            r, bond = distances[a, b], counting.bond_lengths[a, b]
            if r <= _CUTOFF_BOHR:
                near = 1 / (1 + math.exp(10 - 10 * bond / r))
                far = 1 / (1 + math.exp(20 - 20 * (bond + 2) / r))
                steepness = 10 * bond * (1 - near) + 20 * (bond + 2) * (1 - far)
                own.numbers[a] += near * far
                own.numbers[b] += near * far
                own.slopes[a, b] = own.slopes[b, a] = -near * far * steepness / (r * r)
            stretch = _D4_STEEPNESS * (r / bond - 1)
            if stretch < _ERFC_IS_ZERO:
                order = counting.d4_bond_orders[a, b]
                count = order * math.erfc(stretch) / 2
                bell = math.exp(-stretch * stretch) / math.sqrt(math.pi)
                d4.numbers[a] += count
                d4.numbers[b] += count
                d4.slopes[a, b] = d4.slopes[b, a] = -order * _D4_STEEPNESS / bond * bell


class Derivatives(NamedTuple):
    """Partial derivatives of the energy. The chain rule joins them to a gradient at the end."""

    by_moment: Vector
    by_charge: Vector  # of a whole atom, which counts for each of its shells
    by_position: Matrix
    by_distance: Matrix  # a pair's is the sum of [a, b] and [b, a]
    by_coordination: Vector
    by_d4_coordination: Vector


def no_derivatives(atoms: int, moments: int) -> Derivatives:
    zeros = np.zeros
    return Derivatives(
        zeros(moments),
        zeros(atoms),
        zeros((atoms, 3)),
        zeros((atoms, atoms)),
        zeros(atoms),
        zeros(atoms),
    )

"""Axilrod–Teller–Muto dispersion, with the C6 of neutral atoms. Over all triangles,

E = Σ 5 √(C6 C6 C6) (1 + 3 cos α cos β cos γ) / (R R R)³ / (1 + 6 (R0 R0 R0 / R R R)^(16/3))
"""

import math

import numpy as np

from rxneval.qc.compiled import Matrix, Tensor, kernel
from rxneval.qc.engines.gfn2.terms.derivatives import Derivatives
from rxneval.qc.engines.gfn2.terms.polarisability import BY_COORDINATION, VALUE

_S9, _STEEPNESS = 5.0, 16 / 3
_CUTOFF_BOHR = 25.0


def three_body_energy(radii: Matrix, distances: Matrix, c6: Tensor, out: Derivatives) -> float:
    return _sum_triangles(radii, distances, c6, np.zeros((6, *distances.shape)), out)


@kernel
def _sum_triangles(
    radii: Matrix, distances: Matrix, c6: Tensor, work: Tensor, out: Derivatives
) -> float:
    squares, inverses, strengths, closeness = work[0], work[1], work[2], work[3]
    # For each side: the energy of its triangles, and the derivative of that by ln R².
    shares, stretching = work[4], work[5]
    for i in range(len(distances)):
        for j in range(i):
            r = distances[i, j]
            squares[i, j], inverses[i, j] = r * r, 1 / r
            closeness[i, j] = (radii[i, j] / r) ** _STEEPNESS
            if r <= _CUTOFF_BOHR:
                strengths[i, j] = math.sqrt(c6[VALUE, i, j]) / r**3
    for i in range(len(distances)):
        for j in range(i):
            share = stretch = 0.0
            a, strength = squares[i, j], _S9 * strengths[i, j]
            near, inverse = 6 * closeness[i, j], inverses[i, j]
            for k in range(j if strength else 0):
                b, c = squares[i, k], squares[j, k]
                damping = 1 / (1 + near * closeness[i, k] * closeness[j, k])
                radial = strength * strengths[i, k] * strengths[j, k] * damping
                # The law of cosines gives cos α cos β cos γ = x y z / (8 a b c).
                x, y, z = b + c - a, a + c - b, a + b - c
                angular = 3 / 8 * radial * (inverse * inverses[i, k] * inverses[j, k]) ** 2
                triangle = radial + angular * x * y * z
                common = triangle * (_STEEPNESS / 2 * (1 - damping) - 2.5) + radial
                share += triangle
                shares[i, k] += triangle
                shares[j, k] += triangle
                stretch += common + angular * a * (x * y + x * z - y * z)
                stretching[i, k] += common + angular * b * (x * y + y * z - x * z)
                stretching[j, k] += common + angular * c * (x * z + y * z - x * y)
            shares[i, j] += share
            stretching[i, j] += stretch
    energy = 0.0
    for i in range(len(distances)):
        for j in range(i):
            energy += shares[i, j] / 3
            by_c6 = shares[i, j] / (2 * c6[VALUE, i, j])
            out.by_distance[i, j] += 2 * stretching[i, j] * inverses[i, j]
            out.by_d4_coordination[i] += by_c6 * c6[BY_COORDINATION, i, j]
            out.by_d4_coordination[j] += by_c6 * c6[BY_COORDINATION, j, i]
    return energy

"""A diagonal model Hessian that softens as bonds stretch.

Stretches follow Fischer and Almlöf, J. Phys. Chem. 96, 9768 (1992); the rest are products of bond
strengths, after Lindh et al., Chem. Phys. Lett. 241, 423 (1995).
"""

import math

import numpy as np

from rxneval.qc.compiled import IndexTable, Matrix, Vector, kernel
from rxneval.qc.search.coordinates.primitives import (
    ANGLE,
    PYRAMID,
    STRETCH,
    TORSION,
    Primitives,
    edges_of,
)
from rxneval.qc.search.coordinates.vectors import cosine_between, dot

_CARTESIAN_AU = 0.1


def force_constants_au(primitives: Primitives, bonds_bohr: Matrix, x_bohr: Matrix) -> Vector:
    """`bonds_bohr` holds the ordinary length of a bond between each two atoms."""
    constants = np.full(primitives.count, _CARTESIAN_AU)
    _fill_constants(primitives.rows, bonds_bohr, np.ascontiguousarray(x_bohr), constants)
    return constants


@kernel
def _fill_constants(rows: IndexTable, bonds: Matrix, x: Matrix, constants: Vector) -> None:
    for row in range(len(rows)):
        kind, (u, v, w) = rows[row, 6], edges_of(rows, row, x)
        first = math.sqrt(dot(u, u)) - bonds[rows[row, 0], rows[row, 1]]
        second = math.sqrt(dot(v, v)) - bonds[rows[row, 2], rows[row, 3]]
        third = math.sqrt(dot(w, w)) - bonds[rows[row, 4], rows[row, 5]] if kind >= TORSION else 0.0
        strength = math.exp(-0.9 * (max(first, 0.0) + max(second, 0.0) + max(third, 0.0)))
        if kind == STRETCH:
            constants[row] = min(max(0.34 * math.exp(-1.944 * first), 0.003), 1.5)
        elif kind == ANGLE:
            constants[row] = 0.002 + 0.14 * strength
        elif kind == TORSION:
            # A short axis has double-bond character.
            twist = min(max(0.003 * math.exp(-7 * second), 0.001), 0.025)
            sines_squared = (1 - cosine_between(u, v) ** 2) * (1 - cosine_between(v, w) ** 2)
            constants[row] = 1e-4 + twist * sines_squared * strength
        elif kind == PYRAMID:
            constants[row] = 1e-4 + 0.015 * strength
        else:
            constants[row] = 0.002 + 0.08 * strength

"""Redundant internal coordinates: their values, and their first and second derivatives.

Every coordinate is a function of up to three interatomic vectors, called edges.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from rxneval.qc.compiled import IndexTable, Matrix, Vector, helper, indices, kernel

# Kernels cannot allocate arrays, so a three-vector is a tuple.
Triple = tuple[float, float, float]


@helper
def edge(x: Matrix, start: int, end: int) -> Triple:
    """Return the vector from atom `start` to atom `end`."""
    return x[end, 0] - x[start, 0], x[end, 1] - x[start, 1], x[end, 2] - x[start, 2]


@helper
def dot(a: Triple, b: Triple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@helper
def cross(a: Triple, b: Triple) -> Triple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@helper
def cosine_between(a: Triple, b: Triple) -> float:
    return dot(a, b) / math.sqrt(dot(a, a) * dot(b, b))


@helper
def scaled(a: Triple, factor: float) -> Triple:
    return a[0] * factor, a[1] * factor, a[2] * factor


@helper
def combined(a: Triple, of_a: float, b: Triple, of_b: float) -> Triple:
    """Return the linear combination `of_a` × a + `of_b` × b."""
    return a[0] * of_a + b[0] * of_b, a[1] * of_a + b[1] * of_b, a[2] * of_a + b[2] * of_b


@helper
def through_normalisation(by_unit: Triple, unit: Triple, length: float) -> Triple:
    """Convert a derivative with respect to a unit vector into one for the vector itself."""
    return combined(by_unit, 1 / length, unit, -dot(unit, by_unit) / length)


@helper
def unit_vector(axis: int) -> Triple:
    return 1.0 * (axis == 0), 1.0 * (axis == 1), 1.0 * (axis == 2)


# Cartesians with this small weight are added, so that the set of coordinates is always complete.
CARTESIAN_WEIGHT = 0.02
_STEP_BOHR = 1e-7

STRETCH, ANGLE, LINEAR_X, LINEAR_Y, LINEAR_Z, TORSION, PYRAMID = range(7)
# The three edges of each kind, as indices into its chain of atoms. Unused ones repeat the last.
_EDGES = {
    STRETCH: (0, 1, 0, 1, 0, 1),
    ANGLE: (0, 1, 0, 2, 0, 2),  # both edges leave the apex
    # The components of the sum of two unit edges.
    **dict.fromkeys((LINEAR_X, LINEAR_Y, LINEAR_Z), (0, 1, 0, 2, 0, 2)),
    TORSION: (1, 0, 1, 2, 2, 3),
    PYRAMID: (0, 1, 0, 2, 0, 3),  # the triple product of an atom's three unit edges
}


class Primitives:
    """Internal coordinates in bohr and radians, followed by the weighted Cartesians."""

    def __init__(self, atoms: int, chains: Mapping[int, Sequence[tuple[int, ...]]]) -> None:
        blocks = [
            np.column_stack(
                [np.array(chains_of_kind)[:, _EDGES[kind]], np.full(len(chains_of_kind), kind)]
            )
            for kind, chains_of_kind in chains.items()
            if chains_of_kind
        ]
        self.rows = indices(np.vstack(blocks) if blocks else np.empty((0, 7)))  # edges, kind
        self.internal_count = len(self.rows)
        self.count = self.internal_count + 3 * atoms

    def values(self, coordinates_bohr: Matrix) -> Vector:
        values = np.empty(self.count)
        _fill_values(self.rows, np.ascontiguousarray(coordinates_bohr), values)
        return values

    def difference(self, values: Vector, reference: Vector) -> Vector:
        """Subtract two sets of values, taking each torsion the short way round."""
        change = values - reference
        _wrap_torsions(self.rows, change)
        return change

    def jacobian(self, coordinates_bohr: Matrix) -> Matrix:
        """Return Wilson's B matrix, of shape (coordinates, 3 × atoms)."""
        jacobian = np.zeros((self.count, coordinates_bohr.size))
        _fill_jacobian(self.rows, np.ascontiguousarray(coordinates_bohr), jacobian)
        return jacobian

    def curvature(self, coordinates_bohr: Matrix, forces: Vector) -> Matrix:
        """Return the Cartesian Hessian of Σ forces × values."""
        curvature = np.zeros((coordinates_bohr.size,) * 2)
        _add_curvature(self.rows, np.ascontiguousarray(coordinates_bohr), forces, curvature)
        return curvature


@helper
def edges_of(rows: IndexTable, row: int, x: Matrix) -> tuple[Triple, Triple, Triple]:
    return (
        edge(x, rows[row, 0], rows[row, 1]),
        edge(x, rows[row, 2], rows[row, 3]),
        edge(x, rows[row, 4], rows[row, 5]),
    )


@helper
def _primitive(
    kind: int, edges: tuple[Triple, Triple, Triple]
) -> tuple[float, tuple[Triple, Triple, Triple]]:
    """Return a coordinate's value, and its derivative by each edge."""
    zero, length = (0.0, 0.0, 0.0), math.sqrt(dot(edges[0], edges[0]))
    u = scaled(edges[0], 1 / length)
    if kind == STRETCH:
        return length, (u, zero, zero)
    second, third = math.sqrt(dot(edges[1], edges[1])), math.sqrt(dot(edges[2], edges[2]))
    v, w = scaled(edges[1], 1 / second), scaled(edges[2], 1 / third)
    if kind == ANGLE:
        cosine = min(max(dot(u, v), -1 + 1e-12), 1 - 1e-12)
        value, slope = math.acos(cosine), -1 / math.sqrt(1 - cosine * cosine)
        by_u, by_v, by_w = scaled(v, slope), scaled(u, slope), zero
    elif kind == TORSION:
        # Blondel and Karplus, J. Comput. Chem. 17, 1132 (1996).
        near, far = cross(u, v), cross(v, w)
        value = math.atan2(-dot(near, w), dot(u, w) - dot(u, v) * dot(w, v))
        by_u = scaled(near, 1 / (dot(near, near) + 1e-12))
        by_w = scaled(far, 1 / (dot(far, far) + 1e-12))
        by_v = combined(by_u, -dot(u, v), by_w, -dot(w, v))
    elif kind == PYRAMID:
        by_u, by_v, by_w = cross(w, v), cross(u, w), cross(v, u)
        value = dot(v, by_v)
    else:
        by_u = by_v = unit_vector(kind - LINEAR_X)
        value, by_w = dot(by_u, u) + dot(by_v, v), zero
    return value, (
        through_normalisation(by_u, u, length),
        through_normalisation(by_v, v, second),
        through_normalisation(by_w, w, third),
    )


@kernel
def _fill_values(rows: IndexTable, x: Matrix, values: Vector) -> None:
    for row in range(len(rows)):
        values[row] = _primitive(rows[row, 6], edges_of(rows, row, x))[0]
    for index in range(x.size):
        values[len(rows) + index] = CARTESIAN_WEIGHT * x[index // 3, index % 3]


@kernel
def _wrap_torsions(rows: IndexTable, change: Vector) -> None:
    for row in range(len(rows)):
        if rows[row, 6] == TORSION and abs(change[row]) > math.pi:
            change[row] -= math.copysign(2 * math.pi, change[row])


@kernel
def _fill_jacobian(rows: IndexTable, x: Matrix, jacobian: Matrix) -> None:
    for row in range(len(rows)):
        slopes = _primitive(rows[row, 6], edges_of(rows, row, x))[1]
        for e in range(3):
            for axis in range(3):
                jacobian[row, 3 * rows[row, 2 * e] + axis] -= slopes[e][axis]
                jacobian[row, 3 * rows[row, 2 * e + 1] + axis] += slopes[e][axis]
    for index in range(x.size):
        jacobian[len(rows) + index, index] = CARTESIAN_WEIGHT


@kernel
def _add_curvature(rows: IndexTable, x: Matrix, forces: Vector, curvature: Matrix) -> None:
    """Take finite differences of each coordinate's derivatives, along its own edges."""
    for row in range(len(rows)):
        kind, edges = rows[row, 6], edges_of(rows, row, x)
        if kind == STRETCH:
            count = 1
        elif kind < TORSION:
            count = 2
        else:
            count = 3
        here = _primitive(kind, edges)[1]
        for moved in range(count):
            for along in range(3):
                shift = unit_vector(along)
                shifted = (
                    combined(edges[0], 1.0, shift, _STEP_BOHR * (moved == 0)),
                    combined(edges[1], 1.0, shift, _STEP_BOHR * (moved == 1)),
                    combined(edges[2], 1.0, shift, _STEP_BOHR * (moved == 2)),
                )
                there = _primitive(kind, shifted)[1]
                tail, head = 3 * rows[row, 2 * moved] + along, 3 * rows[row, 2 * moved + 1] + along
                for e in range(count):
                    for axis in range(3):
                        bend = forces[row] * (there[e][axis] - here[e][axis]) / _STEP_BOHR
                        start, end = 3 * rows[row, 2 * e] + axis, 3 * rows[row, 2 * e + 1] + axis
                        curvature[head, end] += bend
                        curvature[head, start] -= bend
                        curvature[tail, end] -= bend
                        curvature[tail, start] += bend

"""Three-vectors as tuples, for kernels, which cannot allocate arrays."""

import math

from rxneval.qc.compiled import Matrix, helper

Triple = tuple[float, float, float]


@helper
def edge(x: Matrix, start: int, end: int) -> Triple:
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
    return a[0] * of_a + b[0] * of_b, a[1] * of_a + b[1] * of_b, a[2] * of_a + b[2] * of_b


@helper
def across(by_unit: Triple, unit: Triple, length: float) -> Triple:
    """Turn a derivative by a unit vector into the derivative by the vector itself."""
    return combined(by_unit, 1 / length, unit, -dot(unit, by_unit) / length)


@helper
def unit_vector(axis: int) -> Triple:
    return 1.0 * (axis == 0), 1.0 * (axis == 1), 1.0 * (axis == 2)

"""Eigenvalues and eigenvectors of symmetric matrices.

Below about a hundred rows, the textbook method compiled for this processor takes as little as half
of LAPACK's time: Householder reflections to a tridiagonal matrix, then QR steps with Wilkinson's
shift. Golub and Van Loan, Matrix Computations, section 8.3.
"""

import math

import numpy as np
from scipy.linalg import lapack

from rxneval.qc.compiled import Matrix, Vector, helper, kernel

_LAPACK_FROM_ROWS = 100
_ROUNDING = 2.0**-53
_MAX_STEPS_PER_ROW = 30
# A Lanczos vector this much shorter than its product is rounding error.
_EXHAUSTED = 1e-7


def eigh(matrix: Matrix) -> tuple[Vector, Matrix]:
    """Return the eigenvalues, lowest first, and the eigenvectors as columns. NaN if it fails."""
    if (size := len(matrix)) >= _LAPACK_FROM_ROWS:
        values, vectors, failed = lapack.dsyevd(matrix)
        return np.full(size, np.nan) if failed else values, vectors
    # Rows are padded to whole vector registers.
    values, rows = np.empty(size), np.zeros((size, -(-size // 4) * 4))
    _diagonalise(matrix.copy(), np.zeros((2, size)), values, rows)
    order = values.argsort()
    return values.take(order), rows.take(order, axis=0)[:, :size].T


def ritz_modes(matrix: Matrix, start: Vector, count: int) -> tuple[Vector, Matrix]:
    """Return `eigh` within the first `count` Lanczos vectors from `start`."""
    basis, products = np.zeros((2, min(count, len(start)), len(start)))
    basis[0] = start / max(float(np.linalg.norm(start)), 1e-300)
    found = int(_lanczos(matrix, basis, products))
    values, vectors = eigh(basis[:found].dot(products[:found].T))
    return values, basis[:found].T.dot(vectors)


@kernel
def _lanczos(matrix: Matrix, basis: Matrix, products: Matrix) -> float:
    """Extend the first row to an orthonormal basis. Return how many rows were found."""
    size = len(matrix)
    for k in range(len(basis)):
        for i in range(size):
            products[k, i] = _dot(matrix[i], basis[k])
        if k + 1 == len(basis):
            break
        new = basis[k + 1]
        for i in range(size):
            new[i] = products[k, i]
        for _ in range(2):  # the second pass removes the rounding errors of the first
            for earlier in range(k + 1):
                along = _dot(basis[earlier], new)
                for i in range(size):
                    new[i] -= along * basis[earlier, i]
        length = math.sqrt(_dot(new, new))
        if length <= _EXHAUSTED * math.sqrt(_dot(products[k], products[k])):
            return k + 1.0
        for i in range(size):
            new[i] /= length
    return float(len(basis))


@helper
def _dot(first: Vector, second: Vector) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@kernel
def _diagonalise(matrix: Matrix, work: Matrix, diagonal: Vector, rows: Matrix) -> None:
    beside = work[0]
    _reflect_to_tridiagonal(matrix, work[1], diagonal, beside)
    _multiply_reflections(matrix, rows)
    last = len(diagonal) - 1
    for _ in range(_MAX_STEPS_PER_ROW * len(diagonal)):
        while last > 0 and _is_split(diagonal, beside, last):
            last -= 1
        if last <= 0:
            return
        first = last - 1
        while first > 0 and not _is_split(diagonal, beside, first):
            first -= 1
        _qr_step(diagonal, beside, first, last, rows)
    for i in range(len(diagonal)):
        diagonal[i] = math.nan


@helper
def _reflect_to_tridiagonal(a: Matrix, w: Vector, diagonal: Vector, beside: Vector) -> None:
    """`beside[k]` couples k − 1 and k. Row k of `a` is left holding u, for the mirror 1 − u uᵀ."""
    for k in range(len(a) - 1, -1, -1):
        u, square = a[k], 0.0
        for i in range(k):
            square += u[i] * u[i]
        diagonal[k] = u[k]
        if square < 1e-200:
            continue
        beside[k] = -math.copysign(math.sqrt(square), u[k - 1])
        scale = 1 / math.sqrt(square - beside[k] * u[k - 1])
        u[k - 1] -= beside[k]
        for i in range(k):
            u[i] *= scale
        along = 0.0
        for i in range(k):
            total = 0.0
            for j in range(k):
                total += a[i, j] * u[j]
            w[i] = total
            along += total * u[i] / 2
        for i in range(k):
            w[i] -= along * u[i]
        for i in range(k):
            of_u, of_w = w[i], u[i]
            for j in range(k):
                a[i, j] -= of_u * u[j] + of_w * w[j]


@helper
def _multiply_reflections(mirrors: Matrix, rows: Matrix) -> None:
    for k in range(len(mirrors)):
        rows[k, k] = 1.0
        for i in range(k):
            along = 0.0
            for j in range(k):
                along += rows[i, j] * mirrors[k, j]
            for j in range(k):
                rows[i, j] -= along * mirrors[k, j]


@helper
def _is_split(diagonal: Vector, beside: Vector, k: int) -> bool:
    return abs(beside[k]) <= _ROUNDING * (abs(diagonal[k - 1]) + abs(diagonal[k])) + 1e-100


@helper
def _qr_step(diagonal: Vector, beside: Vector, first: int, last: int, rows: Matrix) -> None:
    """Chase a bulge down the block with plane rotations, and apply each to two of `rows`."""
    half, coupling = (diagonal[last - 1] - diagonal[last]) / 2, beside[last] ** 2
    shift = diagonal[last] - coupling / (half + math.copysign(math.sqrt(half**2 + coupling), half))
    x, bulge = diagonal[first] - shift, beside[first + 1]
    for k in range(first, last):
        length = math.sqrt(x * x + bulge * bulge)
        c, s = (x / length, bulge / length) if length > 0 else (1.0, 0.0)
        if k > first:
            beside[k] = length
        mixed = s * (diagonal[k + 1] - diagonal[k]) + 2 * c * beside[k + 1]
        diagonal[k] += s * mixed
        diagonal[k + 1] -= s * mixed
        x = beside[k + 1] = c * mixed - beside[k + 1]
        if k + 1 < last:
            bulge = s * beside[k + 2]
            beside[k + 2] *= c
        upper, lower = rows[k], rows[k + 1]
        for i in range(len(upper)):
            upper[i], lower[i] = c * upper[i] + s * lower[i], c * lower[i] - s * upper[i]

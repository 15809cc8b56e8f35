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
_UNIT_ROUNDOFF = 2.0**-53
_MAX_STEPS_PER_ROW = 30
# A new Lanczos vector below this fraction of the matrix-vector product is only rounding error.
_LANCZOS_BREAKDOWN = 1e-7


def eigh(matrix: Matrix) -> tuple[Vector, Matrix]:
    """Return the eigenvalues, lowest first, and the eigenvectors as columns. NaN if it fails."""
    size = len(matrix)
    if size >= _LAPACK_FROM_ROWS:
        values, vectors, failed = lapack.dsyevd(matrix)
        if failed:
            values = np.full(size, np.nan)
        return values, vectors
    padded_size = 4 * math.ceil(size / 4)  # each row fills whole vector registers
    values, rows = np.empty(size), np.zeros((size, padded_size))
    _diagonalise(matrix.copy(), np.zeros((2, size)), values, rows)
    order = values.argsort()
    return values.take(order), rows.take(order, axis=0)[:, :size].T


def ritz_modes(matrix: Matrix, start: Vector, count: int) -> tuple[Vector, Matrix]:
    """Return the eigenvalues and eigenvectors in the span of `count` Lanczos vectors of `start`."""
    basis, products = np.zeros((2, min(count, len(start)), len(start)))
    basis[0] = start / max(float(np.linalg.norm(start)), 1e-300)
    rank = int(_lanczos(matrix, basis, products))
    values, vectors = eigh(basis[:rank].dot(products[:rank].T))
    return values, basis[:rank].T.dot(vectors)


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
        if length <= _LANCZOS_BREAKDOWN * math.sqrt(_dot(products[k], products[k])):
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
    off_diagonal = work[0]
    _reflect_to_tridiagonal(matrix, work[1], diagonal, off_diagonal)
    _multiply_reflections(matrix, rows)
    last = len(diagonal) - 1
    for _ in range(_MAX_STEPS_PER_ROW * len(diagonal)):
        while last > 0 and _is_split(diagonal, off_diagonal, last):
            last -= 1
        if last <= 0:
            return
        first = last - 1
        while first > 0 and not _is_split(diagonal, off_diagonal, first):
            first -= 1
        _qr_step(diagonal, off_diagonal, first, last, rows)
    for i in range(len(diagonal)):
        diagonal[i] = math.nan


@helper
def _reflect_to_tridiagonal(a: Matrix, w: Vector, diagonal: Vector, off_diagonal: Vector) -> None:
    """Reduce `a` to a tridiagonal matrix, in which `off_diagonal[k]` couples k − 1 and k.

    Row k of `a` is overwritten with the vector u of the Householder reflection 1 − u uᵀ.
    """
    for k in range(len(a) - 1, -1, -1):
        u, square = a[k], 0.0
        for i in range(k):
            square += u[i] * u[i]
        diagonal[k] = u[k]
        if square < 1e-200:
            continue
        off_diagonal[k] = -math.copysign(math.sqrt(square), u[k - 1])
        scale = 1 / math.sqrt(square - off_diagonal[k] * u[k - 1])
        u[k - 1] -= off_diagonal[k]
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
def _multiply_reflections(reflections: Matrix, rows: Matrix) -> None:
    for k in range(len(reflections)):
        rows[k, k] = 1.0
        for i in range(k):
            along = 0.0
            for j in range(k):
                along += rows[i, j] * reflections[k, j]
            for j in range(k):
                rows[i, j] -= along * reflections[k, j]


@helper
def _is_split(diagonal: Vector, off_diagonal: Vector, k: int) -> bool:
    return (
        abs(off_diagonal[k]) <= _UNIT_ROUNDOFF * (abs(diagonal[k - 1]) + abs(diagonal[k])) + 1e-100
    )


@helper
def _qr_step(diagonal: Vector, off_diagonal: Vector, first: int, last: int, rows: Matrix) -> None:
    """Chase a bulge down the block with plane rotations, and apply each to two of `rows`."""
    half, coupling = (diagonal[last - 1] - diagonal[last]) / 2, off_diagonal[last] ** 2
    shift = diagonal[last] - coupling / (half + math.copysign(math.sqrt(half**2 + coupling), half))
    x, bulge = diagonal[first] - shift, off_diagonal[first + 1]
    for k in range(first, last):
        length = math.sqrt(x * x + bulge * bulge)
        c, s = (x / length, bulge / length) if length > 0 else (1.0, 0.0)
        if k > first:
            off_diagonal[k] = length
        mixed = s * (diagonal[k + 1] - diagonal[k]) + 2 * c * off_diagonal[k + 1]
        diagonal[k] += s * mixed
        diagonal[k + 1] -= s * mixed
        x = off_diagonal[k + 1] = c * mixed - off_diagonal[k + 1]
        if k + 1 < last:
            bulge = s * off_diagonal[k + 2]
            off_diagonal[k + 2] *= c
        upper, lower = rows[k], rows[k + 1]
        for i in range(len(upper)):
            upper[i], lower[i] = c * upper[i] + s * lower[i], c * lower[i] - s * upper[i]

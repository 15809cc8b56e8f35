"""The Hessian, from the linear response of the moments.

With χ, the moments' change B at a fixed potential, and K = ∂v/∂m, self-consistency gives

    dm/dx = (1 − χK)⁻¹ (B + χ ∂v/∂x),        dv/dx = K dm/dx + ∂v/∂x
    H = H_explicit + H_orbitals + Bᵀ dv/dx + (∂v/∂x)ᵀ dm/dx

How the electrons respond at a fixed potential: sums over pairs of orbitals p ≤ q.

Let k = (f_p − f_q) / (ε_p − ε_q), or df/dε for equal levels, which covers radicals and fractional
occupations alike. A displacement changes F by Fx and S by Sx, and so the density by

    δP = k (Fx − ε_p Sx) − f_q Sx

Call Fx − ε_p Sx and the moments' operators V the perturbations. The result is one symmetric matrix:

    V with V:   χ = Σ k V V
    V with x:   Σ V δP
    x with y:   Σ k (Fx − ε_p Sx)(Fy − ε_p Sy) − f_q (Fx Sy + Sx Fy − (ε_p + ε_q) Sx Sy)

What changes with the geometry while P, W and m are held fixed.

These are differences of analytic quantities with no SCF in them, so a tiny step is safe. The
orbital terms depend only on each pair's vector: three shifts of all pairs at once give them all.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from rxneval.qc.compiled import IndexTable, Indices, Matrix, Tensor, Vector, indices, kernel
from rxneval.qc.engines.gfn2.basis import MULTIPOLES, OPERATORS
from rxneval.qc.engines.gfn2.classical import ClassicalEnergy
from rxneval.qc.engines.gfn2.geometry import Pairs
from rxneval.qc.engines.gfn2.gradient import orbital_slopes
from rxneval.qc.engines.gfn2.hamiltonian import factors_at
from rxneval.qc.engines.gfn2.integrals import integrals_at
from rxneval.qc.engines.gfn2.molecule import Molecule
from rxneval.qc.engines.gfn2.scf import Field, Orbitals, ScfError, fock_matrix

_STEP_BOHR = 1e-7


class Explicit(NamedTuple):
    """Derivatives by the coordinates, which run along the last axis of each matrix."""

    hessian: Matrix
    moments: Matrix
    potential: Matrix
    coordination: Matrix
    # [μ, axis, ν], as the atom of μ moves at fixed coordination numbers.
    fock: Tensor
    overlap: Tensor


class _PairTerms(NamedTuple):
    by_vector: Tensor
    by_coordination: Matrix
    fock: Matrix
    integrals: Tensor


def explicit_derivatives(field: Field, orbitals: Orbitals) -> Explicit:
    atoms, basis, pairs = field.molecule.atoms, field.molecule.basis, field.classical.pairs
    owners = basis.shell_atoms[basis.orbital_shells]
    here = _pair_terms(field, orbitals, pairs.vectors)
    # A pair's two vectors must stay opposite, so they are shifted by opposite signs.
    signs = np.sign(np.subtract.outer(np.arange(atoms), np.arange(atoms)))
    scale = signs / _STEP_BOHR
    orbital_scale = scale[owners][:, owners]
    blocks, by_coordination = np.empty((atoms, 3, atoms, 3)), np.empty((atoms, atoms, 3))
    moments = np.empty((len(orbitals.moments), atoms, 3))
    fock, overlap = np.empty((2, len(owners), 3, len(owners)))
    for axis, shift in enumerate(_STEP_BOHR * np.eye(3)):
        there = _pair_terms(field, orbitals, pairs.vectors + signs[:, :, None] * shift)
        bending = (there.by_vector - here.by_vector) * scale[:, :, None]
        blocks[..., axis] = -(bending + bending.transpose(1, 0, 2)).transpose(0, 2, 1)
        by_coordination[..., axis] = (there.by_coordination - here.by_coordination) * scale
        change = (there.integrals - here.integrals) * orbital_scale[:, None]
        moments[..., axis] = _moment_changes(field, change * orbitals.density[:, None])
        fock[:, axis], overlap[:, axis] = (here.fock - there.fock) * orbital_scale, -change[:, 0]

    own = np.arange(atoms)
    blocks[own, :, own] = -blocks.sum(axis=2)
    slopes = field.classical.coordination.slopes / (pairs.distances + np.eye(atoms))
    coordination = _by_coordinate(slopes[:, :, None] * pairs.vectors, own)
    crossed = _by_coordinate(by_coordination, own).T @ coordination
    hessian, potential = _classical_changes(field, orbitals, here.by_coordination.sum(axis=1))
    hessian += blocks.reshape(hessian.shape) + crossed + crossed.T
    by_moment = _by_coordinate(moments, np.append(basis.shell_atoms, own.repeat(MULTIPOLES)))
    return Explicit(hessian, by_moment, potential, coordination, fock, overlap)


def _pair_terms(field: Field, orbitals: Orbitals, vectors: Tensor) -> _PairTerms:
    molecule, basis = field.molecule, field.molecule.basis
    pairs = Pairs(vectors, np.sqrt((vectors * vectors).sum(axis=2)))
    integrals, factors = field.integrals, field.factors
    if vectors is not field.classical.pairs.vectors:
        integrals = integrals_at(basis, molecule.radials, molecule.terms, pairs)
        factors = factors_at(basis, molecule.hueckel, pairs, field.classical.coordination.numbers)
    fock = fock_matrix(basis, factors.values, integrals.values, orbitals.potential)
    slopes = orbital_slopes(molecule, orbitals, pairs, integrals, factors)
    return _PairTerms(*slopes, fock, integrals.values)


def _moment_changes(field: Field, populations: Tensor) -> Matrix:
    """Sum [μ, operator, ν] to [moment, atom of ν], with the electron's sign."""
    basis = field.molecule.basis
    shell_starts = basis.shell_orbitals[:-1]
    atom_starts = shell_starts[basis.atom_shells[:-1]]
    by_atom = np.add.reduceat(populations, atom_starts, axis=2)
    multipoles = np.add.reduceat(by_atom[:, 1:], atom_starts).reshape(-1, len(atom_starts))
    return -np.vstack([np.add.reduceat(by_atom[:, 0], shell_starts), multipoles])


def _by_coordinate(by_vector: Tensor, owners: np.ndarray) -> Matrix:
    """Turn derivatives by the vectors from each row's own atom into derivatives by positions."""
    by_vector[np.arange(len(owners)), owners] -= by_vector.sum(axis=1)
    return by_vector.reshape(len(owners), -1)


def _classical_changes(
    field: Field, orbitals: Orbitals, by_coordination: Matrix
) -> tuple[Matrix, Matrix]:
    """Return the derivatives of the classical gradient and of the potential."""
    _, gradient, potential = field.classical.evaluate(orbitals.moments, by_coordination)
    gradients = np.empty((gradient.size, *gradient.shape))
    potentials = np.empty((gradient.size, len(potential)))
    for place in range(gradient.size):
        moved = field.coordinates_bohr.copy()
        moved.ravel()[place] += _STEP_BOHR
        there = ClassicalEnergy(field.molecule, moved)
        _, gradients[place], potentials[place] = there.evaluate(orbitals.moments, by_coordination)
    hessian = (gradients - gradient).reshape(gradient.size, -1) / _STEP_BOHR
    return hessian, (potentials - potential).T / _STEP_BOHR


_NO_ELECTRONS = 1e-13
_EQUAL_LEVELS_HARTREE = 1e-7
# Pairs are taken about this many at a time, so memory grows only as the square of the size.
PAIRS_PER_BLOCK = 512
_ROWS_PER_ORBITAL = OPERATORS + 3 + 3 + 1


def uncoupled_response(field: Field, orbitals: Orbitals, explicit: Explicit) -> Matrix:
    """Return the matrix above, with the moments first and then the coordinates."""
    operators = _Operators(field, orbitals, explicit)
    levels, filled = orbitals.levels, orbitals.occupations.sum(axis=0)
    softness = orbitals.occupations * (1 - orbitals.occupations) / orbitals.kt_hartree
    is_occupied, has_room = filled > _NO_ELECTRONS, filled < 2 - _NO_ELECTRONS
    moments = len(orbitals.moments)
    response = np.zeros((moments + len(explicit.hessian),) * 2)

    for p, q, count in _pairs(is_occupied, has_room):
        gaps = levels[q] - levels[p]
        differences = (filled[p] - filled[q]) / np.maximum(gaps, _EQUAL_LEVELS_HARTREE)
        minus_k = np.where(gaps > _EQUAL_LEVELS_HARTREE, differences, softness.sum(axis=0)[p])
        perturbations, _ = operators.between(p, q, levels[p], np.maximum(minus_k, 0) * count)
        response -= perturbations.T @ perturbations

    for p, q, count in _pairs(is_occupied, is_occupied):
        middles = (levels[p] + levels[q]) / 2
        perturbations, overlaps = operators.between(p, q, middles, filled[q] * count)
        crossed = overlaps.T @ perturbations
        response[moments:] -= crossed
        response[:, moments:] -= crossed.T

    # Each spin's Fermi level moves so as to keep its electrons.
    if len(p := np.flatnonzero(is_occupied & has_room)):
        level_shifts, _ = operators.between(p, p, levels[p], np.ones(len(p)))
        for weights in softness[:, p]:
            if weights.any():
                moved = weights @ level_shifts
                response += np.outer(moved, moved / weights.sum())
    return response


def _pairs(first: np.ndarray, second: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield blocks of p ≤ q from two sets, and how many ordered pairs each stands for."""
    p, q = np.nonzero(np.triu(np.outer(first, second)))
    for start in range(0, len(p), PAIRS_PER_BLOCK):
        block = slice(start, start + PAIRS_PER_BLOCK)
        yield p[block], q[block], np.where(p[block] == q[block], 1, 2)


class _Operators:
    """Each operator is a few rows, those of one shell or atom, plus their transpose."""

    def __init__(self, field: Field, orbitals: Orbitals, explicit: Explicit) -> None:
        basis, integrals = field.molecule.basis, field.integrals.values
        by_coordination = field.factors.by_coordination[basis.orbital_shells]
        core = by_coordination[:, basis.orbital_shells] * integrals[:, 0]
        rows = np.hstack([integrals / -2, explicit.fock, explicit.overlap, core[:, None]])
        self._coefficients = np.ascontiguousarray(orbitals.coefficients.T)
        self._rows = self._coefficients @ rows.reshape(-1, len(rows)).T
        self._coordination = explicit.coordination
        # The operators are numbered: V, Fx, Sx, and the derivatives of H0 by each CN.
        atoms, owners = field.molecule.atoms, basis.shell_atoms[basis.orbital_shells, None]
        self._bounds = len(orbitals.moments) + atoms * np.array([0, 3, 6, 7])
        coordinates = 3 * owners + np.arange(3)
        others = map(np.add, self._bounds, (coordinates, coordinates, owners))
        self._places = indices(np.hstack([basis.orbital_moments, *others])).ravel()

    def between(
        self, p: np.ndarray, q: np.ndarray, levels: Vector, weights: Vector
    ) -> tuple[Matrix, Matrix]:
        """Return V beside Fx − levels × Sx, and Sx: a row for each pair, times √weight."""
        elements = np.zeros((len(p), self._bounds[-1]))
        pairs, scales = indices(np.column_stack([p, q])), np.sqrt(weights)
        _transform(self._coefficients, self._rows, self._places, pairs, scales, elements)
        _, fock, overlap, by_coordination = np.hsplit(elements, self._bounds[:-1])
        fock += by_coordination @ self._coordination - levels[:, None] * overlap
        return elements[:, : self._bounds[1]], overlap


@kernel
def _transform(
    coefficients: Matrix,
    rows: Matrix,
    places: Indices,
    pairs: IndexTable,
    scales: Vector,
    elements: Matrix,
) -> None:
    """Finish the change to the orbitals' basis. `rows` has had one index changed already."""
    for pair in range(len(pairs)):
        p, q, out = pairs[pair, 0], pairs[pair, 1], elements[pair]
        for mu in range(len(coefficients)):
            on_p, on_q = scales[pair] * coefficients[p, mu], scales[pair] * coefficients[q, mu]
            for kind in range(_ROWS_PER_ORBITAL):
                row = _ROWS_PER_ORBITAL * mu + kind
                out[places[row]] += on_p * rows[q, row] + on_q * rows[p, row]


# After a shorter move, what a prediction missed by is mostly the noise of the SCF.
_TELLING_MOVE_BOHR = 0.01


class Response(NamedTuple):
    """What a Hessian leaves behind. It makes an SCF nearby converge almost at once."""

    moments_by_position: Matrix
    factors: Matrix  # of 1 − χK
    pivots: np.ndarray

    def newton_step(self, residual: Vector) -> Vector:
        return lapack.dgetrs(self.factors, self.pivots, residual)[0]

    def taught(self, move_bohr: Vector, miss: Vector) -> "Response":
        """Return a response that would have predicted the last move: Broyden's update."""
        if (square := move_bohr.dot(move_bohr)) < _TELLING_MOVE_BOHR**2:
            return self
        slopes = blas.dger(1 / square, miss, move_bohr, a=self.moments_by_position)
        return Response(slopes, self.factors, self.pivots)


def hessian_and_response(field: Field, orbitals: Orbitals) -> tuple[Matrix, Response]:
    explicit, count = explicit_derivatives(field, orbitals), len(orbitals.moments)
    uncoupled = uncoupled_response(field, orbitals, explicit)
    susceptibility, direct = uncoupled[:count, :count], uncoupled[:count, count:] + explicit.moments
    curvature = field.classical.curvature(orbitals.moments)
    dielectric = (np.eye(count) - curvature @ susceptibility).T
    driving = direct + susceptibility @ explicit.potential
    factors, pivots, moments, failed = lapack.dgesv(dielectric, driving, overwrite_a=True)
    potential = curvature @ moments + explicit.potential
    hessian = explicit.hessian + uncoupled[count:, count:]
    hessian += direct.T @ potential + explicit.potential.T @ moments
    if failed or not np.isfinite(hessian).all():
        raise ScfError
    return (hessian + hessian.T) / 2, Response(moments, factors, pivots)


def hessian_bytes(molecule: Molecule) -> int:
    """Return an upper estimate of the memory that a Hessian takes."""
    rows = len(molecule.core_moments) + 7 * molecule.atoms
    pairs = max(PAIRS_PER_BLOCK, molecule.orbitals)
    return 8 * (3 * rows**2 + 3 * rows * pairs + 60 * molecule.orbitals**2)

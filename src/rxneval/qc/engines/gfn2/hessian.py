"""The Hessian, from the linear response of the moments.

With χ, the moments' change B at a fixed potential, and K = ∂v/∂m, self-consistency gives

    dm/dx = (1 − χK)⁻¹ (B + χ ∂v/∂x),        dv/dx = K dm/dx + ∂v/∂x
    H = H_explicit + H_orbitals + Bᵀ dv/dx + (∂v/∂x)ᵀ dm/dx

The explicit derivatives are at fixed P, W and m. At fixed coordination numbers too, the energy is
a sum over pairs of atoms, so three tiny shifts of all pair vectors at once give every derivative.
The chain rule then adds the coordination numbers. Three-body dispersion and the solvent have their
own formulas.

The response at a fixed potential is a sum over pairs of orbitals p ≤ q. Let
k = (f_p − f_q) / (ε_p − ε_q), or df/dε for equal levels, which covers radicals and fractional
occupations alike. A displacement changes F by Fx and S by Sx, and so the density by

    δP = k (Fx − ε_p Sx) − f_q Sx

Call Fx − ε_p Sx and the moments' operators V the perturbations. The result is one symmetric matrix:

    V with V:   χ = Σ k V V
    V with x:   Σ V δP
    x with y:   Σ k (Fx − ε_p Sx)(Fy − ε_p Sy) − f_q (Fx Sy + Sx Fy − (ε_p + ε_q) Sx Sy)

The response is in single precision, whose error is no larger than that of the tiny shifts.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from rxneval.qc.compiled import (
    IndexTable,
    Indices,
    Matrix,
    Matrix32,
    Tensor,
    Vector,
    Vector32,
    indices,
    kernel,
)
from rxneval.qc.engines.gfn2.basis import OPERATORS, Basis
from rxneval.qc.engines.gfn2.classical import ClassicalEnergy
from rxneval.qc.engines.gfn2.geometry import (
    DIFFERENCE_STEP,
    Derivatives,
    Pairs,
    by_coordinate,
    jacobian_of_sums,
    no_derivatives,
)
from rxneval.qc.engines.gfn2.gradient import add_orbital_slopes, energy_weighted_density
from rxneval.qc.engines.gfn2.hamiltonian import factors_at
from rxneval.qc.engines.gfn2.integrals import integrals_at
from rxneval.qc.engines.gfn2.molecule import Molecule
from rxneval.qc.engines.gfn2.scf import Field, Orbitals, ScfError, fock_matrix

_NO_ELECTRONS = 1e-13
_EQUAL_LEVELS_HARTREE = 1e-7
# Products of smaller numbers would be subnormal in single precision, which is very slow.
_NEGLIGIBLE = 1e-12
# Pairs are taken this many at a time, so memory grows only as the square of the size.
_PAIRS_PER_BLOCK = 512
_ROWS_PER_ORBITAL = OPERATORS + 3 + 3 + 1
# After a shorter move, a prediction's error is mostly the noise of the SCF.
_MIN_UPDATE_MOVE_BOHR = 0.01


class Response(NamedTuple):
    """A by-product of a Hessian, which makes an SCF nearby converge almost at once."""

    moments_by_position: Matrix
    factors: Matrix32  # of 1 − χK
    pivots: np.ndarray

    def newton_step(self, residual: Vector) -> Vector:
        """Return (1 − χK)⁻¹ times the residual: the change that makes the moments consistent."""
        return lapack.sgetrs(self.factors, self.pivots, residual)[0].astype(float)

    def broyden_update(self, move_bohr: Vector, error: Vector) -> "Response":
        """Return a response that would have predicted the last move."""
        square = move_bohr.dot(move_bohr)
        if square < _MIN_UPDATE_MOVE_BOHR**2:
            return self
        slopes = blas.dger(1 / square, error, move_bohr, a=self.moments_by_position)
        return Response(slopes, self.factors, self.pivots)


class _Explicit(NamedTuple):
    """Derivatives by the coordinates, which run along the last axis of each matrix."""

    hessian: Matrix
    moments: Matrix
    potential: Matrix
    coordination: Matrix
    # [μ, axis, ν], as the atom of μ moves at fixed coordination numbers.
    fock: Tensor
    overlap: Tensor


class _PairTerms(NamedTuple):
    derivatives: Derivatives
    potential_parts: Matrix
    moment_parts: Matrix
    fock: Matrix
    overlap: Matrix


def hessian_and_response(field: Field, orbitals: Orbitals) -> tuple[Matrix, Response]:
    """Return the Cartesian Hessian and the response. Raises `ScfError` if that is singular."""
    if not orbitals.is_canonical:
        orbitals = field.cycle(orbitals.input_moments, orbitals.kelvin)
    explicit, count = _explicit_derivatives(field, orbitals), len(orbitals.moments)
    uncoupled = _uncoupled_response(field, orbitals, explicit)
    susceptibility = uncoupled[:count, :count]
    direct = uncoupled[:count, count:] + _single_precision(explicit.moments)
    curvature = _single_precision(field.classical.curvature(orbitals.moments))
    by_position = _single_precision(explicit.potential)
    dielectric = (np.eye(count, dtype=np.float32) - curvature @ susceptibility).T
    driving = direct + susceptibility @ by_position
    factors, pivots, moments, failed = lapack.sgesv(dielectric, driving, overwrite_a=True)
    potential = curvature @ moments + by_position
    hessian = explicit.hessian + uncoupled[count:, count:]
    hessian += direct.T @ potential + by_position.T @ moments
    if failed or not np.isfinite(hessian).all():
        raise ScfError
    return (hessian + hessian.T) / 2, Response(moments.astype(float), factors, pivots)


def hessian_bytes(molecule: Molecule) -> int:
    """Return an upper estimate of the memory that a Hessian takes."""
    rows = len(molecule.core_moments) + 7 * molecule.atoms
    return 4 * (4 * rows**2 + 3 * rows * _PAIRS_PER_BLOCK + 100 * molecule.orbitals**2)


def _explicit_derivatives(field: Field, orbitals: Orbitals) -> _Explicit:
    molecule, classical, atoms = field.molecule, field.classical, field.molecule.atoms
    diagonal, orbital_atoms = (
        np.arange(atoms),
        molecule.basis.shell_atoms[molecule.basis.orbital_shells],
    )
    weighted_density = energy_weighted_density(orbitals)
    unshifted_terms = _pair_terms(field, orbitals, weighted_density, classical)
    # The whole energy's derivatives by the coordination numbers are held fixed in the shifts.
    totals = no_derivatives(atoms)
    classical.three_body_energy(totals)
    totals.by_coordination[:] += unshifted_terms.derivatives.by_coordination
    totals.by_d4_coordination[:] += unshifted_terms.derivatives.by_d4_coordination
    by_vector = classical.by_vector(unshifted_terms.derivatives, totals)
    # A pair's two vectors must stay opposite, so they are shifted by opposite signs.
    signs = np.sign(np.subtract.outer(diagonal, diagonal))
    scale = signs / DIFFERENCE_STEP
    moment_scale, orbital_scale = (
        scale[molecule.moment_atoms],
        scale[orbital_atoms][:, orbital_atoms],
    )

    blocks = np.empty((atoms, 3, atoms, 3))
    by_coordination, by_d4 = np.empty((2, atoms, atoms, 3))
    moments, potential = np.empty((2, len(orbitals.moments), atoms, 3))
    fock, overlap = np.empty((2, len(orbital_atoms), 3, len(orbital_atoms)))
    for axis, shift in enumerate(DIFFERENCE_STEP * np.eye(3)):
        vectors = classical.pairs.vectors + signs[:, :, None] * shift
        shifted = classical.with_pairs(Pairs(vectors, np.sqrt((vectors * vectors).sum(axis=2))))
        shifted_terms = _pair_terms(field, orbitals, weighted_density, shifted)
        new, old = shifted_terms.derivatives, unshifted_terms.derivatives
        bending = (shifted.by_vector(new, totals) - by_vector) * scale[:, :, None]
        blocks[..., axis] = -(bending + bending.transpose(1, 0, 2)).transpose(0, 2, 1)
        by_coordination[..., axis] = (new.by_coordination - old.by_coordination) * scale
        by_d4[..., axis] = (new.by_d4_coordination - old.by_d4_coordination) * scale
        moments[..., axis] = (
            shifted_terms.moment_parts - unshifted_terms.moment_parts
        ) * moment_scale
        potential[..., axis] = (
            shifted_terms.potential_parts - unshifted_terms.potential_parts
        ).T * moment_scale
        fock[:, axis] = (unshifted_terms.fock - shifted_terms.fock) * orbital_scale
        overlap[:, axis] = (unshifted_terms.overlap - shifted_terms.overlap) * orbital_scale
    three_body = classical.three_body_curvature()
    blocks += three_body.positions
    blocks[diagonal, :, diagonal] = -blocks.sum(axis=2)

    hessian = blocks.reshape(3 * atoms, 3 * atoms)
    by_position = by_coordinate(potential, molecule.moment_atoms)
    coordination = jacobian_of_sums(classical.coordination.slopes, classical.pairs)
    d4 = jacobian_of_sums(classical.d4.slopes, classical.pairs)
    d4_curvature = classical.d4_coordination_curvature(orbitals.moments)
    d4_curvature.hessian[:] += three_body.coordination
    for jacobian, mixed, curvature in (
        (coordination, by_coordination, classical.coordination_curvature(orbitals.moments)),
        (d4, by_d4 + three_body.mixed, d4_curvature),
    ):
        half = jacobian.T @ (by_coordinate(mixed, diagonal) + curvature.hessian @ jacobian / 2)
        hessian += half + half.T
        by_position += curvature.potential @ jacobian
    if classical.solvation:
        charges, shell_atoms = molecule.charges(orbitals.moments), molecule.basis.shell_atoms
        solvent_hessian, solvent_potential = classical.solvation.second_derivatives(charges)
        hessian += solvent_hessian
        by_position[: len(shell_atoms)] += solvent_potential[shell_atoms]
    by_moment = by_coordinate(moments, molecule.moment_atoms)
    return _Explicit(hessian, by_moment, by_position, coordination, fock, overlap)


def _pair_terms(
    field: Field, orbitals: Orbitals, weighted_density: Matrix, classical: ClassicalEnergy
) -> _PairTerms:
    molecule, basis, pairs = field.molecule, field.molecule.basis, classical.pairs
    integrals, factors = field.integrals, field.factors
    if classical is not field.classical:
        integrals = integrals_at(basis, molecule.radials, molecule.terms, pairs)
        factors = factors_at(basis, molecule.hueckel, pairs, field.classical.coordination.numbers)
    out = no_derivatives(molecule.atoms)
    classical.pair_energy(orbitals.moments, out)
    add_orbital_slopes(molecule, orbitals, weighted_density, pairs, integrals, factors, out)
    moment_parts = np.zeros((len(orbitals.moments), molecule.atoms))
    _add_moment_parts(basis, integrals.values, orbitals.density, moment_parts)
    return _PairTerms(
        derivatives=out,
        potential_parts=classical.potential_parts(orbitals.moments),
        moment_parts=moment_parts,
        fock=fock_matrix(basis, factors.values, integrals.values, orbitals.potential),
        overlap=integrals.values[:, 0].copy(),
    )


@kernel
def _add_moment_parts(basis: Basis, integrals: Tensor, density: Matrix, parts: Matrix) -> None:
    """Add Tr(P V_k) to parts[k, atom], by the atom of the second orbital."""
    for mu in range(len(density)):
        for nu in range(len(density)):
            atom, population = basis.shell_atoms[basis.orbital_shells[nu]], density[mu, nu]
            for c in range(OPERATORS):
                parts[basis.orbital_moments[mu, c], atom] -= population * integrals[mu, c, nu]


def _uncoupled_response(field: Field, orbitals: Orbitals, explicit: _Explicit) -> Matrix32:
    """Return the symmetric matrix above, with the moments first and then the coordinates."""
    operators = _Operators(field, orbitals, explicit)
    levels, filled = orbitals.levels, orbitals.filled
    softness = orbitals.occupations * (1 - orbitals.occupations) / orbitals.kt_hartree
    is_occupied, has_room = filled > _NO_ELECTRONS, filled < 2 - _NO_ELECTRONS
    moments = len(orbitals.moments)
    size = moments + len(explicit.hessian)

    # The result is `half` plus its transpose. BLAS fills one triangle of a symmetric product.
    half = np.zeros((size, size), np.float32, order="F")
    for p, q, count in _orbital_pairs(is_occupied, has_room):
        gaps = levels[q] - levels[p]
        differences = (filled[p] - filled[q]) / np.maximum(gaps, _EQUAL_LEVELS_HARTREE)
        minus_k = np.where(gaps > _EQUAL_LEVELS_HARTREE, differences, softness.sum(axis=0)[p])
        perturbations, _ = operators.between(p, q, levels[p], np.maximum(minus_k, 0) * count)
        half = blas.ssyrk(-1, perturbations.T, 1, half, trans=True, overwrite_c=True)
    half[np.diag_indices(size)] /= 2

    for p, q, count in _orbital_pairs(is_occupied, is_occupied):
        middles = (levels[p] + levels[q]) / 2
        perturbations, overlaps = operators.between(p, q, middles, filled[q] * count)
        half[:, moments:] -= (overlaps @ perturbations.T).T
    response = half + half.T

    # Each spin's Fermi level moves so that its number of electrons stays the same.
    p = np.flatnonzero(is_occupied & has_room)
    if len(p):
        level_shifts, _ = operators.between(p, p, levels[p], np.ones(len(p)))
        for weights in softness[:, p]:
            if weights.any():
                moved = _single_precision(level_shifts @ weights / np.sqrt(weights.sum()))
                response += np.outer(moved, moved)
    return response


def _orbital_pairs(first: np.ndarray, second: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield blocks of p ≤ q from two sets, and how many ordered pairs each stands for."""
    p, q = np.nonzero(np.triu(np.outer(first, second)))
    for start in range(0, len(p), _PAIRS_PER_BLOCK):
        block = slice(start, start + _PAIRS_PER_BLOCK)
        yield p[block], q[block], np.where(p[block] == q[block], 1, 2)


class _Operators:
    """Each operator is a few rows, those of one shell or atom, plus their transpose."""

    def __init__(self, field: Field, orbitals: Orbitals, explicit: _Explicit) -> None:
        basis, integrals = field.molecule.basis, field.integrals.values
        by_coordination = field.factors.by_coordination[basis.orbital_shells]
        core = by_coordination[:, basis.orbital_shells] * integrals[:, 0]
        parts = integrals / -2, explicit.fock, explicit.overlap, core[:, None]
        rows = np.concatenate(parts, axis=1, dtype=np.float32).reshape(-1, len(core))
        self._coefficients = _single_precision(orbitals.coefficients)
        self._rows = _single_precision(_single_precision(rows) @ self._coefficients)
        self._coordination = _single_precision(explicit.coordination.T)
        # The operators are numbered: V, Fx, Sx, and the derivatives of H0 by each CN.
        atoms, owners = field.molecule.atoms, basis.shell_atoms[basis.orbital_shells, None]
        self._bounds = len(orbitals.moments) + atoms * np.array([0, 3, 6, 7])
        coordinates = 3 * owners + np.arange(3)
        others = map(np.add, self._bounds, (coordinates, coordinates, owners))
        self._operator_indices = indices(np.hstack([basis.orbital_moments, *others])).ravel()

    def between(
        self, p: np.ndarray, q: np.ndarray, levels: Vector, weights: Vector
    ) -> tuple[Matrix32, Matrix32]:
        """Return V above Fx − levels × Sx, and Sx: a column for each pair, times √weight."""
        moments, fock_end, overlap_end, count = self._bounds
        elements = np.zeros((count, len(p)), np.float32)
        starts = np.flatnonzero(np.append(True, p[1:] != p[:-1]))
        lengths = np.append(starts[1:], len(p)) - starts
        runs = indices(np.array([p[starts], q[starts], starts, lengths]).T)
        _transform(self._coefficients, self._rows, self._operator_indices, runs, elements)
        overlap = elements[fock_end:overlap_end]
        elements[moments:fock_end] += self._coordination @ elements[overlap_end:]
        elements[moments:fock_end] -= levels.astype(np.float32) * overlap
        _scale_columns(elements[:overlap_end], np.sqrt(weights, dtype=np.float32))
        return elements[:fock_end], overlap


@kernel
def _transform(
    coefficients: Matrix32, rows: Matrix32, places: Indices, runs: IndexTable, elements: Matrix32
) -> None:
    """Finish the change to the orbitals' basis. `rows` has had one index changed already.

    A run is a range of pairs with one p and consecutive q: its p, first q, start and length.
    """
    for row in range(len(rows)):
        orbital, changed = coefficients[row // _ROWS_PER_ORBITAL], rows[row]
        out = elements[places[row]]
        for run in range(len(runs)):
            p, q, start = runs[run, 0], runs[run, 1], runs[run, 2]
            orbital_on_p, changed_on_p = orbital[p], changed[p]
            for step in range(runs[run, 3]):
                i = np.uint64(step)
                out[start + i] += orbital_on_p * changed[q + i] + changed_on_p * orbital[q + i]


def _single_precision(matrix: np.ndarray) -> Matrix32:
    """Return the matrix in single precision, without negligible entries. It may be overwritten."""
    single = np.ascontiguousarray(matrix, np.float32)
    _drop_negligible(single.reshape(-1))
    return single


@kernel
def _drop_negligible(values: Vector32) -> None:
    for i in range(len(values)):
        values[i] = np.float32(0) if abs(values[i]) < np.float32(_NEGLIGIBLE) else values[i]


@kernel
def _scale_columns(elements: Matrix32, scales: Vector32) -> None:
    for row in range(len(elements)):
        for i in range(len(scales)):
            scaled = elements[row, i] * scales[i]
            elements[row, i] = np.float32(0) if abs(scaled) < np.float32(_NEGLIGIBLE) else scaled

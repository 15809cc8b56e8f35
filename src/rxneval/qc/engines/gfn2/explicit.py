"""What changes with the geometry while P, W and m are held fixed.

These are differences of analytic quantities with no SCF in them, so a tiny step is safe. The
orbital terms depend only on each pair's vector: three shifts of all pairs at once give them all.
"""

from typing import NamedTuple

import numpy as np

from rxneval.qc.compiled import Matrix, Tensor
from rxneval.qc.engines.gfn2.geometry import Pairs
from rxneval.qc.engines.gfn2.gradient import orbital_slopes
from rxneval.qc.engines.gfn2.orbitals.basis import MULTIPOLES
from rxneval.qc.engines.gfn2.orbitals.fock import fock_matrix
from rxneval.qc.engines.gfn2.orbitals.hamiltonian import factors_at
from rxneval.qc.engines.gfn2.orbitals.integrals import integrals_at
from rxneval.qc.engines.gfn2.scf import Field, Orbitals
from rxneval.qc.engines.gfn2.terms.classical import ClassicalEnergy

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

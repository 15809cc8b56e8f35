"""The Hessian, from the linear response of the moments.

With χ, the moments' change B at a fixed potential, and K = ∂v/∂m, self-consistency gives

    dm/dx = (1 − χK)⁻¹ (B + χ ∂v/∂x),        dv/dx = K dm/dx + ∂v/∂x
    H = H_explicit + H_orbitals + Bᵀ dv/dx + (∂v/∂x)ᵀ dm/dx
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from rxneval.qc.compiled import Matrix, Vector
from rxneval.qc.engines.gfn2.explicit import explicit_derivatives
from rxneval.qc.engines.gfn2.molecule import Molecule
from rxneval.qc.engines.gfn2.response import PAIRS_PER_BLOCK, uncoupled_response
from rxneval.qc.engines.gfn2.scf import Field, Orbitals, ScfError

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

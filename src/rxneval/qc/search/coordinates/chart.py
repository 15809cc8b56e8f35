"""Non-redundant internal coordinates around one geometry."""

import numpy as np
from scipy.linalg import lapack

from rxneval.chem.structure import Array
from rxneval.qc.search.coordinates.system import CoordinateSystem

# Atoms this close to one axis make a linear molecule, with two rotations and one more vibration.
_LINEAR_BOHR = 0.02
_MAX_BACK_STEPS = 12
_BACK_STEP_TOLERANCE = 0.01


def rigid_motions(coordinates_bohr: Array, weights: Array | None = None) -> Array:
    """Return the translations and rotations as orthonormal columns: six, or five if linear.

    With `weights`, the square roots of the masses, they are in mass-weighted coordinates.
    """
    centred = coordinates_bohr - coordinates_bohr.sum(axis=0) / len(coordinates_bohr)
    spreads, axes, _ = lapack.dsyev(centred.T @ centred)
    is_linear = spreads[0] + spreads[1] < _LINEAR_BOHR**2 * len(centred)
    axes = axes[:, :2] if is_linear else axes
    motions = np.empty((len(centred), 3, 3 + axes.shape[1]))
    motions[:, :, :3] = np.eye(3)
    motions[:, :, 3:] = (centred @ _LEVI_CIVITA).reshape(-1, 3, 3) @ axes
    if weights is not None:
        return np.linalg.qr((motions * weights[:, None, None]).reshape(centred.size, -1))[0]
    # Rotations about principal axes are orthogonal already.
    columns = motions.reshape(centred.size, -1)
    return columns / np.sqrt((columns * columns).sum(axis=0))


_LEVI_CIVITA = np.cross(np.eye(3)[:, None], np.eye(3)[None]).reshape(3, 9)


def complement(columns: Array) -> Array:
    """Return orthonormal columns that span what `columns` do not."""
    size, count = columns.shape
    reflectors, scales, _, _ = lapack.dgeqrf(columns)
    rest = np.eye(size, size - count, -count, order="F")
    return lapack.dormqr("L", "N", reflectors, scales, rest, 64 * size, overwrite_c=True)[0]


class Chart:
    """An orthonormal basis of the primitives' changes, with rigid motion left out.

    Steps, gradients and Hessians of the optimisers are all in this basis.
    """

    def __init__(self, system: CoordinateSystem, coordinates_bohr: Array) -> None:
        self.system = system
        self.coordinates_bohr = coordinates_bohr
        self.values = system.primitives.values(coordinates_bohr)
        self.jacobian = system.primitives.jacobian(coordinates_bohr)
        free = complement(rigid_motions(coordinates_bohr))
        changes = self.jacobian @ free
        factor, _ = lapack.dpotrf(changes.T @ changes, clean=True)
        inverse, _ = lapack.dtrtri(factor)
        self.to_cartesian: Array = free @ inverse  # (3 × atoms, size)
        self.to_primitives: Array = changes @ inverse  # (primitives, size)

    @property
    def size(self) -> int:
        return self.to_cartesian.shape[1]

    def from_cartesian(self, displacements_bohr: Array) -> Array:
        """Return the steps that match small Cartesian displacements, given as columns."""
        return self.to_primitives.T @ (self.jacobian @ displacements_bohr)

    def model_hessian_au(self) -> Array:
        constants = self.system.force_constants_au(self.coordinates_bohr)
        scaled = self.to_primitives * np.sqrt(constants)[:, None]
        return scaled.T @ scaled

    def displaced(self, step_au: Array) -> Array:
        """Return the geometry that a step leads to, along the curved coordinates."""
        primitives = self.system.primitives
        best = geometry = self.coordinates_bohr + (self.to_cartesian @ step_au).reshape(-1, 3)
        least_miss = np.inf
        for _ in range(_MAX_BACK_STEPS):
            change = primitives.difference(primitives.values(geometry), self.values)
            miss = step_au - change @ self.to_primitives
            if not (size := float(miss @ miss)) < least_miss:
                return best
            best, least_miss = geometry, size
            geometry = geometry + (self.to_cartesian @ miss).reshape(-1, 3)
            if size < _BACK_STEP_TOLERANCE**2 * (step_au @ step_au):
                break
        return geometry

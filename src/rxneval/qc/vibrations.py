"""Harmonic frequencies and normal modes."""

from dataclasses import dataclass

import numpy as np

from rxneval.chem.elements import MASSES_DALTON
from rxneval.chem.structure import Array
from rxneval.qc.eigen import eigh
from rxneval.qc.search.coordinates import complement, rigid_motions
from rxneval.qc.search.walker import Walker

# The wavenumber of a curvature of 1 Eh / (bohr² × dalton).
_UNIT_WAVENUMBER_CM1 = 5140.487


@dataclass(frozen=True)
class Vibrations:
    """The 3N − 6 modes (3N − 5 if linear), lowest first. An imaginary wavenumber is negative."""

    wavenumbers_cm1: Array
    displacements: Array  # (modes, atoms, 3), each a unit vector in plain Cartesians

    @property
    def imaginary_cm1(self) -> tuple[float, ...]:
        return tuple(self.wavenumbers_cm1[self.wavenumbers_cm1 < 0].tolist())


def analyse_vibrations(walker: Walker, masses_dalton: Array | None = None) -> Vibrations:
    """Return the vibrations that the walker's Hessian implies at a stationary point.

    The masses default to the elements' standard atomic weights.
    """
    if masses_dalton is None:
        masses_dalton = MASSES_DALTON[list(walker.surface.numbers)]
    root_masses = np.sqrt(masses_dalton)
    vibrational = complement(rigid_motions(walker.point.coordinates_bohr, root_masses))
    cartesian = vibrational / np.repeat(root_masses, 3)[:, None]
    # The walker's basis excludes rigid motion without mass weighting, so that is removed first.
    rigid = rigid_motions(walker.point.coordinates_bohr)
    steps = walker.basis.from_cartesian(cartesian - rigid @ (rigid.T @ cartesian))
    curvatures, modes = eigh(steps.T @ walker.hessian_au @ steps)
    displacements = (cartesian @ modes).T
    displacements /= np.linalg.norm(displacements, axis=1, keepdims=True)
    return Vibrations(
        np.sign(curvatures) * np.sqrt(np.abs(curvatures)) * _UNIT_WAVENUMBER_CM1,
        displacements.reshape(len(curvatures), -1, 3),
    )

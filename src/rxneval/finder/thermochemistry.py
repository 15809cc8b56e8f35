"""The free energy of an ideal gas or solute, from its geometry and its vibrations.

Soft modes have the quasi-RRHO entropy of Grimme, Chem. Eur. J. 18, 9955 (2012).
"""

import numpy as np
from scipy.constants import Avogadro, atm, atomic_mass, c, h, k, physical_constants, pi
from scipy.spatial.distance import cdist

from rxneval.chem.elements import MASSES_DALTON
from rxneval.chem.structure import Array, Structure, superposed
from rxneval.qc.search.coordinates import rigid_motions

_HARTREE_JOULE = physical_constants["Hartree energy"][0]
_ROTOR_BELOW_CM1 = 100.0
_ROTOR_INERTIA_KG_M2 = 1e-44
_SOFTEST_CM1 = 1.0
_SYMMETRIC_ANGSTROM = 0.1


def zero_point_hartree(wavenumbers_cm1: Array) -> float:
    return float(100 * h * c * wavenumbers_cm1.sum() / 2 / _HARTREE_JOULE)


def free_energy_correction_hartree(
    structure: Structure,
    wavenumbers_cm1: Array,
    multiplicity: int,
    temperature_kelvin: float,
    in_solution: bool,
) -> float:
    """Return G − E at 1 atm, or at 1 mol/L in solution. `wavenumbers_cm1` are the real modes."""
    kt, masses = k * temperature_kelvin, atomic_mass * MASSES_DALTON[list(structure.numbers)]
    volume_m3 = 1e-3 / Avogadro if in_solution else kt / atm
    # Translation, rotation and spin add −kT ln(states) each: their heat cancels against TS.
    states = multiplicity * volume_m3 * (2 * pi * masses.sum() * kt / h**2) ** 1.5
    if len(structure) > 1:
        arms = 1e-10 * structure.coordinates_angstrom
        arms = arms - masses @ arms / masses.sum()
        spread = np.linalg.eigvalsh((masses * arms.T) @ arms)
        turns = 8 * pi**2 * (spread.sum() - spread) * kt / h**2
        states *= turns.max() if _is_linear(structure) else np.sqrt(pi * turns.prod())
        states /= symmetry_number(structure)
    wavenumbers = np.maximum(wavenumbers_cm1, _SOFTEST_CM1)
    quanta = 100 * h * c * wavenumbers / kt
    heat = quanta * np.exp(-quanta) / -np.expm1(-quanta)
    harmonic = heat - np.log(-np.expm1(-quanta))
    inertia = 1 / (8 * pi**2 * 100 * c * wavenumbers / h + 1 / _ROTOR_INERTIA_KG_M2)
    rotor = (1 + np.log(8 * pi**3 * inertia * kt / h**2)) / 2
    weights = 1 / (1 + (_ROTOR_BELOW_CM1 / wavenumbers) ** 4)
    vibration = quanta / 2 + heat - weights * harmonic - (1 - weights) * rotor
    return float(kt * (vibration.sum() - np.log(states)) / _HARTREE_JOULE)


def symmetry_number(structure: Structure) -> int:
    """Count the rotations that lay the structure on itself."""
    points = structure.coordinates_angstrom - structure.coordinates_angstrom.mean(axis=0)
    unlike = np.where(np.equal.outer(structure.numbers, structure.numbers), 0, np.inf)
    if _is_linear(structure):
        is_even = (cdist(-points, points) + unlike).min(axis=1).max() < _SYMMETRIC_ANGSTROM
        return 1 + bool(is_even and len(structure) > 1)
    # A rotation is fixed by where it takes two atoms that are not in line with the centre.
    radii = np.linalg.norm(points, axis=1)
    first = int(radii.argmax())
    second = int(np.linalg.norm(np.cross(points, points[first]), axis=1).argmax())
    alike = np.abs(radii[:, None] - radii) + unlike < 2 * _SYMMETRIC_ANGSTROM
    images = set()
    for one in np.flatnonzero(alike[first]):
        for other in np.flatnonzero(alike[second]):
            if np.linalg.norm(np.cross(points[one], points[other])) > _SYMMETRIC_ANGSTROM**2:
                turned = points @ _axes(*points[[first, second]]).T @ _axes(*points[[one, other]])
                image = (cdist(turned, points) + unlike).argmin(axis=1)
                misses = np.linalg.norm(superposed(points, points[image]) - points[image], axis=1)
                if misses.max() < _SYMMETRIC_ANGSTROM:
                    images.add(tuple(image))
    return len(images)


def _axes(first: Array, second: Array) -> Array:
    normal = np.cross(first, second)
    axes = np.array([first, normal, np.cross(first, normal)])
    return axes / np.linalg.norm(axes, axis=1, keepdims=True)


def _is_linear(structure: Structure) -> bool:
    return rigid_motions(structure.coordinates_bohr).shape[1] < 6 if len(structure) > 1 else True

"""Zero-point energies and free energies of ideal gases and solutes, from their vibrations."""

import numpy as np
from scipy.constants import Avogadro, atm, atomic_mass, c, h, k, physical_constants, pi
from scipy.spatial.distance import cdist

from rxneval.chem.structure import Array, Structure, superposed
from rxneval.finder.isotopes import masses_dalton
from rxneval.qc.search.coordinates import rigid_motions

_HARTREE_JOULE = physical_constants["Hartree energy"][0]
_ROTOR_BELOW_CM1 = 100.0
_ROTOR_INERTIA_KG_M2 = 1e-44
_SOFTEST_CM1 = 1.0
_SYMMETRIC_ANGSTROM = 0.1


def zero_point_hartree(wavenumbers_cm1: Array) -> float:
    """Return the harmonic zero-point energy of real modes."""
    return float(100 * h * c * wavenumbers_cm1.sum() / 2 / _HARTREE_JOULE)


def free_energy_correction_hartree(
    structure: Structure,
    wavenumbers_cm1: Array,
    multiplicity: int,
    temperature_kelvin: float,
    in_solution: bool,
    atoms_dalton: Array | None = None,
) -> float:
    """Return G − E at 1 atm, or at 1 mol/L in solution. `wavenumbers_cm1` are the real modes.

    Soft modes have the quasi-RRHO entropy of Grimme, Chem. Eur. J. 18, 9955 (2012).
    """
    if atoms_dalton is None:
        atoms_dalton = masses_dalton(structure.numbers)
    kt, masses = k * temperature_kelvin, atomic_mass * atoms_dalton
    volume_m3 = 1e-3 / Avogadro if in_solution else kt / atm
    # Translation, rotation and spin each add −kT ln(q) to G, where q is the partition function.
    partition_function = multiplicity * volume_m3 * (2 * pi * masses.sum() * kt / h**2) ** 1.5
    if len(structure) > 1:
        positions_m = 1e-10 * structure.coordinates_angstrom
        positions_m = positions_m - masses @ positions_m / masses.sum()
        second_moments = np.linalg.eigvalsh((masses * positions_m.T) @ positions_m)
        rotational_factors = 8 * pi**2 * (second_moments.sum() - second_moments) * kt / h**2
        partition_function *= (
            rotational_factors.max()
            if _is_linear(structure)
            else np.sqrt(pi * rotational_factors.prod())
        )
        partition_function /= symmetry_number(structure, atoms_dalton)
    # Each mode's energies are in units of kT, and its entropies in units of k.
    wavenumbers = np.maximum(wavenumbers_cm1, _SOFTEST_CM1)
    reduced_energies = 100 * h * c * wavenumbers / kt
    thermal_energy = reduced_energies * np.exp(-reduced_energies) / -np.expm1(-reduced_energies)
    harmonic_entropy = thermal_energy - np.log(-np.expm1(-reduced_energies))
    inertia = 1 / (8 * pi**2 * 100 * c * wavenumbers / h + 1 / _ROTOR_INERTIA_KG_M2)
    rotor_entropy = (1 + np.log(8 * pi**3 * inertia * kt / h**2)) / 2
    harmonic_weights = 1 / (1 + (_ROTOR_BELOW_CM1 / wavenumbers) ** 4)
    vibration = (
        reduced_energies / 2
        + thermal_energy
        - harmonic_weights * harmonic_entropy
        - (1 - harmonic_weights) * rotor_entropy
    )
    return float(kt * (vibration.sum() - np.log(partition_function)) / _HARTREE_JOULE)


def symmetry_number(structure: Structure, atoms_dalton: Array | None = None) -> int:
    """Return the rotational symmetry number. Different isotopes count as different atoms."""
    kinds = structure.numbers if atoms_dalton is None else atoms_dalton
    points = structure.coordinates_angstrom - structure.coordinates_angstrom.mean(axis=0)
    mismatch_penalty = np.where(np.equal.outer(kinds, kinds), 0, np.inf)
    if _is_linear(structure):
        has_inversion_centre = (cdist(-points, points) + mismatch_penalty).min(
            axis=1
        ).max() < _SYMMETRIC_ANGSTROM
        return 2 if has_inversion_centre and len(structure) > 1 else 1
    # A rotation is fixed by where it takes two atoms that are not in line with the centre.
    radii = np.linalg.norm(points, axis=1)
    first = int(radii.argmax())
    second = int(np.linalg.norm(np.cross(points, points[first]), axis=1).argmax())
    can_swap = np.abs(radii[:, None] - radii) + mismatch_penalty < 2 * _SYMMETRIC_ANGSTROM
    permutations = set()
    for one in np.flatnonzero(can_swap[first]):
        for other in np.flatnonzero(can_swap[second]):
            if np.linalg.norm(np.cross(points[one], points[other])) > _SYMMETRIC_ANGSTROM**2:
                rotated = points @ _axes(*points[[first, second]]).T @ _axes(*points[[one, other]])
                permutation = (cdist(rotated, points) + mismatch_penalty).argmin(axis=1)
                errors = np.linalg.norm(
                    superposed(points, points[permutation]) - points[permutation], axis=1
                )
                if errors.max() < _SYMMETRIC_ANGSTROM:
                    permutations.add(tuple(permutation))
    return len(permutations)


def _axes(first: Array, second: Array) -> Array:
    normal = np.cross(first, second)
    axes = np.array([first, normal, np.cross(first, normal)])
    return axes / np.linalg.norm(axes, axis=1, keepdims=True)


def _is_linear(structure: Structure) -> bool:
    return rigid_motions(structure.coordinates_bohr).shape[1] < 6 if len(structure) > 1 else True

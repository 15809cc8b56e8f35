"""The self-consistent field: the moments m whose Fock matrix gives the moments m again.

Two linear maps join the orbitals to the classical energy:

    m_k = m0_k + Tr(P V_k),        F = H0 + Σ v_k V_k

V_k is minus the integrals of moment k, in the rows of its shell or atom, made symmetric.
Occupations are smeared. Each spin has the Fermi level μ that gives it its number of electrons:

    f = 1 / (1 + exp((ε − μ) / kT)),        −TS = kT Σ f ln f + (1 − f) ln(1 − f)
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from rxneval.qc.compiled import IndexTable, Indices, Matrix, Tensor, Vector, helper, kernel
from rxneval.qc.eigen import eigh
from rxneval.qc.engines.gfn2.basis import OPERATORS, Basis
from rxneval.qc.engines.gfn2.classical import ClassicalEnergy
from rxneval.qc.engines.gfn2.hamiltonian import factors_at
from rxneval.qc.engines.gfn2.integrals import integrals_at
from rxneval.qc.engines.gfn2.molecule import Molecule

# Keeps nearly parallel residuals from giving a huge step. Johnson, Phys. Rev. B 38, 12807 (1988).
_RIDGE = 1e-4


# Each pair is a change of the residual, scaled to length one, and the change of the proposal.
History = tuple[tuple[Vector, Vector], ...]


class Anderson:
    """Anderson's acceleration of a fixed-point iteration. J. ACM 12, 547 (1965).

    The `history` of a nearby geometry can be passed in, to speed up the first cycles.
    """

    def __init__(self, damping: float, history: History = ()) -> None:
        self.history = history
        self._damping = damping
        self._last: tuple[Vector, Vector] | None = None

    def next(self, guess: Vector, residual: Vector) -> Vector:
        """Return the combination of all proposals so far with the smallest residual."""
        proposal = guess + self._damping * residual
        last, self._last = self._last, (residual, proposal)
        if last is not None:
            change = residual - last[0]
            scale = 1 / max(change.dot(change) ** 0.5, 1e-300)
            self.history += ((change * scale, (proposal - last[1]) * scale),)
        if not self.history:
            return proposal
        changes, proposals = (np.array(rows) for rows in zip(*self.history, strict=True))
        overlaps = changes.dot(changes.T)
        overlaps.ravel()[:: len(changes) + 1] += _RIDGE
        _, weights, _ = lapack.dposv(overlaps, changes.dot(residual))
        return proposal - weights.dot(proposals)


_FULL_OR_EMPTY = 40.0  # in units of kT from the Fermi level
_ELECTRON_TOLERANCE = 1e-13


def occupy(levels: Vector, electrons: tuple[int, int], kt_hartree: float) -> tuple[Matrix, float]:
    """Return each spin's occupations of the sorted levels, and −TS."""
    occupations = np.empty((2, len(levels)))
    return occupations, _occupy(levels, *electrons, kt_hartree, occupations)


@helper
def _fill_occupations(
    levels: Vector, fermi_level: float, kt: float, count: int, f: Vector
) -> float:
    """Return the electrons in excess of `count`."""
    excess = 0.0
    for p in range(len(levels)):
        x = (levels[p] - fermi_level) / kt
        if abs(x) < _FULL_OR_EMPTY:
            f[p] = 1 / (1 + math.exp(x))
        else:
            f[p] = 1.0 if x < 0 else 0.0
        excess += f[p] - 1 if p < count else f[p]
    return excess


@kernel
def _occupy(levels: Vector, alpha: int, beta: int, kt: float, occupations: Matrix) -> float:
    entropy_term, last = 0.0, len(levels) - 1
    for spin in range(2):
        count, f = beta if spin else alpha, occupations[spin]
        low = levels[count - 1] - _FULL_OR_EMPTY * kt if count else -math.inf
        high = levels[count] + _FULL_OR_EMPTY * kt if count <= last else math.inf
        fermi_level = (low + high) / 2
        for _ in range(100):  # Newton's method, kept inside a bracket
            excess = _fill_occupations(levels, fermi_level, kt, count, f)
            if abs(excess) < _ELECTRON_TOLERANCE:
                break
            low, high = (low, fermi_level) if excess > 0 else (fermi_level, high)
            softness = 0.0
            for p in range(len(f)):
                softness += f[p] * (1 - f[p]) / kt
            fermi_level -= excess / softness
            if not low < fermi_level < high:
                fermi_level = (low + high) / 2
        for p in range(len(f)):
            if 0 < f[p] < 1:
                entropy_term += kt * (f[p] * math.log(f[p]) + (1 - f[p]) * math.log(1 - f[p]))
    return entropy_term


def fock_matrix(basis: Basis, factors: Matrix, integrals: Tensor, potential: Vector) -> Matrix:
    fock = np.empty((len(integrals), len(integrals)))
    _fill_fock(basis.orbital_shells, basis.orbital_moments, factors, integrals, potential, fock)
    return fock


@kernel
def _fill_fock(
    shells: Indices,
    places: IndexTable,
    factors: Matrix,
    integrals: Tensor,
    potential: Vector,
    fock: Matrix,
) -> None:
    for mu in range(len(fock)):
        for nu in range(len(fock)):
            fock[mu, nu] = factors[shells[mu], shells[nu]] * integrals[mu, 0, nu]
        for c in range(OPERATORS):
            strength = potential[places[mu, c]]
            for nu in range(len(fock)):
                fock[mu, nu] -= strength * integrals[mu, c, nu]
    for mu in range(len(fock)):
        for nu in range(mu):
            fock[mu, nu] = fock[nu, mu] = (fock[mu, nu] + fock[nu, mu]) / 2


@kernel
def add_electrons(
    orbital_moments: IndexTable, integrals: Tensor, density: Matrix, moments: Vector
) -> None:
    """Add Tr(P V_k) to each moment."""
    for mu in range(len(density)):
        for c in range(OPERATORS):
            total = 0.0
            for nu in range(len(density)):
                total += density[mu, nu] * integrals[mu, c, nu]
            moments[orbital_moments[mu, c]] -= total


@kernel
def fill_integral_weights(
    basis: Basis,
    factors: Matrix,
    potential: Vector,
    density: Matrix,
    energy_density: Matrix,
    weights: Tensor,
) -> None:
    """Set the derivative of Tr(P F) − Tr(W S) by each integral."""
    shells = basis.orbital_shells
    for mu in range(len(density)):
        for c in range(OPERATORS):
            strength = potential[basis.orbital_moments[mu, c]]
            for nu in range(len(density)):
                weights[mu, c, nu] = -strength * density[mu, nu]
        for nu in range(len(density)):
            core = factors[shells[mu], shells[nu]] * density[mu, nu]
            weights[mu, 0, nu] += core - energy_density[mu, nu]


_BOLTZMANN_HARTREE_KELVIN = 3.166808578545117e-06
_ROOM_KELVIN = 300

# With fewer orbitals, diagonalising is as quick as rotating.
_ROTATE_FROM_ORBITALS = 40
_SAME_OCCUPATION = 1e-10
_WINDOW_HARTREE = 0.06
# Beyond either of these, first-order angles are too inexact.
_MAX_ANGLE, _MAX_LEVEL_DRIFT_HARTREE = 0.04, 0.02
# The angles above which √(1 + K²) needs its terms in K⁴ and K⁶ to keep energies to 1e-10 Eh.
_FOURTH_ORDER_ANGLE, _SIXTH_ORDER_ANGLE = 1e-4, 3e-3


class ScfError(Exception):
    """The SCF did not converge."""


class ScfSettings(NamedTuple):
    """The settings of one SCF. `kelvin` is the electronic temperature."""

    kelvin: float = _ROOM_KELVIN
    damping: float = 0.4
    max_cycles: int = 80
    # Turns a residual into Newton's step, if the response of the moments is known.
    newton_step: Callable[[Vector], Vector] | None = None


class Orbitals(NamedTuple):
    """The solution of F C = S C ε in one potential."""

    potential: Vector
    fock: Matrix
    is_canonical: bool  # if not, F still couples orbitals with equal occupations
    canonical_levels: Vector  # from the last full diagonalisation
    levels: Vector
    coefficients: Matrix  # a column for each orbital
    occupations: Matrix  # a row for each spin
    filled: Vector  # the sum of both spins
    kelvin: float
    entropy_term: float
    density: Matrix
    moments: Vector
    residual: Vector  # `moments` minus `input_moments`, which gave the potential

    @property
    def input_moments(self) -> Vector:
        return self.moments - self.residual

    @property
    def kt_hartree(self) -> float:
        return self.kelvin * _BOLTZMANN_HARTREE_KELVIN


class Field:
    """The SCF problem of a molecule at one geometry, with everything that the cycles share."""

    def __init__(self, molecule: Molecule, coordinates_bohr: Matrix) -> None:
        self.molecule, self.coordinates_bohr = molecule, coordinates_bohr
        self.classical = ClassicalEnergy(molecule, coordinates_bohr)
        pairs, coordination = self.classical.pairs, self.classical.coordination.numbers
        self.integrals = integrals_at(molecule.basis, molecule.radials, molecule.terms, pairs)
        self.factors = factors_at(molecule.basis, molecule.hueckel, pairs, coordination)
        self.cycles = 0
        factor, failed = lapack.dpotrf(self.integrals.values[:, 0], clean=True)
        if failed:
            raise ScfError
        self._orthonormal = lapack.dtrtri(factor, overwrite_c=True)[0]

    def solve(
        self, moments: Vector, tolerance: float, settings: ScfSettings, mixer: Anderson
    ) -> Orbitals:
        """Iterate until the residual's root mean square is below `tolerance`."""
        may_rotate = (
            self.molecule.orbitals >= _ROTATE_FROM_ORBITALS and settings.kelvin == _ROOM_KELVIN
        )
        orbitals = None
        for _ in range(settings.max_cycles):
            self.cycles += 1
            orbitals = self.cycle(moments, settings.kelvin, orbitals if may_rotate else None)
            residual = orbitals.residual
            if residual.dot(residual) < tolerance**2 * len(residual):
                return orbitals
            step = settings.newton_step(residual) if settings.newton_step else residual
            moments = mixer.next(moments, step)
        raise ScfError

    def cycle(self, moments: Vector, kelvin: float, last: Orbitals | None = None) -> Orbitals:
        """Return the orbitals in the moments' potential, by rotating `last` if that is close."""
        molecule, integrals = self.molecule, self.integrals.values
        potential = self.classical.potential(moments)
        fock = fock_matrix(molecule.basis, self.factors.values, integrals, potential)
        rotated = _rotated(fock, last) if last else None
        levels, coefficients = rotated or self._diagonalised(fock)
        kt_hartree = kelvin * _BOLTZMANN_HARTREE_KELVIN
        occupations, entropy_term = occupy(levels, molecule.electrons_by_spin, kt_hartree)
        filled = occupations[0] + occupations[1]
        count = np.count_nonzero(filled)
        scaled = coefficients[:, :count] * np.sqrt(filled[:count])
        density = scaled.dot(scaled.T)
        output_moments = molecule.core_moments.copy()
        add_electrons(molecule.basis.orbital_moments, integrals, density, output_moments)
        return Orbitals(
            potential=potential,
            fock=fock,
            is_canonical=rotated is None,
            canonical_levels=last.canonical_levels if last and rotated else levels,
            levels=levels,
            coefficients=coefficients,
            occupations=occupations,
            filled=filled,
            kelvin=kelvin,
            entropy_term=entropy_term,
            density=density,
            moments=output_moments,
            residual=output_moments - moments,
        )

    def _diagonalised(self, fock: Matrix) -> tuple[Vector, Matrix]:
        levels, vectors = eigh(self._orthonormal.T.dot(fock).dot(self._orthonormal))
        if not math.isfinite(levels[-1]):
            raise ScfError
        return levels, self._orthonormal.dot(vectors)


def _rotated(fock: Matrix, last: Orbitals) -> tuple[Vector, Matrix] | None:
    """Return sorted levels and orbitals by pseudo-diagonalisation, or None if F has moved too far.

    The density needs only that F does not couple orbitals with different occupations. With
    A = Cᵀ F C, small rotations K_pq = A_pq / (A_qq − A_pp) achieve that, and
    C (K + √(1 + K²)) stays orthonormal. Levels near the Fermi level are diagonalised exactly.
    After Stewart, Császár and Pulay, J. Comput. Chem. 3, 227 (1982).
    """
    coefficients, size = last.coefficients, len(fock)
    coupling = coefficients.T.dot(fock.dot(coefficients))
    start, stop = _window(last.levels, last.filled)
    if stop - start > 1:
        window = slice(start, stop)
        eigenvectors = eigh(coupling[window, window])[1]
        coupling[:, window] = coupling[:, window].dot(eigenvectors)
        coupling[window] = eigenvectors.T.dot(coupling[window])
        coefficients = coefficients.copy()
        coefficients[:, window] = coefficients[:, window].dot(eigenvectors)
    angles, levels = np.zeros((size, size)), np.empty(size)
    largest = _fill_angles(coupling, last.filled, start, stop, angles, levels)
    order = levels.argsort()
    levels = levels.take(order)
    drift = np.abs(levels - last.canonical_levels).max()
    if not (largest < _MAX_ANGLE and drift < _MAX_LEVEL_DRIFT_HARTREE):
        return None
    minus_square = angles.T.dot(angles)
    rotation = angles - minus_square / 2
    if largest > _FOURTH_ORDER_ANGLE:
        fourth = minus_square.T.dot(minus_square)
        rotation -= fourth / 8
        if largest > _SIXTH_ORDER_ANGLE:
            rotation -= fourth.dot(minus_square) / 16
    rotation.ravel()[:: size + 1] += 1
    return levels, coefficients.dot(rotation.take(order, axis=1))


def _window(levels: Vector, filled: Vector) -> tuple[int, int]:
    """Return the range of levels that are close to one with another occupation."""
    full = np.count_nonzero(filled > 2 - _SAME_OCCUPATION)
    occupied = np.count_nonzero(filled > _SAME_OCCUPATION)
    if full == len(levels) or not occupied:
        return 0, 0
    start, stop = levels.searchsorted(
        (levels[full] - _WINDOW_HARTREE, levels[occupied - 1] + _WINDOW_HARTREE)
    )
    return int(start), int(stop)


@kernel
def _fill_angles(
    coupling: Matrix, filled: Vector, start: int, stop: int, angles: Matrix, levels: Vector
) -> float:
    """Set K, and the levels to second order. Return the largest angle."""
    largest = 0.0
    for p in range(len(levels)):
        levels[p] = coupling[p, p]
    for q in range(len(levels)):
        for p in range(start if start <= q < stop else q):
            if filled[p] - filled[q] <= _SAME_OCCUPATION:
                break
            angle = coupling[q, p] / (coupling[q, q] - coupling[p, p])
            angles[p, q], angles[q, p] = angle, -angle
            levels[q] += angle * coupling[q, p]
            levels[p] -= angle * coupling[q, p]
            largest = max(largest, abs(angle))
    return largest

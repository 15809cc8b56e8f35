"""The self-consistent field: the moments m whose Fock matrix gives the moments m again.

Anderson's acceleration of a fixed-point iteration. J. ACM 12, 547 (1965).

Fermi smearing. Each spin has the Fermi level μ that gives it its number of electrons:

f = 1 / (1 + exp((ε − μ) / kT)),        −TS = kT Σ f ln f + (1 − f) ln(1 − f)

The two linear maps that join the orbitals to the classical energy.

    m_k = m0_k + Tr(P V_k),        F = H0 + Σ v_k V_k

V_k is minus the integrals of moment k, in the rows of its shell or atom, made symmetric.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from rxneval.qc.compiled import Matrix, Tensor, Vector, helper, kernel
from rxneval.qc.eigen import eigh
from rxneval.qc.engines.gfn2.basis import OPERATORS, Basis
from rxneval.qc.engines.gfn2.classical import ClassicalEnergy
from rxneval.qc.engines.gfn2.hamiltonian import factors_at
from rxneval.qc.engines.gfn2.integrals import integrals_at
from rxneval.qc.engines.gfn2.molecule import Molecule

# Keeps nearly parallel residuals from giving a wild step. Johnson, Phys. Rev. B 38, 12807 (1988).
_RIDGE = 1e-4


class Anderson:
    def __init__(self, damping: float) -> None:
        self._damping = damping
        self._last: tuple[Vector, Vector] | None = None
        self._residual_changes: list[Vector] = []
        self._proposal_changes: list[Vector] = []

    def next(self, guess: Vector, residual: Vector) -> Vector:
        """Return the combination of all proposals so far whose residual is least."""
        proposal = guess + self._damping * residual
        last, self._last = self._last, (residual, proposal)
        if last is None:
            return proposal
        change = residual - last[0]
        scale = 1 / max(change.dot(change) ** 0.5, 1e-300)
        self._residual_changes.append(change * scale)
        self._proposal_changes.append((proposal - last[1]) * scale)
        changes = np.array(self._residual_changes)
        overlaps = changes.dot(changes.T)
        overlaps.ravel()[:: len(changes) + 1] += _RIDGE
        _, weights, _ = lapack.dposv(overlaps, changes.dot(residual))
        return proposal - weights.dot(np.array(self._proposal_changes))


_FULL_OR_EMPTY = 40.0  # in units of kT from the Fermi level
_ELECTRON_TOLERANCE = 1e-13


def occupy(levels: Vector, electrons: tuple[int, int], kt_hartree: float) -> tuple[Matrix, float]:
    """Return each spin's occupations of the sorted levels, and −TS."""
    occupations = np.empty((2, len(levels)))
    return occupations, _occupy(levels, *electrons, kt_hartree, occupations)


@helper
def _fill(levels: Vector, fermi_level: float, kt: float, count: int, f: Vector) -> float:
    """Return the electrons in excess of `count`."""
    excess = 0.0
    for p in range(len(levels)):
        x = (levels[p] - fermi_level) / kt
        f[p] = 1 / (1 + math.exp(x)) if abs(x) < _FULL_OR_EMPTY else 1.0 if x < 0 else 0.0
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
            excess = _fill(levels, fermi_level, kt, count, f)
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
    _fill_fock(basis, factors, integrals, potential, fock)
    return fock


@kernel
def _fill_fock(
    basis: Basis, factors: Matrix, integrals: Tensor, potential: Vector, fock: Matrix
) -> None:
    shells = basis.orbital_shells
    for mu in range(len(fock)):
        for nu in range(len(fock)):
            fock[mu, nu] = factors[shells[mu], shells[nu]] * integrals[mu, 0, nu]
        for c in range(OPERATORS):
            strength = potential[basis.orbital_moments[mu, c]]
            for nu in range(len(fock)):
                fock[mu, nu] -= strength * integrals[mu, c, nu]
    for mu in range(len(fock)):
        for nu in range(mu):
            fock[mu, nu] = fock[nu, mu] = (fock[mu, nu] + fock[nu, mu]) / 2


@kernel
def add_electrons(basis: Basis, integrals: Tensor, density: Matrix, moments: Vector) -> None:
    """Add Tr(P V_k) to each moment."""
    for mu in range(len(density)):
        for c in range(OPERATORS):
            total = 0.0
            for nu in range(len(density)):
                total += density[mu, nu] * integrals[mu, c, nu]
            moments[basis.orbital_moments[mu, c]] -= total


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


class ScfError(Exception):
    """No self-consistent field was found in this way."""


class Recipe(NamedTuple):
    kelvin: float = 300
    damping: float = 0.4
    max_cycles: int = 80
    # Turns a residual into Newton's step, if the response of the moments is known.
    newton_step: Callable[[Vector], Vector] | None = None


class Orbitals(NamedTuple):
    """The solution of F C = S C ε in one potential."""

    potential: Vector
    levels: Vector
    coefficients: Matrix  # a column for each orbital
    occupations: Matrix  # a row for each spin
    kt_hartree: float
    entropy_term: float
    density: Matrix
    moments: Vector
    residual: Vector  # `moments`, less those that made the potential


class Field:
    """A molecule at one geometry, with all that stays the same from cycle to cycle."""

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

    def solve(self, moments: Vector, tolerance: float, recipe: Recipe) -> Orbitals:
        """Iterate until the residual's root mean square is below `tolerance`."""
        mixer = Anderson(recipe.damping)
        for _ in range(recipe.max_cycles):
            orbitals = self.cycle(moments, recipe.kelvin * _BOLTZMANN_HARTREE_KELVIN)
            residual = orbitals.residual
            if residual.dot(residual) < tolerance**2 * len(residual):
                return orbitals
            step = recipe.newton_step(residual) if recipe.newton_step else residual
            moments = mixer.next(moments, step)
        raise ScfError

    def cycle(self, moments: Vector, kt_hartree: float) -> Orbitals:
        self.cycles += 1
        molecule, integrals, orthonormal = self.molecule, self.integrals.values, self._orthonormal
        potential = self.classical.potential(moments)
        fock = fock_matrix(molecule.basis, self.factors.values, integrals, potential)
        levels, vectors = eigh(orthonormal.T.dot(fock).dot(orthonormal))
        if not math.isfinite(levels[-1]):
            raise ScfError
        coefficients = orthonormal.dot(vectors)
        occupations, entropy_term = occupy(levels, molecule.electrons_by_spin, kt_hartree)
        density = weighted_density(coefficients, occupations[0] + occupations[1])
        produced = molecule.core_moments.copy()
        add_electrons(molecule.basis, integrals, density, produced)
        return Orbitals(
            potential,
            levels,
            coefficients,
            occupations,
            kt_hartree,
            entropy_term,
            density,
            produced,
            produced - moments,
        )


def weighted_density(coefficients: Matrix, weights: Vector) -> Matrix:
    return (coefficients * weights).dot(coefficients.T)

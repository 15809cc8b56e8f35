"""The self-consistent field: the moments m whose Fock matrix gives the moments m again."""

import math
from collections.abc import Callable
from typing import NamedTuple

from scipy.linalg import lapack

from rxneval.qc.compiled import Matrix, Vector
from rxneval.qc.eigen import eigh
from rxneval.qc.engines.gfn2.mixing import Anderson
from rxneval.qc.engines.gfn2.molecule import Molecule
from rxneval.qc.engines.gfn2.orbitals.fock import add_electrons, fock_matrix
from rxneval.qc.engines.gfn2.orbitals.hamiltonian import factors_at
from rxneval.qc.engines.gfn2.orbitals.integrals import integrals_at
from rxneval.qc.engines.gfn2.orbitals.occupations import occupy
from rxneval.qc.engines.gfn2.terms.classical import ClassicalEnergy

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
